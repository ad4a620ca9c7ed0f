//! What a plan has learnt from recordings.

use serde::{Deserialize, Serialize};

use crate::constants::Constant;

/// What a plan has learnt for screening. The sensor is checked in every case.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Screening {
    /// Nothing: every window from a working sensor gets a label.
    #[default]
    Uncalibrated,
    /// A window whose embedding is outside the region is unfamiliar.
    Calibrated(Region),
    /// A window whose embedding is outside the region is abnormal.
    Baseline(Baseline),
}

impl Screening {
    /// Whether the logits come from screening rather than from a step.
    pub fn writes_logits(&self) -> bool {
        match self {
            Self::Uncalibrated | Self::Calibrated(_) => false,
            Self::Baseline(_) => true,
        }
    }
}

/// Where known embeddings lie: within a Mahalanobis distance of one of several centres.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    /// `[centres, width]`.
    pub centres: Constant,
    /// `[width, width]`, upper triangular. A row vector from a centre to the region's edge, times this, has length 1.
    pub whitening: Constant,
}

/// A baseline as a plan stores it. The engine writes the plan's two logits, `normal` then `abnormal`, from the score.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    /// Where healthy embeddings lie.
    pub region: Region,
    /// The bands whose levels, in decibels, are the first values of the embedding. They rise in frequency.
    pub bands: Vec<FrequencyBand>,
}

/// One frequency band of a [`Baseline`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrequencyBand {
    /// Where it starts.
    pub low_hz: f32,
    /// Where it ends.
    pub high_hz: f32,
    /// How far its level strays on a healthy machine.
    pub tolerance_db: f32,
}
