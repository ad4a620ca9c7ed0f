//! What happens to a tile of sums on its way out of the registers.

use super::activation::Activation;
use super::plane::Plane;
use crate::simd::{Simd, Vector};

/// Adds the residual, activates, and stores.
#[derive(Clone, Copy)]
pub struct Epilogue {
    activation: Activation,
    /// The lowest value to store, if that is all there is to do.
    floor: Option<f32>,
}

impl Epilogue {
    #[inline(always)]
    pub fn new(activation: Activation, residual: Plane) -> Self {
        let floor = match activation {
            _ if residual.is_present() => None,
            Activation::Identity => Some(f32::NEG_INFINITY),
            Activation::Relu => Some(0.0),
            _ => None,
        };
        Self { activation, floor }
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
        mut tile: [[S::Vector; VECTORS]; PIXELS],
        [output, residual]: [Plane; 2],
        channels: usize,
    ) {
        // SAFETY: passed on from the caller.
        unsafe {
            // The usual case is one straight run of code, in which the stores hide the comparisons.
            if let Some(floor) = self.floor
                && channels >= VECTORS * S::LANES
            {
                for (pixel, sums) in tile.iter().enumerate() {
                    for (v, sum) in sums.iter().enumerate() {
                        sum.max(simd.splat(floor)).write(output.at(0, pixel).add(v * S::LANES));
                    }
                }
                return;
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
