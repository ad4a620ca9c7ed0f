//! From a window of samples to the network's inputs.
//!
//! A front end is a short list of steps over its stage tensors. Tapers, mel banks, wavelets, resizes and colour maps
//! are all numbers that the compiler derives, so the steps know none of them by name.

mod pipeline;
mod prepare;

use std::ops::Range;

pub use corehum_kernels::signal::{
    COLOURS, Conditioning, CwtShape, Framing, Level, Logarithm, Measure, Padding, Peak, Shading, Wavelet,
};
pub(crate) use pipeline::Pipeline;
use serde::{Deserialize, Serialize};

use crate::format::{Constant, Tensor};
use crate::limits::Limit;

/// Steps in a front end.
pub const STEPS: Limit = Limit::new("the number of steps in the front end", 256);
/// Samples in a window.
pub const WINDOW: Limit = Limit::new("the number of samples in a window", 1 << 24);
/// Points in a frame's FFT.
pub const FFT: Limit = Limit::new("the size of the FFT", 1 << 18);
/// Filters in a wavelet transform or a mel bank.
pub const FILTERS: Limit = Limit::new("the number of filters", 16_384);
/// Bytes of tables that a front end may need once it is prepared.
pub const TABLE_BYTES: Limit = Limit::new("the size of the front end's tables in bytes", 256 << 20);

/// A front end as a plan stores it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrontEnd {
    /// Samples in a second.
    pub rate: u32,
    /// Samples in a window.
    pub window: usize,
    /// The top of the band that the features depend on, in hertz.
    pub highest_frequency: f32,
    /// What is done to the window before any step reads it.
    pub conditioning: Conditioning,
    /// Every stage's result. The plan has checked that they lie in the arena and do not overlap.
    pub tensors: Vec<Tensor>,
    /// The work, in order.
    pub steps: Vec<Step>,
}

/// One kernel call. Tensors are indices into [`FrontEnd::tensors`], and their last two axes are rows and columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Step {
    /// Copies the window to this tensor.
    Samples(usize),
    /// A short-time Fourier transform of the window.
    Stft {
        /// Its frames.
        framing: Framing,
        /// A weight for each sample of a frame.
        taper: Constant,
        /// Its results.
        readouts: Vec<Readout>,
    },
    /// A bank of complex filters on the window.
    Cwt {
        /// Its hop and pooling.
        shape: CwtShape,
        /// The lags of each filter's taps.
        lags: Vec<Range<i32>>,
        /// The real and imaginary part of every tap, filter after filter, unless there is a `wavelet`.
        taps: Constant,
        /// The wavelet that gives the taps, and each filter's scale.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        wavelet: Option<(Wavelet, Vec<f64>)>,
        /// Its result.
        output: usize,
    },
    /// Replaces a tensor by its logarithm.
    Logarithm(usize, Logarithm),
    /// Measures a tensor against its largest value, in place.
    Peak(usize, Peak),
    /// Makes one tensor from another.
    Derive {
        /// What it reads.
        input: usize,
        /// What it writes.
        output: usize,
        /// What it does.
        operation: Operation,
    },
}

/// One result of a short-time Fourier transform, with a row for each frame.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Readout {
    /// Its columns.
    pub selection: Selection,
    /// Its scale, unless that is linear.
    pub logarithm: Option<Logarithm>,
    /// Its tensor.
    pub output: usize,
}

/// The columns that a [`Readout`] takes from a spectrum.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selection {
    /// These bins.
    Bins(Range<usize>),
    /// Weighted sums of bins.
    Bands(Matrix),
}

/// How one tensor follows from another.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Operation {
    /// Each column is a weighted sum of the input's columns.
    MixColumns(Matrix),
    /// Each row is a weighted sum of the input's rows.
    MixRows(Matrix),
    /// Rows and columns change places.
    Transpose,
    /// Each row is followed by its Δ and its ratio feature.
    Dynamics,
    /// Each value becomes a colour.
    Colour {
        /// [`COLOURS`] rows of one or three channels.
        table: Constant,
        /// How a value picks its colour.
        shading: Shading,
        /// The values at the ends of the table.
        span: Span,
    },
}

/// The values at the two ends of a colour table.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Span {
    /// These two.
    Fixed([f32; 2]),
    /// The minimum and maximum of this tensor.
    Of(usize),
}

/// A linear map in which each output weighs one run of inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Matrix {
    /// The inputs of each output.
    pub runs: Vec<Range<usize>>,
    /// Their weights, run after run.
    pub weights: Constant,
}
