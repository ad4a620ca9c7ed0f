//! Toom-Cook convolution down the rows: eight row products give six rows of a 3-row filter, or four of a 5-row one.
//!
//! At a stride of two, the even and the odd rows are two *phases*, each under a filter of half the height.
//!
//! Working along one axis keeps both transforms plain sums of whole rows, which vectorise for any channel count. It
//! also keeps the rounding error near that of the direct method, and suits bands of rows.

use super::activation::Activation;
use super::direct::Direct;
use super::epilogue::Epilogue;
use super::grid::{Channels, Grid};
use super::plane::{Plane, Sweep};
use super::raw::{self, RawKernel};
use super::stencil::Stencil;
use super::unpacked::Unpacked;
use crate::simd::{Simd, Vector};
use crate::{ALIGNMENT, Isa};

const POINTS: usize = 8;
/// The finite points at which the polynomials are evaluated, each with its normaliser. The eighth is infinity.
const NODES: [(f64, f64); POINTS - 1] = [
    (0.0, 1.0),
    (1.0, -2.0 / 9.0),
    (-1.0, -2.0 / 9.0),
    (2.0, 1.0 / 90.0),
    (-2.0, 1.0 / 90.0),
    (0.5, 32.0 / 45.0),
    (-0.5, 32.0 / 45.0),
];
/// Pixels that a pass should cover at least, so that each packed weight is used many times.
const PIXELS_PER_PASS: usize = 48;

/// The output rows that eight products give, if this method suits the convolution.
pub fn rows_per_group(stencil: &Stencil, groups: usize, input: &Grid, outputs: usize) -> Option<usize> {
    let channels = input.channels.count();
    let compact = is_planar(input) || input.row_span() <= 2 * input.width.saturating_mul(channels);
    // Thin filters spend more on the transforms than they save.
    let worthwhile = channels.saturating_mul(stencil.size[1]).saturating_mul(stencil.size[0]) >= 64 && outputs >= 4;
    let suitable = stencil.dilation[0] == 1
        && groups == 1
        && match (stencil.stride[0], stencil.size[0]) {
            (1, 3..=5) | (2, 5..=10) => true,
            // This saves only a quarter of the products.
            (2, 3) => channels >= 64 && input.width >= 24,
            _ => false,
        };
    // On a small image, large weights are used so few times that fetching eight rows of them for three costs too much.
    let reused = input.width == 1 || input.width >= 12 || channels.saturating_mul(outputs) <= 128 * 128;
    (suitable && compact && worthwhile && reused).then(|| POINTS + 1 - stencil.size[0].div_ceil(stencil.stride[0]))
}

fn is_planar(input: &Grid) -> bool {
    input.pixel_stride == 1 && matches!(input.channels, Channels::Scattered(_))
}

pub struct Winograd {
    stencil: Stencil,
    group_rows: usize,
    groups_per_pass: usize,
    /// The stretches of an input row to transform: their offsets there, and their common length.
    stretches: (Vec<usize>, usize),
    transformed: Grid,
    products: Grid,
    multipliers: Vec<Direct>,
    activation: Activation,
}

impl Winograd {
    /// The method, if it suits and the floats by which it enlarges the weights can be taken from `spare_floats`.
    pub fn new(isa: Isa, filter: &Unpacked<'_>, spare_floats: &mut usize) -> Option<Self> {
        let Unpacked { stencil, input, output, bias, .. } = *filter;
        let group_rows = rows_per_group(&stencil, filter.groups, input, bias.len())?;
        let growth = filter.weights.len() / stencil.size[0] * (POINTS * stencil.stride[0] - stencil.size[0]);
        *spare_floats = spare_floats.checked_sub(growth)?;
        let (stretches, channels) = if is_planar(input) {
            let length = input.width.next_multiple_of(ALIGNMENT);
            let channels = (0..input.channels.count()).map(|channel| channel * length).collect();
            ((input.channels.offsets().collect(), input.width), Channels::Scattered(channels))
        } else {
            ((vec![0], input.row_span()), input.channels.clone())
        };
        let row_stride = stretches.0.len().strict_mul(stretches.1.next_multiple_of(ALIGNMENT));
        let transformed = Grid { row_stride, channels, ..*input };
        let mut products = Grid::dense(output.width, bias.len());
        products.row_stride = products.row_stride.next_multiple_of(ALIGNMENT);

        let no_bias = vec![0.0; bias.len()];
        let multipliers = (0..POINTS).map(|point| {
            let row_filter = Unpacked {
                stencil: Stencil { size: [stencil.stride[0], stencil.size[1]], ..stencil },
                groups: 1,
                input: &transformed,
                output: &products,
                weights: &transform_weights(filter.weights, &stencil, point),
                // The product at x = 1 enters every output row exactly once.
                bias: if point == 1 { bias } else { &no_bias },
                activation: Activation::Identity,
                has_residual: false,
            };
            Direct::convolution(isa, &row_filter)
        });
        let multipliers = multipliers.collect();
        // With few channels a pass is so short that its eight calls would show.
        let groups_per_pass = (PIXELS_PER_PASS * if bias.len() <= ALIGNMENT { 2 } else { 1 }).div_ceil(output.width);
        Some(Self {
            stencil,
            group_rows,
            groups_per_pass,
            stretches,
            transformed,
            products,
            multipliers,
            activation: filter.activation,
        })
    }

    /// Output rows in one pass over the weights.
    pub fn rows_per_pass(&self) -> usize {
        self.group_rows * self.groups_per_pass
    }

    pub fn scratch_len(&self) -> usize {
        POINTS.strict_mul(self.inputs_stride().strict_add(self.products_stride()))
    }

    /// From one point to the next. The spare cache line keeps the eight out of each other's cache sets.
    fn inputs_stride(&self) -> usize {
        (self.groups_per_pass * self.stencil.stride[0]).strict_mul(self.transformed.row_stride).strict_add(ALIGNMENT)
    }

    fn products_stride(&self) -> usize {
        self.groups_per_pass.strict_mul(self.products.row_stride).strict_add(ALIGNMENT)
    }

    /// # Safety
    /// As for [`Direct::run`], and `scratch` must be valid for [`Self::scratch_len`] floats.
    pub unsafe fn run(&self, isa: Isa, sweep: Sweep, scratch: *mut f32) {
        let (inputs, outputs) = (self.inputs_stride(), self.products_stride());
        let transformed = Plane::new(scratch, &self.transformed);
        let products = Plane::new(scratch.wrapping_add(POINTS * inputs), &self.products);
        for first in (0..sweep.lines).step_by(self.rows_per_pass()) {
            let rows = self.rows_per_pass().min(sweep.lines - first);
            let input = sweep.input.from(first * self.stencil.stride[0], 0);
            // SAFETY: the caller vouches for the input's rows and for the scratch.
            unsafe { raw::dispatch(isa, Forward { method: self, rows, input, transformed }) };
            for (point, multiplier) in self.multipliers.iter().enumerate() {
                let (input, output) =
                    (transformed.skip_channels(point * inputs), products.skip_channels(point * outputs));
                let lines = rows.div_ceil(self.group_rows);
                // SAFETY: both planes lie in the scratch, laid out as the multiplier was packed for.
                unsafe {
                    multiplier.run(isa, Sweep { lines, pixels: sweep.pixels, output, input, other: Plane::ABSENT })
                };
            }
            let (output, other) = (sweep.output.from(first, 0), sweep.other.from(first, 0));
            let sweep = Sweep { lines: rows, pixels: sweep.pixels, output, input: products, other };
            // SAFETY: the products lie in the scratch, and the caller vouches for the other two operands.
            unsafe {
                match self.group_rows {
                    4 => raw::dispatch(isa, Backward::<4> { method: self, sweep }),
                    5 => raw::dispatch(isa, Backward::<5> { method: self, sweep }),
                    6 => raw::dispatch(isa, Backward::<6> { method: self, sweep }),
                    _ => raw::dispatch(isa, Backward::<7> { method: self, sweep }),
                }
            }
        }
    }
}

/// A row of weights for each phase.
fn transform_weights(weights: &[f32], stencil: &Stencil, point: usize) -> Vec<f32> {
    let (row_len, phases) = (weights.len() / stencil.size[0], stencil.stride[0]);
    let mut sums = vec![0.0; phases * row_len];
    for (power, rows) in (0..).zip(weights.chunks(phases * row_len)) {
        let is_highest = (power as usize + 1) * phases >= stencil.size[0];
        let factor = NODES.get(point).map_or(is_highest.into(), |&(node, normaliser)| normaliser * node.powi(power));
        sums.iter_mut().zip(rows).for_each(|(sum, &weight)| *sum += factor * f64::from(weight));
    }
    sums.into_iter().map(|sum| sum as f32).collect()
}

/// Input rows to their values at the eight points.
struct Forward<'a> {
    method: &'a Winograd,
    rows: usize,
    input: Plane,
    transformed: Plane,
}

impl RawKernel for Forward<'_> {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        let Self { method, rows, input, transformed } = self;
        let (starts, length) = (&method.stretches.0, method.stretches.1);
        let (point_stride, phases) = (method.inputs_stride(), method.stencil.stride[0]);
        let last_row = method.stencil.reach(0).rows(rows) - 1;
        for (group, phase) in
            (0..rows.div_ceil(method.group_rows)).flat_map(|at| (0..phases).map(move |phase| (at, phase)))
        {
            // The last row stands in for those past it, which affects only outputs that are never stored.
            let sources: [_; POINTS] = std::array::from_fn(|row| {
                input.at(((group * method.group_rows + row) * phases + phase).min(last_row), 0)
            });
            for (stretch, &start) in starts.iter().enumerate() {
                let target = transformed
                    .at(group * phases + phase, 0)
                    .wrapping_add(stretch * length.next_multiple_of(ALIGNMENT));
                for index in (0..length).step_by(S::LANES) {
                    // SAFETY: the rows are readable a vector past their span, and the scratch's are whole vectors long.
                    unsafe {
                        let mut column = [simd.splat(0.0); POINTS];
                        for (value, source) in column.iter_mut().zip(sources) {
                            *value = simd.read(source.add(start + index));
                        }
                        for (point, value) in evaluate(simd, column).into_iter().enumerate() {
                            value.write(target.add(point * point_stride + index));
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn evaluate<S: Simd>(simd: S, d: [S::Vector; POINTS]) -> [S::Vector; POINTS] {
    let [quarter, half, five_quarters, two] = [simd.splat(0.25), simd.splat(0.5), simd.splat(1.25), simd.splat(2.0)];
    let [four, seventeen_quarters, twenty_one_quarters] = [simd.splat(4.0), simd.splat(4.25), simd.splat(5.25)];
    let even_1 = d[4].neg_mul_add(seventeen_quarters, d[2] + d[6]);
    let odd_1 = d[3].neg_mul_add(seventeen_quarters, d[1] + d[5]);
    let even_2 = d[4].neg_mul_add(five_quarters, d[2].mul_add(quarter, d[6]));
    let odd_2 = d[3].neg_mul_add(five_quarters, d[1].mul_add(quarter, d[5]));
    let even_half = d[4].neg_mul_add(five_quarters, d[2]).mul_add(four, d[6]);
    let odd_half = d[3].neg_mul_add(five_quarters, d[1]).mul_add(four, d[5]);
    [
        (d[4] - d[2]).mul_add(twenty_one_quarters, d[0] - d[6]),
        even_1 + odd_1,
        even_1 - odd_1,
        odd_2.mul_add(two, even_2),
        odd_2.neg_mul_add(two, even_2),
        odd_half.mul_add(half, even_half),
        odd_half.neg_mul_add(half, even_half),
        (d[3] - d[5]).mul_add(twenty_one_quarters, d[7] - d[1]),
    ]
}

/// The eight products back to output rows, with the residual and the activation.
struct Backward<'a, const ROWS: usize> {
    method: &'a Winograd,
    sweep: Sweep,
}

impl<const ROWS: usize> RawKernel for Backward<'_, ROWS> {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        let (sweep, channels) = self.sweep.flattened(self.method.products.channels.count());
        let (activation, point_stride) = (self.method.activation, self.method.products_stride());
        let is_usual = activation == Activation::Relu && !sweep.other.is_present();
        let (usual, general) = (Epilogue::new(Activation::Relu, Plane::ABSENT), Epilogue::new(activation, sweep.other));
        // The rows of a group are the pixels of an epilogue's tile.
        let Sweep { output, other, .. } = sweep.transposed();
        for (group, first) in (0..sweep.lines).step_by(ROWS).enumerate() {
            let rows = sweep.lines - first;
            let whole = if is_usual && rows >= ROWS { channels - channels % S::LANES } else { 0 };
            for pixel in 0..sweep.pixels {
                let products = sweep.input.at(group, pixel);
                let planes = |row: usize, channel: usize| {
                    let [output, other] = [output.from(pixel, first + row), other.from(pixel, first + row)];
                    [output.skip_channels(channel), other.skip_channels(channel)]
                };
                // SAFETY: products and residual are readable a vector past their channels, and only the output's own
                // rows and channels are written.
                unsafe {
                    // This loop has no choices to make, which halves its time.
                    for channel in (0..whole).step_by(S::LANES) {
                        let tile = interpolate::<S, ROWS>(simd, products.add(channel), point_stride);
                        let output = Plane { start: output.at(pixel, first).add(channel), ..output };
                        usual.finish(simd, tile, [output, Plane::ABSENT], S::LANES);
                    }
                    for channel in (whole..channels).step_by(S::LANES) {
                        let tile = interpolate::<S, ROWS>(simd, products.add(channel), point_stride);
                        if rows >= ROWS {
                            general.finish(simd, tile, planes(0, channel), channels - channel);
                        } else {
                            // A copy, so that only this branch keeps the tile in memory.
                            for (row, &values) in { tile }[..rows].iter().enumerate() {
                                general.finish(simd, [values], planes(row, channel), channels - channel);
                            }
                        }
                    }
                }
            }
        }
    }
}

/// The rows of a group, from its eight `products`, which must be readable `stride` apart.
#[inline(always)]
unsafe fn interpolate<S: Simd, const ROWS: usize>(
    simd: S,
    products: *const f32,
    stride: usize,
) -> [[S::Vector; 1]; ROWS] {
    let mut m = [simd.splat(0.0); POINTS];
    for (point, product) in m.iter_mut().enumerate() {
        // SAFETY: passed on from the caller.
        *product = unsafe { simd.read(products.add(point * stride)) };
    }
    let even = [m[1] + m[2], m[3] + m[4], m[5] + m[6]];
    let odd = [m[1] - m[2], m[3] - m[4], m[5] - m[6]];
    let mut rows = [[(m[0] + even[0]) + (even[1] + even[2])]; ROWS];
    for (power, [row]) in rows.iter_mut().enumerate().skip(1) {
        let ([at_one, at_two, at_half], growth) = (if power % 2 == 0 { even } else { odd }, (1 << power) as f32);
        *row = at_half.mul_add(simd.splat(1.0 / growth), at_two.mul_add(simd.splat(growth), at_one));
    }
    rows[ROWS - 1][0] = rows[ROWS - 1][0] + m[7];
    rows
}
