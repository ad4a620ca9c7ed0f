//! ARMv8.0 NEON: thirty-two registers of four floats.

use std::arch::aarch64::*;

use half::f16;

use super::{Number, ROOT_HALF_BITS, SIGN_AND_EXPONENT, Simd, Vector};

type Features = pulp::aarch64::Neon;

#[derive(Clone, Copy, Debug)]
pub struct Neon(Features);

impl Neon {
    pub fn try_new() -> Option<Self> {
        Features::try_new().map(Self)
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct F32x4(float32x4_t, Features);

arithmetic!(
    F32x4,
    Add add |a, b| Self(a.1.neon.vaddq_f32(a.0, b.0), a.1),
    Sub sub |a, b| Self(a.1.neon.vsubq_f32(a.0, b.0), a.1),
    Mul mul |a, b| Self(a.1.neon.vmulq_f32(a.0, b.0), a.1),
);

impl super::sealed::Sealed for Neon {}

impl Simd for Neon {
    type Vector = F32x4;
    const NAME: &'static str = "neon";
    const LANES: usize = F32x4::LANES;
    const REGISTERS: usize = 32;

    vectorize_with_pulp!();

    #[inline(always)]
    fn splat(self, value: f32) -> F32x4 {
        F32x4(self.0.neon.vdupq_n_f32(value), self.0)
    }

    #[inline(always)]
    fn splat_pair(self, pair: &[f32; 2]) -> [F32x4; 2] {
        // SAFETY: the token proves the instructions, and the reference holds two floats.
        unsafe {
            // One load, whose lanes the multiplications then use directly.
            let both = vld1_f32(pair.as_ptr());
            [F32x4(vdupq_lane_f32::<0>(both), self.0), F32x4(vdupq_lane_f32::<1>(both), self.0)]
        }
    }

    #[inline(always)]
    fn fresh(self, constant: &F32x4) -> F32x4 {
        // SAFETY: it is a reference. Only a volatile load is not replaced by a copy of a register.
        F32x4(unsafe { (&raw const constant.0).read_volatile() }, self.0)
    }

    #[inline(always)]
    fn fresh_number(self, number: &'static Number) -> F32x4 {
        // SAFETY: a number has the layout of a vector, and the token proves the instructions.
        self.fresh(unsafe { &*std::ptr::from_ref(number).cast() })
    }

    #[inline(always)]
    fn max_or_nan(self, a: F32x4, b: F32x4) -> F32x4 {
        a.max(b)
    }

    #[inline(always)]
    unsafe fn read(self, source: *const f32) -> F32x4 {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        F32x4(unsafe { vld1q_f32(source) }, self.0)
    }

    #[inline(always)]
    unsafe fn read_pair(self, source: *const f32) -> F32x4 {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        F32x4(unsafe { vreinterpretq_f32_f64(vdupq_n_f64(source.cast::<f64>().read_unaligned())) }, self.0)
    }

    #[inline(always)]
    unsafe fn read_f16(self, source: *const f16) -> F32x4 {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        F32x4(unsafe { vcvt_f32_f16(source.cast::<float16x4_t>().read_unaligned()) }, self.0)
    }
}

impl super::sealed::Sealed for F32x4 {}

impl Vector for F32x4 {
    const LANES: usize = 4;

    #[inline(always)]
    unsafe fn write(self, target: *mut f32) {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        unsafe { vst1q_f32(target, self.0) }
    }

    #[inline(always)]
    unsafe fn write_first(self, target: *mut f32, count: usize) {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        unsafe {
            let (mut rest, mut target) = (vget_low_f32(self.0), target);
            if count & 2 != 0 {
                vst1_f32(target, rest);
                (rest, target) = (vget_high_f32(self.0), target.add(2));
            }
            if count & 1 != 0 {
                vst1_lane_f32::<0>(target, rest);
            }
        }
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(self.1.neon.vfmaq_f32(addend.0, self.0, factor.0), self.1)
    }

    #[inline(always)]
    fn neg_mul_add(self, factor: Self, minuend: Self) -> Self {
        Self(self.1.neon.vfmsq_f32(minuend.0, self.0, factor.0), self.1)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(self.1.neon.vmaxq_f32(self.0, other.0), self.1)
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self(self.1.neon.vminq_f32(self.0, other.0), self.1)
    }

    #[inline(always)]
    fn recip(self) -> Self {
        // Two Newton steps take five cycles on a Cortex-A72, and a division thirty.
        let rough = self.rough_recip();
        rough * Self(self.1.neon.vrecpsq_f32(self.0, rough.0), self.1)
    }

    #[inline(always)]
    fn rough_recip(self) -> Self {
        let neon = self.1.neon;
        let estimate = neon.vrecpeq_f32(self.0);
        Self(neon.vmulq_f32(estimate, neon.vrecpsq_f32(self.0, estimate)), self.1)
    }

    #[inline(always)]
    fn divide(self, divisor: Self) -> Self {
        // SAFETY: the token proves the instructions.
        Self(unsafe { vdivq_f32(self.0, divisor.0) }, self.1)
    }

    #[inline(always)]
    fn exact_sqrt(self) -> Self {
        // SAFETY: the token proves the instructions.
        Self(unsafe { vsqrtq_f32(self.0) }, self.1)
    }

    #[inline(always)]
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        // SAFETY: the token proves the instructions.
        Self(unsafe { vbslq_f32(vcltq_f32(self.0, other.0), then.0, otherwise.0) }, self.1)
    }

    #[inline(always)]
    fn biased_exp2(self) -> Self {
        let neon = self.1.neon;
        Self(neon.vreinterpretq_f32_u32(neon.vshlq_n_u32::<23>(neon.vreinterpretq_u32_f32(self.0))), self.1)
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        // One Newton step takes a few cycles on a Cortex-A72, and the instruction thirty.
        let neon = self.1.neon;
        let inverse = neon.vrsqrteq_f32(neon.vmaxq_f32(self.0, neon.vdupq_n_f32(f32::MIN_POSITIVE)));
        let root = neon.vmulq_f32(self.0, inverse);
        Self(neon.vmulq_f32(root, neon.vrsqrtsq_f32(root, inverse)), self.1)
    }

    #[inline(always)]
    fn add_hypot(self, a: Self, b: Self) -> Self {
        // As in `sqrt`, but the guard against zero and the last product go into multiply-adds.
        let neon = self.1.neon;
        let square = a.mul_add(a, b.mul_add(b, Self(neon.vdupq_n_f32(f32::MIN_POSITIVE), self.1))).0;
        let inverse = neon.vrsqrteq_f32(square);
        let root = neon.vmulq_f32(square, inverse);
        Self(neon.vfmaq_f32(self.0, root, neon.vrsqrtsq_f32(root, inverse)), self.1)
    }

    #[inline(always)]
    fn split_exponent(self) -> (Self, Self) {
        // SAFETY: the token proves the instructions.
        unsafe {
            let bits = vreinterpretq_s32_f32(self.0);
            let exponent = vandq_s32(vsubq_s32(bits, vdupq_n_s32(ROOT_HALF_BITS)), vdupq_n_s32(SIGN_AND_EXPONENT));
            (Self(vcvtq_f32_s32(exponent), self.1), Self(vreinterpretq_f32_s32(vsubq_s32(bits, exponent)), self.1))
        }
    }

    #[inline(always)]
    fn transpose(square: &mut [Self]) {
        let (w, x, y, z) = (square[0].0, square[1].0, square[2].0, square[3].0);
        // SAFETY: the tokens prove the instructions.
        unsafe {
            // A Cortex-A72 runs `trn` three times as fast as `zip`.
            let [a, b, c, d] = [vtrn1q_f32(w, x), vtrn2q_f32(w, x), vtrn1q_f32(y, z), vtrn2q_f32(y, z)];
            for (row, (upper, lower)) in [(a, c), (b, d)].into_iter().enumerate() {
                square[row].0 = vcombine_f32(vget_low_f32(upper), vget_low_f32(lower));
                square[row + 2].0 = vcombine_f32(vget_high_f32(upper), vget_high_f32(lower));
            }
        }
    }

    #[inline(always)]
    fn add_pairs(self, other: Self) -> Self {
        Self(self.1.neon.vpaddq_f32(self.0, other.0), self.1)
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        self.1.neon.vaddvq_f32(self.0)
    }

    #[inline(always)]
    fn largest(self) -> f32 {
        self.1.neon.vmaxvq_f32(self.0)
    }
}
