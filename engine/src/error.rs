//! What can go wrong in loading and running a plan.

use std::path::PathBuf;

use corehum_kernels::IsaError;
use corehum_kernels::network::ShapeError;

/// Why a plan could not be loaded or run. Errors from running hold no heap data, so they too never allocate.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file could not be read.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The bytes do not start as a plan does.
    #[error("not a corehum plan; `corehum compile` makes one from a safetensors model")]
    NotAPlan,
    /// The plan comes from a later release.
    #[error("the plan has format version {0}, which is newer than this release reads")]
    NewerVersion(u32),
    /// The bytes are not those that were written.
    #[error("the plan is damaged: {0}")]
    Damaged(&'static str),
    /// The plan contradicts itself.
    #[error("the plan is invalid: {0}")]
    Invalid(String),
    /// The plan is past one of the [`limits`](crate::limits).
    #[error("{what} is {size}, and the limit is {limit}")]
    TooLarge {
        /// What was measured.
        what: &'static str,
        /// How large it is.
        size: u64,
        /// How large it may be.
        limit: u64,
    },
    /// `COREHUM_ISA` asks for kernels that cannot run here.
    #[error(transparent)]
    Isa(#[from] IsaError),
    /// Samples were passed to a model that takes tensors.
    #[error("the model has no front end, so it takes feature tensors rather than samples")]
    NoFrontEnd,
    /// A diagnosis was asked of a model that does not classify.
    #[error(
        "the model has no labelled `logits` output to diagnose with; give a classifier its labels, and an autoencoder \
         the outputs `reconstruction` and `target`"
    )]
    NoLabels,
    /// A verdict was asked of an autoencoder that has no threshold.
    #[error("the autoencoder has no threshold yet; `corehum calibrate` learns one from healthy recordings")]
    Uncalibrated,
    /// An argument has the wrong length.
    #[error("expected {expected} {what}, but got {found}")]
    Length {
        /// What was counted.
        what: &'static str,
        /// How many the plan takes.
        expected: usize,
        /// How many came.
        found: usize,
    },
    /// The input tensor with this index holds NaN or infinity.
    #[error("input {0} holds NaN or infinity")]
    NonFiniteInput(usize),
    /// This is no rate.
    #[error("a rate must be a positive number of hertz, not {0}")]
    Rate(f64),
    /// The filter between two rates would be too large.
    #[error("cannot resample from {source_rate} Hz to {target_rate} Hz: they are more than {limit} times apart")]
    RatesTooFarApart {
        /// The source's rate, in hertz.
        source_rate: f64,
        /// The plan's rate, in hertz.
        target_rate: f64,
        /// How many times apart they may be.
        limit: usize,
    },
    /// The rate cannot hold the band that the model listens to.
    #[error(
        "a rate of {rate} Hz holds frequencies up to {} Hz, but the model listens up to {highest_frequency} Hz; \
         record at {} Hz or more",
        .rate / 2.0,
        .highest_frequency * 2.0
    )]
    RateTooLow {
        /// The source's rate, in hertz.
        rate: f64,
        /// The top of the model's band, in hertz.
        highest_frequency: f64,
    },
    /// The recording ends before the first window does.
    #[error(
        "the recording lasts {} s ({samples} samples at {rate} Hz), which is shorter than the model's window of \
         {window_seconds} s",
        (*.samples as f64 / .rate) as f32
    )]
    TooShort {
        /// How many samples the recording holds.
        samples: u64,
        /// The source's rate, in hertz.
        rate: f64,
        /// The length of a window.
        window_seconds: f64,
    },
    /// A stride in seconds is out of range.
    #[error("the stride must be from {shortest} s (one sample) to {longest} s, not {seconds} s")]
    Stride {
        /// What was asked for.
        seconds: f64,
        /// The least that it may be.
        shortest: f64,
        /// The most that it may be.
        longest: f64,
    },
    /// A window or a stride has no samples.
    #[error("the window and the stride must each be at least one sample")]
    EmptyWindow,
    /// The system refused another thread.
    #[error("cannot start a worker thread: {0}")]
    Thread(std::io::Error),
}

impl From<ShapeError> for Error {
    fn from(error: ShapeError) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Invalid(error.to_string())
    }
}

impl Error {
    /// Passes if `holds`, and otherwise calls the plan invalid because of `problem`.
    pub(crate) fn require(holds: bool, problem: impl std::fmt::Display) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::Invalid(problem.to_string())) }
    }

    pub(crate) fn require_length(what: &'static str, expected: usize, found: usize) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::Length { what, expected, found }) }
    }
}
