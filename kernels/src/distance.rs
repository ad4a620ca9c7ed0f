//! The two halves of a Mahalanobis distance.

use crate::Isa;
use crate::simd::{Kernel, Simd, Vector};

/// Writes the row `vector` times the square, upper-triangular `matrix` to `product`.
pub fn whiten(isa: Isa, vector: &[f32], matrix: &[f32], product: &mut [f32]) {
    isa.dispatch(Whiten { vector, matrix, product });
}

struct Whiten<'a> {
    vector: &'a [f32],
    matrix: &'a [f32],
    product: &'a mut [f32],
}

impl Kernel for Whiten<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        /// Vectors of columns whose sums stay in registers together.
        const PANEL: usize = 4;
        let (width, columns) = (self.product.len(), PANEL * S::LANES);
        let mut panels = self.product.chunks_exact_mut(columns);
        for (panel, first) in (&mut panels).zip((0..).step_by(columns)) {
            let mut sums = [simd.splat(0.0); PANEL];
            for (&value, row) in self.vector[..first + columns].iter().zip(self.matrix.chunks_exact(width)) {
                let weights = &row[first..first + columns];
                for (index, sum) in sums.iter_mut().enumerate() {
                    *sum = simd.load(&weights[index * S::LANES..]).mul_add(simd.splat(value), *sum);
                }
            }
            for (sum, target) in sums.into_iter().zip(panel.chunks_mut(S::LANES)) {
                sum.store(target);
            }
        }
        let rest = panels.into_remainder();
        rest.fill(0.0);
        for (value, row) in self.vector.iter().zip(self.matrix.chunks_exact(width)) {
            let weights = &row[width - rest.len()..];
            rest.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += value * weight);
        }
    }
}

/// The square of the Euclidean distance from `a` to `b`, which must be as long.
pub fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
    // Separate sums let the loop vectorise.
    let mut sums = [0.0; 8];
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut add = |a: &[f32], b: &[f32]| {
        sums.iter_mut().zip(a).zip(b).for_each(|((sum, a), b)| *sum += (a - b) * (a - b));
    };
    a.iter().zip(b).for_each(|(a, b)| add(a, b));
    add(a_rest, b_rest);
    sums.iter().sum()
}
