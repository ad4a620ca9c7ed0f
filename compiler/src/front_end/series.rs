//! Runs of frequencies or scales: listed, or evenly spaced on some scale.

use corehum_engine::limits::FILTERS;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::error::Error;

/// Slaney's scale is linear up to this frequency and logarithmic above it.
const KNEE_HERTZ: f64 = 1000.0;
const KNEE_MELS: f64 = 15.0;

/// A run of frequencies or scales.
#[derive(Clone, Debug)]
pub enum Series {
    /// These.
    List(Vec<f64>),
    /// Evenly spaced on some scale.
    Even(Even),
}

/// Evenly spaced values.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Even {
    /// The first.
    pub from: f64,
    /// The last.
    pub to: f64,
    /// How many there are.
    pub count: usize,
    /// The scale, which is linear by default.
    pub spacing: Option<Spacing>,
}

impl Series {
    pub(super) fn values(&self) -> Result<Vec<f64>, Error> {
        match *self {
            Self::List(ref values) => Ok(FILTERS.check(values.len()).map(|()| values.clone())?),
            Self::Even(Even { from, to, count, spacing }) => {
                FILTERS.check(count)?;
                Ok(spacing.unwrap_or(Spacing::Linear).series(from, to, count))
            }
        }
    }
}

// An untagged enum would lose the name of a mistyped key.
impl<'de> Deserialize<'de> for Series {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ListOrTable)
    }
}

struct ListOrTable;

impl<'de> Visitor<'de> for ListOrTable {
    type Value = Series;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a list of numbers, or { from, to, count }")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Series, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(Series::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Series, A::Error> {
        Even::deserialize(MapAccessDeserializer::new(table)).map(Series::Even)
    }
}

/// A scale of frequency.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spacing {
    /// The mel scale `2595·log10(1 + f/700)`.
    #[default]
    Htk,
    /// The mel scale that is linear up to 1 kHz.
    Slaney,
    /// Hertz.
    Linear,
    /// Octaves.
    Log,
}

impl Spacing {
    /// `count` values from `from` to `to`, evenly spaced on this scale.
    pub(super) fn series(self, from: f64, to: f64, count: usize) -> Vec<f64> {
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
