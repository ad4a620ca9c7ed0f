//! Functions of two values.

use super::functions::{self, abs, nan_or_zero};
use crate::simd::{Simd, Vector};

/// How two operands make one. A NaN in either gives NaN, even in a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    /// Their sum.
    Add,
    /// The first less the second.
    Subtract,
    /// Their product.
    Multiply,
    /// The first over the second.
    Divide,
    /// The larger.
    Maximum,
    /// The smaller.
    Minimum,
    /// The first to the power of the second.
    Power,
    /// 1 if the first is less than the second, else 0.
    Less,
    /// 1 unless the first is greater than the second, else 0.
    LessOrEqual,
    /// 1 if they are equal, else 0.
    Equal,
    /// The first, or 0 where the second is 0, even if the first is NaN there.
    Mask,
}

/// Pairs of values that a function can be applied to.
pub(super) trait Pairs<V> {
    /// Makes one value of each pair by `function`, which must be `#[inline(always)]`.
    fn merge(self, function: impl Fn(V, V) -> V);
}

impl Combine {
    /// The textbook formula in double precision, which the vector code is tested against.
    pub fn exact(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Mask if b == 0.0 => 0.0,
            _ if a.is_nan() || b.is_nan() => f64::NAN,
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Maximum => a.max(b),
            Self::Minimum => a.min(b),
            Self::Power => a.powf(b),
            Self::Less => (a < b).into(),
            Self::LessOrEqual => (a <= b).into(),
            Self::Equal => (a == b).into(),
            Self::Mask => a,
        }
    }

    #[inline(always)]
    pub(super) fn apply<S: Simd>(self, simd: S, pairs: impl Pairs<S::Vector>) {
        macro_rules! by {
            (|$a:ident, $b:ident| $value:expr) => {
                pairs.merge(
                    #[inline(always)]
                    |$a, $b| $value,
                )
            };
        }
        let (zero, one) = (simd.splat(0.0), simd.splat(1.0));
        match self {
            Self::Add => by!(|a, b| a + b),
            Self::Subtract => by!(|a, b| a - b),
            Self::Multiply => by!(|a, b| a * b),
            Self::Divide => by!(|a, b| a.divide(b)),
            Self::Maximum => by!(|a, b| a.max(b) + nan_or_zero(simd, b)),
            Self::Minimum => by!(|a, b| a.min(b) + nan_or_zero(simd, b)),
            Self::Power => by!(|a, b| functions::power(simd, a, b) + unordered(simd, a, b)),
            Self::Less => by!(|a, b| a.if_less(b, one, unordered(simd, a, b))),
            Self::LessOrEqual => by!(|a, b| b.if_less(a, zero, one + unordered(simd, a, b))),
            Self::Equal => by!(|a, b| a.if_less(b, zero, b.if_less(a, zero, one + unordered(simd, a, b)))),
            Self::Mask => by!(|a, b| zero.if_less(abs(simd, b), a, b)),
        }
    }
}

/// NaN if either is, and otherwise zero.
#[inline(always)]
fn unordered<S: Simd>(simd: S, a: S::Vector, b: S::Vector) -> S::Vector {
    nan_or_zero(simd, a) + nan_or_zero(simd, b)
}
