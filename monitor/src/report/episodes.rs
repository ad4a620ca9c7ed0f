//! A report's alarms, and the episodes that they make up.

use serde::Serialize;

use crate::record::{Alarm, ClearReason, Spectrum};
use crate::status::Verdict;

/// An alarm that comes this soon after the last of its kind has ended belongs to the same episode.
const LULL_SECONDS: f64 = 1_800.0;

#[derive(Serialize)]
pub struct AlarmEntry {
    #[serde(flatten)]
    pub alarm: Box<Alarm>,
    pub sensor: Option<String>,
    title: String,
    pub raised: f64,
    /// Whether `raised` is by a clock that was never set.
    pub clock_unset: bool,
    pub ended: f64,
    pub ending: Ending,
    /// At the end of the report's period.
    pub is_active: bool,
    /// What people did about it, and when.
    pub actions: Vec<(f64, String)>,
    /// Those of its first minute.
    pub spectra: Vec<Spectrum>,
    /// Its picture and its audio, as data URLs.
    pub image: Option<String>,
    pub sound: Option<String>,
    /// Whether one of those exists, but the page had no room.
    pub left_out: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Cleared,
    /// Another plan took over, and did not find the condition.
    PlanChanged,
    MarkedNormal,
    /// The monitor stopped or died first.
    Stopped,
    /// The log ends first.
    Active,
}

/// Alarms of one kind, on any sensor, that overlap or follow each other closely.
#[derive(Serialize)]
pub struct Episode {
    kind: Verdict,
    /// What was observed, in the order in which it was.
    titles: Vec<String>,
    began: f64,
    ended: f64,
    /// Their indices.
    alarms: Vec<usize>,
}

impl AlarmEntry {
    pub fn new(alarm: Box<Alarm>, sensor: Option<String>, raised: f64, clock_unset: bool) -> Self {
        Self {
            title: alarm.title(),
            alarm,
            sensor,
            raised,
            clock_unset,
            ended: raised,
            ending: Ending::Active,
            is_active: false,
            actions: Vec::new(),
            spectra: Vec::new(),
            image: None,
            sound: None,
            left_out: false,
        }
    }

    /// A stop clears nothing.
    pub fn is_active_at(&self, time: f64) -> bool {
        self.ended > time || self.ended == time && matches!(self.ending, Ending::Stopped | Ending::Active)
    }
}

impl From<Option<ClearReason>> for Ending {
    fn from(reason: Option<ClearReason>) -> Self {
        match reason {
            None => Self::Cleared,
            Some(ClearReason::PlanChanged) => Self::PlanChanged,
            Some(ClearReason::MarkedNormal) => Self::MarkedNormal,
        }
    }
}

impl Episode {
    /// `alarms` are in the order in which they were raised, and so are the episodes.
    pub fn all(alarms: &[AlarmEntry]) -> Vec<Self> {
        let (mut episodes, mut latest) = (Vec::<Self>::new(), std::collections::BTreeMap::new());
        for (index, AlarmEntry { alarm, title, raised, ended, .. }) in alarms.iter().enumerate() {
            let kind = Verdict::from(&alarm.condition);
            if latest.get(&kind).is_none_or(|&last: &usize| *raised > episodes[last].ended + LULL_SECONDS) {
                latest.insert(kind, episodes.len());
                episodes.push(Self { kind, titles: Vec::new(), began: *raised, ended: *ended, alarms: Vec::new() });
            }
            let episode = &mut episodes[latest[&kind]];
            episode.ended = episode.ended.max(*ended);
            episode.alarms.push(index);
            episode.titles.extend((!episode.titles.contains(title)).then(|| title.clone()));
        }
        episodes
    }
}
