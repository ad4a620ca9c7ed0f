//! Normalising groups of channels over a whole image.

use super::call::{Bounds, Call, Reach};
use super::grid::{Grids, LARGEST, ShapeError, require};
use super::plane::{Plane, Sweep};
use super::raw::{self, RawKernel};
use crate::simd::{Simd, Vector};
use crate::{ALIGNMENT, Isa};

/// Pixels that are summed in a register before their sum joins the total, which spares both stores and digits.
const PIXELS: usize = 16;

/// What is normalised together.
#[derive(Clone, Copy, Debug)]
pub struct Groups {
    /// The rows of an image.
    pub rows: usize,
    /// How many groups its channels form.
    pub count: usize,
    /// Is added to each group's variance.
    pub epsilon: f32,
}

impl Groups {
    /// The rows of the output and of the input that go with an image.
    pub fn reach(&self) -> Reach {
        Reach { step: self.rows, extent: self.rows }
    }
}

/// Gives each group of an image a mean of zero and a variance of one. Each row of a call is a whole image.
pub struct GroupNorm {
    isa: Isa,
    bounds: Bounds,
    groups: Groups,
    channels: usize,
}

impl GroupNorm {
    /// Checks that `grids` suit `groups`.
    pub fn check(grids: &Grids, groups: Groups) -> Result<(), ShapeError> {
        let divides = grids.output.channels.count().is_multiple_of(groups.count);
        grids
            .check(|| grids.are_alike() && grids.other.is_none() && divides && (1..=LARGEST).contains(&groups.rows))?;
        require((0.0..f32::INFINITY).contains(&groups.epsilon), "its epsilon is negative or not finite")
    }

    /// Prepares it for `isa`.
    pub fn new(isa: Isa, grids: &Grids, groups: Groups) -> Result<Self, ShapeError> {
        Self::check(grids, groups)?;
        let bounds = Bounds::new(grids, [groups.reach(); 3]);
        Ok(Self { isa, bounds, groups, channels: grids.output.channels.count() })
    }

    /// Floats of scratch that a call needs.
    pub fn scratch_len(&self) -> usize {
        2 * self.channels.next_multiple_of(ALIGNMENT)
    }

    /// Normalises one band of images.
    pub fn run(&self, mut call: Call<'_>) {
        let (sweep, rows) = (self.bounds.pin(&mut call), self.groups.rows);
        for first in (0..sweep.lines).map(|image| image * rows) {
            let (output, input) = (sweep.output.from(first, 0), sweep.input.from(first, 0));
            let sweep = Sweep { lines: rows, output, input, ..sweep }.joined();
            let scratch = &mut call.scratch[..self.scratch_len()];
            // SAFETY: both operands were checked to have these channels, and are pinned for every image's rows.
            unsafe { raw::dispatch(self.isa, Image { norm: self, sweep, scratch }) };
        }
    }
}

/// Each input pixel must be readable a vector past its channels, and each output pixel writable for them.
struct Image<'a> {
    norm: &'a GroupNorm,
    sweep: Sweep,
    scratch: &'a mut [f32],
}

impl RawKernel for Image<'_> {
    /// The variance is taken about the mean, in a pass of its own, so a large offset costs it no digits.
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        let Self { norm, sweep, scratch } = self;
        scratch.fill(0.0);
        let (means, scales) = scratch.split_at_mut(scratch.len() / 2);
        let per_group = norm.channels / norm.groups.count;
        let pool = |sums: &mut [f32], finish: &dyn Fn(f32) -> f32| {
            for group in sums[..norm.channels].chunks_mut(per_group) {
                group.fill(finish(group.iter().sum::<f32>() / (sweep.lines * sweep.pixels * per_group) as f32));
            }
        };
        // SAFETY: passed on from the caller, and both halves of the scratch are padded to whole vectors.
        unsafe {
            add_up::<S, false>(simd, sweep, norm.channels, scales, means);
            pool(means, &|mean| mean);
            add_up::<S, true>(simd, sweep, norm.channels, means, scales);
            // One over the root would turn an overflow into zeros. This makes it NaN.
            pool(scales, &|variance| (variance + norm.groups.epsilon).sqrt() / (variance + norm.groups.epsilon));
            for (Sweep { input, output, pixels, .. }, channel) in strips::<S>(sweep, norm.channels) {
                let (mean, scale) = (simd.load(&means[channel..]), simd.load(&scales[channel..]));
                for pixel in 0..pixels {
                    let value = (simd.read(input.at(0, pixel)) - mean) * scale;
                    value.write_up_to(output.at(0, pixel), norm.channels - channel);
                }
            }
        }
    }
}

/// A few pixels of one line at a time, from the first channel of each vector in turn, with that channel.
#[inline(always)]
fn strips<S: Simd>(sweep: Sweep, channels: usize) -> impl Iterator<Item = (Sweep, usize)> {
    let (mut line, mut pixel, mut channel) = (0, 0, 0);
    std::iter::from_fn(move || {
        let start = |plane: Plane| plane.from(line, pixel).skip_channels(channel);
        let (input, output, pixels) = (start(sweep.input), start(sweep.output), PIXELS.min(sweep.pixels - pixel));
        let strip = (line < sweep.lines).then_some((Sweep { lines: 1, pixels, input, output, ..sweep }, channel));
        channel += S::LANES;
        if channel >= channels {
            (channel, pixel) = (0, pixel + pixels);
        }
        if pixel == sweep.pixels {
            (pixel, line) = (0, line + 1);
        }
        strip
    })
}

/// Adds each channel's distances from its entry in `centres`, or their squares, to its entry in `sums`.
#[inline(always)]
unsafe fn add_up<S: Simd, const SQUARES: bool>(
    simd: S,
    sweep: Sweep,
    channels: usize,
    centres: &[f32],
    sums: &mut [f32],
) {
    for (Sweep { input, pixels, .. }, channel) in strips::<S>(sweep, channels) {
        let (centre, mut sum, mut other_sum) = (simd.load(&centres[channel..]), simd.splat(0.0), simd.splat(0.0));
        for pixel in 0..pixels {
            // SAFETY: passed on from the caller.
            let distance = unsafe { simd.read(input.at(0, pixel)) } - centre;
            // Two sums take turns, so that neither waits for itself.
            (sum, other_sum) = (other_sum, if SQUARES { distance.mul_add(distance, sum) } else { sum + distance });
        }
        (simd.load(&sums[channel..]) + (sum + other_sum)).store(&mut sums[channel..]);
    }
}
