//! What the monitor says: one line of the log, of `watch --json`, or one MQTT message.
//!
//! Logs are kept for years, so a later release may add events and keys but never changes one.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use corehum_engine::screening::{Indicators, MovedBand};
use serde::{Deserialize, Serialize};

use crate::Time;

/// The version of the log's format that this release writes, and the latest that it reads.
pub const VERSION: u32 = 1;

/// An event, and when it happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
    /// The time of day.
    pub time: Time,
    /// Seconds of signal since the monitor started, gaps included.
    pub position: f64,
}

/// What happened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The monitor started. No alarm is active, unless a [`Event::Resume`] follows.
    Start(Run),
    /// The log goes on in this file.
    Continue(Run),
    /// A condition has lasted long enough, or is critical.
    Alarm(Alarm),
    /// An alarm of an earlier run had not cleared, and stays active.
    Resume(Resume),
    /// The condition of an alarm has been absent long enough.
    Clear(Clear),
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
        /// The error that stopped it, if one did.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    },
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
}

/// What an alarm is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Condition {
    /// The model gives a label that is not healthy.
    Fault {
        /// That label.
        label: String,
    },
    /// The model does not know the input.
    Unfamiliar,
    /// The sensor is silent, stuck, clipped, non-finite or stalled.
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
    /// The saved spectrogram or scalogram. A relative path starts from the log's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picture: Option<PathBuf>,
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
    /// Seconds that each status other than `ok` held for.
    pub statuses: BTreeMap<String, f64>,
    /// The mean over the windows that had a label.
    pub probabilities: BTreeMap<String, f64>,
    /// The median of a baseline's score.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f32>,
    /// The median of a calibrated model's novelty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub novelty: Option<f32>,
    /// The median of each figure over the windows from a working sensor.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub indicators: Option<Indicators>,
    /// The alarms that are active at its end.
    pub active: Vec<Condition>,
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
