//! The sum of each pixel's channels.

use super::call::{Bounds, Call, Reach};
use super::grid::{Grids, ShapeError};
use super::plane::Sweep;
use super::raw::{self, RawKernel};
use crate::Isa;
use crate::simd::{Simd, Vector};

/// Gives each pixel one channel: the sum of its input's, times a factor.
pub struct Total {
    isa: Isa,
    bounds: Bounds,
    channels: usize,
    factor: f32,
}

impl Total {
    /// Checks that `grids` suit it.
    pub fn check(grids: &Grids) -> Result<(), ShapeError> {
        let Grids { output, input, other } = grids;
        grids.check(|| input.has_adjacent_channels() && output.size() == [input.width, 1] && other.is_none())
    }

    /// Prepares it for `isa`.
    pub fn new(isa: Isa, grids: &Grids, factor: f32) -> Result<Self, ShapeError> {
        Self::check(grids)?;
        let bounds = Bounds::new(grids, [Reach::SAME_ROW; 3]);
        Ok(Self { isa, bounds, channels: grids.input.channels.count(), factor })
    }

    /// Computes one band of rows.
    pub fn run(&self, mut call: Call<'_>) {
        // SAFETY: the operands were checked to have these channels, and are pinned.
        unsafe { raw::dispatch(self.isa, Pixels(self, self.bounds.pin(&mut call).joined())) }
    }
}

/// Each input pixel must be readable for the channels, and each output pixel writable for one float.
struct Pixels<'a>(&'a Total, Sweep);

impl RawKernel for Pixels<'_> {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        let Self(&Total { channels, factor, .. }, Sweep { lines, pixels, output, input, .. }) = self;
        let unrolled = channels - channels % (4 * S::LANES);
        for line in 0..lines {
            for pixel in 0..pixels {
                let (values, mut sums) = (input.at(line, pixel), [simd.splat(0.0); 4]);
                // SAFETY: passed on from the caller.
                unsafe {
                    for channel in (0..unrolled).step_by(4 * S::LANES) {
                        for (v, sum) in sums.iter_mut().enumerate() {
                            *sum = *sum + simd.read(values.add(channel + v * S::LANES));
                        }
                    }
                    for channel in (unrolled..channels).step_by(S::LANES) {
                        sums[0] = sums[0] + simd.read_up_to(values.add(channel), channels - channel, 0.0);
                    }
                    *output.at(line, pixel) = ((sums[0] + sums[1]) + (sums[2] + sums[3])).sum() * factor;
                }
            }
        }
    }
}
