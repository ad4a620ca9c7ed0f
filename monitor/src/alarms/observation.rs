//! What the alarms need to know of a diagnosis.

use corehum_engine::screening::Finding;
use corehum_engine::{Diagnosis, Status};

/// What a stretch of the signal showed.
pub struct Observation<'a> {
    pub status: Status,
    /// How much signal it adds.
    pub seconds: f64,
    /// The position at which it ends.
    pub end: f64,
    /// Whether new alarms and warnings are held back.
    pub is_silenced: bool,
    /// The index and probability of each label that holds.
    pub classes: Vec<(usize, f32)>,
    /// The names of the plan's channels.
    pub channels: &'a [String],
    /// The one of several that has the sensor's fault.
    pub faulty_channel: Option<&'a str>,
    /// A baseline's score, if the status is `Ok`.
    pub score: Option<f32>,
    /// All that has left a baseline.
    pub findings: Vec<Finding>,
    /// Those findings whose symptom alone makes the window abnormal.
    pub shown: Vec<Finding>,
    /// The score and the moved bands of the sound between a hum's harmonics.
    pub background: Option<(f32, Vec<Finding>)>,
    /// Whether an earlier finding would stand out from this window's noise.
    pub could_show: Box<dyn Fn(&Finding) -> bool + 'a>,
}

impl<'a> Observation<'a> {
    pub fn of(diagnosis: Diagnosis<'a>, channels: &'a [String], seconds: f64, end: f64) -> Self {
        // JSON has no infinity, and the journal must be able to read back what it writes.
        let is_finite = |finding: &Finding| finding.change_db.is_finite();
        let findings: Vec<_> = diagnosis.findings().filter(is_finite).collect();
        let background = diagnosis.background();
        Self {
            status: diagnosis.status(),
            seconds,
            end,
            is_silenced: false,
            classes: diagnosis.classes().map(|class| (class, diagnosis.probabilities()[class])).collect(),
            channels,
            faulty_channel: diagnosis.faulty_channel().map(|index| channels[index].as_str()),
            score: diagnosis.label().and(diagnosis.score()).map(|score| score.min(f32::MAX)),
            shown: findings.iter().copied().filter(|finding| diagnosis.shows(finding.symptom)).collect(),
            findings,
            background: background.map(|it| (it.score, it.moved_bands.map(Finding::from).filter(is_finite).collect())),
            could_show: Box::new(move |finding| diagnosis.could_show(finding)),
        }
    }

    pub fn without_window(status: Status, seconds: f64, end: f64) -> Self {
        Self {
            status,
            seconds,
            end,
            is_silenced: false,
            classes: Vec::new(),
            channels: &[],
            faulty_channel: None,
            score: None,
            findings: Vec::new(),
            shown: Vec::new(),
            background: None,
            could_show: Box::new(|_| false),
        }
    }
}
