//! What a layer computes and on which grids, apart from any weights or instruction set.

use serde::{Deserialize, Serialize};

use super::{Activation, Channels, Combine, Grid, winograd};
use crate::ALIGNMENT;

/// No count, stride or span in a shape may pass this, which keeps all arithmetic on them from overflowing.
const LARGEST: usize = 1 << 28;

/// A sliding window. Each pair is (rows, columns).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    /// Taps along each axis.
    pub size: [usize; 2],
    /// The step from one output to the next.
    pub stride: [usize; 2],
    /// The step from one tap to the next.
    pub dilation: [usize; 2],
}

impl Window {
    /// A single pixel.
    pub const POINT: Self = Self { size: [1, 1], stride: [1, 1], dilation: [1, 1] };

    /// Inputs along `axis` that `outputs` neighbouring outputs reach over.
    pub fn reach(&self, axis: usize, outputs: usize) -> usize {
        let extent = self.size[axis].saturating_sub(1).saturating_mul(self.dilation[axis]);
        outputs.saturating_sub(1).saturating_mul(self.stride[axis]).saturating_add(extent).saturating_add(1)
    }

    /// Whole windows that fit into `inputs` along `axis`.
    pub fn fits(&self, axis: usize, inputs: usize) -> usize {
        inputs.checked_sub(self.reach(axis, 1)).map_or(0, |spare| spare / self.stride[axis].max(1) + 1)
    }

    /// Taps in the whole window.
    pub fn area(&self) -> usize {
        self.size[0].saturating_mul(self.size[1])
    }

    /// Each tap's offset in `grid`, row by row.
    pub(super) fn offsets(&self, grid: &Grid) -> Vec<usize> {
        let (down, across) = (self.dilation[0] * grid.row_stride, self.dilation[1] * grid.pixel_stride);
        (0..self.area()).map(|tap| tap / self.size[1] * down + tap % self.size[1] * across).collect()
    }

    fn is_sane(&self) -> bool {
        [self.size, self.stride, self.dilation].as_flattened().iter().all(|value| (1..=LARGEST).contains(value))
            && self.area() <= 1 << 20
    }
}

/// A reduction over pixels, channel by channel.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pool {
    /// The largest value in each window.
    Max(Window),
    /// The mean of each window.
    Average(Window),
    /// Adds each row's sum, times this factor, to a one-pixel output row. An output row stride of zero sums all rows.
    Sum(f32),
}

impl Pool {
    /// The window, or a point for a sum, whose rows match its input's.
    pub fn window(&self) -> Window {
        match self {
            Self::Max(window) | Self::Average(window) => *window,
            Self::Sum(_) => Window::POINT,
        }
    }

    fn output_width(&self, input_width: usize) -> usize {
        if matches!(self, Self::Sum(_)) { 1 } else { self.window().fits(1, input_width) }
    }
}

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

    /// Roughly the most bytes that any CPU's packed weights take, since narrow layers are padded to whole vectors.
    pub fn packed_bytes(&self) -> u64 {
        let outputs = self.output.channels.count().max(1);
        let may_fold = outputs < 4 * ALIGNMENT && !outputs.is_multiple_of(ALIGNMENT);
        let (groups, growth, pool) = match self.operation {
            // A fold spreads a narrow filter over sixteen pixels, and Toom-Cook turns three rows into eight.
            Operation::Convolve { groups: 1, pool, .. } => (1, if may_fold { 16 } else { 3 }, pool),
            Operation::Convolve { groups, pool, .. } => (groups.max(1), 1, pool),
            Operation::Pool(pool) => (1, 1, Some(pool)),
            Operation::Dense(_) | Operation::Lstm { .. } | Operation::Load => (1, 1, None),
            _ => return 0,
        };
        let taps = (self.parameter_counts().0 / outputs).saturating_add(pool.map_or(0, |pool| pool.window().area()));
        let padded = (outputs / groups).next_multiple_of(ALIGNMENT);
        product(&[taps.saturating_add(1), growth, groups, padded, size_of::<f32>()])
    }

    /// Multiply-adds in `rows` rows, as the textbook method counts them.
    pub fn multiply_adds(&self, rows: usize) -> u64 {
        let pixels = match (self.operation, &self.input) {
            (Operation::Convolve { window, .. }, Some(input)) => {
                product(&[self.rows_touched(rows)[2], window.fits(1, input.width)])
            }
            (Operation::Dense(_), Some(input)) => {
                return product(&[rows, input.channels.count(), self.output.channels.count()]);
            }
            (Operation::Lstm { .. }, _) => rows as u64,
            _ => 0,
        };
        pixels.saturating_mul(self.parameter_counts().0 as u64)
    }

    /// A measure of the time that `rows` rows take: multiply-adds, plus values compared or moved.
    pub fn work(&self, rows: usize) -> u64 {
        let taps = match self.operation {
            Operation::Pool(pool) | Operation::Convolve { pool: Some(pool), .. } => pool.window().area(),
            _ => 1,
        };
        let values = |grid: &Grid, taps| product(&[rows, grid.width, grid.channels.count(), taps]);
        let read = self.input.as_ref().map_or(0, |input| values(input, 1));
        self.multiply_adds(rows).saturating_add(values(&self.output, taps)).saturating_add(read)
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

fn product(factors: &[usize]) -> u64 {
    factors.iter().fold(1, |product, &factor| product.saturating_mul(factor as u64))
}
