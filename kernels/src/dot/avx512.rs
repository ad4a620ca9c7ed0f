//! AVX-512 with VNNI: sixty-four products an instruction.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Avx2Dot, BYTE_BIAS, Dot, DotKernel, Floats, Multiplier};
use crate::simd::Avx512;

#[derive(Clone, Copy, Debug)]
pub struct Avx512Dot(Avx512);

impl Avx512Dot {
    pub fn try_new(simd: Avx512) -> Option<Self> {
        is_x86_feature_detected!("avx512vnni").then_some(Self(simd))
    }
}

impl Dot for Avx512Dot {
    type Simd = Avx512;
    type Integers = __m512i;
    /// The quad, repeated.
    type Quad = __m512i;
    const MULTIPLIER: Multiplier = Multiplier { lanes: 16, registers: 32, ..Avx2Dot::<true>::MULTIPLIER };

    #[inline(always)]
    fn simd(self) -> Avx512 {
        self.0
    }

    #[inline(always)]
    unsafe fn call<K: DotKernel>(self, kernel: K) -> K::Output {
        #[inline(never)]
        #[target_feature(enable = "avx512f,avx512dq,avx512vl,avx512vnni")]
        unsafe fn with_vnni<K: DotKernel>(dot: Avx512Dot, kernel: K) -> K::Output {
            // SAFETY: passed on from the caller.
            unsafe { kernel.run(dot) }
        }
        // SAFETY: the token proves the instructions, and the rest is passed on from the caller.
        unsafe { with_vnni(self, kernel) }
    }

    #[inline(always)]
    unsafe fn read_quad(self, source: *const u8) -> __m512i {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        unsafe { _mm512_set1_epi32(source.cast::<i32>().read_unaligned()) }
    }

    #[inline(always)]
    fn add_products(self, sums: __m512i, weights: __m512i, quad: __m512i) -> __m512i {
        // SAFETY: the token proves the instructions.
        unsafe { _mm512_dpbusd_epi32(sums, quad, weights) }
    }

    #[inline(always)]
    fn to_floats(self, sums: __m512i) -> Floats<Self> {
        // SAFETY: the token proves the instructions, and a vector has the layout of its floats.
        unsafe { transmute::<__m512, Floats<Self>>(_mm512_cvtepi32_ps(sums)) }
    }

    #[inline(always)]
    unsafe fn write_bytes(self, levels: [Floats<Self>; 4], target: *mut u8, mut strays: __m512i) -> __m512i {
        // SAFETY: as for `to_floats`, and the caller vouches for the memory.
        unsafe {
            for (index, bits) in transmute::<[Floats<Self>; 4], [__m512i; 4]>(levels).into_iter().enumerate() {
                let values = _mm512_xor_si512(bits, _mm512_set1_epi32(BYTE_BIAS.to_bits() as i32));
                _mm_storeu_si128(target.cast::<__m128i>().add(index), _mm512_cvtepi32_epi8(values));
                strays = _mm512_or_si512(strays, values);
            }
            strays
        }
    }

    #[inline(always)]
    fn are_bytes(self, lanes: __m512i) -> bool {
        // SAFETY: the token proves the instructions.
        unsafe { _mm512_test_epi32_mask(lanes, _mm512_set1_epi32(!0xff)) == 0 }
    }
}
