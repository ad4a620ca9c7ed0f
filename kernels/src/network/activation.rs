//! Activation functions, applied while values are still in registers.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use crate::math;
use crate::simd::{Simd, Vector};

/// A minimax fit of the logit of the normal distribution, as x times a polynomial in x², highest power first.
const NORMAL_LOGIT: [f32; 7] =
    [3.512_339_3e-9, -2.645_264_8e-7, 7.929_485e-6, -1.106_123_6e-4, -6.519_003e-5, 0.072_666_17, 1.595_769_9];
/// The same for the approximation, since (1 + tanh y) / 2 is the sigmoid of 2y.
const TANH_LOGIT: [f32; 2] = [0.071_354_82, 1.595_769];

/// A function of one value.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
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
    /// x times the normal distribution's share below x.
    Gelu,
    /// GELU, with that share approximated by a hyperbolic tangent.
    GeluTanh,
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
    /// The textbook formula in double precision, which the vector code is tested against.
    pub fn exact(self, x: f64) -> f64 {
        let (sigmoid, hard_sigmoid) = (1.0 / (1.0 + (-x).exp()), (x / 6.0 + 0.5).clamp(0.0, 1.0));
        match self {
            Self::Identity => x,
            Self::Relu => x.max(0.0),
            Self::Clamp(low, high) => x.max(low.into()).min(high.into()),
            Self::LeakyRelu(slope) => x * if x < 0.0 { slope.into() } else { 1.0 },
            Self::HardSigmoid => hard_sigmoid,
            Self::HardSwish => x * hard_sigmoid,
            Self::Sigmoid => sigmoid,
            Self::Silu => x * sigmoid,
            Self::Tanh => x.tanh(),
            Self::Gelu => x / 2.0 * libm::erfc(-x * FRAC_1_SQRT_2),
            Self::GeluTanh => x / 2.0 * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044_715 * x.powi(3))).tanh()),
        }
    }

    /// Whether it needs an exponential, and with that more registers than a convolution's tile leaves free.
    pub(super) fn is_exponential(self) -> bool {
        match self {
            Self::Sigmoid | Self::Silu | Self::Tanh | Self::Gelu | Self::GeluTanh => true,
            Self::Identity
            | Self::Relu
            | Self::Clamp(..)
            | Self::LeakyRelu(_)
            | Self::HardSigmoid
            | Self::HardSwish => false,
        }
    }

    #[inline(always)]
    pub(super) fn apply<S: Simd>(self, simd: S, vectors: &mut [S::Vector]) {
        match self {
            Self::Sigmoid => replace_each!(vectors, |x| math::sigmoid(simd, x)),
            Self::Silu => replace_each!(vectors, |x| x * math::sigmoid(simd, x)),
            Self::Tanh => replace_each!(vectors, |x| math::tanh(simd, x)),
            Self::Gelu => replace_each!(vectors, |x| gelu(simd, x, NORMAL_LOGIT)),
            Self::GeluTanh => replace_each!(vectors, |x| gelu(simd, x, TANH_LOGIT)),
            Self::Identity
            | Self::Relu
            | Self::Clamp(..)
            | Self::LeakyRelu(_)
            | Self::HardSigmoid
            | Self::HardSwish => self.apply_unless_exponential(simd, vectors),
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
            Self::Identity | Self::Sigmoid | Self::Silu | Self::Tanh | Self::Gelu | Self::GeluTanh => {}
        }
    }
}

/// x times the sigmoid of an odd polynomial, to an error of 3e-7·max(1, |x|).
#[inline(always)]
fn gelu<S: Simd, const N: usize>(simd: S, x: S::Vector, logit: [f32; N]) -> S::Vector {
    // The result is zero from here down, and the sigmoid never quite is.
    let x = x.max(simd.splat(-10.0));
    let (square, mut series) = (x * x, simd.splat(logit[0]));
    for &term in &logit[1..] {
        series = series.mul_add(square, simd.splat(term));
    }
    x * math::sigmoid(simd, x * series)
}

#[inline(always)]
fn hard_sigmoid<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    x.mul_add(simd.splat(1.0 / 6.0), simd.splat(0.5)).max(simd.splat(0.0)).min(simd.splat(1.0))
}
