//! How far an embedding is from those that were learnt.

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::format::{Constant, Constants};
use crate::limits::Limit;

/// Values in an embedding that is screened.
pub const EMBEDDING_WIDTH: Limit = Limit::new("the number of values in the embedding", 1_024);
/// Centres in a [`Region`].
pub const CENTRES: Limit = Limit::new("the number of centres of known input", 256);

/// Where known embeddings lie: within a Mahalanobis distance of one of several centres.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    /// `[centres, width]`.
    pub centres: Constant,
    /// `[width, width]`. A row vector times this has length 1 where it reaches from a centre to the region's edge.
    pub whitening: Constant,
}

/// A verified [`Region`].
pub(super) struct Gauge {
    width: usize,
    whitening: Vec<f32>,
    centres: Vec<f32>,
    whitened_centres: Vec<f32>,
}

/// The centre that an embedding is closest to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Nearest<'a> {
    pub centre: &'a [f32],
    /// Above 1 outside the region, and always finite.
    pub distance: f32,
}

impl Gauge {
    pub fn new(region: &Region, constants: &Constants, width: usize) -> Result<Self, Error> {
        EMBEDDING_WIDTH.check(width)?;
        let Region { centres, whitening } = *region;
        let fits = whitening.len == width * width && centres.len > 0 && centres.len.is_multiple_of(width);
        Error::require(fits, "what was learnt for screening does not fit the embedding")?;
        CENTRES.check(centres.len / width)?;
        let (centres, whitening) = (constants.floats(centres)?.into_owned(), constants.floats(whitening)?.into_owned());
        let mut whitened_centres = vec![0.0; centres.len()];
        for (centre, whitened) in centres.chunks(width).zip(whitened_centres.chunks_mut(width)) {
            multiply(centre, &whitening, whitened);
        }
        Ok(Self { width, whitening, centres, whitened_centres })
    }

    pub fn scratch_len(&self) -> usize {
        self.width
    }

    pub fn nearest(&self, embedding: &[f32], scratch: &mut [f32]) -> Nearest<'_> {
        let whitened = &mut scratch[..self.width];
        multiply(embedding, &self.whitening, whitened);
        // A distance that overflows or is NaN never wins, and so counts as the farthest possible.
        let (mut index, mut least) = (0, f32::MAX);
        for (candidate, centre) in self.whitened_centres.chunks(self.width).enumerate() {
            let squared = squared_distance(whitened, centre);
            if squared < least {
                (index, least) = (candidate, squared);
            }
        }
        Nearest { centre: &self.centres[index * self.width..][..self.width], distance: least.sqrt() }
    }
}

fn multiply(vector: &[f32], matrix: &[f32], product: &mut [f32]) {
    product.fill(0.0);
    // A ReLU leaves about half of an embedding zero.
    for (&value, row) in vector.iter().zip(matrix.chunks(product.len())).filter(|(value, _)| **value != 0.0) {
        product.iter_mut().zip(row).for_each(|(sum, weight)| *sum += value * weight);
    }
}

fn squared_distance(a: &[f32], b: &[f32]) -> f32 {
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
