//! What the monitor says: one line of the log, of `watch --json`, or one MQTT message.
//!
//! Logs are kept for years, so a later release may add events and keys but never changes one.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use corehum_engine::screening::{Finding, Indicators, MovedBand};
use serde::{Deserialize, Serialize};

use crate::Time;
pub use crate::spectrum::Spectrum;

/// The version of the log's format that this release writes, and the latest that it reads.
pub const VERSION: u32 = 1;

/// An event, and when it happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
    /// The sensor that it concerns, if the settings name their sensors and it does not concern them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sensor: Option<String>,
    /// The time of day.
    pub time: Time,
    /// Seconds of signal since the monitor started, gaps included.
    pub position: f64,
    /// Whether the system's clock had not been set, so that `time` may be far out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub clock_unset: bool,
    /// Whether it comes from a recording, and so says nothing of the machine as it is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replay: bool,
    /// Tells the plan from any other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
}

/// What happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The monitor started. No alarm is active, unless a [`Event::Resume`] follows.
    Start(Run),
    /// The log goes on in this file.
    Continue(Run),
    /// The monitor has read its plan and settings again.
    Reload(Run),
    /// A condition has lasted long enough, or is critical.
    Alarm(Box<Alarm>),
    /// An alarm of an earlier run had not cleared, and stays active.
    Resume(Resume),
    /// The condition of an alarm has been absent long enough.
    Clear(Clear),
    /// A baseline's score has been creeping towards an alarm.
    Warning(Warning),
    /// The score has come back down, or the plan has changed.
    WarningEnd {
        /// The warning's.
        id: String,
        /// Why it ended, unless the score came down.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<ClearReason>,
    },
    /// Somebody has taken note of an alarm. It stays active.
    Acknowledge(Action),
    /// Somebody has said that an alarm's sound is normal, and the baseline has learnt it.
    MarkNormal(Action),
    /// No alarm is raised for a while.
    Silence(Silence),
    /// Alarms are raised again.
    SilenceEnd {
        /// The silence's.
        id: String,
        /// Whether its time ran out. If not, somebody ended or replaced it.
        expired: bool,
    },
    /// The time since the last heartbeat, in summary.
    Heartbeat(Heartbeat),
    /// Samples were lost. No window spans the loss.
    Gap {
        /// Why.
        message: String,
    },
    /// Something that the operator should know, such as a lost broker or a full disk.
    Notice {
        /// What.
        message: String,
    },
    /// The monitor stopped.
    Stop {
        /// Windows diagnosed since the start.
        windows: u64,
        /// The alarms that had not cleared.
        active: Vec<Condition>,
        /// Why it stopped.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<StopReason>,
        /// The error that stopped it, if one did.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    },
}

/// Why the monitor stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    /// Somebody asked it to.
    Asked,
    /// The recording or the pipe came to its end.
    InputEnded,
    /// It could not go on.
    Error,
}

/// What is being watched, and with what.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The format's [`VERSION`].
    pub version: u32,
    /// The machine's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The plan's file.
    pub plan: String,
    /// The device or file.
    pub input: String,
    /// The model's labels.
    pub labels: Vec<String>,
    /// Those that need no alarm.
    pub healthy: Vec<String>,
    /// The sensors, if the settings name them. The keys above then sum them up.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sensors: Vec<SensorRun>,
}

/// One named sensor of a [`Run`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SensorRun {
    /// Its name.
    pub name: String,
    /// Its plan's file.
    pub plan: String,
    /// Its device or file.
    pub input: String,
}

/// What a person did about an alarm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Action {
    /// The alarm's.
    pub id: String,
    /// What they had to say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// A time in which no alarm is raised, for one sensor or for all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Silence {
    /// Shared with its [`Event::SilenceEnd`].
    pub id: String,
    /// Its length.
    pub seconds: f64,
    /// When it expires.
    pub until: Time,
    /// What it is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// What the edges and the colours of an alarm's spectrogram stand for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axes {
    /// The time from its left edge to its right.
    pub seconds: f32,
    /// The frequency at its top. Its bottom is at 0.
    pub top_hz: f32,
    /// The levels of its darkest and its brightest colour.
    pub range_db: [f32; 2],
}

/// What an alarm is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Condition {
    /// The machine has a fault: the model gives a label that is not healthy, or other sound has changed for good.
    Fault {
        /// That label, or `lasting change`.
        label: String,
    },
    /// The model does not know the input.
    Unfamiliar,
    /// The sensor is silent, stuck, clipped, garbled, non-finite or stalled.
    Sensor,
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Fault { label } => label,
            Self::Unfamiliar => "unfamiliar input",
            Self::Sensor => "sensor fault",
        })
    }
}

/// A raised alarm, with what is known of the window that raised it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Alarm {
    /// Shared with its [`Clear`], and with any copy that the broker delivers twice.
    pub id: String,
    /// What it is about.
    #[serde(flatten)]
    pub condition: Condition,
    /// Whether the label is marked critical.
    pub critical: bool,
    /// The window's status.
    pub status: String,
    /// The position at which the condition began.
    pub onset: f64,
    /// What a baseline observed, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<String>,
    /// The same in figures, the largest change first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    /// The id of the active alarm whose fault has become much worse.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub worsens: Option<String>,
    /// Whether the change crept in after a [`Warning`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub gradual: bool,
    /// The label's probability.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub probability: Option<f32>,
    /// A baseline's score.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f32>,
    /// A baseline's bands that moved.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moved_bands: Vec<MovedBand>,
    /// The engineers' figures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub indicators: Option<Indicators>,
    /// The saved spectrogram. A relative path starts from the log's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picture: Option<PathBuf>,
    /// How to read that picture.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub axes: Option<Axes>,
    /// The saved samples, if they were asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audio: Option<PathBuf>,
}

/// An alarm that outlasted a restart.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resume {
    /// The alarm's.
    pub id: String,
    /// What it is about.
    #[serde(flatten)]
    pub condition: Condition,
    /// When it was raised.
    pub raised: Time,
    /// What was observed then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<String>,
}

/// An early warning of a slow drift. It is no alarm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Warning {
    /// Shared with its [`Event::WarningEnd`].
    pub id: String,
    /// The mean score of the last ten minutes.
    pub score: f64,
    /// The mean score below which it ends.
    pub ends_below: f64,
    /// What was last seen to have moved, in words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<String>,
    /// The same in figures, the largest change first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
}

/// The end of an alarm.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Clear {
    /// The alarm's.
    pub id: String,
    /// What it was about.
    #[serde(flatten)]
    pub condition: Condition,
    /// How long it was active.
    pub seconds: f64,
    /// Why it ended, unless its condition was seen to go.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<ClearReason>,
}

/// Why an alarm ended although its condition may still be there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClearReason {
    /// Another plan took over from the one that raised it, and never found the condition.
    PlanChanged,
    /// Somebody said that its sound is normal.
    MarkedNormal,
}

/// The stretch of time that ends with its record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Heartbeat {
    /// Its length.
    pub seconds: f64,
    /// Windows diagnosed.
    pub windows: u64,
    /// Those among them with samples at full scale.
    pub clipping: u64,
    /// Seconds that each label was given for.
    pub labels: BTreeMap<String, f64>,
    /// Seconds without a fault, for a model that gives any number of labels at once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub healthy: Option<f64>,
    /// Seconds that each status other than `ok` held for.
    pub statuses: BTreeMap<String, f64>,
    /// The mean over the windows that had a label.
    pub probabilities: BTreeMap<String, f64>,
    /// The median of a baseline's score.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f32>,
    /// The median score of the sound between a hum's harmonics.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub background: Option<f32>,
    /// The median of a calibrated model's novelty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub novelty: Option<f32>,
    /// The median of each figure over the windows from a working sensor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub indicators: Option<Indicators>,
    /// The median spectrum of each channel: every ten minutes, and while a fault's alarm is active.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spectra: Vec<Spectrum>,
    /// The alarms that are active at its end.
    pub active: Vec<Condition>,
}

impl Event {
    /// The id of the alarm, warning or silence that it begins.
    pub fn opens(&self) -> Option<&str> {
        match self {
            Self::Alarm(alarm) => Some(&alarm.id),
            Self::Warning(warning) => Some(&warning.id),
            Self::Silence(silence) => Some(&silence.id),
            _ => None,
        }
    }

    /// The id of the alarm, warning or silence that it ends.
    pub fn ends(&self) -> Option<&str> {
        match self {
            Self::Clear(Clear { id, .. }) | Self::WarningEnd { id, .. } | Self::SilenceEnd { id, .. } => Some(id),
            _ => None,
        }
    }

    /// The id of the alarm, warning or silence that it holds for as long as.
    pub(crate) fn lasts_with(&self) -> Option<&str> {
        if let Self::Acknowledge(action) = self { Some(&action.id) } else { self.opens() }
    }

    /// Whether it goes through the journal, because it must not be lost.
    pub(crate) fn is_journalled(&self) -> bool {
        self.lasts_with().or(self.ends()).is_some() || matches!(self, Self::MarkNormal(_))
    }
}

impl Alarm {
    /// What was observed, in a few words.
    pub fn title(&self) -> String {
        match &self.condition {
            Condition::Sensor => format!("sensor {}", self.status),
            // Only a baseline has a score, and its one label says nothing.
            Condition::Fault { .. } if self.score.is_some() && !self.findings.is_empty() => {
                crate::alarms::name_symptoms(&self.findings)
            }
            condition => condition.to_string(),
        }
    }

    /// This alarm in brief, given when it was raised.
    pub(crate) fn resumed(&self, raised: Time) -> Resume {
        Resume { id: self.id.clone(), condition: self.condition.clone(), raised, observed: self.observed.clone() }
    }
}

impl Record {
    /// One line of JSON, without the line break.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a record has only string keys and UTF-8 paths")
    }
}

/// Rounds seconds and probabilities, whose further digits would only wear out the disk.
pub(crate) fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}
