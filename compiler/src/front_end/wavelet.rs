//! Wavelets, and the filters that they give at each scale.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use serde::Deserialize;

use super::spec::PyWavelets;

/// A wavelet's tails are cut where its envelope falls to e^(−this), a millionth of its peak.
const TAIL_NEPERS: f64 = 13.82;
/// PyWavelets tabulates these wavelets from minus this time to this time.
const BOUND: f64 = 8.0;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) enum Wavelet {
    ComplexMorlet { bandwidth: f64, centre: f64 },
    Morlet,
    MexicanHat,
}

/// A filter's lags, and its tap at any of them. Taps are computed only once their number has proved acceptable.
pub(super) type Filter<'a> = (Range<i64>, Box<dyn Fn(i64) -> [f64; 2] + 'a>);

impl TryFrom<String> for Wavelet {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let number = |text: &str| text.parse().ok().filter(|value| (1e-3..=1e3).contains(value));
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
    /// Cycles per unit of time at scale 1, as `pywt.central_frequency` gives it.
    pub fn centre(self) -> f64 {
        match self {
            Self::ComplexMorlet { centre, .. } => centre,
            Self::Morlet => 0.8125,
            Self::MexicanHat => 0.25,
        }
    }

    /// The filter of the exact transform.
    pub fn exact(self, scale: f64) -> Filter<'static> {
        let tail = match self {
            Self::ComplexMorlet { bandwidth, .. } => (bandwidth * TAIL_NEPERS).sqrt(),
            Self::Morlet => (2.0 * TAIL_NEPERS).sqrt(),
            Self::MexicanHat => 6.0,
        };
        let reach = (tail * scale) as i64;
        (-reach..reach + 1, Box::new(move |lag| self.conjugate(lag as f64 / scale).map(|part| part / scale.sqrt())))
    }

    fn conjugate(self, time: f64) -> [f64; 2] {
        let gaussian = |width: f64| (-time * time / width).exp();
        match self {
            Self::ComplexMorlet { bandwidth, centre } => {
                let (sin, cos) = (TAU * centre * time).sin_cos();
                [cos, -sin].map(|part| part * gaussian(bandwidth) / (PI * bandwidth).sqrt())
            }
            Self::Morlet => [gaussian(2.0) * (5.0 * time).cos(), 0.0],
            Self::MexicanHat => [gaussian(2.0) * (1.0 - time * time) * 2.0 / (3.0 * PI.sqrt()).sqrt(), 0.0],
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
        let points = 1usize << options.precision;
        let time = |index: usize| index as f64 * (2.0 * BOUND / (points - 1) as f64) - BOUND;
        let step = time(1) - time(0);
        let values = (0..points).scan([0.0; 2], |sum, index| {
            let [re, im] = wavelet.conjugate(time(index));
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
    /// A scale that leaves fewer than two points has no filter.
    pub fn filter(&self, scale: f64) -> Option<Filter<'_>> {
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
        Some((-centre..length + 1 - centre, Box::new(tap)))
    }
}
