//! The continuous wavelet transform.

use std::ops::Range;

use corehum_kernels::Isa;
use corehum_kernels::network::Reach;
use corehum_kernels::signal::{self as kernels, CwtShape, Filter};
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State, product};
use super::operand::{Operand, slices};
use super::waveform::Waveform;
use crate::constants::Constant;
use crate::error::Error;
use crate::limits;

/// Runs a bank of complex filters over the window, and pools the coefficients.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cwt {
    /// A pixel for each few filters, and a channel for each few coefficients.
    pub output: Operand,
    /// What it reads.
    pub waveform: Waveform,
    /// Coefficients are taken at samples `hop / 2`, `hop / 2 + hop` and so on.
    pub hop: usize,
    /// What is kept of each.
    pub measure: Measure,
    /// The filters and the coefficients whose mean is one output.
    pub pool: [usize; 2],
    /// The lags of each filter's taps.
    pub lags: Vec<Range<i32>>,
    /// The taps.
    pub taps: Taps,
}

/// What is kept of a complex coefficient.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    /// Its absolute value.
    #[default]
    Magnitude,
    /// The square of that.
    Power,
    /// Its real part.
    Real,
}

/// The taps of all the filters.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Taps {
    /// The real and imaginary part of every tap, filter after filter.
    Listed(Constant),
    /// A formula, from which loading works out the taps.
    Scaled {
        /// The wavelet at scale 1.
        wavelet: Wavelet,
        /// The scale of each filter.
        scales: Vec<f64>,
    },
}

/// `gain · (1 + curvature·t²) · e^(−t²/width) · e^(−i·turn·t)`: the conjugate of a Morlet wavelet or a Mexican hat.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wavelet {
    /// Its value at time zero.
    pub gain: f64,
    /// The weight of the square of time.
    pub curvature: f64,
    /// Twice the variance of its envelope.
    pub width: f64,
    /// Radians in a unit of time.
    pub turn: f64,
    /// Whether the imaginary part is dropped.
    pub real: bool,
}

impl Wavelet {
    /// Its real and imaginary part at `time`.
    pub fn at(self, time: f64) -> [f64; 2] {
        self.for_kernels().at(time)
    }

    fn for_kernels(self) -> kernels::Wavelet {
        let Self { gain, curvature, width, turn, real } = self;
        kernels::Wavelet { gain, curvature, width, turn, real }
    }
}

impl Cwt {
    /// Channels in the output, if `pooled` coefficients make one.
    pub fn width(window: usize, hop: usize, pooled: usize) -> usize {
        CwtShape { hop, measure: kernels::Measure::Magnitude, pool: [1, pooled] }.width(window)
    }

    fn kernel<'a>(&self, isa: Isa, taps: impl Iterator<Item = kernels::Taps<'a>>) -> kernels::Cwt {
        let filters: Vec<_> = self.lags.iter().cloned().zip(taps).map(|(lags, taps)| Filter { lags, taps }).collect();
        kernels::Cwt::new(isa, self.shape(), self.waveform.len, &filters)
    }

    fn tap_count(&self) -> usize {
        self.lags.iter().map(ExactSizeIterator::len).sum()
    }

    fn shape(&self) -> CwtShape {
        let measure = match self.measure {
            Measure::Magnitude => kernels::Measure::Magnitude,
            Measure::Power => kernels::Measure::Power,
            Measure::Real => kernels::Measure::Real,
        };
        CwtShape { hop: self.hop, measure, pool: self.pool }
    }
}

impl Operate for Cwt {
    fn kind(&self) -> String {
        "cwt".into()
    }

    fn check(&self) -> Result<(), Error> {
        let (window, filters) = (self.waveform.len, self.lags.len());
        self.waveform.check()?;
        limits::FILTERS.check(filters)?;
        Error::require((1..=window).contains(&self.hop), "the hop is zero or longer than the window")?;
        let pooled = !self.pool.contains(&0) && filters.is_multiple_of(self.pool[0]);
        Error::require(pooled, "the filters do not fill the pooled rows")?;
        self.output.require_dense([filters / self.pool[0], Self::width(window, self.hop, self.pool[1])])?;
        Error::require(self.lags.iter().all(|lags| kernels::reach(lags) < window), "a filter reaches past the window")?;
        limits::SCRATCH_BYTES.check(self.shape().most_scratch(window, &self.lags).saturating_mul(size_of::<f32>()))?;
        match &self.taps {
            Taps::Listed(taps) => taps.require_len(2 * self.tap_count()),
            Taps::Scaled { wavelet, scales } => {
                let usable = scales.len() == filters && scales.iter().all(|&scale| scale > 0.0) && wavelet.width > 0.0;
                Error::require(usable, "a wavelet needs a positive width, and a positive scale for each filter")
            }
        }
    }

    fn footprint(&self) -> Footprint<'_> {
        let [_, spectra] = self.shape().cost(self.waveform.len, &self.lags);
        Footprint {
            operands: vec![Access::new("output", &self.output, Mode::Write, Reach::ONE_ROW)],
            samples: Some(self.waveform.len),
            constants: match self.taps {
                Taps::Listed(taps) => vec![taps],
                Taps::Scaled { .. } => Vec::new(),
            },
            packed_floats: spectra as usize,
        }
    }

    fn cost(&self, _: usize) -> Cost {
        let [operations, _] = self.shape().cost(self.waveform.len, &self.lags);
        Cost { multiply_adds: product(&[2, self.tap_count(), self.output.channels.count(), self.pool[1]]), operations }
    }

    fn state(&self) -> State {
        State::Whole
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let isa = preparation.isa;
        let kernel = match &self.taps {
            Taps::Listed(taps) => {
                let taps = preparation.constants.floats(*taps)?;
                let mut rest = taps.as_chunks().0;
                self.kernel(
                    isa,
                    self.lags.iter().map_while(|lags| rest.split_off(..lags.len())).map(kernels::Taps::Listed),
                )
            }
            Taps::Scaled { wavelet, scales } => {
                let wavelet = wavelet.for_kernels();
                self.kernel(isa, scales.iter().map(|&scale| kernels::Taps::Scaled(&wavelet, scale)))
            }
        };
        let (conditioning, len) = (self.waveform.conditioning(), self.output.row_stride);
        Ok(Prepared::new(kernel.scratch_len(), move |call, samples| {
            let ([output], scratch) = slices(call, [len]);
            kernel.run(conditioning, samples, output, scratch);
        }))
    }
}
