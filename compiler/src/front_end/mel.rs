//! Frequency scales, and banks of triangles on them.

use serde::Deserialize;

use super::matrices::Row;

/// Slaney's scale is linear up to this frequency and logarithmic above it.
const KNEE_HERTZ: f64 = 1000.0;
const KNEE_MELS: f64 = 15.0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Spacing {
    #[default]
    Htk,
    Slaney,
    Linear,
    Log,
}

impl Spacing {
    /// `count` values from `from` to `to`, evenly spaced on this scale.
    pub fn series(self, from: f64, to: f64, count: usize) -> Vec<f64> {
        let step = (self.warp(to) - self.warp(from)) / (count as f64 - 1.0);
        let value = |index| match index {
            0 => from,
            _ if index + 1 == count => to,
            _ => self.unwarp(index as f64 * step + self.warp(from)),
        };
        (0..count).map(value).collect()
    }

    fn warp(self, hertz: f64) -> f64 {
        match self {
            Self::Htk => (hertz / 700.0).ln_1p(),
            Self::Slaney if hertz > KNEE_HERTZ => KNEE_MELS + 27.0 * (hertz / KNEE_HERTZ).log(6.4),
            Self::Slaney => hertz * KNEE_MELS / KNEE_HERTZ,
            Self::Linear => hertz,
            Self::Log => hertz.log2(),
        }
    }

    fn unwarp(self, place: f64) -> f64 {
        match self {
            Self::Htk => 700.0 * place.exp_m1(),
            Self::Slaney if place > KNEE_MELS => KNEE_HERTZ * 6.4f64.powf((place - KNEE_MELS) / 27.0),
            Self::Slaney => place * KNEE_HERTZ / KNEE_MELS,
            Self::Linear => place,
            Self::Log => place.exp2(),
        }
    }
}

/// A triangle on each three neighbouring `edges`, sampled at `bins` bins that are `resolution` hertz apart.
pub(super) fn triangles(edges: &[f64], resolution: f64, bins: usize, equal_area: bool) -> impl Iterator<Item = Row> {
    edges.array_windows().map(move |&[low, centre, high]| {
        let peak = if equal_area { 2.0 / (high - low) } else { 1.0 };
        let end = bins.min((high / resolution).ceil() as usize);
        let first = end.min((low / resolution) as usize + 1);
        let weight = |hertz: f64| peak * ((hertz - low) / (centre - low)).min((high - hertz) / (high - centre));
        (first, (first..end).map(|bin| weight(bin as f64 * resolution)).collect())
    })
}
