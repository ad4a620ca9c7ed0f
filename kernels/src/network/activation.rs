//! Activation functions, applied while values are still in registers.

use serde::{Deserialize, Serialize};

use crate::math;
use crate::simd::{Simd, Vector};

/// A function of one value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    /// x.
    #[default]
    Identity,
    /// max(x, 0).
    Relu,
    /// x, limited to a lowest and a highest value. ReLU6 is `Clamp(0, 6)`.
    Clamp(f32, f32),
    /// x if it is positive, else x times this slope.
    LeakyRelu(f32),
    /// x/6 + ½, limited to 0…1.
    HardSigmoid,
    /// x times its hard sigmoid.
    HardSwish,
    /// 1 / (1 + e⁻ˣ).
    Sigmoid,
    /// x times its sigmoid.
    Silu,
    /// The hyperbolic tangent.
    Tanh,
}

macro_rules! replace_each {
    ($vectors:expr, |$x:ident| $value:expr) => {
        for slot in $vectors {
            let $x = *slot;
            *slot = $value;
        }
    };
}

impl Activation {
    /// Whether it needs an exponential, and with that more registers than a convolution's tile leaves free.
    pub(super) fn is_exponential(self) -> bool {
        matches!(self, Self::Sigmoid | Self::Silu | Self::Tanh)
    }

    #[inline(always)]
    pub(super) fn apply<S: Simd>(self, simd: S, vectors: &mut [S::Vector]) {
        match self {
            Self::Sigmoid => replace_each!(vectors, |x| math::sigmoid(simd, x)),
            Self::Silu => replace_each!(vectors, |x| x * math::sigmoid(simd, x)),
            Self::Tanh => replace_each!(vectors, |x| math::tanh(simd, x)),
            _ => self.apply_unless_exponential(simd, vectors),
        }
    }

    #[inline(always)]
    pub(super) fn apply_unless_exponential<S: Simd>(self, simd: S, vectors: &mut [S::Vector]) {
        let zero = simd.splat(0.0);
        match self {
            Self::Relu => replace_each!(vectors, |x| x.max(zero)),
            Self::Clamp(low, high) => replace_each!(vectors, |x| x.max(simd.splat(low)).min(simd.splat(high))),
            Self::LeakyRelu(slope) => replace_each!(vectors, |x| x.min(zero).mul_add(simd.splat(slope), x.max(zero))),
            Self::HardSigmoid => replace_each!(vectors, |x| hard_sigmoid(simd, x)),
            Self::HardSwish => replace_each!(vectors, |x| x * hard_sigmoid(simd, x)),
            Self::Identity | Self::Sigmoid | Self::Silu | Self::Tanh => {}
        }
    }
}

#[inline(always)]
fn hard_sigmoid<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    x.mul_add(simd.splat(1.0 / 6.0), simd.splat(0.5)).max(simd.splat(0.0)).min(simd.splat(1.0))
}
