//! What a plan has learnt from recordings.

use serde::{Deserialize, Serialize};

use crate::constants::Constant;

/// The output that a [`Hum`] is judged on: for each line, its level and that of the noise beside it, in decibels.
pub const LINES: &str = "lines";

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
    /// One baseline for each of several channels. The outputs hold the values of one channel after another.
    Baselines(Vec<Baseline>),
    /// A window that an autoencoder reconstructs badly is abnormal.
    Reconstruction(Reconstruction),
}

impl Screening {
    /// Screening by `baselines`, one for each channel.
    pub fn from_baselines(baselines: Vec<Baseline>) -> Self {
        <[_; 1]>::try_from(baselines).map_or_else(Self::Baselines, |[only]| Self::Baseline(only))
    }

    /// The baseline of each channel, or none for a trained model.
    pub fn baselines(&self) -> &[Baseline] {
        match self {
            Self::Uncalibrated | Self::Calibrated(_) | Self::Reconstruction(_) => &[],
            Self::Baseline(baseline) => std::slice::from_ref(baseline),
            Self::Baselines(baselines) => baselines,
        }
    }

    /// Whether the output of logits comes from screening rather than from a step.
    pub fn writes_logits(&self) -> bool {
        !self.baselines().is_empty()
    }
}

/// How an autoencoder is judged. A diagnosis has two logits, `normal` then `abnormal`, which come from the score.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reconstruction {
    /// The output that holds the reconstruction, or else the error that the network itself computes.
    pub output: String,
    /// The output that it should equal. The error is the mean square of their difference.
    pub target: Option<String>,
    /// The error that scores 1, once it has been calibrated.
    pub threshold: Option<f32>,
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

impl Region {
    /// The number of values in an embedding.
    pub fn width(&self) -> usize {
        self.whitening.len.isqrt()
    }
}

/// A baseline as a plan stores it. The engine writes the plan's two logits, `normal` then `abnormal`, from the score.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    /// Where healthy embeddings lie.
    pub region: Region,
    /// The bands whose levels, in decibels, are the first values of the embedding. They rise in frequency.
    pub bands: Vec<FrequencyBand>,
    /// If there is one, it gives the score, and the embedding is the background between its harmonics.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hum: Option<Hum>,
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

/// What a machine's mains-locked sound is like when it is healthy.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hum {
    /// The nominal frequency of the grid.
    pub mains_hz: f32,
    /// What the output [`LINES`] measures, in its order.
    pub lines: Vec<Line>,
    /// `[states, lines, 2]`: each line's lowest and highest healthy level at each load that was heard, in decibels.
    pub states: Constant,
    /// The length, in deviations, of a symptom that scores 1.
    pub edge: f32,
    /// A window is masked unless its hum stands this many deviations above the noise.
    pub least_clarity: f32,
}

/// A line in a spectrum, at a multiple of the mains frequency.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Line {
    /// The multiple.
    pub harmonic: u32,
    /// The band, in hertz, in whose envelope the line lies. Without one, it is a tone of the signal itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub envelope_of: Option<[f32; 2]>,
    /// The deviation of its level from a state's, on a healthy machine and without noise.
    pub spread_db: f32,
    /// The noise beside it is never taken to be less than this.
    pub floor_db: f32,
    /// The noise beside it while it was learnt.
    pub usual_noise_db: f32,
}
