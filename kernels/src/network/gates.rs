//! The sigmoids and tanhs of a recurrent layer, as fractions that are combined before any is divided out.

use std::f32::consts::LOG2_E;

use super::raw::{self, RawKernel};
use crate::Isa;
use crate::simd::{Number, ROUNDING_BIAS, Simd, Vector};

/// Runs each statement for every index below `$count`, before the next statement.
macro_rules! in_step {
    ($index:ident in $count:ident: $($statement:expr;)+) => {$(
        for $index in 0..$count {
            $statement;
        }
    )+};
}

/// `N` vectors of fractions, which advance together. Up to three sigmoids or tanhs can share a denominator.
pub struct Ratio<S: Simd, const N: usize> {
    pub above: [S::Vector; N],
    pub below: [S::Vector; N],
}

impl<S: Simd, const N: usize> Ratio<S, N> {
    #[inline(always)]
    pub fn times(mut self, other: Self) -> Self {
        in_step!(v in N:
            self.below[v] = self.below[v] * other.below[v];
            self.above[v] = self.above[v] * other.above[v];
        );
        self
    }

    #[inline(always)]
    pub fn plus(mut self, other: Self) -> Self {
        in_step!(v in N:
            self.above[v] = self.above[v].mul_add(other.below[v], other.above[v] * self.below[v]);
            self.below[v] = self.below[v] * other.below[v];
        );
        self
    }
}

/// A way to compute the gates.
pub trait Gates {
    fn sigmoid<S: Simd, const N: usize>(simd: S, x: [S::Vector; N]) -> Ratio<S, N>;
    fn tanh<S: Simd, const N: usize>(simd: S, x: [S::Vector; N]) -> Ratio<S, N>;
    fn recip<V: Vector>(x: V) -> V;

    /// The quotients.
    #[inline(always)]
    fn value<S: Simd, const N: usize>(Ratio { mut above, below }: Ratio<S, N>) -> [S::Vector; N] {
        in_step!(v in N: above[v] = above[v] * Self::recip(below[v]););
        above
    }
}

/// Gates with an absolute error of 5e-7.
struct Precise;

impl Precise {
    /// A minimax fit of 2ʳ on −½…½ as (r² + br + a) / (r² − br + a): a and b.
    const EXP2: [f32; 2] = [25.039_114, 8.677_841];
    /// A gate saturates to within 6e-9 here, and three of them still multiply without overflow.
    const SATURATION: f32 = 19.0;

    /// e to the power `rate * x`, as a fraction and the powers of two that it is to be multiplied by.
    #[inline(always)]
    fn exp<S: Simd, const N: usize>(simd: S, mut x: [S::Vector; N], rate: f32) -> (Ratio<S, N>, [S::Vector; N]) {
        let (bound, to_base_two) = (Self::SATURATION / rate.abs(), simd.splat(rate * LOG2_E));
        let (bias, b) = (simd.splat(ROUNDING_BIAS), simd.splat(Self::EXP2[1]));
        let (mut whole, mut above, mut below) = (x, x, x);
        in_step!(v in N:
            x[v] = x[v].max(simd.splat(-bound)).min(simd.splat(bound));
            whole[v] = x[v].mul_add(to_base_two, simd.fresh_number(const { &Number::new(ROUNDING_BIAS) }));
            x[v] = x[v].mul_add(to_base_two, bias - whole[v]);
            below[v] = x[v].mul_add(x[v], simd.fresh_number(const { &Number::new(Self::EXP2[0]) }));
            above[v] = x[v].mul_add(b, below[v]);
            below[v] = x[v].neg_mul_add(b, below[v]);
            whole[v] = whole[v].biased_exp2();
        );
        (Ratio { above, below }, whole)
    }
}

impl Gates for Precise {
    #[inline(always)]
    fn sigmoid<S: Simd, const N: usize>(simd: S, x: [S::Vector; N]) -> Ratio<S, N> {
        let (Ratio { mut above, below }, power) = Self::exp(simd, x, -1.0);
        in_step!(v in N: above[v] = above[v].mul_add(power[v], below[v]););
        Ratio { above: below, below: above }
    }

    #[inline(always)]
    fn tanh<S: Simd, const N: usize>(simd: S, x: [S::Vector; N]) -> Ratio<S, N> {
        let (decay, power) = Self::exp(simd, x, -2.0);
        let (mut above, mut below) = (x, x);
        in_step!(v in N:
            below[v] = decay.above[v].mul_add(power[v], decay.below[v]);
            above[v] = decay.above[v].neg_mul_add(power[v], decay.below[v]);
        );
        Ratio { above, below }
    }

    #[inline(always)]
    fn recip<V: Vector>(x: V) -> V {
        x.recip()
    }
}

/// Gates with an absolute error of 1.5e-4, for a layer that rounds its results thirty times as coarsely anyway.
struct Rough;

impl Rough {
    /// A minimax fit of tanh x as x (x⁴ + ax² + b) / (cx⁴ + dx² + e): a to e.
    const TANH: [f32; 5] = [160.021_06, 1_586.324_8, 19.649_227, 687.820_9, 1_586.718_8];
    /// The fit is exactly 1 here, so a gate that is shut or open leaks nothing.
    const SATURATION: f32 = 5.25;

    /// The fit's terms for tanh(x / `stretch`) / `stretch`.
    const fn terms(stretch: u8) -> [f32; 5] {
        let ([a, b, c, d, e], s) = (Self::TANH, (stretch * stretch) as f32);
        [a * s, b * s * s, c * s, d * s * s, e * s * s * s]
    }

    /// tanh(x / `STRETCH`) / `STRETCH`.
    #[inline(always)]
    fn stretched_tanh<S: Simd, const N: usize, const STRETCH: u8>(simd: S, mut x: [S::Vector; N]) -> Ratio<S, N> {
        let [b, d, e] = &const {
            let [_, b, _, d, e] = Self::terms(STRETCH);
            [Number::new(b), Number::new(d), Number::new(e)]
        };
        let ([a, _, c, ..], bound) = (Self::terms(STRETCH), Self::SATURATION * f32::from(STRETCH));
        let (a, c) = (simd.splat(a), simd.splat(c));
        let (mut square, mut above, mut below) = (x, x, x);
        in_step!(v in N:
            x[v] = x[v].max(simd.splat(-bound)).min(simd.splat(bound));
            square[v] = x[v] * x[v];
            above[v] = square[v] + a;
            below[v] = square[v].mul_add(c, simd.fresh_number(d));
            above[v] = above[v].mul_add(square[v], simd.fresh_number(b));
            below[v] = below[v].mul_add(square[v], simd.fresh_number(e));
            above[v] = above[v] * x[v];
        );
        Ratio { above, below }
    }
}

impl Gates for Rough {
    #[inline(always)]
    fn sigmoid<S: Simd, const N: usize>(simd: S, x: [S::Vector; N]) -> Ratio<S, N> {
        let Ratio { mut above, below } = Self::stretched_tanh::<S, N, 2>(simd, x);
        in_step!(v in N: above[v] = below[v].mul_add(simd.splat(0.5), above[v]););
        Ratio { above, below }
    }

    #[inline(always)]
    fn tanh<S: Simd, const N: usize>(simd: S, x: [S::Vector; N]) -> Ratio<S, N> {
        Self::stretched_tanh::<S, N, 1>(simd, x)
    }

    #[inline(always)]
    fn recip<V: Vector>(x: V) -> V {
        x.rough_recip()
    }
}

/// One step of a recurrent layer, from its gates to its new state.
pub trait Advance {
    /// Takes the step, a cache line of `N` vectors at a time. Implementations must be `#[inline(always)]`.
    ///
    /// # Safety
    /// The pointers must be valid as the implementing type states.
    unsafe fn advance<S: Simd, G: Gates, const N: usize>(self, simd: S);
}

/// Takes `step`, with rough gates if the layer `is_rounded` to eight bits.
///
/// # Safety
/// As for [`Advance::advance`].
#[inline(always)]
pub unsafe fn advance(isa: Isa, is_rounded: bool, step: impl Advance) {
    // SAFETY: passed on from the caller.
    unsafe { if is_rounded { raw::dispatch(isa, With(Rough, step)) } else { raw::dispatch(isa, With(Precise, step)) } }
}

struct With<G, A>(G, A);

impl<G: Gates, A: Advance> RawKernel for With<G, A> {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        // SAFETY: passed on from the caller.
        unsafe {
            match S::LANES {
                4 if const { S::LANES == 4 } => self.1.advance::<S, G, 4>(simd),
                8 if const { S::LANES == 8 } => self.1.advance::<S, G, 2>(simd),
                _ => self.1.advance::<S, G, 1>(simd),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// The sigmoid and the tanh of one value.
    struct Both<'a>(f32, &'a Cell<[f32; 2]>);

    impl Advance for Both<'_> {
        #[inline(always)]
        unsafe fn advance<S: Simd, G: Gates, const N: usize>(self, simd: S) {
            let (x, mut found) = ([simd.splat(self.0); N], [0.0; 2]);
            G::value(G::sigmoid(simd, x))[0].store(&mut found[..1]);
            G::value(G::tanh(simd, x))[N - 1].store(&mut found[1..]);
            self.1.set(found);
        }
    }

    #[test]
    fn gates_keep_their_bounds_out_to_infinity_and_pass_a_nan_on() {
        let sweep = (-50_000..=50_000).map(|step| step as f32 / 50_000.0).map(|unit| unit * unit.abs() * 100.0);
        let inputs = sweep.chain([f32::MAX, f32::MIN, f32::INFINITY, f32::NEG_INFINITY, 1e-40, f32::NAN]);
        for (isa, x) in inputs.flat_map(|x| Isa::available().map(move |isa| (isa, x))) {
            let exact = [1.0 / (1.0 + f64::from(-x).exp()), f64::from(x).tanh()];
            for (is_rounded, bound) in [(false, 5e-7), (true, 1.5e-4)] {
                let found = Cell::default();
                // SAFETY: it has no pointers.
                unsafe { advance(isa, is_rounded, Both(x, &found)) };
                for (found, exact) in found.get().into_iter().zip(exact) {
                    let is_near = (f64::from(found) - exact).abs() <= bound || x.is_nan() && found.is_nan();
                    assert!(is_near, "{isa}: {found} is not {exact} at {x}");
                }
            }
        }
    }
}
