//! Elementary functions on vectors. The tests hold each to the error bound that it states.

use std::f32::consts::{LN_2, LOG2_E};

use crate::simd::{ROUNDING_BIAS, Simd, Vector};

/// A minimax fit of (2ʳ − 1) / r on −½…½, highest power first.
pub(crate) const EXP2_TERMS: [f32; 5] = [0.001_326_472_7, 0.009_671_513, 0.055_507_336, 0.240_222_42, 0.693_146_97];
/// A minimax fit of ln(1 + f) / f for 1 + f in √½…√2, highest power first.
const LN_TERMS: [f32; 7] =
    [0.118_274_555, -0.189_019_68, 0.206_046_76, -0.248_813_4, 0.333_033, -0.500_019_67, 1.000_003_2];

/// e to the power `rate * x`, with that product first limited to ±`limit`, which is at most 86.
///
/// The relative error is under 3e-7 + 1e-7·|rate·x|.
#[inline(always)]
pub fn limited_exp<S: Simd>(simd: S, x: S::Vector, rate: f32, limit: f32) -> S::Vector {
    let bound = limit / rate.abs();
    let x = x.max(simd.splat(-bound)).min(simd.splat(bound));
    let (to_base_two, bias) = (simd.splat(rate * LOG2_E), simd.splat(ROUNDING_BIAS));
    let whole = x.mul_add(to_base_two, bias);
    let fraction = x.mul_add(to_base_two, bias - whole);
    let mut series = simd.splat(EXP2_TERMS[0]);
    for &term in &EXP2_TERMS[1..] {
        series = series.mul_add(fraction, simd.splat(term));
    }
    let power = whole.biased_exp2();
    (series * fraction).mul_add(power, power)
}

/// 1 / (1 + e⁻ˣ), to an absolute error of 3e-7.
#[inline(always)]
pub fn sigmoid<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    (simd.splat(1.0) + limited_exp(simd, x, -1.0, 86.0)).recip()
}

/// The hyperbolic tangent, to an absolute error of 4e-7.
#[inline(always)]
pub fn tanh<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let (one, decay) = (simd.splat(1.0), limited_exp(simd, x, -2.0, 40.0));
    (one - decay) * (one + decay).recip()
}

/// `scale` times the natural logarithm of positive normal numbers. Infinity becomes NaN.
///
/// At a scale of 1 the error is under 3e-7 + 2e-7·|ln x|.
#[inline(always)]
pub fn scaled_ln<S: Simd, const N: usize>(simd: S, x: [S::Vector; N], scale: f32) -> [S::Vector; N] {
    ScaledLn::new(simd, scale).of(simd, x)
}

/// [`scaled_ln`] at one scale, for a loop.
pub struct ScaledLn<S: Simd> {
    terms: [S::Vector; LN_TERMS.len()],
    per_exponent: S::Vector,
}

impl<S: Simd> ScaledLn<S> {
    /// Works out its constants.
    #[inline(always)]
    pub fn new(simd: S, scale: f32) -> Self {
        let mut terms = [simd.splat(0.0); LN_TERMS.len()];
        for (scaled, term) in terms.iter_mut().zip(LN_TERMS) {
            *scaled = simd.splat(term * scale);
        }
        Self { terms, per_exponent: simd.splat(LN_2 / (1 << 23) as f32 * scale) }
    }

    /// The vectors advance together, to hide latency.
    #[inline(always)]
    pub fn of<const N: usize>(&self, simd: S, mut x: [S::Vector; N]) -> [S::Vector; N] {
        let (mut fractions, mut series) = (x, [self.terms[0]; N]);
        for (x, fraction) in x.iter_mut().zip(&mut fractions) {
            let (exponent, mantissa) = x.split_exponent();
            *fraction = mantissa - simd.splat(1.0);
            // Taking the bits apart would lose a NaN, so `x * 0` carries it.
            *x = exponent.mul_add(self.per_exponent, *x * simd.splat(0.0));
        }
        for term in &self.terms[1..] {
            for (series, &fraction) in series.iter_mut().zip(&fractions) {
                *series = series.mul_add(fraction, simd.fresh(term));
            }
        }
        for ((x, series), &fraction) in x.iter_mut().zip(&series).zip(&fractions) {
            *x = series.mul_add(fraction, *x);
        }
        x
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Isa;
    use crate::simd::Kernel;

    #[derive(Clone, Copy)]
    enum Function {
        Exp,
        Sigmoid,
        Tanh,
        Ln,
        Sqrt,
    }

    struct Apply<'a>(Function, &'a mut [f32]);

    impl Kernel for Apply<'_> {
        type Output = ();

        #[inline(always)]
        fn run<S: Simd>(self, simd: S) {
            for chunk in self.1.chunks_mut(S::LANES) {
                let x = simd.load_or(chunk, 1.0);
                match self.0 {
                    Function::Exp => limited_exp(simd, x, 1.0, 86.0),
                    Function::Sigmoid => sigmoid(simd, x),
                    Function::Tanh => tanh(simd, x),
                    Function::Ln => scaled_ln(simd, [x], 1.0)[0],
                    Function::Sqrt => x.sqrt(),
                }
                .store(chunk);
            }
        }
    }

    fn check(function: Function, inputs: &[f32], exact: fn(f64) -> f64, bound: impl Fn(f64) -> f64) {
        for isa in Isa::available() {
            let mut outputs = [inputs, &[f32::NAN]].concat();
            isa.dispatch(Apply(function, &mut outputs));
            assert!(outputs.pop().unwrap().is_nan(), "{isa} lost a NaN");
            for (&x, &y) in inputs.iter().zip(&outputs) {
                let error = (f64::from(y) - exact(x.into())).abs();
                assert!(error <= bound(x.into()), "{isa}: f({x}) = {y} is off by {error:e}");
            }
        }
    }

    fn sweep(limit: f32) -> Vec<f32> {
        (-50_000..=50_000).map(|step| step as f32 / 50_000.0).map(|unit| unit * unit.abs() * limit).collect()
    }

    #[test]
    fn exp_keeps_its_bound() {
        check(Function::Exp, &sweep(86.0), f64::exp, |x| x.exp() * (3e-7 + 1e-7 * x.abs()));
    }

    #[test]
    fn ln_and_sqrt_keep_their_bounds_on_all_normal_numbers() {
        let bits = (f32::MIN_POSITIVE.to_bits()..f32::MAX.to_bits()).step_by(40_009);
        let near_one = (0.5f32.to_bits()..2f32.to_bits()).step_by(401);
        let inputs: Vec<_> = bits.chain(near_one).map(f32::from_bits).collect();
        check(Function::Ln, &inputs, f64::ln, |x| 3e-7 + 2e-7 * x.ln().abs());
        check(Function::Sqrt, &[inputs, vec![0.0]].concat(), f64::sqrt, |x| 3e-5 * x.sqrt());
    }

    #[test]
    fn sigmoid_and_tanh_keep_their_bounds_out_to_infinity() {
        let inputs = [sweep(100.0), vec![f32::MAX, f32::MIN, f32::INFINITY, f32::NEG_INFINITY, 1e-40]].concat();
        check(Function::Sigmoid, &inputs, |x| 1.0 / (1.0 + (-x).exp()), |_| 3e-7);
        check(Function::Tanh, &inputs, f64::tanh, |_| 4e-7);
    }
}
