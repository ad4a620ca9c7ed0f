//! Pooling: windows run on the convolution's tiles, and sums have a loop of their own.

use super::direct::Direct;
use super::filter::Filter;
use super::plane::Sweep;
use super::{Activation, Grid, Pool};
use crate::Isa;
use crate::simd::{Kernel, Simd, Vector};

pub enum Pooling {
    Window(Direct),
    Sum { factor: f32, width: usize, channels: usize },
}

impl Pooling {
    pub fn new(isa: Isa, pool: Pool, input: &Grid) -> Self {
        let channels = input.channels.count();
        match pool {
            Pool::Max(window) => Self::Window(Direct::max_pool(isa, window, input)),
            Pool::Average(window) => {
                let filter = Filter {
                    window,
                    groups: channels,
                    input,
                    // One pixel wide, which rules out a fold and with that any reliance on the output's strides.
                    output: &Grid::dense(1, channels),
                    weights: &vec![1.0 / window.area() as f32; window.area() * channels],
                    bias: &vec![0.0; channels],
                    activation: Activation::Identity,
                    has_residual: false,
                };
                Self::Window(Direct::convolution(isa, &filter))
            }
            Pool::Sum(factor) => Self::Sum { factor, width: input.width, channels },
        }
    }

    /// # Safety
    /// As for [`Direct::run`].
    pub unsafe fn run(&self, isa: Isa, sweep: Sweep) {
        match *self {
            // SAFETY: passed on from the caller.
            Self::Window(ref direct) => unsafe { direct.run(isa, sweep) },
            Self::Sum { factor, width, channels } => {
                let mut sweep = Sweep { pixels: width, ..sweep };
                sweep.output.pixel = 0;
                let sweep = if sweep.output.line == 0 { sweep.joined() } else { sweep };
                isa.dispatch(Sum { sweep, factor, channels });
            }
        }
    }
}

struct Sum {
    sweep: Sweep,
    factor: f32,
    channels: usize,
}

impl Kernel for Sum {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        for line in 0..self.sweep.lines {
            let mut channel = 0;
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

impl Sum {
    #[inline(always)]
    fn add<S: Simd, const VECTORS: usize>(&self, simd: S, line: usize, channel: usize) {
        let Sweep { input, output, pixels, .. } = self.sweep;
        let mut sums = [simd.splat(0.0); VECTORS];
        // SAFETY: `Pooling::run`'s caller vouches for a vector past the channels, and only the channels are written.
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
