//! The monitor's settings, as its TOML file states them. `docs/monitor.md` explains each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use corehum_engine::screening::Mains;
use serde::Deserialize;

use crate::Time;

/// Everything that the monitor can be told. Whatever is `None` has a default.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The plan or model file.
    pub plan: Option<PathBuf>,
    /// The machine's name, in the log and in MQTT topics.
    pub name: Option<String>,
    /// The frequency of the grid.
    pub mains: Option<Mains>,
    /// The time from one window to the next.
    pub stride_seconds: Option<Positive>,
    /// The time from one heartbeat to the next.
    pub heartbeat_seconds: Option<Positive>,
    /// Where samples come from.
    pub input: InputSettings,
    /// When alarms raise and clear.
    pub alarms: AlarmSettings,
    /// The log.
    pub log: LogSettings,
    /// What each alarm saves.
    pub evidence: EvidenceSettings,
    /// The broker.
    pub mqtt: MqttSettings,
}

/// The `[input]` table.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InputSettings {
    /// An ALSA device.
    pub device: Option<String>,
    /// A recording or a named pipe, or `-` for standard input.
    pub file: Option<PathBuf>,
    /// The sample format of raw PCM or of the device, such as `s16le`.
    pub format: Option<String>,
    /// Samples in a second, for data that does not state it, or to ask the device for.
    pub rate: Option<Positive>,
    /// Interleaved channels in raw PCM, or to ask the device for.
    pub channels: Option<u16>,
    /// The channel or column to read.
    pub channel: Option<ChannelName>,
    /// Whether a device that is absent at the start is a sensor fault rather than an error.
    pub wait_for_device: bool,
    /// When a replayed recording began.
    pub began: Option<Time>,
}

/// A channel, by number from 1 or by name.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected a channel's number or name")]
pub enum ChannelName {
    /// Its position.
    Number(usize),
    /// Its heading.
    Name(String),
}

/// The `[alarms]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AlarmSettings {
    /// How long a condition must last, unless its own table says.
    pub raise_seconds: Option<Positive>,
    /// How long it must be absent, unless its own table says.
    pub clear_seconds: Option<Positive>,
    /// The labels that raise on one confident window, beside those that the model marks.
    pub critical: Vec<String>,
    /// The probability from which a window is confident.
    pub confidence: Option<Positive>,
    /// The timing of single labels.
    pub labels: BTreeMap<String, Timing>,
    /// The timing of the sensor alarm.
    pub sensor: Timing,
    /// The timing of the alarm for unfamiliar input.
    pub unfamiliar: Timing,
    /// The timing of the alarm for other sound that outlasts any weather. The shared timing does not apply to it.
    pub lasting_change: Timing,
}

/// The persistence and hysteresis of one alarm.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Timing {
    /// How long its condition must last.
    pub raise_seconds: Option<Positive>,
    /// How long its condition must be absent.
    pub clear_seconds: Option<Positive>,
}

/// The `[log]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LogSettings {
    /// The newest file. Without it there is no log.
    pub file: Option<PathBuf>,
    /// The size at which the log goes on in a new file.
    pub file_megabytes: Option<Positive>,
    /// How many older files are kept.
    pub old_files: Option<u16>,
}

/// The `[evidence]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EvidenceSettings {
    /// Where it goes. By default that is beside the log, and nowhere without one.
    pub folder: Option<PathBuf>,
    /// The most that it may take. The oldest goes first.
    pub quota_megabytes: Option<Positive>,
    /// Whether the samples are saved too. A microphone also hears people.
    pub audio: bool,
}

/// The `[mqtt]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MqttSettings {
    /// `mqtts://HOST[:PORT]`, or `mqtt://` without TLS. Without it nothing connects.
    pub broker: Option<String>,
    /// What topics start with, before the machine's name.
    pub prefix: Option<String>,
    /// The account, unless `COREHUM_MQTT_USERNAME` names one.
    pub username: Option<String>,
    /// A file that holds its password, unless `COREHUM_MQTT_PASSWORD` does.
    pub password_file: Option<PathBuf>,
    /// Whether a password may cross the network without TLS.
    pub allow_plaintext_password: bool,
    /// The authorities to trust, in PEM, instead of the system's.
    pub ca_file: Option<PathBuf>,
    /// This client's certificate chain, in PEM.
    pub certificate_file: Option<PathBuf>,
    /// Its private key, in PEM.
    pub key_file: Option<PathBuf>,
    /// The journal's folder, where undelivered alarms wait. By default that is beside the log.
    pub outbox: Option<PathBuf>,
    /// Whether a replay is published too, as if it were the machine's own signal.
    pub publish_replays: bool,
}

/// A finite number above zero.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "f64")]
pub struct Positive(f64);

impl Positive {
    /// The number.
    pub fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Positive {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        (number.is_finite() && number > 0.0).then_some(Self(number)).ok_or("expected a number above 0")
    }
}

impl std::str::FromStr for Positive {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::try_from(text.parse().unwrap_or(f64::NAN))
    }
}

impl Settings {
    /// Makes relative paths start from `folder`, that of the file which stated them.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        let MqttSettings { password_file, ca_file, certificate_file, key_file, outbox, .. } = &mut self.mqtt;
        let own = [&mut self.plan, &mut self.input.file, &mut self.log.file, &mut self.evidence.folder];
        let paths = own.into_iter().chain([password_file, ca_file, certificate_file, key_file, outbox]).flatten();
        paths.filter(|path| path.as_os_str() != "-").for_each(|path| *path = folder.join(&path));
        self
    }

    /// `chosen`, or else the folder beside the log that is named after it and `purpose`.
    pub(crate) fn folder(&self, chosen: Option<&Path>, purpose: &str) -> Option<PathBuf> {
        // A log that is a device or a pipe has no folder of its own.
        let log = self.log.file.as_deref().filter(|log| log.is_file() || !log.exists());
        let beside = |log: &Path| Some(log.with_file_name(format!("{}-{purpose}", log.file_stem()?.display())));
        chosen.map(Path::to_owned).or_else(|| beside(log?))
    }
}

pub(crate) fn bytes(megabytes: Option<Positive>, default: f64) -> u64 {
    (megabytes.map_or(default, Positive::get) * 1e6) as u64
}
