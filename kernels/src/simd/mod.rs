//! The small instruction-set interface that every kernel is written against.
//!
//! A [`Simd`] value is a token: holding one proves that the CPU has its instructions. Vectors carry the token, so
//! arithmetic on them is safe. Code reaches the instructions only when it is inlined into [`Simd::vectorize`], so a
//! kernel's helpers and closures are all `#[inline(always)]`.

use std::ops::{Add, Mul, Sub};

use half::f16;

/// Implements `+`, `-` and `*` from one expression each.
macro_rules! arithmetic {
    ($vector:ty, $($operator:ident $method:ident |$a:ident, $b:ident| $body:expr),+ $(,)?) => {$(
        impl std::ops::$operator for $vector {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $b: Self) -> Self {
                let $a = self;
                $body
            }
        }
    )+};
}

/// Implements [`Simd::vectorize`] for a pulp token.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! vectorize_with_pulp {
    () => {
        #[inline(always)]
        fn vectorize<K: super::Kernel>(self, kernel: K) -> K::Output {
            self.0.vectorize(
                #[inline(always)]
                move || kernel.run(self),
            )
        }
    };
}

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

#[cfg(target_arch = "aarch64")]
pub(crate) use neon::Neon;
pub(crate) use portable::Portable;
#[cfg(target_arch = "x86_64")]
pub(crate) use {avx2::Avx2, avx512::Avx512};

mod sealed {
    pub trait Sealed {}
}

/// A number, repeated so that NEON can load it as a vector.
#[repr(C, align(16))]
pub struct Number([f32; 4]);

impl Number {
    /// Repeats `value`.
    pub const fn new(value: f32) -> Self {
        Self([value; 4])
    }
}

/// A piece of work that can run on any instruction set.
pub trait Kernel {
    /// What the work returns.
    type Output;

    /// Does the work. Implementations must be `#[inline(always)]`.
    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

/// Proof that the CPU has an instruction set, and the way to make its vectors.
///
/// Unsafe code trusts its constants and the layout of its vectors, so only this crate can implement it:
///
/// ```compile_fail,E0603
/// #[derive(Clone, Copy)]
/// struct Mine;
/// impl corehum_kernels::simd::sealed::Sealed for Mine {}
/// ```
pub trait Simd: Copy + sealed::Sealed {
    /// A register of [`Self::LANES`] floats.
    type Vector: Vector;
    /// The name that `COREHUM_ISA` uses.
    const NAME: &'static str;
    /// Floats in a vector.
    const LANES: usize;
    /// Vector registers that a kernel can count on.
    const REGISTERS: usize;

    /// Runs `kernel` in a function that is compiled with these instructions enabled.
    fn vectorize<K: Kernel>(self, kernel: K) -> K::Output;

    /// `value` in every lane.
    fn splat(self, value: f32) -> Self::Vector;

    /// Each of `pair` in every lane of a vector of its own.
    #[inline(always)]
    fn splat_pair(self, pair: &[f32; 2]) -> [Self::Vector; 2] {
        [self.splat(pair[0]), self.splat(pair[1])]
    }

    /// A copy of `constant` for a multiply-add to overwrite. NEON loads it anew, which leaves the vector units free.
    #[inline(always)]
    fn fresh(self, constant: &Self::Vector) -> Self::Vector {
        *constant
    }

    /// Like [`Self::fresh`], for a number that is known beforehand.
    #[inline(always)]
    fn fresh_number(self, number: &'static Number) -> Self::Vector {
        self.splat(number.0[0])
    }

    /// Asks for the cache line at `address` to be brought into the second cache. Any address will do.
    #[inline(always)]
    fn prefetch(self, address: *const u8) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 has the instruction, and it never faults.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: every AArch64 has the instruction, and it never faults.
        unsafe {
            std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
        }
        _ = address;
    }

    /// Loads one vector.
    ///
    /// # Safety
    /// `source` must be readable for [`Self::LANES`] floats.
    unsafe fn read(self, source: *const f32) -> Self::Vector;

    /// Loads `count` floats, or a vector if that is fewer, with `fill` in the remaining lanes.
    ///
    /// # Safety
    /// `source` must be readable for that many floats.
    #[inline(always)]
    unsafe fn read_up_to(self, source: *const f32, count: usize, fill: f32) -> Self::Vector {
        // SAFETY: passed on from the caller.
        unsafe { if count >= Self::LANES { self.read(source) } else { self.read_first(source, count, fill) } }
    }

    /// Loads `count` floats, which must be fewer than [`Self::LANES`], with `fill` in the remaining lanes.
    ///
    /// # Safety
    /// `source` must be readable for `count` floats.
    #[inline(always)]
    unsafe fn read_first(self, source: *const f32, count: usize, fill: f32) -> Self::Vector {
        let mut lanes = [fill; crate::ALIGNMENT];
        // A fixed number of rounds, or the loop would become a call to `memcpy`.
        for (index, lane) in lanes[..Self::LANES - 1].iter_mut().enumerate() {
            // SAFETY: passed on from the caller.
            *lane = if index < count { unsafe { *source.add(index) } } else { fill };
        }
        self.load(&lanes)
    }

    /// Loads `N` vectors that follow one another.
    ///
    /// # Safety
    /// `source` must be readable for all of them.
    #[inline(always)]
    unsafe fn read_many<const N: usize>(self, source: *const f32) -> [Self::Vector; N] {
        let mut vectors = [self.splat(0.0); N];
        for (index, vector) in vectors.iter_mut().enumerate() {
            // SAFETY: passed on from the caller.
            *vector = unsafe { self.read(source.add(index * Self::LANES)) };
        }
        vectors
    }

    /// Loads two floats, and repeats them across the vector.
    ///
    /// # Safety
    /// `source` must be readable for both.
    unsafe fn read_pair(self, source: *const f32) -> Self::Vector;

    /// Loads one vector of half-precision floats and widens it.
    ///
    /// # Safety
    /// `source` must be readable for [`Self::LANES`] halves.
    unsafe fn read_f16(self, source: *const f16) -> Self::Vector;

    /// The first [`Self::LANES`] floats of `source`. Panics if there are fewer.
    #[inline(always)]
    fn load(self, source: &[f32]) -> Self::Vector {
        // SAFETY: the slice was just checked to hold a whole vector.
        unsafe { self.read(source[..Self::LANES].as_ptr()) }
    }

    /// As much of `source` as fits, with `fill` in the remaining lanes.
    #[inline(always)]
    fn load_or(self, source: &[f32], fill: f32) -> Self::Vector {
        // SAFETY: no more than the slice's length is read.
        unsafe { self.read_up_to(source.as_ptr(), source.len(), fill) }
    }

    /// The larger of `a` and `b`, or NaN if either is. An infinite `b` may give NaN too.
    #[inline(always)]
    fn max_or_nan(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        b.mul_add(self.splat(0.0), a.max(b))
    }
}

/// A register of floats. Every operation works lane by lane unless it says otherwise.
///
/// It has the layout of `[f32; LANES]`, and like [`Simd`] only this crate can implement it.
pub trait Vector: Copy + sealed::Sealed + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> {
    /// Floats in this vector.
    const LANES: usize;

    /// Stores the vector.
    ///
    /// # Safety
    /// `target` must be writable for [`Self::LANES`] floats.
    unsafe fn write(self, target: *mut f32);

    /// Stores the first `count` lanes, which must be fewer than [`Self::LANES`].
    ///
    /// # Safety
    /// `target` must be writable for `count` floats.
    unsafe fn write_first(self, target: *mut f32, count: usize);

    /// `self * factor + addend`, fused where the CPU can.
    fn mul_add(self, factor: Self, addend: Self) -> Self;

    /// `minuend - self * factor`, fused where the CPU can.
    fn neg_mul_add(self, factor: Self, minuend: Self) -> Self;

    /// The larger. A NaN in `self` stays.
    fn max(self, other: Self) -> Self;

    /// The smaller. A NaN in `self` stays.
    fn min(self, other: Self) -> Self;

    /// `1 / self` to a relative error of 3e-7, for magnitudes from 2⁻¹²⁵ to 2¹²⁵.
    fn recip(self) -> Self;

    /// Like [`Self::recip`], to a relative error of 7e-5.
    #[inline(always)]
    fn rough_recip(self) -> Self {
        self.recip()
    }

    /// `self / divisor`, correctly rounded. A Cortex-A72 takes six times as long as for [`Self::recip`].
    fn divide(self, divisor: Self) -> Self;

    /// The square root, correctly rounded, and as slow as a division.
    fn exact_sqrt(self) -> Self;

    /// `then` where `self` is less than `other`, and `otherwise` elsewhere, as where either is NaN.
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self;

    /// 2ⁿ, where `self` is the integer n in −126…127 plus [`ROUNDING_BIAS`].
    fn biased_exp2(self) -> Self;

    /// The square root to a relative error of 3e-5, for zero and normal numbers. Infinity may become NaN.
    fn sqrt(self) -> Self;

    /// `self + √(a² + b²)`, with a root as close as that of [`Self::sqrt`], or within 2e-19.
    #[inline(always)]
    fn add_hypot(self, a: Self, b: Self) -> Self {
        self + a.mul_add(a, b * b).sqrt()
    }

    /// n·2²³ and m, where the positive normal number `self` is m·2ⁿ with m in √½…√2.
    fn split_exponent(self) -> (Self, Self);

    /// Transposes the square that [`Self::LANES`] vectors form.
    fn transpose(square: &mut [Self]);

    /// The sums of neighbouring lanes: those of `self` in the lower half, and those of `other` in the upper.
    fn add_pairs(self, other: Self) -> Self;

    /// The sum of all lanes.
    fn sum(self) -> f32;

    /// The largest of all lanes. A NaN may be passed over.
    fn largest(self) -> f32;

    /// Stores the vector at the start of `target`, or as many lanes as `target` holds.
    #[inline(always)]
    fn store(self, target: &mut [f32]) {
        // SAFETY: no more than the slice's length is written.
        unsafe { self.write_up_to(target.as_mut_ptr(), target.len()) }
    }

    /// Stores `vectors` one after another.
    ///
    /// # Safety
    /// `target` must be writable for all of them.
    #[inline(always)]
    unsafe fn write_many(vectors: &[Self], target: *mut f32) {
        for (index, vector) in vectors.iter().enumerate() {
            // SAFETY: passed on from the caller.
            unsafe { vector.write(target.add(index * Self::LANES)) };
        }
    }

    /// Stores `count` lanes, or all of them if there are fewer.
    ///
    /// # Safety
    /// `target` must be writable for that many floats.
    #[inline(always)]
    unsafe fn write_up_to(self, target: *mut f32, count: usize) {
        // SAFETY: passed on from the caller.
        unsafe { if count >= Self::LANES { self.write(target) } else { self.write_first(target, count) } }
    }
}

/// Adding this to a small float rounds it to an integer, and leaves that integer plus the exponent bias in the low
/// bits, ready to be shifted into an exponent.
pub const ROUNDING_BIAS: f32 = ((3 << 22) + 127) as f32;

const ROOT_HALF_BITS: i32 = std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32;
const SIGN_AND_EXPONENT: i32 = -1 << 23;
