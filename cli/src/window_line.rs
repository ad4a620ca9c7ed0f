//! One window's result as `run --json` and `watch --json` print it.

use corehum_engine::{
    Diagnosis, Plan, Task,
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
    /// All that hold, for a multi-label model.
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<Vec<&'a str>>,
    probabilities: Option<Named<'a>>,
    logits: Option<&'a [f32]>,
    clipping: bool,
    /// Counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    faulty_channel: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    novelty: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reconstruction_error: Option<f32>,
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
    pub fn new(
        file: &'a str,
        start: f64,
        plan: &'a Plan,
        diagnosis: &Diagnosis<'a>,
        indicators: Option<Indicators>,
    ) -> Self {
        let logits = Some(diagnosis.logits()).filter(|logits| !logits.is_empty());
        let probabilities = logits.map(|_| Named(plan.labels(), diagnosis.probabilities()));
        let has_findings = plan.task() == Some(Task::Baseline) && diagnosis.score().is_some();
        Self {
            file,
            start,
            status: diagnosis.status().name(),
            label: diagnosis.label(),
            labels: (plan.task() == Some(Task::MultiLabel)).then(|| diagnosis.labels().collect()),
            probabilities,
            logits,
            clipping: diagnosis.clipping(),
            faulty_channel: diagnosis.faulty_channel().map(|index| index + 1),
            novelty: diagnosis.novelty(),
            score: diagnosis.score(),
            reconstruction_error: diagnosis.reconstruction_error(),
            moved_bands: has_findings.then(|| diagnosis.moved_bands().collect()),
            findings: has_findings.then(|| diagnosis.findings().collect()),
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
