//! The multiples of a fundamental in a spectrum, and the noise beside them.

use corehum_kernels::signal as kernels;
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Operate, Preparation, Prepared, State, product};
use super::operand::{Operand, slices};
use crate::error::Error;
use crate::limits;

/// Follows a fundamental that drifts by up to 1%, in each spectrum apart, and measures its harmonics.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Harmonics {
    /// A pixel for each harmonic of each spectrum: its level and that of the noise, in decibels.
    pub output: Operand,
    /// A pixel for each spectrum, which a Hann taper has made.
    pub input: Operand,
    /// The nominal fundamental, in bins.
    pub spacing: f32,
    /// The bins in a cell, which is the inverse of the duration of the spectrum's frames.
    pub cell: f32,
    /// How many harmonics, from the fundamental on.
    pub count: usize,
    /// Whether the bins hold magnitudes rather than powers.
    pub magnitude: bool,
}

impl Harmonics {
    /// Harmonics that are closer than this many cells have no noise between them to measure.
    pub const FEWEST_CELLS: f32 = kernels::Harmonics::FEWEST_CELLS;

    /// The bins that each spectrum must have.
    pub fn bins(&self) -> usize {
        self.kernel().bins()
    }

    fn kernel(&self) -> kernels::Harmonics {
        let &Self { spacing, cell, count, magnitude, .. } = self;
        kernels::Harmonics { spacing, cell, count, magnitude }
    }
}

impl Operate for Harmonics {
    fn kind(&self) -> String {
        "harmonics".into()
    }

    fn check(&self) -> Result<(), Error> {
        let [spectra, bins] = self.input.dense_size()?;
        limits::FFT.check(bins)?;
        limits::FILTERS.check(self.count)?;
        self.output.require_dense([spectra.saturating_mul(self.count), 2])?;
        let apart = self.cell >= 1.0 && (Self::FEWEST_CELLS * self.cell..=bins as f32).contains(&self.spacing);
        Error::require(apart, "its harmonics are too close together or too far apart")?;
        Error::require(self.bins() <= bins, "its harmonics lie beyond the spectrum")
    }

    fn footprint(&self) -> Footprint<'_> {
        Footprint::only(Access::row_by_row(&self.output, &self.input))
    }

    fn cost(&self, rows: usize) -> Cost {
        let trials = product(&[rows, self.input.width, 2 * self.kernel().steps() + 1, self.count]);
        Cost { multiply_adds: trials, operations: trials.saturating_mul(128) }.and(Cost::pass_over(&self.input, rows))
    }

    fn state(&self) -> State {
        State::Independent(1)
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let (isa, kernel, bins) = (preparation.isa, self.kernel(), self.input.pixel_stride);
        let lens = [self.output.row_stride, self.input.row_stride];
        Ok(Prepared::new(kernel.scratch_len(), move |call, _| {
            let ([output, input], scratch) = slices(call, lens);
            for (lines, spectrum) in output.as_chunks_mut().0.chunks_mut(kernel.count).zip(input.chunks(bins)) {
                kernel.run(isa, spectrum, lines, scratch);
            }
        }))
    }
}
