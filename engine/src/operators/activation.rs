//! The functions of one value that other operators apply to their results.

use corehum_kernels::network as kernels;
use serde::{Deserialize, Serialize};

/// A function of one value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    /// x.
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
    /// x if it is positive, else eˣ − 1 times this factor.
    Elu(f32),
    /// ln(1 + eˣ).
    Softplus,
    /// x times the hyperbolic tangent of its softplus.
    Mish,
    /// The square root.
    Sqrt,
    /// eˣ.
    Exp,
    /// The natural logarithm.
    Log,
    /// The error function.
    Erf,
    /// −1, 0 or 1.
    Sign,
    /// The nearest whole number, or the even one of two.
    Round,
    /// The largest whole number that is not above x.
    Floor,
}

impl Activation {
    /// Those that change their input and have no parameters, by their names in a model description.
    pub const NAMED: &[(&str, Self)] = &[
        ("relu", Self::Relu),
        ("relu6", Self::Clamp(0.0, 6.0)),
        ("hard_sigmoid", Self::HardSigmoid),
        ("hard_swish", Self::HardSwish),
        ("sigmoid", Self::Sigmoid),
        ("silu", Self::Silu),
        ("tanh", Self::Tanh),
        ("gelu", Self::Gelu),
        ("gelu_tanh", Self::GeluTanh),
        ("abs", Self::LeakyRelu(-1.0)),
        ("softplus", Self::Softplus),
        ("mish", Self::Mish),
        ("sqrt", Self::Sqrt),
        ("exp", Self::Exp),
        ("log", Self::Log),
        ("erf", Self::Erf),
        ("sign", Self::Sign),
        ("round", Self::Round),
        ("floor", Self::Floor),
    ];

    /// The textbook formula in double precision.
    pub fn exact(self, x: f64) -> f64 {
        self.for_kernels().exact(x)
    }

    pub(super) fn for_kernels(self) -> kernels::Activation {
        match self {
            Self::Identity => kernels::Activation::Identity,
            Self::Relu => kernels::Activation::Relu,
            Self::Clamp(low, high) => kernels::Activation::Clamp(low, high),
            Self::LeakyRelu(slope) => kernels::Activation::LeakyRelu(slope),
            Self::HardSigmoid => kernels::Activation::HardSigmoid,
            Self::HardSwish => kernels::Activation::HardSwish,
            Self::Sigmoid => kernels::Activation::Sigmoid,
            Self::Silu => kernels::Activation::Silu,
            Self::Tanh => kernels::Activation::Tanh,
            Self::Gelu => kernels::Activation::Gelu,
            Self::GeluTanh => kernels::Activation::GeluTanh,
            Self::Elu(factor) => kernels::Activation::Elu(factor),
            Self::Softplus => kernels::Activation::Softplus,
            Self::Mish => kernels::Activation::Mish,
            Self::Sqrt => kernels::Activation::Sqrt,
            Self::Exp => kernels::Activation::Exp,
            Self::Log => kernels::Activation::Log,
            Self::Erf => kernels::Activation::Erf,
            Self::Sign => kernels::Activation::Sign,
            Self::Round => kernels::Activation::Round,
            Self::Floor => kernels::Activation::Floor,
        }
    }
}
