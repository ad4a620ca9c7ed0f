//! One window's result as `run --json` and `watch --json` print it.

use corehum_engine::{
    Diagnosis,
    screening::{Finding, Indicators, MovedBand},
};
use serde::{Serialize, Serializer};

#[derive(Serialize)]
pub struct WindowLine<'a> {
    file: &'a str,
    /// Seconds from the start of the recording.
    start: f64,
    status: &'static str,
    label: Option<&'a str>,
    probabilities: Option<Named<'a>>,
    logits: Option<&'a [f32]>,
    clipping: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    novelty: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    moved_bands: Option<Vec<MovedBand>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    findings: Option<Vec<Finding>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    background: Option<Background>,
    indicators: Option<Indicators>,
}

#[derive(Serialize)]
struct Background {
    score: f32,
    moved_bands: Vec<MovedBand>,
}

impl<'a> WindowLine<'a> {
    /// `labels` are the plan's.
    pub fn new(
        file: &'a str,
        start: f64,
        labels: &'a [String],
        diagnosis: &Diagnosis<'a>,
        indicators: Option<Indicators>,
    ) -> Self {
        let logits = Some(diagnosis.logits()).filter(|logits| !logits.is_empty());
        let probabilities = logits.map(|_| Named(labels, diagnosis.probabilities()));
        Self {
            file,
            start,
            status: diagnosis.status().name(),
            label: diagnosis.label(),
            probabilities,
            logits,
            clipping: diagnosis.clipping(),
            novelty: diagnosis.novelty(),
            score: diagnosis.score(),
            moved_bands: diagnosis.score().map(|_| diagnosis.moved_bands().collect()),
            findings: diagnosis.score().map(|_| diagnosis.findings().collect()),
            background: diagnosis.background().map(|background| Background {
                score: background.score,
                moved_bands: background.moved_bands.collect(),
            }),
            indicators,
        }
    }
}

/// Names and their values, as a JSON object in their own order.
struct Named<'a>(&'a [String], &'a [f32]);

impl Serialize for Named<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}
