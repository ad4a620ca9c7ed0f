//! Judging an autoencoder by its error.

use std::ops::Range;

use corehum_kernels::distance::squared_distance;

use crate::error::Error;
use crate::format::{Program, Reconstruction};

/// Squares are summed in single precision over blocks this long, and the blocks in double precision.
const BLOCK: usize = 4_096;

/// A verified [`Reconstruction`].
pub(super) struct ErrorGauge {
    output: Range<usize>,
    target: Option<Range<usize>>,
    pub threshold: Option<f32>,
}

impl ErrorGauge {
    pub fn new(
        Reconstruction { output, target, threshold }: &Reconstruction,
        program: &Program,
    ) -> Result<Self, Error> {
        let output = program.place_of_output(output)?;
        let target = target.as_deref().map(|target| program.place_of_output(target)).transpose()?;
        let fits = output.len() == target.as_ref().map_or(1, Range::len);
        Error::require(fits, "the reconstruction and its target differ in size")?;
        let is_usable = threshold.is_none_or(|threshold| threshold.is_normal() && threshold > 0.0);
        Error::require(is_usable, "the threshold of the reconstruction error is not a positive number")?;
        Ok(Self { output, target, threshold: *threshold })
    }

    /// The error of the outputs in `arena`.
    pub fn error(&self, arena: &[f32]) -> f32 {
        let output = &arena[self.output.clone()];
        let Some(target) = &self.target else { return output[0] };
        let blocks = output.chunks(BLOCK).zip(arena[target.clone()].chunks(BLOCK));
        let sum: f64 = blocks.map(|(output, target)| f64::from(squared_distance(output, target))).sum();
        (sum / output.len() as f64) as f32
    }
}
