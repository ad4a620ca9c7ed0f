//! The safe face of the network kernels: a layer is checked when it is made, and each call against the memory.

use std::borrow::Cow;

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::convolution::Convolution;
use super::dense::Dense;
use super::elementwise::Elementwise;
use super::filter::Filter;
use super::lstm::Lstm;
use super::plane::{Plane, Sweep};
use super::pooling::Pooling;
use super::shape::require;
use super::{Activation, Channels, LayerShape, Operation, ShapeError, copy, softmax};
use crate::Isa;

/// Floats that must follow every operand in memory. Kernels load whole vectors and ignore the spare lanes.
pub const OVERREAD: usize = crate::ALIGNMENT;

/// A layer's weights, in the order that its [`Operation`] states.
#[derive(Clone, Copy, Debug)]
pub enum Weights<'a> {
    /// Single precision.
    F32(&'a [f32]),
    /// Half precision.
    F16(&'a [f16]),
}

impl<'a> Weights<'a> {
    pub(super) fn len(self) -> usize {
        match self {
            Self::F32(weights) => weights.len(),
            Self::F16(weights) => weights.len(),
        }
    }

    /// The weights in single precision.
    pub fn widened(self) -> Cow<'a, [f32]> {
        match self {
            Self::F32(weights) => weights.into(),
            Self::F16(weights) => weights.to_f32_vec().into(),
        }
    }
}

/// What a layer has learnt. Both are empty for a layer that learns nothing.
#[derive(Clone, Copy, Debug)]
pub struct Parameters<'a> {
    /// The weights.
    pub weights: Weights<'a>,
    /// One for each output channel.
    pub bias: &'a [f32],
}

/// One band of a layer's rows, and where its operands start in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// Rows to compute.
    pub rows: usize,
    /// The offsets of the output, the input and `other`. That of an absent operand is ignored.
    pub offsets: [usize; 3],
}

/// A layer, prepared for one instruction set.
pub struct Layer {
    isa: Isa,
    shape: LayerShape,
    row_spans: [usize; 3],
    kernel: Prepared,
}

enum Prepared {
    Convolution(Box<Convolution>),
    Dense(Dense),
    Pooling(Pooling),
    Lstm(Lstm),
    Elementwise(Elementwise),
    Gather(Vec<usize>),
    Softmax,
    Slide,
    Fill(f32),
    Load(Vec<f32>),
}

impl Layer {
    /// Checks `shape` against itself and `parameters`, and packs them for `isa`.
    pub fn new(isa: Isa, shape: &LayerShape, parameters: Parameters<'_>) -> Result<Self, ShapeError> {
        shape.check()?;
        let Parameters { weights, bias } = parameters;
        require((weights.len(), bias.len()) == shape.parameter_counts(), "it has the wrong number of weights")?;

        let channels = shape.output.channels.count();
        let input = shape.input.as_ref().unwrap_or(&shape.output);
        let kernel = match shape.operation {
            Operation::Convolve { window, groups, activation, pool } => {
                let (weights, has_residual) = (&weights.widened(), shape.other.is_some());
                let filter =
                    Filter { window, groups, input, output: &shape.output, weights, bias, activation, has_residual };
                Prepared::Convolution(Box::new(Convolution::new(isa, &filter, pool)))
            }
            Operation::Dense(activation) => Prepared::Dense(Dense::new(&input.channels, bias, activation)),
            Operation::Pool(pool) => Prepared::Pooling(Pooling::new(isa, pool, input)),
            Operation::Lstm { reverse } => Prepared::Lstm(Lstm::new(isa, channels, &weights.widened(), reverse)),
            Operation::Elementwise { combine, scale, shift, activation } => {
                let broadcast = shape.other.as_ref().is_some_and(|other| other.channels.count() < channels);
                Prepared::Elementwise(Elementwise { channels, combine, broadcast, scale, shift, activation })
            }
            Operation::Copy => match &input.channels {
                Channels::Run(_) => Prepared::Elementwise(Elementwise::activating(channels, Activation::Identity)),
                Channels::Scattered(offsets) => Prepared::Gather(offsets.clone()),
            },
            Operation::Softmax => Prepared::Softmax,
            Operation::Slide => Prepared::Slide,
            Operation::Fill(value) => Prepared::Fill(value),
            Operation::Load => Prepared::Load(weights.widened().into_owned()),
        };
        let row_spans = shape.grids().map(|grid| grid.map_or(0, |grid| grid.row_span()));
        Ok(Self { isa, shape: shape.clone(), row_spans, kernel })
    }

    /// Floats of scratch that [`Self::run`] needs.
    pub fn scratch_len(&self) -> usize {
        match &self.kernel {
            Prepared::Convolution(convolution) => convolution.scratch_len(),
            Prepared::Dense(dense) => dense.scratch_len(),
            Prepared::Lstm(lstm) => lstm.scratch_len(),
            _ => 0,
        }
    }

    /// Where each operand of `call` ends, or `None` for one that the layer lacks.
    pub fn ends(&self, call: Call) -> [Option<usize>; 3] {
        let (grids, rows) = (self.shape.grids(), self.shape.rows_touched(call.rows));
        std::array::from_fn(|operand| {
            let last_row = rows[operand].saturating_sub(1).saturating_mul(grids[operand]?.row_stride);
            Some(call.offsets[operand].saturating_add(last_row).saturating_add(self.row_spans[operand]))
        })
    }

    /// Computes one band of rows. Operands that overlap give meaningless values, but nothing worse.
    ///
    /// `weights` are those that the layer was made with. A dense layer keeps no copy of them.
    ///
    /// # Panics
    /// If the call has no rows, an operand ends within [`OVERREAD`] of the end of `memory`, or `scratch` is too short.
    pub fn run(&self, call: Call, weights: Weights<'_>, memory: &mut [f32], scratch: &mut [f32]) {
        let end = self.ends(call).into_iter().flatten().max().unwrap_or(0);
        assert!(call.rows > 0 && end.saturating_add(OVERREAD) <= memory.len() && self.scratch_len() <= scratch.len());

        let (isa, output_grid) = (self.isa, &self.shape.output);
        let (grids, base) = (self.shape.grids(), memory.as_mut_ptr());
        let [output, input, other] = std::array::from_fn(|operand| {
            grids[operand].map_or(Plane::ABSENT, |grid| Plane::new(base.wrapping_add(call.offsets[operand]), grid))
        });
        let sweep = Sweep { lines: call.rows, pixels: output_grid.width, output, input, other };
        let channels = output_grid.channels.count();
        let pixels = || (0..call.rows).flat_map(|line| (0..output_grid.width).map(move |pixel| (line, pixel)));
        // SAFETY: `new` checked that the grids are those that each kernel expects, and the assertion above that all of
        // them lie in `memory` with a vector to spare. A slice made here is the only access to its floats while it lives.
        unsafe {
            let output_pixel = |(line, pixel)| std::slice::from_raw_parts_mut(output.at(line, pixel), channels);
            match &self.kernel {
                Prepared::Convolution(convolution) => convolution.run(isa, sweep, scratch.as_mut_ptr()),
                Prepared::Dense(dense) => {
                    (0..call.rows)
                        .for_each(|line| dense.run(isa, weights, input.at(line, 0), output.at(line, 0), scratch));
                }
                Prepared::Pooling(pooling) => pooling.run(isa, sweep),
                Prepared::Lstm(lstm) => lstm.run(isa, sweep, scratch),
                Prepared::Elementwise(elementwise) => elementwise.run(isa, sweep),
                Prepared::Gather(offsets) => copy::gather(offsets, sweep),
                Prepared::Softmax => softmax::run(isa, sweep, channels),
                Prepared::Slide => input.start.copy_to(output.start, call.rows * channels),
                Prepared::Fill(value) => pixels().for_each(|pixel| output_pixel(pixel).fill(*value)),
                Prepared::Load(values) => pixels().for_each(|pixel| output_pixel(pixel).copy_from_slice(values)),
            }
        }
    }
}
