//! The taps of a convolution or a pooling.

use corehum_kernels::network::{self as kernels, Reach, pooling};
use serde::{Deserialize, Serialize};

use super::interface::Mode;

/// A pattern of taps that slides over an operand. Each pair is (rows, columns).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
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
        self.for_kernels().reach(axis)
    }

    /// How many times it fits whole into `inputs` along `axis`.
    pub fn fits(&self, axis: usize, inputs: usize) -> usize {
        self.for_kernels().fits(axis, inputs)
    }

    /// How many taps it has.
    pub fn area(&self) -> usize {
        self.for_kernels().area()
    }

    pub(super) fn for_kernels(self) -> kernels::Stencil {
        kernels::Stencil { size: self.size, stride: self.stride, dilation: self.dilation }
    }
}

/// A reduction over pixels, channel by channel.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pool {
    /// The largest value under the stencil.
    Max(Stencil),
    /// The mean of the values under the stencil.
    Average(Stencil),
    /// Adds each row's sum, times this factor, to a one-pixel output row. An output row stride of zero sums all rows.
    Sum(f32),
}

impl Pool {
    /// The stencil, or a point for a sum, whose rows match its input's.
    pub fn stencil(&self) -> Stencil {
        match self {
            Self::Max(stencil) | Self::Average(stencil) => *stencil,
            Self::Sum(_) => Stencil::POINT,
        }
    }

    /// What it does with its output.
    pub(super) fn mode(self) -> Mode {
        match self {
            Self::Max(_) | Self::Average(_) => Mode::Write,
            Self::Sum(_) => Mode::Update,
        }
    }

    pub(super) fn for_kernels(self) -> pooling::Pool {
        match self {
            Self::Max(stencil) => pooling::Pool::Max(stencil.for_kernels()),
            Self::Average(stencil) => pooling::Pool::Average(stencil.for_kernels()),
            Self::Sum(factor) => pooling::Pool::Sum(factor),
        }
    }
}
