//! NEON: eight products a cycle on ARMv8.0, or sixteen an instruction with `sdot`.

use std::arch::aarch64::*;
use std::arch::asm;
use std::mem::transmute;

use super::{BYTE_BIAS, Dot, DotKernel, Floats, Multiplier};
use crate::simd::Neon;

#[derive(Clone, Copy, Debug)]
pub struct NeonDot<const SDOT: bool>(Neon);

impl NeonDot<false> {
    pub fn new(simd: Neon) -> Self {
        Self(simd)
    }
}

impl NeonDot<true> {
    pub fn try_new(simd: Neon) -> Option<Self> {
        std::arch::is_aarch64_feature_detected!("dotprod").then_some(Self(simd))
    }
}

impl<const SDOT: bool> Dot for NeonDot<SDOT> {
    type Simd = Neon;
    type Integers = int32x4_t;
    /// The first two inputs and the last two, each repeated. `sdot` has all four in the first lane of the first.
    type Quad = [int8x16_t; 2];
    const MULTIPLIER: Multiplier = if SDOT {
        Multiplier::SDOT
    } else {
        Multiplier { splits_quads: true, quad_time: 2.05, widen_time: 1.0, narrow_time: 3.2, ..Multiplier::SDOT }
    };

    #[inline(always)]
    fn simd(self) -> Neon {
        self.0
    }

    #[inline(never)]
    unsafe fn call<K: DotKernel>(self, kernel: K) -> K::Output {
        // SAFETY: passed on from the caller.
        unsafe { kernel.run(self) }
    }

    #[inline(always)]
    unsafe fn read_quad(self, source: *const u8) -> Self::Quad {
        // SAFETY: the token proves the instructions, and the caller vouches for the memory.
        unsafe {
            let quad = vsetq_lane_s32::<0>(source.cast::<i32>().read_unaligned(), vdupq_n_s32(0));
            if SDOT {
                return [vreinterpretq_s8_s32(quad); 2];
            }
            let pairs = vreinterpretq_s16_s32(quad);
            [vreinterpretq_s8_s16(vdupq_laneq_s16::<0>(pairs)), vreinterpretq_s8_s16(vdupq_laneq_s16::<1>(pairs))]
        }
    }

    #[inline(always)]
    fn add_products(self, mut sums: int32x4_t, weights: int32x4_t, [first, last]: Self::Quad) -> int32x4_t {
        // SAFETY: the token proves the instructions, which touch only their registers.
        unsafe {
            if SDOT {
                // Its intrinsic is not stable yet.
                asm!(
                    ".arch_extension dotprod",
                    "sdot {sums:v}.4s, {weights:v}.16b, {quad:v}.4b[0]",
                    sums = inout(vreg) sums,
                    weights = in(vreg) weights,
                    quad = in(vreg) first,
                    options(pure, nomem, nostack, preserves_flags),
                );
                return sums;
            }
            // Two products fit in 16 bits, since no weight is −128. From intrinsics, LLVM would move the upper half of
            // the weights down first, and keep so many products at once that they spill.
            asm!(
                "smull {pairs:v}.8h, {weights:v}.8b, {first:v}.8b",
                "smlal2 {pairs:v}.8h, {weights:v}.16b, {last:v}.16b",
                "sadalp {sums:v}.4s, {pairs:v}.8h",
                pairs = out(vreg) _,
                sums = inout(vreg) sums,
                weights = in(vreg) weights,
                first = in(vreg) first,
                last = in(vreg) last,
                options(pure, nomem, nostack, preserves_flags),
            );
            sums
        }
    }

    #[inline(always)]
    fn to_floats(self, sums: int32x4_t) -> Floats<Self> {
        // SAFETY: the token proves the instructions, and a vector has the layout of its floats.
        unsafe { transmute::<float32x4_t, Floats<Self>>(vcvtq_f32_s32(sums)) }
    }

    #[inline(always)]
    unsafe fn write_bytes(self, levels: [Floats<Self>; 4], target: *mut u8, strays: int32x4_t) -> int32x4_t {
        // SAFETY: as for `to_floats`, and the caller vouches for the memory.
        unsafe {
            let bias = vdupq_n_s32(BYTE_BIAS.to_bits() as i32);
            let [a, b, c, d] = transmute::<[Floats<Self>; 4], [int32x4_t; 4]>(levels).map(|bits| veorq_s32(bits, bias));
            let bytes = vmovn_high_s16(vmovn_s16(vmovn_high_s32(vmovn_s32(a), b)), vmovn_high_s32(vmovn_s32(c), d));
            vst1q_s8(target.cast(), veorq_s8(bytes, vdupq_n_s8(i8::MIN)));
            vorrq_s32(strays, vorrq_s32(vorrq_s32(a, b), vorrq_s32(c, d)))
        }
    }

    #[inline(always)]
    fn are_bytes(self, lanes: int32x4_t) -> bool {
        // SAFETY: the token proves the instructions.
        unsafe { vmaxvq_u32(vreinterpretq_u32_s32(lanes)) <= u8::MAX.into() }
    }
}
