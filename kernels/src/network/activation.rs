//! Activation functions, applied while values are still in registers.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use super::functions::{self, Gelu};
use crate::math;
use crate::simd::{Simd, Vector};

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

macro_rules! replace_each {
    ($vectors:expr, |$x:ident| $value:expr) => {
        for slot in $vectors {
            let $x = *slot;
            *slot = $value;
        }
    };
}

/// Values that a function can be applied to.
pub(super) trait Values<V> {
    /// Has `function`, which must be `#[inline(always)]`, replace up to four vectors at a time.
    fn replace(self, function: impl Fn(&mut [V]));
}

impl<V: Vector> Values<V> for &mut [V] {
    #[inline(always)]
    fn replace(self, function: impl Fn(&mut [V])) {
        for vectors in self.chunks_mut(4) {
            function(vectors);
        }
    }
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
            Self::Elu(factor) => x.max(0.0) + f64::from(factor) * x.min(0.0).exp_m1(),
            Self::Softplus => x.max(0.0) + (-x.abs()).exp().ln_1p(),
            Self::Mish => x * Self::Softplus.exact(x).tanh(),
            Self::Sqrt => x.sqrt(),
            Self::Exp => x.exp(),
            Self::Log => x.ln(),
            Self::Erf => libm::erf(x),
            Self::Sign => f64::from(x > 0.0) - f64::from(x < 0.0),
            Self::Round => x.round_ties_even(),
            Self::Floor => x.floor(),
        }
    }

    /// Whether a convolution's tile leaves it to a pass of its own. Most of these need an exponential, and with that
    /// more registers than a tile leaves free.
    pub(super) fn is_exponential(self) -> bool {
        !matches!(
            self,
            Self::Identity | Self::Relu | Self::Clamp(..) | Self::LeakyRelu(_) | Self::HardSigmoid | Self::HardSwish
        )
    }

    #[inline(always)]
    pub(super) fn apply<S: Simd>(self, simd: S, vectors: &mut [S::Vector]) {
        self.apply_unless_exponential(simd, vectors);
        self.apply_if_exponential(simd, vectors);
    }

    /// The choice of function stays outside the loop over `values`, so each has the registers to itself.
    #[inline(always)]
    pub(super) fn apply_if_exponential<S: Simd>(self, simd: S, values: impl Values<S::Vector>) {
        macro_rules! by {
            (|$x:ident| $value:expr) => {
                values.replace(
                    #[inline(always)]
                    |vectors| replace_each!(vectors, |$x| $value),
                )
            };
        }
        match self {
            Self::Sigmoid => by!(|x| math::sigmoid(simd, x)),
            Self::Silu => by!(|x| x * math::sigmoid(simd, x)),
            Self::Tanh => by!(|x| math::tanh(simd, x)),
            Self::Gelu => {
                let gelu = Gelu::new(simd);
                values.replace(
                    #[inline(always)]
                    |vectors| gelu.apply(simd, vectors),
                );
            }
            Self::GeluTanh => by!(|x| functions::gelu_tanh(simd, x)),
            Self::Elu(factor) => by!(|x| functions::elu(simd, x, factor)),
            Self::Softplus => by!(|x| functions::softplus(simd, x)),
            Self::Mish => by!(|x| functions::mish(simd, x)),
            Self::Sqrt => by!(|x| x.exact_sqrt()),
            Self::Exp => by!(|x| functions::exp(simd, x)),
            Self::Log => by!(|x| functions::ln(simd, x)),
            Self::Erf => by!(|x| functions::erf(simd, x)),
            Self::Sign => by!(|x| functions::sign(simd, x)),
            Self::Round => by!(|x| functions::round(simd, x)),
            Self::Floor => by!(|x| functions::floor(simd, x)),
            Self::Identity
            | Self::Relu
            | Self::Clamp(..)
            | Self::LeakyRelu(_)
            | Self::HardSigmoid
            | Self::HardSwish => {}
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
            _ => {}
        }
    }
}

#[inline(always)]
fn hard_sigmoid<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    x.mul_add(simd.splat(1.0 / 6.0), simd.splat(0.5)).max(simd.splat(0.0)).min(simd.splat(1.0))
}
