//! Discrete Fourier transforms that are short enough to stay in registers.

use std::f32::consts::FRAC_1_SQRT_2;
use std::hint::black_box;

use super::complex::Complex;
use crate::simd::{Simd, Vector};

/// The sines and cosines of the butterflies.
pub(super) struct Constants<V> {
    minus_half: V,
    sin_third: V,
    cos_fifths: [V; 2],
    sin_fifths: [V; 2],
    root_half: V,
}

impl<V: Vector> Constants<V> {
    #[inline(always)]
    pub fn new<S: Simd<Vector = V>>(simd: S) -> Self {
        // Hidden from the optimiser, which on NEON would otherwise rebuild each one inside the loops.
        let values = black_box(&[-0.5, 0.866_025_4, 0.309_017, -0.809_017, 0.951_056_54, 0.587_785_24, FRAC_1_SQRT_2]);
        Self {
            minus_half: simd.splat(values[0]),
            sin_third: simd.splat(values[1]),
            cos_fifths: [simd.splat(values[2]), simd.splat(values[3])],
            sin_fifths: [simd.splat(values[4]), simd.splat(values[5])],
            root_half: simd.splat(values[6]),
        }
    }
}

/// Transforms 2, 3, 4, 5 or 8 points in place.
#[inline(always)]
pub(super) fn butterfly<V: Vector>(constants: &Constants<V>, points: &mut [Complex<V>]) {
    let &Constants { minus_half, sin_third, cos_fifths: [cos_1, cos_2], sin_fifths: [sin_1, sin_2], root_half } =
        constants;
    match points {
        [a, b] => (*a, *b) = (*a + *b, *a - *b),
        [a, b, c] => {
            let sum = *b + *c;
            (*b, *c) = a.plus_scaled(sum, minus_half).cross((*b - *c).scaled(sin_third));
            *a = *a + sum;
        }
        [a, b, c, d] => [*a, *b, *c, *d] = four([*a, *b, *c, *d]),
        [a, b, c, d, e] => {
            let (outer_sum, inner_sum, outer, inner) = (*b + *e, *c + *d, *b - *e, *c - *d);
            let first = a.plus_scaled(outer_sum, cos_1).plus_scaled(inner_sum, cos_2);
            let second = a.plus_scaled(outer_sum, cos_2).plus_scaled(inner_sum, cos_1);
            (*b, *e) = first.cross(outer.scaled(sin_1).plus_scaled(inner, sin_2));
            (*c, *d) = second.cross(outer.scaled(sin_2).minus_scaled(inner, sin_1));
            *a = *a + outer_sum + inner_sum;
        }
        [a, b, c, d, e, f, g, h] => {
            let (even, odd) = (four([*a, *c, *e, *g]), four([*b, *d, *f, *h]));
            // (1 − i) times the second odd point and (1 + i) times the fourth.
            let (second, fourth) = (odd[1].cross(odd[1]).0, odd[3].cross(odd[3]).1);
            (*a, *e) = (even[0] + odd[0], even[0] - odd[0]);
            (*b, *f) = (even[1].plus_scaled(second, root_half), even[1].minus_scaled(second, root_half));
            (*c, *g) = even[2].cross(odd[2]);
            (*d, *h) = (even[3].minus_scaled(fourth, root_half), even[3].plus_scaled(fourth, root_half));
        }
        _ => unreachable!(),
    }
}

#[inline(always)]
fn four<V: Vector>([a, b, c, d]: [Complex<V>; 4]) -> [Complex<V>; 4] {
    let (even, odd, (second, fourth)) = (a + c, b + d, (a - c).cross(b - d));
    [even + odd, second, even - odd, fourth]
}
