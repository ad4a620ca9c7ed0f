//! Pooling: maxima and averages run on the convolution's tiles, and sums have a loop of their own.

use super::activation::Activation;
use super::call::{Bounds, Call, Reach};
use super::direct::Direct;
use super::grid::{Grid, Grids, ShapeError};
use super::plane::Sweep;
use super::raw::{self, RawKernel};
use super::stencil::Stencil;
use super::unpacked::Unpacked;
use crate::Isa;
use crate::simd::{Simd, Vector};

/// A reduction over pixels, channel by channel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pool {
    /// The largest value under the stencil.
    Max(Stencil),
    /// The mean of the values under the stencil.
    Average(Stencil),
    /// Adds each row's sum, times this factor, to a one-pixel output row. An output row stride of zero sums all rows.
    Sum(f32),
}

impl Pool {
    /// The stencil, or a point for a sum, whose rows match its input's.
    pub fn stencil(&self) -> Stencil {
        match self {
            Self::Max(stencil) | Self::Average(stencil) => *stencil,
            Self::Sum(_) => Stencil::POINT,
        }
    }

    pub(super) fn output_width(&self, input_width: usize) -> usize {
        match self {
            Self::Max(stencil) | Self::Average(stencil) => stencil.fits(1, input_width),
            Self::Sum(_) => 1,
        }
    }
}

/// Pools a grid.
pub struct Pooling {
    isa: Isa,
    bounds: Bounds,
    reducer: Reducer,
}

impl Pooling {
    /// Checks that `grids` suit `pool`.
    pub fn check(grids: &Grids, pool: Pool) -> Result<(), ShapeError> {
        let Grids { output, input, other } = grids;
        pool.stencil().check(input)?;
        let pooled = [pool.output_width(input.width), input.channels.count()];
        grids.check(|| input.has_adjacent_channels() && pooled == output.size() && other.is_none())
    }

    /// Prepares it for `isa`.
    pub fn new(isa: Isa, grids: &Grids, pool: Pool) -> Result<Self, ShapeError> {
        Self::check(grids, pool)?;
        let bounds = Bounds::new(grids, [Reach::SAME_ROW, pool.stencil().reach(0), Reach::SAME_ROW]);
        Ok(Self { isa, bounds, reducer: Reducer::new(isa, pool, &grids.input) })
    }

    /// Computes one band of rows.
    pub fn run(&self, mut call: Call<'_>) {
        // SAFETY: the reducer was made for these grids, which are pinned.
        unsafe { self.reducer.run(self.isa, self.bounds.pin(&mut call)) }
    }
}

/// A pool that is packed for one input grid.
pub(super) enum Reducer {
    Sliding(Direct),
    Sum { factor: f32, width: usize, channels: usize },
}

impl Reducer {
    pub fn new(isa: Isa, pool: Pool, input: &Grid) -> Self {
        let channels = input.channels.count();
        match pool {
            Pool::Max(stencil) => Self::Sliding(Direct::max_pool(isa, stencil, input)),
            Pool::Average(stencil) => {
                let filter = Unpacked {
                    stencil,
                    groups: channels,
                    input,
                    // One pixel wide, which rules out a fold and with that any reliance on the output's strides.
                    output: &Grid::dense(1, channels),
                    weights: &vec![1.0 / stencil.area() as f32; stencil.area() * channels],
                    bias: &vec![0.0; channels],
                    activation: Activation::Identity,
                    has_residual: false,
                };
                Self::Sliding(Direct::convolution(isa, &filter))
            }
            Pool::Sum(factor) => Self::Sum { factor, width: input.width, channels },
        }
    }

    /// # Safety
    /// As for [`Direct::run`].
    pub unsafe fn run(&self, isa: Isa, sweep: Sweep) {
        match *self {
            // SAFETY: passed on from the caller.
            Self::Sliding(ref direct) => unsafe { direct.run(isa, sweep) },
            Self::Sum { factor, width, channels } => {
                let mut sweep = Sweep { pixels: width, ..sweep };
                sweep.output.pixel = 0;
                let sweep = if sweep.output.line == 0 { sweep.joined() } else { sweep };
                // SAFETY: passed on from the caller.
                unsafe { raw::dispatch(isa, Sum { sweep, factor, channels }) };
            }
        }
    }
}

struct Sum {
    sweep: Sweep,
    factor: f32,
    channels: usize,
}

impl RawKernel for Sum {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        for line in 0..self.sweep.lines {
            let mut channel = 0;
            // SAFETY: passed on from the caller of `Reducer::run`.
            unsafe {
                while channel + 4 * S::LANES <= self.channels {
                    self.add::<S, 4>(simd, line, channel);
                    channel += 4 * S::LANES;
                }
                for channel in (channel..self.channels).step_by(S::LANES) {
                    self.add::<S, 1>(simd, line, channel);
                }
            }
        }
    }
}

impl Sum {
    #[inline(always)]
    unsafe fn add<S: Simd, const VECTORS: usize>(&self, simd: S, line: usize, channel: usize) {
        let Sweep { input, output, pixels, .. } = self.sweep;
        let mut sums = [simd.splat(0.0); VECTORS];
        // SAFETY: `Reducer::run`'s caller vouches for a vector past the channels, and only the channels are written.
        unsafe {
            for pixel in 0..pixels {
                let values: [S::Vector; VECTORS] = simd.read_many(input.at(line, pixel).add(channel));
                for v in 0..VECTORS {
                    sums[v] = sums[v] + values[v];
                }
            }
            for (v, sum) in sums.into_iter().enumerate() {
                let first = channel + v * S::LANES;
                let target = output.at(line, 0).add(first);
                sum.mul_add(simd.splat(self.factor), simd.read(target)).write_up_to(target, self.channels - first);
            }
        }
    }
}
