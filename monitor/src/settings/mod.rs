//! The monitor's settings, as its TOML file states them. `docs/monitor.md` explains each.

mod values;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use corehum_engine::screening::Mains;
use serde::Deserialize;
pub use values::{Address, Positive};

use crate::{Time, log};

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
    /// The sensors, if there are several. Without any, the keys above describe the only one.
    #[serde(rename = "sensor")]
    pub sensors: Vec<SensorSettings>,
    /// The log.
    pub log: LogSettings,
    /// What each alarm saves.
    pub evidence: EvidenceSettings,
    /// The broker.
    pub mqtt: MqttSettings,
    /// The live page, its status and its metrics.
    pub web: WebSettings,
    /// The registers for SCADA.
    pub modbus: ModbusSettings,
    /// The socket that commands come through.
    pub control: ControlSettings,
}

/// A `[[sensor]]` table. Whatever it leaves out is as the top of the file says.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SensorSettings {
    /// What every outlet calls it.
    pub name: String,
    /// Its plan or model file.
    pub plan: Option<PathBuf>,
    /// Where its samples come from. Sensors that name the same device or file share it.
    pub input: Option<InputSettings>,
    /// Its channel of that input.
    pub channel: Option<ChannelName>,
    /// The time from one of its windows to the next.
    pub stride_seconds: Option<Positive>,
    /// When its alarms raise and clear.
    pub alarms: Option<AlarmSettings>,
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
    /// Whether a table's time stamps are passed over.
    pub ignore_times: bool,
    /// Whether a device or a named pipe that is absent at the start is a sensor fault rather than an error.
    pub wait_for_device: bool,
    /// When a replayed recording began.
    pub began: Option<Time>,
    /// How many times faster than it was recorded a file is replayed.
    pub speed: Option<Positive>,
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

/// The `[web]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebSettings {
    /// Without it nothing listens.
    pub listen: Option<Address>,
    /// Whether the alarms' pictures and saved audio are served too. A microphone also hears people.
    pub evidence: bool,
    /// Whether a replay is served too.
    pub serve_replays: bool,
}

/// The `[modbus]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModbusSettings {
    /// Without it nothing listens.
    pub listen: Option<Address>,
    /// Whether a replay is served too.
    pub serve_replays: bool,
}

/// The `[control]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ControlSettings {
    /// The socket's folder, whose permissions say who may give commands. By default it is beside the log.
    pub folder: Option<PathBuf>,
}

impl SensorSettings {
    /// Its input and its channel, given the `[input]` table at the top of the file.
    pub fn input_or(&self, shared: &InputSettings) -> InputSettings {
        let input = self.input.as_ref().unwrap_or(shared).clone();
        InputSettings { channel: self.channel.clone().or(input.channel), ..input }
    }
}

impl Settings {
    /// Makes relative paths start from `folder`, that of the file which stated them.
    pub fn relative_to(mut self, folder: &Path) -> Self {
        let MqttSettings { password_file, ca_file, certificate_file, key_file, outbox, .. } = &mut self.mqtt;
        let own = [&mut self.plan, &mut self.input.file, &mut self.log.file, &mut self.evidence.folder];
        let others = [password_file, ca_file, certificate_file, key_file, outbox, &mut self.control.folder];
        let sensors = self.sensors.iter_mut().flat_map(|SensorSettings { plan, input, .. }| {
            plan.iter_mut().chain(input.iter_mut().flat_map(|input| &mut input.file))
        });
        let paths = own.into_iter().chain(others).flatten().chain(sensors);
        paths.filter(|path| path.as_os_str() != "-").for_each(|path| *path = folder.join(&path));
        self
    }

    /// Whether anybody but the program that starts a watch hears of its alarms.
    pub fn has_outlets(&self) -> bool {
        self.log.file.is_some() || self.mqtt.broker.is_some() || self.web.listen.or(self.modbus.listen).is_some()
    }

    /// The folder of the socket that commands come through, if there is to be one.
    pub fn control_folder(&self) -> Option<PathBuf> {
        self.folder(self.control.folder.as_deref(), "control")
    }

    /// Gives a replay a log and folders of its own if these are a live monitor's, and then returns that log.
    ///
    /// It would otherwise push out the machine's history and evidence, and take the commands that are meant for it.
    pub(crate) fn step_aside(&mut self) -> Option<PathBuf> {
        let live = self.log.file.as_deref().filter(|path| log::is_live(path))?;
        let name = format!("{}-replay", live.file_stem()?.display());
        self.log.file = Some(live.with_file_name(name).with_added_extension(live.extension().unwrap_or_default()));
        self.evidence.folder.iter_mut().for_each(|folder| folder.push("replay"));
        self.control.folder = None;
        self.log.file.clone()
    }

    /// `chosen`, or else the folder beside the log that is named after it and `purpose`.
    pub(crate) fn folder(&self, chosen: Option<&Path>, purpose: &str) -> Option<PathBuf> {
        // A log that is a device or a pipe has no folder of its own.
        let log = self.log.file.as_deref().map(log::resolve).filter(|log| log.is_file() || !log.exists());
        let beside = |log: &Path| Some(log.with_file_name(format!("{}-{purpose}", log.file_stem()?.display())));
        chosen.map(Path::to_owned).or_else(|| beside(&log?))
    }
}

pub(crate) fn bytes(megabytes: Option<Positive>, default: f64) -> u64 {
    (megabytes.map_or(default, Positive::get) * 1e6) as u64
}
