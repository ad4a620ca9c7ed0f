//! Wavelets, and the filters that they give at each scale.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use corehum_engine::operators::cwt::Wavelet as Formula;
use serde::Deserialize;

/// A wavelet's tails are cut where its envelope falls to e^(−this), a millionth of its peak.
const TAIL_NEPERS: f64 = 13.82;
/// PyWavelets tabulates these wavelets from minus this time to this time.
const BOUND: f64 = 8.0;

/// A wavelet, as PyWavelets defines it.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub enum Wavelet {
    /// `cmorB-C`, with its bandwidth and centre frequency.
    ComplexMorlet {
        /// B.
        bandwidth: f64,
        /// C.
        centre: f64,
    },
    /// `morl`.
    Morlet,
    /// `mexh`.
    MexicanHat,
}

/// How `pywt.cwt` was called.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PyWavelets {
    /// Its `precision`.
    pub precision: u32,
    /// Whether it was given float32 samples.
    #[serde(default)]
    pub float32: bool,
}

impl TryFrom<String> for Wavelet {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let number = |text: &str| text.parse().ok();
        let complex =
            name.strip_prefix("cmor").and_then(|rest| rest.split_once('-')).and_then(|(bandwidth, centre)| {
                Some(Self::ComplexMorlet { bandwidth: number(bandwidth)?, centre: number(centre)? })
            });
        match name.as_str() {
            "morl" => Ok(Self::Morlet),
            "mexh" => Ok(Self::MexicanHat),
            _ => complex.ok_or(format!("unknown wavelet `{name}`; expected `morl`, `mexh` or one like `cmor1.5-1.0`")),
        }
    }
}

impl Wavelet {
    /// Whether its numbers keep every tap finite.
    pub(super) fn is_usable(self) -> bool {
        match self {
            Self::ComplexMorlet { bandwidth, centre } => {
                [bandwidth, centre].iter().all(|number| (1e-3..=1e3).contains(number))
            }
            Self::Morlet | Self::MexicanHat => true,
        }
    }

    /// Cycles per unit of time at scale 1, as `pywt.central_frequency` gives it.
    pub(super) fn centre(self) -> f64 {
        match self {
            Self::ComplexMorlet { centre, .. } => centre,
            Self::Morlet => 0.8125,
            Self::MexicanHat => 0.25,
        }
    }

    /// The lags at which the exact transform has taps.
    pub(super) fn support(self, scale: f64) -> Range<i64> {
        let tail = if let Self::MexicanHat = self { 6.0 } else { (self.formula().width * TAIL_NEPERS).sqrt() };
        let reach = (tail * scale) as i64;
        -reach..reach + 1
    }

    pub(super) fn formula(self) -> Formula {
        let gaussian = Formula { gain: 1.0, curvature: 0.0, width: 2.0, turn: 0.0, real: true };
        match self {
            Self::ComplexMorlet { bandwidth: width, centre } => {
                Formula { gain: (PI * width).sqrt().recip(), width, turn: TAU * centre, real: false, ..gaussian }
            }
            Self::Morlet => Formula { turn: 5.0, ..gaussian },
            Self::MexicanHat => Formula { gain: 2.0 / (3.0 * PI.sqrt()).sqrt(), curvature: -1.0, ..gaussian },
        }
    }
}

/// The running integral of a wavelet on PyWavelets' grid.
pub(super) struct Integral {
    values: Vec<[f64; 2]>,
    step: f64,
}

impl Integral {
    pub fn new(wavelet: Wavelet, options: PyWavelets) -> Self {
        let (points, formula) = (1usize << options.precision, wavelet.formula());
        let time = |index: usize| index as f64 * (2.0 * BOUND / (points - 1) as f64) - BOUND;
        let step = time(1) - time(0);
        let values = (0..points).scan([0.0; 2], |sum, index| {
            let [re, im] = formula.at(time(index));
            *sum = [sum[0] + re * step, sum[1] + im * step];
            Some(*sum)
        });
        // PyWavelets rounds its grid to the samples' type, which moves the points that each scale picks.
        Self {
            values: values.collect(),
            step: if options.float32 { (time(1) as f32 - time(0) as f32).into() } else { step },
        }
    }

    /// The filter that `pywt.cwt` applies: the differences of a nearest-sample copy of the integral.
    ///
    /// Gives its lags and its tap at any of them, unless the scale leaves fewer than two points.
    pub fn filter(&self, scale: f64) -> Option<(Range<i64>, impl Fn(i64) -> [f64; 2])> {
        let (points, stride) = (self.values.len(), scale * self.step);
        let index = move |point: i64| (point as f64 / stride) as usize;
        let most = (scale * 2.0 * BOUND).min(points as f64 * stride + 1.0) + 1.0;
        let length = (2..=most.ceil() as i64).rev().find(|&length| index(length - 1) < points)?;
        let value = move |point: i64| if (0..length).contains(&point) { self.values[index(point)] } else { [0.0; 2] };
        let centre = length - 1 - (length - 2) / 2;
        let tap = move |lag: i64| {
            let (now, before) = (value(centre + lag), value(centre + lag - 1));
            [0, 1].map(|part| scale.sqrt() * (now[part] - before[part]))
        };
        Some((-centre..length + 1 - centre, tap))
    }
}
