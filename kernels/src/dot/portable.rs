//! Plain arrays. Inputs are unsigned, as with VNNI, so that every CPU tests the packing that VNNI relies on.

use std::array::from_fn;
use std::mem::transmute;

use super::{BYTE_BIAS, Dot, DotKernel, Floats, Multiplier, QUAD};
use crate::simd::{Portable, Simd};

#[derive(Clone, Copy, Debug)]
pub struct PortableDot;

impl Dot for PortableDot {
    type Simd = Portable;
    type Integers = [i32; 4];
    type Quad = [u8; QUAD];
    const MULTIPLIER: Multiplier = Multiplier {
        lanes: 4,
        registers: 16,
        is_unsigned: true,
        splits_quads: false,
        quad_time: 8.0,
        widen_time: 2.0,
        narrow_time: 6.0,
    };

    #[inline(always)]
    fn simd(self) -> Portable {
        Portable
    }

    #[inline(never)]
    unsafe fn call<K: DotKernel>(self, kernel: K) -> K::Output {
        // SAFETY: passed on from the caller.
        unsafe { kernel.run(self) }
    }

    #[inline(always)]
    unsafe fn read_quad(self, source: *const u8) -> [u8; QUAD] {
        // SAFETY: passed on from the caller.
        unsafe { source.cast::<[u8; QUAD]>().read() }
    }

    #[inline(always)]
    fn add_products(self, sums: [i32; 4], weights: [i32; 4], quad: [u8; QUAD]) -> [i32; 4] {
        let weights: [[i8; QUAD]; 4] = bytemuck::cast(weights);
        let product = |lane: usize, index: usize| i32::from(weights[lane][index]) * i32::from(quad[index]);
        from_fn(|lane| sums[lane].wrapping_add((0..QUAD).map(|index| product(lane, index)).sum()))
    }

    #[inline(always)]
    fn to_floats(self, sums: [i32; 4]) -> Floats<Self> {
        Portable.load(&sums.map(|sum| sum as f32))
    }

    #[inline(always)]
    unsafe fn write_bytes(self, levels: [Floats<Self>; 4], target: *mut u8, strays: [i32; 4]) -> [i32; 4] {
        // SAFETY: a vector has the layout of its floats, and the caller vouches for the memory.
        unsafe {
            let bits = transmute::<[Floats<Self>; 4], [i32; 16]>(levels);
            target.cast::<[u8; 16]>().write(bits.map(|bits| bits as u8));
            let stray = |index: usize| bits[index] ^ BYTE_BIAS.to_bits() as i32;
            from_fn(|lane| (0..4).fold(strays[lane], |strays, vector| strays | stray(4 * vector + lane)))
        }
    }

    #[inline(always)]
    fn are_bytes(self, lanes: [i32; 4]) -> bool {
        lanes.into_iter().all(|lane| u8::try_from(lane).is_ok())
    }
}
