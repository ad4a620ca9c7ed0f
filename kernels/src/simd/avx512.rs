//! AVX-512: thirty-two registers of sixteen floats.

use std::arch::x86_64::*;

use half::f16;

use super::{ROOT_HALF_BITS, SIGN_AND_EXPONENT, Simd, Vector};

pulp::simd_type! {
    pub struct Features {
        avx512f: "avx512f",
        avx512dq: "avx512dq",
        avx512vl: "avx512vl",
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Avx512(Features);

impl Avx512 {
    pub fn try_new() -> Option<Self> {
        Features::try_new().map(Self)
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct F32x16(__m512, Features);

arithmetic!(
    F32x16,
    Add add |a, b| Self(a.1.avx512f._mm512_add_ps(a.0, b.0), a.1),
    Sub sub |a, b| Self(a.1.avx512f._mm512_sub_ps(a.0, b.0), a.1),
    Mul mul |a, b| Self(a.1.avx512f._mm512_mul_ps(a.0, b.0), a.1),
);

impl super::sealed::Sealed for Avx512 {}

impl Simd for Avx512 {
    type Vector = F32x16;
    const NAME: &'static str = "avx512";
    const LANES: usize = F32x16::LANES;
    const REGISTERS: usize = 32;

    vectorize_with_pulp!();

    #[inline(always)]
    fn splat(self, value: f32) -> F32x16 {
        F32x16(self.0.avx512f._mm512_set1_ps(value), self.0)
    }

    #[inline(always)]
    unsafe fn read(self, source: *const f32) -> F32x16 {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        F32x16(unsafe { _mm512_loadu_ps(source) }, self.0)
    }

    #[inline(always)]
    unsafe fn read_first(self, source: *const f32, count: usize, fill: f32) -> F32x16 {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        F32x16(unsafe { _mm512_mask_loadu_ps(_mm512_set1_ps(fill), !(u16::MAX << count), source) }, self.0)
    }

    #[inline(always)]
    unsafe fn read_pair(self, source: *const f32) -> F32x16 {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        F32x16(unsafe { _mm512_castpd_ps(_mm512_set1_pd(source.cast::<f64>().read_unaligned())) }, self.0)
    }

    #[inline(always)]
    unsafe fn read_f16(self, source: *const f16) -> F32x16 {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        F32x16(unsafe { _mm512_cvtph_ps(_mm256_loadu_si256(source.cast())) }, self.0)
    }
}

impl super::sealed::Sealed for F32x16 {}

impl Vector for F32x16 {
    const LANES: usize = 16;

    #[inline(always)]
    unsafe fn write(self, target: *mut f32) {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        unsafe { _mm512_storeu_ps(target, self.0) }
    }

    #[inline(always)]
    unsafe fn write_first(self, target: *mut f32, count: usize) {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        unsafe { _mm512_mask_storeu_ps(target, !(u16::MAX << count), self.0) }
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(self.1.avx512f._mm512_fmadd_ps(self.0, factor.0, addend.0), self.1)
    }

    #[inline(always)]
    fn neg_mul_add(self, factor: Self, minuend: Self) -> Self {
        Self(self.1.avx512f._mm512_fnmadd_ps(self.0, factor.0, minuend.0), self.1)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(self.1.avx512f._mm512_max_ps(other.0, self.0), self.1)
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self(self.1.avx512f._mm512_min_ps(other.0, self.0), self.1)
    }

    #[inline(always)]
    fn recip(self) -> Self {
        let rough = self.rough_recip();
        self.neg_mul_add(rough, Avx512(self.1).splat(1.0)).mul_add(rough, rough)
    }

    #[inline(always)]
    fn rough_recip(self) -> Self {
        Self(self.1.avx512f._mm512_rcp14_ps(self.0), self.1)
    }

    #[inline(always)]
    fn divide(self, divisor: Self) -> Self {
        Self(self.1.avx512f._mm512_div_ps(self.0, divisor.0), self.1)
    }

    #[inline(always)]
    fn exact_sqrt(self) -> Self {
        // SAFETY: the token proves the instructions.
        Self(unsafe { _mm512_sqrt_ps(self.0) }, self.1)
    }

    #[inline(always)]
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        let is_less = self.1.avx512f._mm512_cmp_ps_mask::<_CMP_LT_OQ>(self.0, other.0);
        Self(self.1.avx512f._mm512_mask_blend_ps(is_less, otherwise.0, then.0), self.1)
    }

    #[inline(always)]
    fn biased_exp2(self) -> Self {
        Self(bytemuck::cast(self.1.avx512f._mm512_slli_epi32::<23>(bytemuck::cast(self.0))), self.1)
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        let simd = Avx512(self.1);
        let inverse = Self(self.1.avx512f._mm512_rsqrt14_ps(self.max(simd.splat(f32::MIN_POSITIVE)).0), self.1);
        let root = self * inverse;
        root.neg_mul_add(root, self).mul_add(inverse * simd.splat(0.5), root)
    }

    #[inline(always)]
    fn split_exponent(self) -> (Self, Self) {
        let (avx, bits) = (self.1.avx512f, bytemuck::cast(self.0));
        let raised = avx._mm512_sub_epi32(bits, avx._mm512_set1_epi32(ROOT_HALF_BITS));
        let exponent = avx._mm512_and_si512(raised, avx._mm512_set1_epi32(SIGN_AND_EXPONENT));
        let mantissa = bytemuck::cast(avx._mm512_sub_epi32(bits, exponent));
        (Self(avx._mm512_cvtepi32_ps(exponent), self.1), Self(mantissa, self.1))
    }

    #[inline(always)]
    fn transpose(square: &mut [Self]) {
        let avx = square[0].1.avx512f;
        for four in square[..16].chunks_exact_mut(4) {
            let (a, b) = (avx._mm512_unpacklo_ps(four[0].0, four[1].0), avx._mm512_unpackhi_ps(four[0].0, four[1].0));
            let (c, d) = (avx._mm512_unpacklo_ps(four[2].0, four[3].0), avx._mm512_unpackhi_ps(four[2].0, four[3].0));
            (four[0].0, four[1].0) = (avx._mm512_shuffle_ps::<0x44>(a, c), avx._mm512_shuffle_ps::<0xee>(a, c));
            (four[2].0, four[3].0) = (avx._mm512_shuffle_ps::<0x44>(b, d), avx._mm512_shuffle_ps::<0xee>(b, d));
        }
        for row in 0..4 {
            let (w, x, y, z) = (square[row].0, square[row + 4].0, square[row + 8].0, square[row + 12].0);
            let (a, b) = (avx._mm512_shuffle_f32x4::<0x44>(w, x), avx._mm512_shuffle_f32x4::<0xee>(w, x));
            let (c, d) = (avx._mm512_shuffle_f32x4::<0x44>(y, z), avx._mm512_shuffle_f32x4::<0xee>(y, z));
            square[row].0 = avx._mm512_shuffle_f32x4::<0x88>(a, c);
            square[row + 4].0 = avx._mm512_shuffle_f32x4::<0xdd>(a, c);
            square[row + 8].0 = avx._mm512_shuffle_f32x4::<0x88>(b, d);
            square[row + 12].0 = avx._mm512_shuffle_f32x4::<0xdd>(b, d);
        }
    }

    #[inline(always)]
    fn add_pairs(self, other: Self) -> Self {
        const EVEN: [i32; 16] = [0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30];
        const ODD: [i32; 16] = [1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31];
        let even = self.1.avx512f._mm512_permutex2var_ps(self.0, bytemuck::cast(EVEN), other.0);
        let odd = self.1.avx512f._mm512_permutex2var_ps(self.0, bytemuck::cast(ODD), other.0);
        Self(even, self.1) + Self(odd, self.1)
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        self.1.avx512f._mm512_reduce_add_ps(self.0)
    }

    #[inline(always)]
    fn largest(self) -> f32 {
        self.1.avx512f._mm512_reduce_max_ps(self.0)
    }
}
