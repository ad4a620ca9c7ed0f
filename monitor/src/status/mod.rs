//! How the machine is now. The live page, the metrics, the registers and `corehum status` all show a [`Snapshot`].

mod board;
mod gauges;
mod verdict;

use std::path::PathBuf;

pub(crate) use board::Board;
use corehum_engine::screening::Indicators;
pub(crate) use gauges::Gauges;
use serde::{Deserialize, Serialize};
pub use verdict::Verdict;

use crate::Time;
use crate::record::{Alarm, ClearReason, Silence, Spectrum, Warning};

/// The body of `/status.json`. A later release may add keys.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    /// The gravest of the sensors' verdicts.
    pub verdict: Verdict,
    /// What runs, and since when.
    #[serde(flatten)]
    pub station: Station,
    /// In the order of the settings.
    pub sensors: Vec<SensorStatus>,
    /// The active alarms, newest first.
    pub alarms: Vec<AlarmStatus>,
    /// The latest alarms that have ended, newest first.
    pub recent: Vec<AlarmStatus>,
    /// The active warnings.
    pub warnings: Vec<WarningStatus>,
    /// The silences that have not ended.
    pub silences: Vec<SilenceStatus>,
}

/// The service itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Station {
    /// The machine's name.
    pub name: Option<String>,
    /// When the snapshot was taken.
    pub time: Time,
    /// It stands still if the loop that diagnoses does.
    pub uptime_seconds: u64,
    /// Whether the signal is a recording.
    pub replay: bool,
    /// The evidence folder, if it may be served.
    #[serde(skip)]
    pub(crate) evidence: Option<PathBuf>,
}

/// One sensor, as of its latest window.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SensorStatus {
    /// `None` if the settings name no sensors.
    pub name: Option<String>,
    /// What its alarms amount to.
    pub verdict: Verdict,
    /// The window's status, or `None` before the first.
    pub status: Option<String>,
    /// The window's label.
    pub label: Option<String>,
    /// That label's place among the plan's, from 1.
    pub label_number: Option<usize>,
    /// A baseline's or an autoencoder's score. Above 1 is abnormal.
    pub score: Option<f32>,
    /// The score of the sound between a hum's harmonics.
    pub background: Option<f32>,
    /// A calibrated model's novelty. Above 1 is unfamiliar.
    pub novelty: Option<f32>,
    /// The engineers' figures.
    pub indicators: Option<Indicators>,
    /// The median of each channel over the last few windows.
    pub spectra: Vec<Spectrum>,
    /// When its silence expires, if it has one.
    pub silenced_until: Option<Time>,
    /// Windows since the start.
    pub windows: u64,
    /// Gaps since the start.
    pub gaps: u64,
    /// Alarms since the start.
    pub alarms_raised: u64,
    /// The longest that a window has waited for its diagnosis, since the start.
    pub longest_delay_seconds: f64,
}

/// An alarm, and what has become of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AlarmStatus {
    /// As it was raised. Its `picture` and `audio` are addresses on the web server, if that serves them.
    #[serde(flatten)]
    pub alarm: Alarm,
    /// Its sensor.
    pub sensor: Option<String>,
    /// What was observed, in a few words.
    pub title: String,
    /// Whether somebody must look at it.
    pub state: AlarmState,
    /// When it was raised.
    pub raised: Time,
    /// When it was acknowledged.
    pub acknowledged: Option<Time>,
    /// When it was marked as normal.
    pub marked_normal: Option<Time>,
    /// What was last said about it.
    pub note: Option<String>,
    /// When it ended.
    pub ended: Option<Time>,
    /// Why it ended, unless its condition was seen to go.
    pub reason: Option<ClearReason>,
}

/// Whether somebody must look at an alarm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AlarmState {
    /// Yes.
    New,
    /// Somebody has.
    Acknowledged,
    /// Not until its sensor's silence has expired.
    Silenced,
    /// No longer.
    Ended,
}

/// An active warning.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WarningStatus {
    /// As it was given.
    #[serde(flatten)]
    pub warning: Warning,
    /// Its sensor.
    pub sensor: Option<String>,
    /// When it was given.
    pub raised: Time,
}

/// A silence that has not ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SilenceStatus {
    /// As it was asked for.
    #[serde(flatten)]
    pub silence: Silence,
    /// The only sensor that it holds for, or `None` for all.
    pub sensor: Option<String>,
}

impl AlarmState {
    /// The name in JSON output.
    pub fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Acknowledged => "acknowledged",
            Self::Silenced => "silenced",
            Self::Ended => "ended",
        }
    }
}

impl Snapshot {
    /// The active alarms of `sensor`.
    pub(crate) fn alarms_of<'a>(&'a self, sensor: &'a SensorStatus) -> impl Iterator<Item = &'a AlarmStatus> {
        self.alarms.iter().filter(|status| status.sensor == sensor.name)
    }

    pub(crate) fn warnings_of(&self, sensor: &SensorStatus) -> usize {
        self.warnings.iter().filter(|status| status.sensor == sensor.name).count()
    }

    /// The seconds that `sensor` stays silenced for. They are above 0 for as long as it is.
    pub(crate) fn silence_of(&self, sensor: &SensorStatus) -> f64 {
        sensor.silenced_until.map_or(0.0, |until| (until.seconds() - self.station.time.seconds()).ceil().max(1.0))
    }
}
