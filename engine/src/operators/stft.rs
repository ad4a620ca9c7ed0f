//! The short-time Fourier transform, with the spectrograms and mel bands that are read from it.

use std::ops::Range;

use corehum_kernels::network::Reach;
use corehum_kernels::signal as kernels;
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State, product};
use super::logarithm::LogScale;
use super::matrix::Matrix;
use super::operand::{ALIGNMENT, Operand};
use super::waveform::Waveform;
use crate::constants::Constant;
use crate::error::Error;
use crate::limits;

/// Transforms frames of the window. The spectra are never stored: each readout takes what it needs of them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stft {
    /// Its results, in the order of a step's offsets.
    pub readouts: Vec<Readout>,
    /// What it reads.
    pub waveform: Waveform,
    /// How many frames there are.
    pub frames: usize,
    /// The sample at which the first one starts.
    pub start: i32,
    /// Samples from one frame to the next.
    pub hop: usize,
    /// What frames see beyond the window.
    pub extension: Extension,
    /// A weight for each sample of a frame.
    pub taper: Constant,
    /// The length to which zeros extend each frame.
    pub fft: usize,
    /// Whether bins hold the magnitude rather than its square.
    pub magnitude: bool,
}

/// What lies beyond the ends of a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Extension {
    /// Zeros.
    Zeros,
    /// One mirror image, without the end sample itself.
    Reflect,
}

/// One result of an [`Stft`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Readout {
    /// A pixel for each frame.
    pub output: Operand,
    /// Its channels.
    pub selection: Selection,
    /// Its scale, unless that is linear.
    pub scale: Option<LogScale>,
}

/// The channels that a [`Readout`] takes from a spectrum.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    /// These bins.
    Bins(Range<usize>),
    /// Weighted sums of bins.
    Bands(Matrix),
}

impl Readout {
    fn check(&self, frames: usize, bins: usize) -> Result<(), Error> {
        let channels = match &self.selection {
            Selection::Bins(taken) => {
                Error::require(taken.end <= bins, "it takes bins that its FFT lacks").map(|()| taken.len())
            }
            Selection::Bands(matrix) => limits::FILTERS.check(matrix.runs.len()).map(|()| matrix.runs.len()),
        };
        self.output.require_dense([frames, channels?])?;
        self.scale.map_or(Ok(()), LogScale::check)
    }
}

impl Stft {
    /// Bins from zero to the Nyquist frequency.
    pub fn bins(&self) -> usize {
        self.framing().bins()
    }

    fn matrices(&self) -> impl Iterator<Item = &Matrix> {
        self.readouts.iter().filter_map(|readout| match &readout.selection {
            Selection::Bins(_) => None,
            Selection::Bands(matrix) => Some(matrix),
        })
    }

    fn framing(&self) -> kernels::Framing {
        let &Self { frames, start, hop, fft, magnitude, .. } = self;
        let extension = match self.extension {
            Extension::Zeros => kernels::Extension::Zeros,
            Extension::Reflect => kernels::Extension::Reflect,
        };
        kernels::Framing { frames, start, hop, extension, fft, magnitude }
    }
}

impl Operate for Stft {
    fn kind(&self) -> String {
        "stft".into()
    }

    fn check(&self) -> Result<(), Error> {
        let &Self { waveform, frames, start, hop, fft, .. } = self;
        waveform.check()?;
        limits::FFT.check(fft)?;
        limits::STAGES.check(self.readouts.len())?;
        let (starts, last) = (-(fft as i64)..waveform.len as i64, frames.saturating_sub(1).saturating_mul(hop));
        let placed = starts.contains(&start.into()) && (1..=waveform.len).contains(&hop) && last <= waveform.len;
        Error::require(placed && frames > 0, "the frames lie outside the window")?;
        Error::require((1..=fft).contains(&self.taper.len), "a frame is empty or longer than its FFT")?;
        limits::SCRATCH_BYTES.check(size_of::<f32>() * ALIGNMENT * (hop + fft))?;
        self.readouts.iter().try_for_each(|readout| readout.check(frames, self.bins()))
    }

    fn footprint(&self) -> Footprint<'_> {
        let outputs =
            self.readouts.iter().map(|readout| Access::new("output", &readout.output, Mode::Write, Reach::ONE_ROW));
        Footprint {
            operands: outputs.collect(),
            samples: Some(self.waveform.len),
            constants: self.matrices().map(|matrix| matrix.weights).chain([self.taper]).collect(),
            packed_floats: self.matrices().map(Matrix::packed_floats).fold(9 * self.fft, usize::saturating_add),
        }
    }

    fn cost(&self, _: usize) -> Cost {
        let multiply_adds = product(&[self.frames, self.fft, self.fft.ilog2() as usize]);
        let readouts = self.readouts.iter().map(|readout| Cost::pass_over(&readout.output, 1));
        let bands = self.matrices().map(|matrix| matrix.cost(self.frames, 1));
        readouts.chain(bands).fold(Cost { multiply_adds, operations: self.framing().work() }, Cost::and)
    }

    fn state(&self) -> State {
        State::Whole
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let Preparation { isa, constants, .. } = *preparation;
        let mut readouts = Vec::new();
        for Readout { selection, scale, .. } in &self.readouts {
            let selection = match selection {
                Selection::Bins(bins) => kernels::Selection::Bins(bins.clone()),
                Selection::Bands(matrix) => kernels::Selection::Bands(matrix.prepare(self.bins(), constants)?),
            };
            readouts.push(kernels::Readout { selection, logarithm: scale.map(LogScale::for_kernels) });
        }
        let kernel = kernels::Stft::new(isa, self.framing(), &constants.floats(self.taper)?, readouts);
        let conditioning = self.waveform.conditioning();
        Ok(Prepared::new(kernel.scratch_len(), move |call, samples| {
            kernel.run(conditioning, samples, call.memory, call.offsets, call.scratch);
        }))
    }
}
