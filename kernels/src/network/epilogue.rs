//! What happens to a tile of sums on its way out of the registers.

use super::activation::Activation;
use super::plane::Plane;
use crate::simd::{Simd, Vector};

/// Adds the residual, activates, and stores.
#[derive(Clone, Copy)]
pub struct Epilogue {
    activation: Activation,
    /// The lowest value to store and any highest, if that is all there is to do.
    limits: Option<(f32, Option<f32>)>,
}

impl Epilogue {
    #[inline(always)]
    pub fn new(activation: Activation, residual: Plane) -> Self {
        let limits = match activation {
            Activation::Identity => Some((f32::NEG_INFINITY, None)),
            Activation::Relu => Some((0.0, None)),
            Activation::Clamp(low, high) if !residual.is_present() => Some((low, Some(high))),
            _ => None,
        };
        Self { activation, limits }
    }

    /// Finishes the first `channels` channels of a tile whose first pixel is that of `output` and `residual`.
    ///
    /// # Safety
    /// For each pixel, `output` must be writable for those channels, which reach into the tile's last vector, and
    /// `residual` must be absent or readable for whole vectors.
    #[inline(always)]
    pub unsafe fn finish<S: Simd, const PIXELS: usize, const VECTORS: usize>(
        self,
        simd: S,
        tile: [[S::Vector; VECTORS]; PIXELS],
        planes: [Plane; 2],
        channels: usize,
    ) {
        // SAFETY: passed on from the caller.
        unsafe { self.finish_with(simd, tile, |sum, _| sum, planes, channels) }
    }

    /// Like [`Self::finish`], but each sum first passes through `first`, with the index of its vector in the pixel.
    ///
    /// # Safety
    /// As for [`Self::finish`].
    #[inline(always)]
    pub unsafe fn finish_with<S: Simd, const PIXELS: usize, const VECTORS: usize>(
        self,
        simd: S,
        mut tile: [[S::Vector; VECTORS]; PIXELS],
        first: impl Fn(S::Vector, usize) -> S::Vector,
        [output, residual]: [Plane; 2],
        channels: usize,
    ) {
        // SAFETY: passed on from the caller.
        unsafe {
            // The usual cases are each one straight run of code, in which the stores hide the arithmetic.
            if let Some((floor, ceiling)) = self.limits
                && channels >= VECTORS * S::LANES
            {
                macro_rules! store_each {
                    (|$sum:ident, $other:pat_param| $value:expr) => {{
                        for (pixel, mut sums) in tile.iter().copied().enumerate() {
                            for (v, sum) in sums.iter_mut().enumerate() {
                                let ($sum, $other) = (first(*sum, v), residual.at(0, pixel).wrapping_add(v * S::LANES));
                                *sum = $value;
                            }
                            S::Vector::write_many(&sums, output.at(0, pixel));
                        }
                        // Stops the optimiser from moving the stores of all cases behind a jump.
                        std::hint::black_box(());
                    }};
                }
                let floor = simd.splat(floor);
                match ceiling {
                    Some(ceiling) => store_each!(|sum, _| sum.max(floor).min(simd.splat(ceiling))),
                    None if residual.is_present() => store_each!(|sum, other| (sum + simd.read(other)).max(floor)),
                    None => store_each!(|sum, _| sum.max(floor)),
                }
                return;
            }
            for sums in &mut tile {
                for (v, sum) in sums.iter_mut().enumerate() {
                    *sum = first(*sum, v);
                }
            }
            if residual.is_present() {
                for (pixel, sums) in tile.iter_mut().enumerate() {
                    for (v, sum) in sums.iter_mut().enumerate() {
                        *sum = *sum + simd.read(residual.at(0, pixel).add(v * S::LANES));
                    }
                }
            }
            self.activation.apply_unless_exponential(simd, tile.as_flattened_mut());
            let last = (VECTORS - 1) * S::LANES;
            for (pixel, sums) in tile.iter().enumerate() {
                S::Vector::write_many(&sums[..VECTORS - 1], output.at(0, pixel));
                sums[VECTORS - 1].write_up_to(output.at(0, pixel).add(last), channels - last);
            }
        }
    }
}
