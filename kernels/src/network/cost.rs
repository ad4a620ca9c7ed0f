//! What a layer costs in memory and time, known from its shape before anything is packed.

use super::{Grid, LayerShape, Operation};
use crate::ALIGNMENT;

impl LayerShape {
    /// Roughly the most bytes that any CPU's packed weights take, since narrow layers are padded to whole vectors.
    pub fn packed_bytes(&self) -> u64 {
        let outputs = self.output.channels.count().max(1);
        let may_fold = outputs < 4 * ALIGNMENT && !outputs.is_multiple_of(ALIGNMENT);
        let (groups, growth, pool) = match self.operation {
            // A fold spreads a narrow filter over sixteen pixels, and Toom-Cook turns three rows into eight.
            Operation::Convolve { groups: 1, pool, .. } => (1, if may_fold { 16 } else { 3 }, pool),
            Operation::Convolve { groups, pool, .. } => (groups.max(1), 1, pool),
            Operation::Pool(pool) => (1, 1, Some(pool)),
            Operation::Dense(_) | Operation::Lstm { .. } | Operation::Load => (1, 1, None),
            _ => return 0,
        };
        let taps = (self.parameter_counts().0 / outputs).saturating_add(pool.map_or(0, |pool| pool.window().area()));
        let padded = (outputs / groups).next_multiple_of(ALIGNMENT);
        product(&[taps.saturating_add(1), growth, groups, padded, size_of::<f32>()])
    }

    /// Multiply-adds in `rows` rows, as the textbook method counts them.
    pub fn multiply_adds(&self, rows: usize) -> u64 {
        let pixels = match (self.operation, &self.input) {
            (Operation::Convolve { window, .. }, Some(input)) => {
                product(&[self.rows_touched(rows)[2], window.fits(1, input.width)])
            }
            (Operation::Dense(_), Some(input)) => {
                return product(&[rows, input.channels.count(), self.output.channels.count()]);
            }
            (Operation::Lstm { .. }, _) => rows as u64,
            _ => 0,
        };
        pixels.saturating_mul(self.parameter_counts().0 as u64)
    }

    /// A measure of the time that `rows` rows take: multiply-adds, plus values compared or moved.
    pub fn work(&self, rows: usize) -> u64 {
        let taps = match self.operation {
            Operation::Pool(pool) | Operation::Convolve { pool: Some(pool), .. } => pool.window().area(),
            _ => 1,
        };
        let values = |grid: &Grid, taps| product(&[rows, grid.width, grid.channels.count(), taps]);
        let read = self.input.as_ref().map_or(0, |input| values(input, 1));
        self.multiply_adds(rows).saturating_add(values(&self.output, taps)).saturating_add(read)
    }
}

pub(super) fn product(factors: &[usize]) -> u64 {
    factors.iter().fold(1, |product, &factor| product.saturating_mul(factor as u64))
}
