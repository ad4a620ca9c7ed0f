//! Filling in the columns of a narrow filter from a few of them, which a shorter transform gives.
//!
//! Each column is a weighted sum of the six nearest *knots*. Such a sum dulls the edges of the band, which the filter's
//! gains make up for beforehand, and lets faint images of the band through. Those decide whether it may be used.

use std::f64::consts::TAU;

use super::complex::Complex;
use crate::simd::Simd;

/// Knots that one column is made from.
const TAPS: usize = 6;
/// Shapes the weights so that the images of a band half as wide as the knots' rate are faintest.
const SHARPNESS: f64 = 2.3 * TAPS as f64;

/// Makes `step` columns for each knot on a circle.
pub(super) struct Interpolator {
    step: usize,
    /// For each two columns after a knot, their weights on each of the nearest knots.
    weights: Vec<[[f32; 2]; TAPS]>,
    /// How much of each bin gets through, for all the bins of the circle of columns.
    response: Vec<f64>,
}

impl Interpolator {
    /// Knots that lie before the first column.
    pub const LEAD: usize = TAPS / 2 - 1;

    /// For a `circle` of columns, of which every `step`-th is a knot. `step` is a power of two, from two up.
    pub fn new(circle: usize, step: usize) -> Self {
        let reach = step * TAPS / 2;
        let shape = |lag: usize| (SHARPNESS * ((1.0 - (lag as f64 / reach as f64).powi(2)).sqrt() - 1.0)).exp();
        let curve: Vec<_> = (0..reach).map(shape).chain([0.0]).collect();
        let weight = |column: usize, knot: usize| curve[(column + Self::LEAD * step).abs_diff(knot * step)] as f32;
        let weights =
            (0..step).step_by(2).map(|first| std::array::from_fn(|knot| [first, first + 1].map(|at| weight(at, knot))));
        let response = (0..circle).map(|bin| {
            // Clenshaw's recurrence for a sum of cosines.
            let twice_cos = 2.0 * (TAU * bin as f64 / circle as f64).cos();
            let [first, second] = curve[1..].iter().rfold([0.0; 2], |[a, b], term| [term + twice_cos * a - b, a]);
            (curve[0] + twice_cos * first - 2.0 * second) / step as f64
        });
        Self { step, weights: weights.collect(), response: response.collect() }
    }

    /// Knots that `columns` columns are made from.
    pub fn knots(&self, columns: usize) -> usize {
        columns.div_ceil(self.step) + TAPS - 1
    }

    /// What a bin that lies `distance` from the band's centre must be multiplied by beforehand.
    pub fn correction(&self, distance: usize) -> f32 {
        self.response[distance].recip() as f32
    }

    /// The sum of that bin's images, over the bin itself. It is infinite for a bin that the knots cannot hold.
    pub fn leak(&self, distance: usize) -> f32 {
        let rate = self.response.len() / self.step;
        if 2 * distance >= rate {
            return f32::INFINITY;
        }
        let images: f64 = self.response[distance + rate..].iter().step_by(rate).map(|image| image.abs()).sum();
        images as f32 * self.correction(distance)
    }

    /// Writes `step` of the `columns` for each run of six `knots`.
    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, knots: &[Complex<S::Vector>], columns: &mut [Complex<S::Vector>]) {
        let (shift, last) = (self.weights.len().ilog2(), self.weights.len() - 1);
        let pairs = &mut columns.as_chunks_mut().0[..(knots.len() + 1 - TAPS) << shift];
        for (index, pair) in pairs.iter_mut().enumerate() {
            // SAFETY: the pairs were cut to those whose knots exist, and `last` is the last weights' index.
            let (knots, weights) =
                unsafe { (knots.get_unchecked(index >> shift..).as_ptr(), self.weights.get_unchecked(index & last)) };
            let mut sums = [Complex::zero(simd); 2];
            for (tap, weights) in weights.iter().enumerate() {
                // SAFETY: as above.
                let knot = unsafe { *knots.add(tap) };
                for (sum, weight) in sums.iter_mut().zip(simd.splat_pair(weights)) {
                    *sum = if tap == 0 { knot.scaled(weight) } else { sum.plus_scaled(knot, weight) };
                }
            }
            *pair = sums;
        }
    }
}
