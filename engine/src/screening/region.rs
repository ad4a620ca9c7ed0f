//! How far an embedding is from those that were learnt.

use corehum_kernels::Isa;
use corehum_kernels::distance::{squared_distance, whiten};

use crate::error::Error;
use crate::format::{Constant, Constants, Element, Region};
use crate::limits::Limit;

/// Values in an embedding that is screened.
pub const EMBEDDING_WIDTH: Limit = Limit::new("the number of values in the embedding", 1_024);
/// Centres in a [`Region`].
pub const CENTRES: Limit = Limit::new("the number of centres of known input", 1_024);

/// A verified [`Region`].
#[derive(Debug)]
pub struct Gauge {
    isa: Isa,
    width: usize,
    /// The whitening can be as large as a small network, so it is read where the plan stores it.
    whitening: Constant,
    constants: Constants,
    centres: Vec<f32>,
    whitened_centres: Vec<f32>,
}

/// The centre that an embedding is closest to.
#[derive(Clone, Copy, Debug)]
pub struct Nearest<'a> {
    /// Its values.
    pub centre: &'a [f32],
    /// Above 1 outside the region, and always finite.
    pub distance: f32,
}

impl Gauge {
    /// Checks `region`, for embeddings of `width` values.
    pub fn new(region: &Region, constants: &Constants, width: usize, isa: Isa) -> Result<Self, Error> {
        EMBEDDING_WIDTH.check(width)?;
        let Region { centres, whitening } = *region;
        let fits = whitening.len == width * width && centres.len > 0 && centres.len.is_multiple_of(width);
        Error::require(fits, "what was learnt for screening does not fit the embedding")?;
        Error::require(whitening.element == Element::F32, "the whitening for screening is in half precision")?;
        CENTRES.check(centres.len / width)?;
        let (centres, matrix) = (constants.floats(centres)?.into_owned(), constants.floats(whitening)?);
        let triangular = matrix.chunks(width).enumerate().all(|(index, row)| row[..index].iter().all(|w| *w == 0.0));
        Error::require(triangular, "the whitening for screening is not upper triangular")?;
        let mut whitened_centres = vec![0.0; centres.len()];
        for (centre, whitened) in centres.chunks(width).zip(whitened_centres.chunks_mut(width)) {
            whiten(isa, centre, &matrix, whitened);
        }
        Ok(Self { isa, width, whitening, constants: constants.clone(), centres, whitened_centres })
    }

    pub(super) fn scratch_len(&self) -> usize {
        self.width
    }

    /// Leaves the whitened embedding in `scratch`, which must be as long.
    pub fn nearest(&self, embedding: &[f32], scratch: &mut [f32]) -> Nearest<'_> {
        let (index, distance) = self.search(embedding, scratch);
        Nearest { centre: self.centre(index), distance }
    }

    pub(super) fn centre(&self, index: usize) -> &[f32] {
        &self.centres[index * self.width..][..self.width]
    }

    /// The index of the nearest centre, and the distance to it.
    pub(super) fn search(&self, embedding: &[f32], scratch: &mut [f32]) -> (usize, f32) {
        let whitened = &mut scratch[..self.width];
        let matrix = self.constants.stored(self.whitening).expect("the whitening was verified").widened();
        whiten(self.isa, embedding, &matrix, whitened);
        // A distance that overflows or is NaN never wins, and so counts as the farthest possible.
        let (mut index, mut least) = (0, f32::MAX);
        for (candidate, centre) in self.whitened_centres.chunks(self.width).enumerate() {
            let squared = squared_distance(whitened, centre);
            if squared < least {
                (index, least) = (candidate, squared);
            }
        }
        (index, least.sqrt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_centre_matches_a_naive_search_at_every_width() {
        let value = |at: usize| (at as f32 * 12.9898).sin();
        for (isa, width) in Isa::available().flat_map(|isa| (1..140).map(move |width| (isa, width))) {
            let weight = |at: usize| if at % width >= at / width { value(at + 1) } else { 0.0 };
            let whitening: Vec<_> = (0..width * width).map(weight).collect();
            let points: Vec<_> = (0..4 * width).map(|at| value(at * at)).collect();
            let (embedding, centres) = points.split_at(width);
            let distance = |centre: &[f32]| {
                let term =
                    |row: usize, column| f64::from((embedding[row] - centre[row]) * weight(row * width + column));
                (0..width)
                    .map(|column| (0..width).map(|row| term(row, column)).sum::<f64>().powi(2))
                    .sum::<f64>()
                    .sqrt()
            };
            let expected = centres.chunks(width).map(distance).fold(f64::MAX, f64::min);

            let mut constants = Constants::default();
            let region = Region { centres: constants.push(centres), whitening: constants.push(&whitening) };
            let gauge = Gauge::new(&region, &constants, width, isa).unwrap();
            let nearest = gauge.nearest(embedding, &mut vec![f32::NAN; width]);
            for found in [nearest.distance.into(), distance(nearest.centre)] {
                assert!((found - expected).abs() < 1e-3, "{isa}, width {width}: {found} is not {expected}");
            }
        }
    }
}
