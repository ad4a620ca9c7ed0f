//! What a layer computes and on which grids, apart from any weights or instruction set.

use serde::{Deserialize, Serialize};

use super::cost::product;
use super::{Activation, Channels, Combine, Grid, Pool, Window, winograd};
use crate::ALIGNMENT;

/// No count, stride or span in a shape may pass this, which keeps all arithmetic on them from overflowing.
pub(super) const LARGEST: usize = 1 << 28;

/// What a layer computes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Operation {
    /// Convolves, adds the bias and `other`, activates, then pools.
    ///
    /// Weights are ordered by window row, window column, input channel within the group, and output channel.
    Convolve {
        /// The filter's taps.
        window: Window,
        /// Independent groups of channels.
        groups: usize,
        /// Applied before any pooling.
        activation: Activation,
        /// Applied to a few rows at a time, while they are in the nearest cache.
        pool: Option<Pool>,
    },
    /// Multiplies one pixel by a matrix, skipping inputs that are zero.
    ///
    /// Weights are ordered by block of 64 outputs, input, and output. The last block is padded to a multiple of 16.
    Dense(Activation),
    /// Pools the input.
    Pool(Pool),
    /// Runs an LSTM over rows of projected inputs, in gates i, f, g, o. `other` holds the hidden and the cell state
    /// between calls. The recurrent weights are ordered by hidden unit, then gate.
    Lstm {
        /// Whether the last row comes first.
        reverse: bool,
    },
    /// Combines the input with `other`, scales, shifts and activates. An `other` of one channel serves all channels.
    Elementwise {
        /// How `other` comes in.
        combine: Option<Combine>,
        /// Multiplies every value.
        scale: f32,
        /// Is added to every value.
        shift: f32,
        /// Applied last.
        activation: Activation,
    },
    /// The softmax over each pixel's channels.
    Softmax,
    /// Copies the input.
    Copy,
    /// Moves whole rows, which may overlap their old place.
    Slide,
    /// Writes this value. There is no input.
    Fill(f32),
    /// Writes the weights into one pixel. There is no input.
    Load,
}

/// An operation with the grids that it reads and writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LayerShape {
    /// What is computed.
    pub operation: Operation,
    /// Where results go. Its channels are always side by side.
    pub output: Grid,
    /// The main operand, with any padding.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<Grid>,
    /// A second operand: a residual, the other side of a sum or product, or a state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other: Option<Grid>,
}

/// A layer whose parts do not fit together.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ShapeError(pub &'static str);

pub(super) fn require(holds: bool, problem: &'static str) -> Result<(), ShapeError> {
    if holds { Ok(()) } else { Err(ShapeError(problem)) }
}

impl LayerShape {
    /// The rows of the output, the input and `other` that computing `rows` rows touches.
    pub fn rows_touched(&self, rows: usize) -> [usize; 3] {
        match self.operation {
            Operation::Convolve { window, pool, .. } => {
                let convolved = pool.map_or(rows, |pool| pool.window().reach(0, rows));
                [rows, window.reach(0, convolved), convolved]
            }
            Operation::Pool(pool) => [rows, pool.window().reach(0, rows), 0],
            Operation::Lstm { .. } => [rows, rows, 1],
            _ => [rows; 3],
        }
    }

    /// The output, the input and `other`.
    pub fn grids(&self) -> [Option<&Grid>; 3] {
        [Some(&self.output), self.input.as_ref(), self.other.as_ref()]
    }

    /// Calls run fastest on a multiple of this many rows.
    pub fn preferred_rows(&self) -> usize {
        match (self.operation, &self.input) {
            (Operation::Convolve { window, groups, pool, .. }, Some(input)) => {
                let group = winograd::rows_per_group(&window, groups, input, self.output.channels.count()).unwrap_or(1);
                let pooled = pool.map_or(1, |pool| pool.window().stride[0]);
                (1..group).find(|rows| (rows * pooled).is_multiple_of(group)).unwrap_or(group)
            }
            _ => 1,
        }
    }

    /// How many weights and how many biases the layer takes.
    pub fn parameter_counts(&self) -> (usize, usize) {
        let outputs = self.output.channels.count();
        let inputs = self.input.as_ref().map_or(0, |input| input.channels.count());
        match self.operation {
            Operation::Convolve { window, groups, .. } => {
                (window.area().saturating_mul(inputs / groups.max(1)).saturating_mul(outputs), outputs)
            }
            Operation::Dense(_) => (inputs.saturating_mul(outputs.next_multiple_of(ALIGNMENT)), outputs),
            Operation::Lstm { .. } => (inputs.saturating_mul(outputs), 0),
            Operation::Load => (outputs, 0),
            _ => (0, 0),
        }
    }

    /// Checks that the grids suit the operation and each other.
    pub fn check(&self) -> Result<(), ShapeError> {
        for grid in self.grids().into_iter().flatten() {
            let (count, values) = (grid.channels.count(), product(&[grid.width, grid.channels.count()]));
            require(grid.width > 0 && count > 0, "a grid is empty")?;
            require(values <= LARGEST as u64, "a grid is too large")?;
            require(grid.span(2).max(grid.pixel_stride) <= LARGEST, "a grid is too large")?;
        }
        let is_run = |grid: &Grid| matches!(grid.channels, Channels::Run(_));
        require(is_run(&self.output) && self.other.iter().all(is_run), "only an input's channels may be scattered")?;

        let (width, channels) = (self.output.width, self.output.channels.count());
        let size = |grid: &Grid| (grid.width, grid.channels.count());
        let other = self.other.as_ref().map(size);
        let Some(input) = &self.input else {
            let fits = matches!((self.operation, width), (Operation::Fill(_), _) | (Operation::Load, 1));
            return require(fits && other.is_none(), "the input is missing");
        };
        let alike = is_run(input) && size(input) == (width, channels);
        let fits = match self.operation {
            Operation::Convolve { window, groups, pool, .. } => {
                require(window.is_sane() && pool.is_none_or(|pool| pool.window().is_sane()), "a window is unusable")?;
                let convolved = window.fits(1, input.width);
                require(input.span(window.reach(0, 1)) <= LARGEST, "a window is too large")?;
                let pooled_rows = pool.map_or(1, |pool| pool.window().reach(0, 2));
                require(product(&[pooled_rows, convolved, channels]) <= LARGEST as u64, "a window is too large")?;
                convolved > 0
                    && [channels, input.channels.count()].iter().all(|count| count.is_multiple_of(groups))
                    && width == pool.map_or(convolved, |pool| pool.output_width(convolved))
                    && other.is_none_or(|other| other == (convolved, channels))
            }
            Operation::Pool(pool) => {
                require(pool.window().is_sane(), "a window is unusable")?;
                require(input.span(pool.window().reach(0, 1)) <= LARGEST, "a window is too large")?;
                let pooled = (pool.output_width(input.width), input.channels.count());
                is_run(input) && pooled == (width, channels) && other.is_none()
            }
            Operation::Dense(_) => width == 1 && input.width == 1 && other.is_none(),
            Operation::Lstm { .. } => {
                width == 1 && is_run(input) && size(input) == (1, 4 * channels) && other == Some((1, 2 * channels))
            }
            Operation::Elementwise { combine: Some(_), .. } => {
                alike && (other == Some((width, channels)) || other == Some((width, 1)))
            }
            Operation::Elementwise { combine: None, .. } | Operation::Softmax => alike && other.is_none(),
            Operation::Copy => size(input) == (width, channels) && other.is_none(),
            Operation::Slide => *input == self.output && *input == Grid::dense(1, channels) && other.is_none(),
            Operation::Fill(_) | Operation::Load => false,
        };
        require(fits, "its grids do not suit its operation")
    }
}
