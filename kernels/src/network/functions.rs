//! The vector code of a network's functions. Each passes a NaN on, and the sweeps hold it to the error that it states.

use std::f32::consts::{LOG2_E, SQRT_2};

use crate::math::{self, EXP2_TERMS, limited_exp, scaled_ln};
use crate::simd::{ROUNDING_BIAS, Simd, Vector};

/// A minimax fit of the logit of the normal distribution, as x times a polynomial in x², highest power first.
const NORMAL_LOGIT: [f32; 7] =
    [3.512_339_3e-9, -2.645_264_8e-7, 7.929_485e-6, -1.106_123_6e-4, -6.519_003e-5, 0.072_666_17, 1.595_769_9];
/// The same for GELU's approximation, since (1 + tanh y) / 2 is the sigmoid of 2y.
const TANH_LOGIT: [f32; 2] = [0.071_354_82, 1.595_769];
/// A minimax fit of the eighth root of the normal distribution's share below x, from −[`TAIL`] to 0,
/// highest power first.
const TAIL_ROOT: [f32; 8] = [
    -3.672_385_4e-6,
    -4.068_784_6e-5,
    1.742_174_8e-5,
    1.579_643_1e-3,
    7.318_549e-4,
    -0.031_903_986,
    0.091_461_38,
    0.917_004_1,
];
/// The normal distribution has less than 2e-8 beyond this.
const TAIL: f32 = 5.5;
/// Every float from here up is a whole number.
const WHOLE: f32 = (1 << 23) as f32;

#[inline(always)]
pub fn abs<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    x.max(simd.splat(0.0) - x)
}

/// NaN where `x` is, and zero elsewhere, even at infinity.
#[inline(always)]
pub fn nan_or_zero<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    x.max(simd.splat(0.0)).min(simd.splat(0.0))
}

#[inline(always)]
pub fn sign<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let zero = simd.splat(0.0);
    zero.if_less(x, simd.splat(1.0), x.if_less(zero, simd.splat(-1.0), x))
}

#[inline(always)]
pub fn round<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let shift = x.if_less(simd.splat(0.0), simd.splat(-WHOLE), simd.splat(WHOLE));
    abs(simd, x).if_less(simd.splat(WHOLE), x + shift - shift, x)
}

#[inline(always)]
pub fn floor<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let nearest = round(simd, x);
    x.if_less(nearest, nearest - simd.splat(1.0), nearest)
}

/// eˣ to a relative error of 7e-7 + 1e-7·|x|. As a square, it overflows and underflows where it should.
#[inline(always)]
pub fn exp<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let root = limited_exp(simd, x, 0.5, 60.0);
    root * root
}

/// The natural logarithm, to an error of 3e-7 + 2e-7·|ln x|. A denormal number counts as zero.
#[inline(always)]
pub fn ln<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let below = x.if_less(simd.splat(0.0), simd.splat(f32::NAN), simd.splat(f32::NEG_INFINITY));
    let finite = x.if_less(simd.splat(f32::MIN_POSITIVE), below, scaled_ln(simd, [x], 1.0)[0]);
    simd.splat(f32::MAX).if_less(x, x, finite)
}

/// `base` to the power `exponent`, by way of its logarithm. A negative base needs a whole exponent.
#[inline(always)]
pub fn power<S: Simd>(simd: S, base: S::Vector, exponent: S::Vector) -> S::Vector {
    let (zero, one, half) = (simd.splat(0.0), simd.splat(1.0), exponent * simd.splat(0.5));
    let magnitude = zero.if_less(abs(simd, exponent), exp(simd, exponent * ln(simd, abs(simd, base))), one);
    let whole_sign = zero.if_less(abs(simd, half - round(simd, half)), zero - one, one);
    let sign = zero.if_less(abs(simd, exponent - round(simd, exponent)), simd.splat(f32::NAN), whole_sign);
    base.if_less(zero, magnitude * sign, magnitude)
}

#[inline(always)]
fn odd_polynomial<S: Simd, const N: usize>(simd: S, x: S::Vector, terms: [f32; N]) -> S::Vector {
    let (square, mut series) = (x * x, simd.splat(terms[0]));
    for &term in &terms[1..] {
        series = series.mul_add(square, simd.splat(term));
    }
    x * series
}

/// Coefficients for a loop, highest power first.
struct Polynomial<S: Simd, const N: usize>([S::Vector; N]);

impl<S: Simd, const N: usize> Polynomial<S, N> {
    #[inline(always)]
    fn new(simd: S, terms: [f32; N]) -> Self {
        let mut vectors = [simd.splat(0.0); N];
        for (vector, term) in vectors.iter_mut().zip(terms) {
            *vector = simd.splat(term);
        }
        Self(vectors)
    }

    /// Its values at the first `count` of `x`. The vectors advance together, to hide latency.
    #[inline(always)]
    fn at(&self, simd: S, x: [S::Vector; 4], count: usize) -> [S::Vector; 4] {
        let mut series = [self.0[0]; 4];
        for term in &self.0[1..] {
            for v in 0..count {
                series[v] = series[v].mul_add(x[v], simd.fresh(term));
            }
        }
        series
    }
}

/// GELU, to an error of 3e-7·max(1, |x|), with neither an exponential nor a division.
///
/// It is ReLU less |x| times the normal distribution's tail beyond |x|, and a root of that tail is nearly straight.
pub struct Gelu<S: Simd>(Polynomial<S, 8>);

impl<S: Simd> Gelu<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self(Polynomial::new(simd, TAIL_ROOT))
    }

    /// Takes up to four vectors.
    #[inline(always)]
    pub fn apply(&self, simd: S, values: &mut [S::Vector]) {
        let mut below = [simd.splat(0.0); 4];
        for (below, value) in below.iter_mut().zip(&mut *values) {
            let above = value.max(simd.splat(0.0));
            (*below, *value) = (above.neg_mul_add(simd.splat(2.0), *value).max(simd.splat(-TAIL)), above);
        }
        let mut tails = self.0.at(simd, below, values.len());
        for _ in 0..3 {
            for tail in &mut tails {
                *tail = *tail * *tail;
            }
        }
        for (v, value) in values.iter_mut().enumerate() {
            *value = below[v].mul_add(tails[v], *value);
        }
    }
}

/// e to the power `rate * x` for a positive rate and an x that is not, as [`limited_exp`] but in fewer operations.
pub struct Decay<S: Simd> {
    series: Polynomial<S, 6>,
    bias: S::Vector,
    to_base_two: S::Vector,
    lowest: S::Vector,
}

impl<S: Simd> Decay<S> {
    #[inline(always)]
    pub fn new(simd: S, rate: f32) -> Self {
        let [a, b, c, d, e] = EXP2_TERMS;
        let (bias, to_base_two) = (simd.splat(ROUNDING_BIAS), simd.splat(rate * LOG2_E));
        Self {
            series: Polynomial::new(simd, [a, b, c, d, e, 1.0]),
            bias,
            to_base_two,
            lowest: simd.splat(-86.0 / rate),
        }
    }

    /// Takes up to four vectors.
    #[inline(always)]
    pub fn apply(&self, simd: S, values: &mut [S::Vector]) {
        let mut fractions = [simd.splat(0.0); 4];
        for (fraction, value) in fractions.iter_mut().zip(&mut *values) {
            let x = value.max(self.lowest);
            *value = x.mul_add(self.to_base_two, simd.fresh(&self.bias));
            *fraction = x.mul_add(self.to_base_two, simd.splat(ROUNDING_BIAS) - *value);
        }
        let series = self.series.at(simd, fractions, values.len());
        for (value, series) in values.iter_mut().zip(series) {
            *value = value.biased_exp2() * series;
        }
    }
}

/// GELU's approximation by a hyperbolic tangent, to an error of 3e-7·max(1, |x|).
#[inline(always)]
pub fn gelu_tanh<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    // The result is zero from here down, and the sigmoid never quite is.
    let x = x.max(simd.splat(-10.0));
    x * math::sigmoid(simd, odd_polynomial(simd, x, TANH_LOGIT))
}

/// The error function, to an error of 1e-6.
#[inline(always)]
pub fn erf<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    math::tanh(simd, odd_polynomial(simd, x * simd.splat(SQRT_2), NORMAL_LOGIT) * simd.splat(0.5))
}

/// ELU, to an error of 1e-6 times `factor`.
#[inline(always)]
pub fn elu<S: Simd>(simd: S, x: S::Vector, factor: f32) -> S::Vector {
    let below = limited_exp(simd, x, 1.0, 86.0).mul_add(simd.splat(factor), simd.splat(-factor));
    x.if_less(simd.splat(0.0), below, x)
}

/// Softplus, to a relative error of 1e-5, so that its logarithm or its inverse is right too.
#[inline(always)]
pub fn softplus<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let (one, decay) = (simd.splat(1.0), limited_exp(simd, abs(simd, x), -1.0, 86.0));
    let sum = one + decay;
    // The sum drops the last digits of the decay, and what it dropped is added to its logarithm.
    x.max(simd.splat(0.0)) + (scaled_ln(simd, [sum], 1.0)[0] + (decay - (sum - one)))
}

/// Mish, to an error of 1e-6·max(1, |x|). The hyperbolic tangent of a softplus is a fraction in eˣ.
#[inline(always)]
pub fn mish<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    const SATURATION: f32 = 40.0;
    let (two, x) = (simd.splat(2.0), x.max(simd.splat(-SATURATION)));
    let growth = limited_exp(simd, x, 1.0, SATURATION);
    let numerator = growth * (growth + two);
    x * (numerator * (numerator + two).recip()).min(simd.splat(1.0))
}
