//! AVX2: four instructions for a vector of quads, or one with AVX-VNNI.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{BYTE_BIAS, Dot, DotKernel, Floats, Multiplier};
use crate::simd::Avx2;

#[derive(Clone, Copy, Debug)]
pub struct Avx2Dot<const VNNI: bool>(Avx2);

impl Avx2Dot<false> {
    pub fn new(simd: Avx2) -> Self {
        Self(simd)
    }
}

impl Avx2Dot<true> {
    pub fn try_new(simd: Avx2) -> Option<Self> {
        is_x86_feature_detected!("avxvnni").then_some(Self(simd))
    }
}

impl<const VNNI: bool> Dot for Avx2Dot<VNNI> {
    type Simd = Avx2;
    type Integers = __m256i;
    /// The quad, repeated.
    type Quad = __m256i;
    const MULTIPLIER: Multiplier = Multiplier {
        lanes: 8,
        registers: 16,
        is_unsigned: VNNI,
        splits_quads: false,
        quad_time: if VNNI { 1.25 } else { 3.4 },
        widen_time: 2.0,
        narrow_time: 5.0,
    };

    #[inline(always)]
    fn simd(self) -> Avx2 {
        self.0
    }

    #[inline(always)]
    unsafe fn call<K: DotKernel>(self, kernel: K) -> K::Output {
        #[inline(never)]
        #[target_feature(enable = "avx2,fma,f16c")]
        unsafe fn plain<K: DotKernel>(dot: impl Dot, kernel: K) -> K::Output {
            // SAFETY: passed on from the caller.
            unsafe { kernel.run(dot) }
        }
        #[inline(never)]
        #[target_feature(enable = "avx2,fma,f16c,avxvnni")]
        unsafe fn with_vnni<K: DotKernel>(dot: impl Dot, kernel: K) -> K::Output {
            // SAFETY: passed on from the caller.
            unsafe { kernel.run(dot) }
        }
        // SAFETY: the token proves the instructions, and the rest is passed on from the caller.
        unsafe { if const { VNNI } { with_vnni(self, kernel) } else { plain(self, kernel) } }
    }

    #[inline(always)]
    unsafe fn read_quad(self, source: *const u8) -> __m256i {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        unsafe { _mm256_set1_epi32(source.cast::<i32>().read_unaligned()) }
    }

    #[inline(always)]
    fn add_products(self, sums: __m256i, weights: __m256i, quad: __m256i) -> __m256i {
        // SAFETY: the token proves the instructions.
        unsafe {
            if const { VNNI } {
                return _mm256_dpbusd_avx_epi32(sums, quad, weights);
            }
            // Inputs up to 255 would saturate a pair's 16 bits. So the weights take their signs, which leaves 128.
            let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(quad), _mm256_sign_epi8(weights, quad));
            _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
        }
    }

    #[inline(always)]
    fn to_floats(self, sums: __m256i) -> Floats<Self> {
        // SAFETY: the token proves the instructions, and a vector has the layout of its floats.
        unsafe { transmute::<__m256, Floats<Self>>(_mm256_cvtepi32_ps(sums)) }
    }

    #[inline(always)]
    unsafe fn write_bytes(self, levels: [Floats<Self>; 4], target: *mut u8, strays: __m256i) -> __m256i {
        // SAFETY: as for `to_floats`, and the caller vouches for the memory.
        unsafe {
            let mut values = transmute::<[Floats<Self>; 4], [__m256i; 4]>(levels);
            for value in &mut values {
                *value = _mm256_xor_si256(*value, _mm256_set1_epi32(BYTE_BIAS.to_bits() as i32));
            }
            let [a, b, c, d] = values;
            // Packing works on each half of a register apart.
            let mixed = _mm256_packus_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
            let bytes = _mm256_permutevar8x32_epi32(mixed, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
            let inputs = if VNNI { bytes } else { _mm256_xor_si256(bytes, _mm256_set1_epi8(i8::MIN)) };
            _mm256_storeu_si256(target.cast(), inputs);
            _mm256_or_si256(strays, _mm256_or_si256(_mm256_or_si256(a, b), _mm256_or_si256(c, d)))
        }
    }

    #[inline(always)]
    fn are_bytes(self, lanes: __m256i) -> bool {
        // SAFETY: the token proves the instructions.
        unsafe { _mm256_testz_si256(lanes, _mm256_set1_epi32(!0xff)) == 1 }
    }
}
