//! The widening multiply that every integer kernel is written against.
//!
//! Its unit is a *quad*: four neighbouring input bytes, each times a weight, summed into one 32-bit lane. A vector of
//! weights has a quad for each lane, and all lanes share the inputs. Every CPU gives exactly the same sums, provided that
//! no weight is −128.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

#[cfg(target_arch = "aarch64")]
pub use neon::NeonDot;
pub use portable::PortableDot;
#[cfg(target_arch = "x86_64")]
pub use {avx2::Avx2Dot, avx512::Avx512Dot};

use crate::simd::Simd;

/// Bytes in a quad.
pub const QUAD: usize = 4;
/// A float whose lowest bit is worth 1. Adding a small float to it rounds that to an integer in the low bits, and adding
/// a small integer to its bits makes that a float.
pub const BYTE_BIAS: f32 = (3 << 22) as f32;

/// The vector of floats that goes with a multiplier.
pub type Floats<D> = <<D as Dot>::Simd as Simd>::Vector;

/// Integer work that can run on any multiplier.
pub trait DotKernel {
    type Output;

    /// Does the work. Implementations must be `#[inline(always)]`.
    ///
    /// # Safety
    /// Its pointers must be valid as the implementing type states.
    unsafe fn run<D: Dot>(self, dot: D) -> Self::Output;
}

/// What packing and the choice between integers and floats must know of a multiplier.
#[derive(Clone, Copy, Debug)]
pub struct Multiplier {
    pub lanes: usize,
    pub registers: usize,
    /// Whether it takes inputs from 0 to 255, which are 128 above their value.
    pub is_unsigned: bool,
    /// Whether a vector of weights has the first two of every quad, and then the last two.
    pub splits_quads: bool,
    /// The time for a vector of quads. This and the two below count multiply-adds of a vector of floats.
    pub quad_time: f32,
    /// The time to turn a vector of sums into floats.
    pub widen_time: f32,
    /// The time to turn a vector of floats into bytes.
    pub narrow_time: f32,
}

impl Multiplier {
    /// A Cortex-A76's, which gains from integers on more layers than any other.
    pub const SDOT: Self = Self {
        lanes: 4,
        registers: 32,
        is_unsigned: false,
        splits_quads: false,
        quad_time: 1.1,
        widen_time: 3.0,
        narrow_time: 4.0,
    };

    /// Where, in a vector of weights, `lane` has the weight for input `index` of the quad.
    pub fn position(&self, lane: usize, index: usize) -> usize {
        if self.splits_quads { (index / 2 * self.lanes + lane) * 2 + index % 2 } else { lane * QUAD + index }
    }
}

/// Proof that the CPU has a widening multiply, and the way to use it.
pub trait Dot: Copy {
    /// The floats that it works beside.
    type Simd: Simd;
    /// A register of 32-bit integers, or of four times as many weights.
    type Integers: Copy;
    /// A quad of inputs, in the form that the multiply takes.
    type Quad: Copy;
    const MULTIPLIER: Multiplier;

    fn simd(self) -> Self::Simd;

    /// Runs `kernel` in a function of its own that is compiled with these instructions enabled.
    ///
    /// # Safety
    /// As for [`DotKernel::run`].
    unsafe fn call<K: DotKernel>(self, kernel: K) -> K::Output;

    /// # Safety
    /// `source` must be readable for four bytes.
    unsafe fn read_quad(self, source: *const u8) -> Self::Quad;

    /// `sums`, with each lane's quad of `weights` times `quad` added.
    fn add_products(self, sums: Self::Integers, weights: Self::Integers, quad: Self::Quad) -> Self::Integers;

    fn to_floats(self, sums: Self::Integers) -> Floats<Self>;

    /// Stores four vectors of `levels` as inputs. A level is its value plus 128, plus [`BYTE_BIAS`].
    ///
    /// Returns `strays` with a bit above the lowest byte set in some lane if a level was not such a number.
    ///
    /// # Safety
    /// `target` must be writable for a byte for each level.
    unsafe fn write_bytes(self, levels: [Floats<Self>; 4], target: *mut u8, strays: Self::Integers) -> Self::Integers;

    /// Whether each lane is from 0 to 255.
    fn are_bytes(self, lanes: Self::Integers) -> bool;

    /// # Safety
    /// `source` must be aligned and readable for one register.
    #[inline(always)]
    unsafe fn read(self, source: *const i8) -> Self::Integers {
        // SAFETY: passed on from the caller, and any bits are valid integers.
        unsafe { source.cast::<Self::Integers>().read() }
    }

    /// Like [`Self::read`], but a load each time. The optimiser would copy a register, which takes a vector unit.
    ///
    /// # Safety
    /// As for [`Self::read`].
    #[inline(always)]
    unsafe fn read_anew(self, source: *const i8) -> Self::Integers {
        // SAFETY: passed on from the caller, and any bits are valid integers.
        unsafe { source.cast::<Self::Integers>().read_volatile() }
    }

    /// The floats that have these bits.
    #[inline(always)]
    fn as_floats(self, bits: Self::Integers) -> Floats<Self> {
        // SAFETY: both are one register, and any bits are valid floats.
        unsafe { std::mem::transmute_copy(&bits) }
    }

    #[inline(always)]
    fn zeros(self) -> Self::Integers {
        // SAFETY: any bits are valid integers.
        unsafe { std::mem::zeroed() }
    }
}
