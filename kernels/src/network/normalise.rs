//! Normalising each pixel's channels.

use super::call::{Bounds, Call, Reach};
use super::grid::{Grids, ShapeError};
use super::plane::{Plane, Sweep};
use super::raw::{self, RawKernel};
use crate::Isa;
use crate::math::limited_exp;
use crate::simd::{Simd, Vector};

/// Pixels that advance together. One alone is a single chain of dependent steps, which leaves the CPU waiting.
const PIXELS: usize = 4;

/// What becomes of a pixel's channels.
#[derive(Clone, Copy, Debug)]
pub enum Norm {
    /// Their softmax.
    Softmax,
    /// Their distances from their mean, over the root of their variance plus this epsilon.
    Standardise(f32),
}

/// Applies a [`Norm`] to every pixel.
pub struct Normalisation {
    isa: Isa,
    bounds: Bounds,
    norm: Norm,
    channels: usize,
}

impl Normalisation {
    /// Checks that `grids` suit it.
    pub fn check(grids: &Grids) -> Result<(), ShapeError> {
        grids.check(|| grids.are_alike() && grids.other.is_none())
    }

    /// Prepares it for `isa`.
    pub fn new(isa: Isa, grids: &Grids, norm: Norm) -> Result<Self, ShapeError> {
        Self::check(grids)?;
        let bounds = Bounds::new(grids, [Reach::SAME_ROW; 3]);
        Ok(Self { isa, bounds, norm, channels: grids.output.channels.count() })
    }

    /// Computes one band of rows.
    pub fn run(&self, mut call: Call<'_>) {
        let sweep = self.bounds.pin(&mut call).joined();
        // SAFETY: both operands were checked to have these channels, and are pinned.
        unsafe { raw::dispatch(self.isa, Pixels { norm: self.norm, sweep, channels: self.channels }) }
    }
}

/// Replaces `values` by their softmax.
pub fn softmax(isa: Isa, values: &mut [f32]) {
    if !values.is_empty() {
        let plane = Plane { start: values.as_mut_ptr(), line: 0, pixel: 0 };
        let sweep = Sweep { lines: 1, pixels: 1, output: plane, input: plane, other: Plane::ABSENT };
        // SAFETY: the one pixel is the slice.
        unsafe { raw::dispatch(isa, Pixels { norm: Norm::Softmax, sweep, channels: values.len() }) }
    }
}

/// Each input pixel must be readable and each output pixel writable for `channels` floats, which is at least one.
/// The input and the output may be the same.
struct Pixels {
    norm: Norm,
    sweep: Sweep,
    channels: usize,
}

impl RawKernel for Pixels {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        let Sweep { lines, pixels, input, output, .. } = self.sweep;
        for line in 0..lines {
            for first in (0..pixels).step_by(PIXELS) {
                // A short last group repeats its last pixel.
                let group: [_; PIXELS] = std::array::from_fn(|index| (first + index).min(pixels - 1));
                let [inputs, outputs] = [input, output].map(|plane| group.map(|pixel| plane.at(line, pixel)));
                // SAFETY: passed on from the caller.
                unsafe {
                    match self.norm {
                        Norm::Softmax => exponentiate(simd, inputs, outputs, self.channels),
                        Norm::Standardise(epsilon) => standardise(simd, inputs, outputs, self.channels, epsilon),
                    }
                }
            }
        }
    }
}

/// Every pixel's vector is read before any is written, so a pixel may appear twice and work in place.
#[inline(always)]
unsafe fn exponentiate<S: Simd>(simd: S, inputs: [*mut f32; PIXELS], outputs: [*mut f32; PIXELS], channels: usize) {
    // The last vector, whole or not, stays in a register throughout.
    let last = (channels - 1) / S::LANES * S::LANES;
    let mut tails = [simd.splat(0.0); PIXELS];
    // SAFETY: passed on from the caller; nothing past `channels` is touched.
    unsafe {
        for (tail, input) in tails.iter_mut().zip(inputs) {
            *tail = simd.read_up_to(input.add(last), channels - last, f32::NEG_INFINITY);
        }
        let mut peaks = tails;
        for channel in (0..last).step_by(S::LANES) {
            for (peak, input) in peaks.iter_mut().zip(inputs) {
                *peak = peak.max(simd.read(input.add(channel)));
            }
        }
        for (peak, tail) in peaks.iter_mut().zip(&mut tails) {
            *peak = simd.splat(peak.largest());
            *tail = limited_exp(simd, *tail - *peak, 1.0, 86.0);
        }
        let (mut totals, mut values) = (tails, tails);
        for channel in (0..last).step_by(S::LANES) {
            for pixel in 0..PIXELS {
                values[pixel] = limited_exp(simd, simd.read(inputs[pixel].add(channel)) - peaks[pixel], 1.0, 86.0);
                totals[pixel] = totals[pixel] + values[pixel];
            }
            write(values, outputs, channel);
        }
        let mut scales = totals;
        for scale in &mut scales {
            *scale = simd.splat(scale.sum().recip());
        }
        for channel in (0..last).step_by(S::LANES) {
            for pixel in 0..PIXELS {
                values[pixel] = simd.read(outputs[pixel].add(channel)) * scales[pixel];
            }
            write(values, outputs, channel);
        }
        for pixel in 0..PIXELS {
            (tails[pixel] * scales[pixel]).write_up_to(outputs[pixel].add(last), channels - last);
        }
    }
}

/// The variance is taken about the mean, in a pass of its own, so a large offset costs it no digits.
#[inline(always)]
unsafe fn standardise<S: Simd>(
    simd: S,
    inputs: [*mut f32; PIXELS],
    outputs: [*mut f32; PIXELS],
    channels: usize,
    epsilon: f32,
) {
    let (last, share) = ((channels - 1) / S::LANES * S::LANES, (channels as f32).recip());
    let [mut means, mut tails, mut scales, mut values] = [[simd.splat(0.0); PIXELS]; 4];
    // SAFETY: passed on from the caller; nothing past `channels` is touched.
    unsafe {
        for channel in (0..last).step_by(S::LANES) {
            for (sum, input) in means.iter_mut().zip(inputs) {
                *sum = *sum + simd.read(input.add(channel));
            }
        }
        for pixel in 0..PIXELS {
            let (tail, count) = (inputs[pixel].add(last), channels - last);
            let mean = (means[pixel] + simd.read_up_to(tail, count, 0.0)).sum() / channels as f32;
            means[pixel] = simd.splat(mean);
            tails[pixel] = simd.read_up_to(tail, count, mean) - means[pixel];
            scales[pixel] = tails[pixel] * tails[pixel];
        }
        for channel in (0..last).step_by(S::LANES) {
            for pixel in 0..PIXELS {
                let distance = simd.read(inputs[pixel].add(channel)) - means[pixel];
                scales[pixel] = distance.mul_add(distance, scales[pixel]);
            }
        }
        for scale in &mut scales {
            let spread = scale.sum() * share + epsilon;
            // One over the root would turn an overflow into zeros. This makes it NaN.
            *scale = simd.splat(spread.sqrt() / spread);
        }
        for channel in (0..last).step_by(S::LANES) {
            for pixel in 0..PIXELS {
                values[pixel] = (simd.read(inputs[pixel].add(channel)) - means[pixel]) * scales[pixel];
            }
            write(values, outputs, channel);
        }
        for pixel in 0..PIXELS {
            (tails[pixel] * scales[pixel]).write_up_to(outputs[pixel].add(last), channels - last);
        }
    }
}

#[inline(always)]
unsafe fn write<V: Vector>(values: [V; PIXELS], outputs: [*mut f32; PIXELS], channel: usize) {
    for (value, output) in values.into_iter().zip(outputs) {
        // SAFETY: passed on from the caller.
        unsafe { value.write(output.add(channel)) };
    }
}
