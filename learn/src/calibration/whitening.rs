//! From a covariance to the matrix that turns its Mahalanobis distance into a plain one.

/// An upper-triangular matrix `W` such that `Wᵀ · covariance · W` is the identity.
pub struct Whitening {
    width: usize,
    /// Row after row.
    pub matrix: Vec<f64>,
}

impl Whitening {
    /// Reads the lower triangle of `covariance`, which must be positive definite.
    pub fn of(mut covariance: Vec<f64>, width: usize) -> Self {
        // The Cholesky factor L replaces the lower triangle.
        for row in 0..width {
            for column in 0..=row {
                let rest = covariance[row * width + column]
                    - dot(&covariance[row * width..][..column], &covariance[column * width..][..column]);
                covariance[row * width + column] =
                    if column == row { rest.sqrt() } else { rest / covariance[column * width + column] };
            }
        }
        // Each row of W solves L · w = a unit vector.
        let mut matrix = vec![0.0; width * width];
        for (unit, solution) in matrix.chunks_mut(width).enumerate() {
            for (index, factors) in covariance.chunks(width).enumerate().skip(unit) {
                let known = dot(&factors[unit..index], &solution[unit..index]);
                solution[index] = (f64::from(index == unit) - known) / factors[index];
            }
        }
        Self { width, matrix }
    }

    pub fn apply(&self, vector: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut product = vec![0.0; self.width];
        for (index, (value, row)) in vector.into_iter().zip(self.matrix.chunks(self.width)).enumerate() {
            product[index..].iter_mut().zip(&row[index..]).for_each(|(sum, weight)| *sum += value * weight);
        }
        product
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whitened_lengths_are_mahalanobis_distances() {
        // The inverse of this matrix is [3 2 1; 2 4 2; 1 2 3] / 4.
        let whitening = Whitening::of(vec![2.0, -1.0, 0.0, -1.0, 2.0, -1.0, 0.0, -1.0, 2.0], 3);
        for (vector, expected) in [([1.0, 0.0, 0.0], 0.75), ([0.0, 2.0, 0.0], 4.0), ([1.0, -2.0, 3.0], 5.0)] {
            let whitened = whitening.apply(vector);
            assert!((dot(&whitened, &whitened) - expected).abs() < 1e-12, "{vector:?}");
        }
    }
}
