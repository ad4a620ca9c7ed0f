//! Sliding windows, and the poolings over them.

use serde::{Deserialize, Serialize};

use super::Grid;
use super::shape::LARGEST;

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

    pub(super) fn is_sane(&self) -> bool {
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

    pub(super) fn output_width(&self, input_width: usize) -> usize {
        if matches!(self, Self::Sum(_)) { 1 } else { self.window().fits(1, input_width) }
    }
}
