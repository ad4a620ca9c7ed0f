//! Discrete Fourier transforms that are short enough to stay in registers.

use std::f32::consts::FRAC_1_SQRT_2;

use super::complex::Complex;
use crate::simd::{Simd, Vector};

const SIN_THIRD: f32 = 0.866_025_4;
const COS_FIFTHS: [f32; 2] = [0.309_017, -0.809_017];
const SIN_FIFTHS: [f32; 2] = [0.951_056_54, 0.587_785_24];

/// Transforms 2, 3, 4, 5 or 8 points in place.
#[inline(always)]
pub(super) fn butterfly<S: Simd>(simd: S, points: &mut [Complex<S::Vector>]) {
    match points {
        [a, b] => (*a, *b) = (*a + *b, *a - *b),
        [a, b, c] => {
            let sum = *b + *c;
            (*b, *c) = a.plus_scaled(sum, simd.splat(-0.5)).cross((*b - *c).scaled(simd.splat(SIN_THIRD)));
            *a = *a + sum;
        }
        [a, b, c, d] => [*a, *b, *c, *d] = four([*a, *b, *c, *d]),
        [a, b, c, d, e] => {
            let (cos_1, cos_2) = (simd.splat(COS_FIFTHS[0]), simd.splat(COS_FIFTHS[1]));
            let (sin_1, sin_2) = (simd.splat(SIN_FIFTHS[0]), simd.splat(SIN_FIFTHS[1]));
            let (outer_sum, inner_sum, outer, inner) = (*b + *e, *c + *d, *b - *e, *c - *d);
            let first = a.plus_scaled(outer_sum, cos_1).plus_scaled(inner_sum, cos_2);
            let second = a.plus_scaled(outer_sum, cos_2).plus_scaled(inner_sum, cos_1);
            (*b, *e) = first.cross(outer.scaled(sin_1).plus_scaled(inner, sin_2));
            (*c, *d) = second.cross(outer.scaled(sin_2).plus_scaled(inner, simd.splat(-SIN_FIFTHS[0])));
            *a = *a + outer_sum + inner_sum;
        }
        [a, b, c, d, e, f, g, h] => {
            let (even, odd) = (four([*a, *c, *e, *g]), four([*b, *d, *f, *h]));
            let (half, minus_half) = (simd.splat(FRAC_1_SQRT_2), simd.splat(-FRAC_1_SQRT_2));
            // (1 − i) times the second odd point and (1 + i) times the fourth.
            let (second, fourth) = (odd[1].cross(odd[1]).0, odd[3].cross(odd[3]).1);
            (*a, *e) = (even[0] + odd[0], even[0] - odd[0]);
            (*b, *f) = (even[1].plus_scaled(second, half), even[1].plus_scaled(second, minus_half));
            (*c, *g) = even[2].cross(odd[2]);
            (*d, *h) = (even[3].plus_scaled(fourth, minus_half), even[3].plus_scaled(fourth, half));
        }
        _ => unreachable!(),
    }
}

#[inline(always)]
fn four<V: Vector>([a, b, c, d]: [Complex<V>; 4]) -> [Complex<V>; 4] {
    let (even, odd, (second, fourth)) = (a + c, b + d, (a - c).cross(b - d));
    [even + odd, second, even - odd, fourth]
}
