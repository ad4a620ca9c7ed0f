//! AVX2 with FMA and F16C: sixteen registers of eight floats.

use std::arch::x86_64::*;

use half::f16;

use super::{ROOT_HALF_BITS, SIGN_AND_EXPONENT, Simd, Vector};

pulp::simd_type! {
    pub struct Features {
        sse: "sse",
        avx: "avx",
        avx2: "avx2",
        fma: "fma",
        f16c: "f16c",
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Avx2(Features);

impl Avx2 {
    pub fn try_new() -> Option<Self> {
        Features::try_new().map(Self)
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct F32x8(__m256, Features);

arithmetic!(
    F32x8,
    Add add |a, b| Self(a.1.avx._mm256_add_ps(a.0, b.0), a.1),
    Sub sub |a, b| Self(a.1.avx._mm256_sub_ps(a.0, b.0), a.1),
    Mul mul |a, b| Self(a.1.avx._mm256_mul_ps(a.0, b.0), a.1),
);

impl super::sealed::Sealed for Avx2 {}

impl Simd for Avx2 {
    type Vector = F32x8;
    const NAME: &'static str = "avx2";
    const LANES: usize = F32x8::LANES;
    const REGISTERS: usize = 16;

    vectorize_with_pulp!();

    #[inline(always)]
    fn splat(self, value: f32) -> F32x8 {
        F32x8(self.0.avx._mm256_set1_ps(value), self.0)
    }

    #[inline(always)]
    unsafe fn read(self, source: *const f32) -> F32x8 {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        F32x8(unsafe { _mm256_loadu_ps(source) }, self.0)
    }

    #[inline(always)]
    unsafe fn read_first(self, source: *const f32, count: usize, fill: f32) -> F32x8 {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        unsafe {
            let wanted = _mm256_cmpgt_epi32(_mm256_set1_epi32(count as i32), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
            let values = _mm256_maskload_ps(source, wanted);
            F32x8(_mm256_blendv_ps(_mm256_set1_ps(fill), values, _mm256_castsi256_ps(wanted)), self.0)
        }
    }

    #[inline(always)]
    unsafe fn read_pair(self, source: *const f32) -> F32x8 {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        F32x8(unsafe { _mm256_castpd_ps(_mm256_set1_pd(source.cast::<f64>().read_unaligned())) }, self.0)
    }

    #[inline(always)]
    unsafe fn read_f16(self, source: *const f16) -> F32x8 {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        F32x8(unsafe { _mm256_cvtph_ps(_mm_loadu_si128(source.cast())) }, self.0)
    }
}

impl super::sealed::Sealed for F32x8 {}

impl Vector for F32x8 {
    const LANES: usize = 8;

    #[inline(always)]
    unsafe fn write(self, target: *mut f32) {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        unsafe { _mm256_storeu_ps(target, self.0) }
    }

    #[inline(always)]
    unsafe fn write_first(self, target: *mut f32, count: usize) {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        unsafe {
            // In halves, because AMD CPUs before Zen 4 take a dozen cycles over a masked store.
            let (mut rest, mut target) = (_mm256_castps256_ps128(self.0), target);
            if count & 4 != 0 {
                _mm_storeu_ps(target, rest);
                (rest, target) = (_mm256_extractf128_ps::<1>(self.0), target.add(4));
            }
            if count & 2 != 0 {
                _mm_storeu_si64(target.cast(), _mm_castps_si128(rest));
                (rest, target) = (_mm_movehl_ps(rest, rest), target.add(2));
            }
            if count & 1 != 0 {
                _mm_store_ss(target, rest);
            }
        }
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(self.1.fma._mm256_fmadd_ps(self.0, factor.0, addend.0), self.1)
    }

    #[inline(always)]
    fn neg_mul_add(self, factor: Self, minuend: Self) -> Self {
        Self(self.1.fma._mm256_fnmadd_ps(self.0, factor.0, minuend.0), self.1)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(self.1.avx._mm256_max_ps(other.0, self.0), self.1)
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self(self.1.avx._mm256_min_ps(other.0, self.0), self.1)
    }

    #[inline(always)]
    fn recip(self) -> Self {
        Self(self.1.avx._mm256_div_ps(self.1.avx._mm256_set1_ps(1.0), self.0), self.1)
    }

    #[inline(always)]
    fn divide(self, divisor: Self) -> Self {
        Self(self.1.avx._mm256_div_ps(self.0, divisor.0), self.1)
    }

    #[inline(always)]
    fn exact_sqrt(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        let is_less = self.1.avx._mm256_cmp_ps::<_CMP_LT_OQ>(self.0, other.0);
        Self(self.1.avx._mm256_blendv_ps(otherwise.0, then.0, is_less), self.1)
    }

    #[inline(always)]
    fn biased_exp2(self) -> Self {
        Self(bytemuck::cast(self.1.avx2._mm256_slli_epi32::<23>(bytemuck::cast(self.0))), self.1)
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.1.avx._mm256_sqrt_ps(self.0), self.1)
    }

    #[inline(always)]
    fn split_exponent(self) -> (Self, Self) {
        let (Features { avx, avx2, .. }, bits) = (self.1, bytemuck::cast(self.0));
        let raised = avx2._mm256_sub_epi32(bits, avx._mm256_set1_epi32(ROOT_HALF_BITS));
        let exponent = avx2._mm256_and_si256(raised, avx._mm256_set1_epi32(SIGN_AND_EXPONENT));
        let mantissa = bytemuck::cast(avx2._mm256_sub_epi32(bits, exponent));
        (Self(avx._mm256_cvtepi32_ps(exponent), self.1), Self(mantissa, self.1))
    }

    #[inline(always)]
    fn transpose(square: &mut [Self]) {
        let avx = square[0].1.avx;
        for four in square[..8].chunks_exact_mut(4) {
            let (a, b) = (avx._mm256_unpacklo_ps(four[0].0, four[1].0), avx._mm256_unpackhi_ps(four[0].0, four[1].0));
            let (c, d) = (avx._mm256_unpacklo_ps(four[2].0, four[3].0), avx._mm256_unpackhi_ps(four[2].0, four[3].0));
            (four[0].0, four[1].0) = (avx._mm256_shuffle_ps::<0x44>(a, c), avx._mm256_shuffle_ps::<0xee>(a, c));
            (four[2].0, four[3].0) = (avx._mm256_shuffle_ps::<0x44>(b, d), avx._mm256_shuffle_ps::<0xee>(b, d));
        }
        for row in 0..4 {
            let (a, b) = (square[row].0, square[row + 4].0);
            square[row].0 = avx._mm256_permute2f128_ps::<0x20>(a, b);
            square[row + 4].0 = avx._mm256_permute2f128_ps::<0x31>(a, b);
        }
    }

    #[inline(always)]
    fn add_pairs(self, other: Self) -> Self {
        let sums = bytemuck::cast(self.1.avx._mm256_hadd_ps(self.0, other.0));
        Self(bytemuck::cast(self.1.avx2._mm256_permute4x64_pd::<0b11_01_10_00>(sums)), self.1)
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        let Features { sse, avx, .. } = self.1;
        let four = sse._mm_add_ps(avx._mm256_castps256_ps128(self.0), avx._mm256_extractf128_ps::<1>(self.0));
        let [a, b, c, d]: [f32; 4] = bytemuck::cast(four);
        (a + c) + (b + d)
    }

    #[inline(always)]
    fn largest(self) -> f32 {
        let Features { sse, avx, .. } = self.1;
        let four = sse._mm_max_ps(avx._mm256_castps256_ps128(self.0), avx._mm256_extractf128_ps::<1>(self.0));
        let two = sse._mm_max_ps(four, sse._mm_movehl_ps(four, four));
        sse._mm_cvtss_f32(sse._mm_max_ss(two, sse._mm_shuffle_ps::<1>(two, two)))
    }
}
