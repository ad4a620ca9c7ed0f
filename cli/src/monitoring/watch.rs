//! `corehum watch`: its flags laid over its settings file.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::Result;
use corehum_engine::screening::Mains;
use corehum_monitor::{
    Error, Settings, Setup, Time,
    settings::{Address, Positive},
};

use super::{
    console::Console,
    source::{InputArgs, read_settings, set, stop_on_signals},
};
use crate::{args::label, model};

/// Listen to a machine, and raise and clear alarms
#[derive(clap::Args)]
#[command(after_help = "A settings file can state all of these and more, such as several sensors; flags win over it. \
                  SIGHUP reloads both it and the plan.")]
pub struct Args {
    /// A plan, or a self-describing safetensors or ONNX model
    #[arg(required_unless_present = "config")]
    plan: Option<PathBuf>,
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print every window and event as a line of JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    source: InputArgs,
    /// The time from one window to the next [default: one window]
    #[arg(long, value_name = "SECONDS", help_heading = "Input")]
    stride: Option<Positive>,
    /// The grid's frequency, 50 or 60 [default: whichever hums more]
    #[arg(long, value_name = "HZ", help_heading = "Input")]
    mains: Option<Mains>,
    /// When a replayed recording began, in UTC [default: now]
    #[arg(long, value_name = "TIME", conflicts_with = "device", help_heading = "Input")]
    began: Option<Time>,
    /// Replay a recording this many times faster than it was made; 1 is real time [default: as fast as can be]
    #[arg(long, value_name = "FACTOR", conflicts_with = "device", help_heading = "Input")]
    speed: Option<Positive>,

    /// How long a condition must last to raise its alarm [default: 10, and 600 for unfamiliar input]
    #[arg(long, value_name = "SECONDS", help_heading = "Alarms")]
    raise_after: Option<Positive>,
    /// How long it must be absent to clear the alarm [default: 20, and 120 for unfamiliar input]
    #[arg(long, value_name = "SECONDS", help_heading = "Alarms")]
    clear_after: Option<Positive>,
    /// Labels that raise on one confident window, beside those that the model marks
    #[arg(long, value_name = "LABELS", value_delimiter = ',', value_parser = label, help_heading = "Alarms")]
    critical: Vec<String>,

    /// Append events and a summary of each minute to this JSON Lines file
    #[arg(long, value_name = "FILE", help_heading = "Outputs")]
    log: Option<PathBuf>,
    /// Where each alarm's picture goes [default: beside the log]
    #[arg(long, value_name = "FOLDER", help_heading = "Outputs")]
    evidence: Option<PathBuf>,
    /// Save each alarm's samples too; a microphone also hears people
    #[arg(long, help_heading = "Outputs")]
    save_audio: bool,
    /// Publish to this broker, even a replay: mqtts://HOST or mqtts://HOST:PORT, or mqtt:// without TLS
    #[arg(long, value_name = "URL", help_heading = "Outputs")]
    mqtt: Option<String>,
    /// Serve the live page, /status.json and /metrics; a bare port is for this computer alone
    #[arg(long, value_name = "[ADDRESS:]PORT", help_heading = "Outputs")]
    listen: Option<Address>,
    /// Show the alarms' pictures and saved audio on the live page; a microphone also hears people
    #[arg(long, help_heading = "Outputs")]
    serve_evidence: bool,
    /// Serve Modbus TCP, for reading only; a bare port is for this computer alone
    #[arg(long, value_name = "[ADDRESS:]PORT", help_heading = "Outputs")]
    modbus: Option<Address>,
    /// The machine's name, in the log, the pages, the metrics and MQTT topics
    #[arg(long, help_heading = "Outputs")]
    name: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        // First of all, since SIGHUP would end the process.
        let hung_up = Arc::new(AtomicBool::new(false));
        #[cfg(unix)]
        signal_hook::flag::register(signal_hook::consts::SIGHUP, Arc::clone(&hung_up))?;
        let reload =
            || hung_up.swap(false, Ordering::Relaxed).then(|| self.load().map_err(|error| format!("{error:#}")));

        let setup = self.load()?;
        let (inputs, stop) = (setup.inputs()?, stop_on_signals()?);
        let mut console = Console::new(&setup, &inputs, self.json, Arc::clone(&stop), &reload)?;
        let outcome = corehum_monitor::watch(setup, inputs, &stop, &mut console);
        match outcome.and(console.finish().map_err(Error::Io)) {
            // Unwrapped, so that a closed pipe is known for one.
            Err(Error::Io(error)) => Err(error.into()),
            outcome => Ok(outcome?),
        }
    }

    fn load(&self) -> Result<Setup> {
        let mut settings = read_settings(self.config.as_deref())?;
        self.override_in(&mut settings);
        Setup::load(settings, model::open)
    }

    fn override_in(&self, settings: &mut Settings) {
        self.source.override_in(&mut settings.input);
        set(&mut settings.plan, &self.plan);
        set(&mut settings.name, &self.name);
        set(&mut settings.mains, &self.mains);
        set(&mut settings.stride_seconds, &self.stride);
        let is_shared = settings.sensors.is_empty() || settings.sensors.iter().any(|sensor| sensor.input.is_none());
        let own = settings.sensors.iter_mut().flat_map(|sensor| &mut sensor.input);
        for input in own.chain(is_shared.then_some(&mut settings.input)) {
            set(&mut input.began, &self.began);
            set(&mut input.speed, &self.speed);
        }
        for sensor in &mut settings.sensors {
            set(&mut sensor.stride_seconds, &self.stride);
        }
        for alarms in settings.sensors.iter_mut().flat_map(|sensor| &mut sensor.alarms).chain([&mut settings.alarms]) {
            set(&mut alarms.raise_seconds, &self.raise_after);
            set(&mut alarms.clear_seconds, &self.clear_after);
            alarms.critical.extend_from_slice(&self.critical);
        }
        set(&mut settings.web.listen, &self.listen);
        settings.web.evidence |= self.serve_evidence;
        settings.web.serve_replays |= self.listen.is_some();
        set(&mut settings.modbus.listen, &self.modbus);
        settings.modbus.serve_replays |= self.modbus.is_some();
        set(&mut settings.log.file, &self.log);
        set(&mut settings.evidence.folder, &self.evidence);
        settings.evidence.audio |= self.save_audio;
        set(&mut settings.mqtt.broker, &self.mqtt);
        settings.mqtt.publish_replays |= self.mqtt.is_some();
    }
}
