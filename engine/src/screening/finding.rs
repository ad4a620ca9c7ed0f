//! What a baseline observed in a window.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::baseline::MovedBand;

/// A baseline's score is on its way to an alarm when it stays above this.
pub const EARLY_WARNING: f32 = 0.75;

/// A kind of change. Different faults tend to show as different symptoms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Symptom {
    /// Even multiples of the mains frequency have moved, as they do when a core or a winding loosens.
    EvenHarmonics,
    /// Odd multiples of the mains frequency have moved, as they do under DC bias.
    OddHarmonics,
    /// The loudness of a high band pulses with the mains, as that of a discharge does.
    Discharge,
    /// The hum is missing, and no other sound hides it.
    HumGone,
    /// The level of some bands of a broadband baseline has moved.
    Spectrum,
}

impl Symptom {
    /// Every symptom.
    pub const ALL: &[Self] = &[Self::EvenHarmonics, Self::OddHarmonics, Self::Discharge, Self::HumGone, Self::Spectrum];

    /// The name in JSON output.
    pub fn name(self) -> &'static str {
        match self {
            Self::EvenHarmonics => "even-harmonics",
            Self::OddHarmonics => "odd-harmonics",
            Self::Discharge => "discharge",
            Self::HumGone => "hum-gone",
            Self::Spectrum => "spectrum",
        }
    }
}

/// One thing that has left the baseline. It prints as a phrase, such as `harmonic 4 (200 Hz) +6.1 dB`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// What kind of change it is.
    pub symptom: Symptom,
    /// The multiple of the mains frequency at which the tone lies or the discharge pulses. 0 for the other symptoms.
    pub harmonic: u32,
    /// Where its frequencies start. A harmonic reaches halfway to its neighbours.
    pub low_hz: f32,
    /// Where its frequencies end.
    pub high_hz: f32,
    /// How far it is from healthy. Positive is louder.
    pub change_db: f32,
    /// In a window of several channels, the one that it is on, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<u32>,
}

impl From<MovedBand> for Finding {
    fn from(MovedBand { low_hz, high_hz, change_db }: MovedBand) -> Self {
        Self { symptom: Symptom::Spectrum, harmonic: 0, low_hz, high_hz, change_db, channel: None }
    }
}

impl From<Finding> for MovedBand {
    fn from(Finding { low_hz, high_hz, change_db, .. }: Finding) -> Self {
        Self { low_hz, high_hz, change_db }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let &Self { symptom, harmonic, low_hz, high_hz, change_db, .. } = self;
        match symptom {
            Symptom::EvenHarmonics | Symptom::OddHarmonics => {
                write!(formatter, "harmonic {harmonic} ({:.0} Hz)", (low_hz + high_hz) / 2.0)
            }
            Symptom::Discharge => write!(formatter, "{low_hz:.0}-{high_hz:.0} Hz pulsing at {harmonic} x mains"),
            Symptom::HumGone => write!(formatter, "hum gone"),
            Symptom::Spectrum => write!(formatter, "{low_hz:.0}-{high_hz:.0} Hz"),
        }?;
        write!(formatter, " {change_db:+.1} dB")
    }
}
