//! Winograd's convolution along both axes, for 3 × 3 filters between many channels.
//!
//! A patch of 6 × 6 inputs gives 4 × 4 outputs for 36 products, where the direct method takes 144. The transformed
//! weights are four times as large, so a small image, which uses each of them only a few times, gets patches of 4 × 4
//! inputs: 16 products for 36.

use std::f32::consts::{FRAC_1_SQRT_2, SQRT_2};

use super::activation::Activation;
use super::direct::Direct;
use super::epilogue::Epilogue;
use super::grid::Grid;
use super::plane::{Plane, Sweep};
use super::raw::{self, RawKernel};
use super::stencil::Stencil;
use super::unpacked::Unpacked;
use crate::simd::{Simd, Vector};
use crate::{ALIGNMENT, AlignedFloats, Isa};

const FILTER: Stencil = Stencil { size: [3, 3], ..Stencil::POINT };
/// Patches that a pass should cover at least, so that each packed weight is used many times.
const PATCHES_PER_PASS: usize = 14;

/// The outputs along a side of the largest patch that suits the convolution, if this method does.
pub fn rows_per_group(stencil: &Stencil, groups: usize, input: &Grid, outputs: usize) -> Option<usize> {
    let (inputs, width) = (input.channels.count(), stencil.fits(1, input.width));
    // With fewer channels the transforms cost more than they save, and a longer row outgrows the cache.
    let worthwhile = inputs.min(outputs) >= 32 && width >= 4 && width.saturating_mul(inputs.max(outputs)) <= 1 << 16;
    let suitable = *stencil == FILTER && groups == 1 && input.has_adjacent_channels();
    (suitable && worthwhile).then_some(if width >= 12 { 4 } else { 2 })
}

pub struct Patches {
    /// Outputs along a side of a patch. It has two more inputs, and as many points.
    side: usize,
    across: usize,
    rows_per_pass: usize,
    inputs: usize,
    outputs: usize,
    /// Floats for one patch at one point.
    patch_stride: usize,
    /// One for each pair of points.
    multipliers: Vec<Direct>,
    bias: AlignedFloats,
    activation: Activation,
}

impl Patches {
    /// The method, if it suits and the floats by which it enlarges the weights can be taken from `spare_floats`.
    pub fn new(isa: Isa, filter: &Unpacked<'_>, spare_floats: &mut usize) -> Option<Self> {
        let Unpacked { stencil, input, output, weights, bias, activation, .. } = *filter;
        let (inputs, outputs) = (input.channels.count(), bias.len());
        let growth = |side: usize| inputs * outputs * (side + 2).pow(2) - weights.len();
        let largest = rows_per_group(&stencil, filter.groups, input, outputs)?;
        let side = [largest, 2].into_iter().find(|&side| growth(side) <= *spare_floats)?;
        *spare_floats -= growth(side);

        let patch_stride = inputs.max(outputs).next_multiple_of(ALIGNMENT);
        let patch = |channels| Grid { pixel_stride: patch_stride, ..Grid::dense(1, channels) };
        let (transformed, products, no_bias) = (patch(inputs), patch(outputs), vec![0.0; outputs]);
        let (mut multipliers, factors) = (Vec::new(), filter_factors(side));
        for down in &factors {
            let row = weighted_sum(weights, down);
            multipliers.extend(factors.iter().map(|across| {
                let point = Unpacked {
                    stencil: Stencil::POINT,
                    groups: 1,
                    input: &transformed,
                    output: &products,
                    weights: &weighted_sum(&row, across),
                    bias: &no_bias,
                    activation: Activation::Identity,
                    has_residual: false,
                };
                Direct::convolution(isa, &point)
            }));
        }
        let mut padded = AlignedFloats::zeroed(patch_stride);
        padded[..outputs].copy_from_slice(bias);
        let across = output.width.div_ceil(side);
        let rows_per_pass = side * PATCHES_PER_PASS.div_ceil(across);
        Some(Self { side, across, rows_per_pass, inputs, outputs, patch_stride, multipliers, bias: padded, activation })
    }

    /// Output rows in one pass over the weights.
    pub fn rows_per_pass(&self) -> usize {
        self.rows_per_pass
    }

    /// The scratch has a slot for each point and one before them. A point's products replace the inputs of the one
    /// before it, which halves what the cache must hold.
    pub fn scratch_len(&self) -> usize {
        (self.multipliers.len() + 1).strict_mul(self.slot_len())
    }

    /// The spare cache line keeps the slots out of each other's cache sets.
    fn slot_len(&self) -> usize {
        self.rows_per_pass / self.side * self.across * self.patch_stride + ALIGNMENT
    }

    /// # Safety
    /// As for [`Direct::run`], and `scratch` must be valid for [`Self::scratch_len`] floats.
    pub unsafe fn run(&self, isa: Isa, sweep: Sweep, scratch: *mut f32) {
        // SAFETY: passed on from the caller.
        unsafe {
            if self.side == 4 {
                self.run_sized::<6>(isa, sweep, scratch)
            } else {
                self.run_sized::<4>(isa, sweep, scratch)
            }
        }
    }

    unsafe fn run_sized<const POINTS: usize>(&self, isa: Isa, sweep: Sweep, scratch: *mut f32) {
        let slots = Plane { start: scratch, line: self.slot_len(), pixel: self.patch_stride };
        for first in (0..sweep.lines).step_by(self.rows_per_pass) {
            let pass = Sweep { lines: self.rows_per_pass.min(sweep.lines - first), ..sweep.skip(first, 0) };
            let pixels = pass.lines.div_ceil(self.side) * self.across;
            // SAFETY: the caller vouches for the operands, and each slot holds a pass as the multipliers expect it.
            unsafe {
                raw::dispatch(isa, Forward::<POINTS> { method: self, pass, slots: slots.from(1, 0) });
                for (point, multiplier) in self.multipliers.iter().enumerate() {
                    let (output, input) = (slots.from(point, 0), slots.from(point + 1, 0));
                    let products = Sweep { lines: 1, pixels, output, input, other: Plane::ABSENT };
                    multiplier.run_before(isa, products, self.multipliers.get(point + 1));
                }
                raw::dispatch(isa, Backward::<POINTS> { method: self, pass, slots });
            }
        }
    }

    /// The first output row and column of each patch of a pass. The last in a row is moved back over its neighbour.
    #[inline(always)]
    fn corners(&self, pass: &Sweep) -> impl Iterator<Item = [usize; 2]> {
        let (side, across, last) = (self.side, self.across, pass.pixels - self.side);
        (0..pass.lines).step_by(side).flat_map(move |row| (0..across).map(move |patch| [row, last.min(patch * side)]))
    }
}

/// What each of a filter's three taps is multiplied by at each point.
///
/// The points are 0, then ±1 or else ±√½ and ±√2, and last infinity. Those roots round less than ±1 and ±2 would.
fn filter_factors(side: usize) -> Vec<[f32; 3]> {
    let pairs: &[(f32, f32)] = if side == 4 { &[(FRAC_1_SQRT_2, -1.5), (SQRT_2, 6.0)] } else { &[(1.0, 2.0)] };
    let at = |&(x, normaliser): &(f32, f32)| [x, -x].map(|x| [1.0, x, x * x].map(|power| power / normaliser));
    [[1.0, 0.0, 0.0]].into_iter().chain(pairs.iter().flat_map(at)).chain([[0.0, 0.0, 1.0]]).collect()
}

/// The sum of the three thirds of `weights`, each times its factor.
fn weighted_sum(weights: &[f32], [a, b, c]: &[f32; 3]) -> Vec<f32> {
    let third = weights.len() / 3;
    let thirds = weights[..third].iter().zip(&weights[third..]).zip(&weights[2 * third..]);
    thirds.map(|((first, second), last)| a * first + b * second + c * last).collect()
}

/// Patches of inputs to their values at the points.
struct Forward<'a, const POINTS: usize> {
    method: &'a Patches,
    pass: Sweep,
    slots: Plane,
}

impl<const POINTS: usize> RawKernel for Forward<'_, POINTS> {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        let Self { method, pass, slots } = self;
        for (patch, [top, left]) in method.corners(&pass).enumerate() {
            // A short last patch repeats its last row, which affects only outputs that are never stored.
            let rows: [_; POINTS] = std::array::from_fn(|row| pass.input.at((top + row).min(pass.lines + 1), left));
            for channel in (0..method.inputs).step_by(S::LANES) {
                let mut square = [[simd.splat(0.0); POINTS]; POINTS];
                for (values, row) in square.iter_mut().zip(rows) {
                    for (column, value) in values.iter_mut().enumerate() {
                        // SAFETY: the patch lies in the input, which is readable a vector past its channels.
                        *value = unsafe { simd.read(row.add(column * pass.input.pixel + channel)) };
                    }
                    evaluate(simd, values);
                }
                for across in 0..POINTS {
                    let mut values = column(&square, across);
                    evaluate(simd, &mut values);
                    for (down, value) in values.into_iter().enumerate() {
                        // SAFETY: each point's slot holds whole vectors for every patch.
                        unsafe { value.write(slots.at(down * POINTS + across, patch).add(channel)) };
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn column<V: Vector, const POINTS: usize>(square: &[[V; POINTS]; POINTS], index: usize) -> [V; POINTS] {
    let mut column = square[0];
    for (value, row) in column.iter_mut().zip(square) {
        *value = row[index];
    }
    column
}

/// Replaces a line of four or six inputs by its values at the points.
#[inline(always)]
fn evaluate<S: Simd>(simd: S, line: &mut [S::Vector]) {
    match *line {
        [a, b, c, d] => line.copy_from_slice(&[a - c, c + b, c - b, d - b]),
        [a, b, c, d, e, f] => {
            let (half, two, both) = (simd.splat(0.5), simd.splat(2.0), simd.splat(2.5));
            let (near, far) = (simd.splat(FRAC_1_SQRT_2), simd.splat(SQRT_2));
            let (even_near, odd_near) = (c.neg_mul_add(two, e), b.neg_mul_add(two, d));
            let (even_far, odd_far) = (c.neg_mul_add(half, e), b.neg_mul_add(half, d));
            line.copy_from_slice(&[
                c.neg_mul_add(both, a + e),
                odd_near.mul_add(near, even_near),
                odd_near.neg_mul_add(near, even_near),
                odd_far.mul_add(far, even_far),
                odd_far.neg_mul_add(far, even_far),
                d.neg_mul_add(both, b + f),
            ]);
        }
        _ => unreachable!(),
    }
}

/// The products back to patches of outputs, with the bias, the residual and the activation.
struct Backward<'a, const POINTS: usize> {
    method: &'a Patches,
    pass: Sweep,
    slots: Plane,
}

impl<const POINTS: usize> RawKernel for Backward<'_, POINTS> {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        let Self { method, pass, slots } = self;
        let epilogue = Epilogue::new(method.activation, pass.other);
        for (patch, [top, left]) in method.corners(&pass).enumerate() {
            for channel in (0..method.outputs).step_by(S::LANES) {
                let mut square = [[simd.splat(0.0); POINTS]; POINTS];
                for across in 0..POINTS {
                    let mut values = [simd.splat(0.0); POINTS];
                    for (down, value) in values.iter_mut().enumerate() {
                        // SAFETY: each point's slot holds whole vectors for every patch.
                        *value = unsafe { simd.read(slots.at(down * POINTS + across, patch).add(channel)) };
                    }
                    for (row, value) in square[..POINTS - 2].iter_mut().zip(interpolate(simd, &values)) {
                        row[across] = value;
                    }
                }
                let (bias, channels) = (simd.load(&method.bias[channel..]), method.outputs - channel);
                for (row, values) in (top..pass.lines).zip(&square[..POINTS - 2]) {
                    let [a, b, c, d] = interpolate(simd, values);
                    let planes = [pass.output.from(row, left), pass.other.from(row, left)];
                    let planes = [planes[0].skip_channels(channel), planes[1].skip_channels(channel)];
                    // SAFETY: the patch's columns and this row lie in the output and the residual.
                    unsafe {
                        if POINTS == 4 {
                            epilogue.finish(simd, [[a + bias], [b + bias]], planes, channels);
                        } else {
                            epilogue.finish(simd, [[a + bias], [b + bias], [c + bias], [d + bias]], planes, channels);
                        }
                    }
                }
            }
        }
    }
}

/// The four outputs that a line of six products gives, or the two of four products, twice over.
#[inline(always)]
fn interpolate<S: Simd>(simd: S, line: &[S::Vector]) -> [S::Vector; 4] {
    match *line {
        [zero, a, b, infinity] => [zero + a + b, a - b + infinity, zero + a + b, a - b + infinity],
        [zero, a, b, c, d, infinity] => {
            let (even_near, odd_near, even_far, odd_far) = (a + b, a - b, c + d, c - d);
            let (near_cubed, far_cubed) = (simd.splat(FRAC_1_SQRT_2 / 2.0), simd.splat(2.0 * SQRT_2));
            [
                zero + even_near + even_far,
                odd_far.mul_add(simd.splat(SQRT_2), odd_near * simd.splat(FRAC_1_SQRT_2)),
                even_far.mul_add(simd.splat(2.0), even_near * simd.splat(0.5)),
                odd_far.mul_add(far_cubed, odd_near.mul_add(near_cubed, infinity)),
            ]
        }
        _ => unreachable!(),
    }
}
