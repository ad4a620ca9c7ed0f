//! The taps of a convolution or a pooling.

use super::call::Reach;
use super::grid::{Grid, LARGEST, ShapeError, require};

/// A pattern of taps that slides over a grid. Each pair is (rows, columns).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stencil {
    /// Taps along each axis.
    pub size: [usize; 2],
    /// The step from one output to the next.
    pub stride: [usize; 2],
    /// The step from one tap to the next.
    pub dilation: [usize; 2],
}

impl Stencil {
    /// A single pixel.
    pub const POINT: Self = Self { size: [1, 1], stride: [1, 1], dilation: [1, 1] };

    /// The inputs along `axis` that its outputs reach over.
    pub fn reach(&self, axis: usize) -> Reach {
        let extent = self.size[axis].saturating_sub(1).saturating_mul(self.dilation[axis]).saturating_add(1);
        Reach { step: self.stride[axis], extent }
    }

    /// Whole stencils that fit into `inputs` along `axis`.
    pub fn fits(&self, axis: usize, inputs: usize) -> usize {
        inputs.checked_sub(self.reach(axis).extent).map_or(0, |spare| spare / self.stride[axis].max(1) + 1)
    }

    /// Taps in the whole stencil.
    pub fn area(&self) -> usize {
        self.size[0].saturating_mul(self.size[1])
    }

    /// Each tap's offset in `grid`, row by row.
    pub(super) fn offsets(&self, grid: &Grid) -> Vec<usize> {
        let (down, across) = (self.dilation[0] * grid.row_stride, self.dilation[1] * grid.pixel_stride);
        (0..self.area()).map(|tap| tap / self.size[1] * down + tap % self.size[1] * across).collect()
    }

    /// Checks that it is not empty, and that its offsets in `grid` are small.
    pub(super) fn check(&self, grid: &Grid) -> Result<(), ShapeError> {
        let mut numbers = [self.size, self.stride, self.dilation].into_iter().flatten();
        require(numbers.all(|number| (1..=LARGEST).contains(&number)), "a stencil is empty or too large")?;
        require(self.area() <= 1 << 20 && grid.span(self.reach(0).extent) <= LARGEST, "a stencil is too large")
    }
}
