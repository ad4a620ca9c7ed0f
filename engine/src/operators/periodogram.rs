//! The mean spectrum of a few long frames.

use corehum_kernels::signal as kernels;
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Operate, Preparation, Prepared, State, product};
use super::operand::{ALIGNMENT, Operand, slices};
use crate::constants::Constant;
use crate::error::Error;
use crate::limits;

/// Takes the spectrum of each row of a stage, as the mean over frames that overlap by at least half.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Periodogram {
    /// The lowest bins of each spectrum.
    pub output: Operand,
    /// What it reads.
    pub input: Operand,
    /// A weight for each sample of a frame, which has lost its mean by then.
    pub taper: Constant,
    /// The length to which zeros extend each frame, a multiple of [`ALIGNMENT`].
    pub fft: usize,
    /// Whether bins hold the root of the mean power rather than the power.
    pub magnitude: bool,
}

impl Operate for Periodogram {
    fn kind(&self) -> String {
        "periodogram".into()
    }

    fn check(&self) -> Result<(), Error> {
        let ([series, len], bins) = (self.input.dense_size()?, self.output.channels.count());
        self.output.require_dense([series, bins])?;
        limits::FFT.check(self.fft)?;
        Error::require(self.fft.is_multiple_of(ALIGNMENT), "its FFT is not a whole number of vectors")?;
        Error::require(bins <= self.fft / 2 + 1, "it takes bins that its FFT lacks")?;
        Error::require(
            (1..=len.min(self.fft)).contains(&self.taper.len),
            "a frame is empty, or longer than its series or its FFT",
        )
    }

    fn footprint(&self) -> Footprint<'_> {
        let operands = Access::row_by_row(&self.output, &self.input).into();
        Footprint { operands, samples: None, constants: vec![self.taper], packed_floats: 9 * self.fft }
    }

    fn cost(&self, rows: usize) -> Cost {
        let [series, len] = self.input.size();
        let frames = kernels::Periodogram::frames(len, self.taper.len);
        let multiply_adds = product(&[rows, series, frames, self.fft, self.fft.ilog2() as usize]);
        Cost { multiply_adds, operations: multiply_adds.saturating_mul(8) }
    }

    fn state(&self) -> State {
        State::Independent(1)
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let taper = preparation.constants.floats(self.taper)?;
        let kernel = kernels::Periodogram::new(preparation.isa, &taper, self.fft, self.magnitude);
        let (lens, bins, len) =
            ([self.output.row_stride, self.input.row_stride], self.output.pixel_stride, self.input.pixel_stride);
        Ok(Prepared::new(kernel.scratch_len(), move |call, _| {
            let ([output, input], scratch) = slices(call, lens);
            output.chunks_mut(bins).zip(input.chunks(len)).for_each(|(bins, series)| kernel.run(series, bins, scratch));
        }))
    }
}
