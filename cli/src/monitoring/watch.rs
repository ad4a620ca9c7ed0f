//! `corehum watch`: its flags laid over its settings file.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, atomic::AtomicBool},
};

use anyhow::{Context, Result};
use corehum_engine::screening::Mains;
use corehum_files::toml_text;
use corehum_monitor::{
    Error, Input, Settings, Time,
    settings::{ChannelName, Positive},
};
use signal_hook::consts::{SIGINT, SIGTERM};

use super::console::Console;
use crate::{args::label, model};

/// Listen to a machine, and raise and clear alarms
#[derive(clap::Args)]
#[command(after_help = "A settings file can state all of these and more; flags win over it.")]
pub struct Args {
    /// A plan, or a self-describing safetensors model
    #[arg(required_unless_present = "config")]
    plan: Option<PathBuf>,
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print every window and event as a line of JSON
    #[arg(long)]
    json: bool,

    /// An ALSA capture device, such as hw:1,0
    #[arg(long, value_name = "NAME", conflicts_with = "input", help_heading = "Input")]
    device: Option<String>,
    /// A recording to replay as fast as it can be read, or - for standard input
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    input: Option<PathBuf>,
    /// The sample format of raw PCM or of the device, such as s16le
    #[arg(long, help_heading = "Input")]
    format: Option<String>,
    /// The sample rate of data that does not state its own, or of the device
    #[arg(long, value_name = "HZ", help_heading = "Input")]
    rate: Option<Positive>,
    /// The channels in raw PCM, or to ask the device for [default: 1]
    #[arg(long, value_name = "N", help_heading = "Input")]
    channels: Option<u16>,
    /// The channel or column to read, by name or by number from 1 [default: the first signal]
    #[arg(long, value_name = "C", help_heading = "Input")]
    channel: Option<String>,
    /// The time from one window to the next [default: one window]
    #[arg(long, value_name = "SECONDS", help_heading = "Input")]
    stride: Option<Positive>,
    /// The grid's frequency, 50 or 60 [default: whichever hums more]
    #[arg(long, value_name = "HZ", help_heading = "Input")]
    mains: Option<Mains>,
    /// When a replayed recording began, in UTC [default: now]
    #[arg(long, value_name = "TIME", conflicts_with = "device", help_heading = "Input")]
    began: Option<Time>,

    /// How long a condition must last to raise its alarm [default: 10]
    #[arg(long, value_name = "SECONDS", help_heading = "Alarms")]
    raise_after: Option<Positive>,
    /// How long it must be absent to clear the alarm [default: 20]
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
    /// Publish to this broker: mqtts://HOST or mqtts://HOST:PORT, or mqtt:// without TLS
    #[arg(long, value_name = "URL", help_heading = "Outputs")]
    mqtt: Option<String>,
    /// The machine's name, in the log and in MQTT topics
    #[arg(long, help_heading = "Outputs")]
    name: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let (json, mut settings) =
            (self.json, self.config.as_deref().map(read_settings).transpose()?.unwrap_or_default());
        self.override_in(&mut settings);
        let plan =
            model::open(settings.plan.as_deref().context("neither the settings nor the command name a `plan`")?)?;
        let input = Input::new(&settings.input)?;

        let stop = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            // A second signal ends even a watch that cannot write.
            signal_hook::flag::register_conditional_shutdown(signal, 1, Arc::clone(&stop))?;
            signal_hook::flag::register(signal, Arc::clone(&stop))?;
        }
        let mut console = Console::new(&plan, input.name(), json);
        corehum_monitor::watch(&plan, input, &settings, &stop, &mut console).map_err(|error| match error {
            // Unwrapped, so that a closed pipe is known for one.
            Error::Io(error) => error.into(),
            error => error.into(),
        })
    }

    fn override_in(self, settings: &mut Settings) {
        fn set<T>(setting: &mut Option<T>, flag: Option<T>) {
            *setting = flag.or(setting.take());
        }
        // What the file says about its own input says nothing about another.
        if self.device.is_some() || self.input.is_some() {
            settings.input = Default::default();
        }
        set(&mut settings.plan, self.plan);
        set(&mut settings.name, self.name);
        set(&mut settings.mains, self.mains);
        set(&mut settings.stride_seconds, self.stride);
        set(&mut settings.input.device, self.device);
        set(&mut settings.input.file, self.input);
        set(&mut settings.input.format, self.format);
        set(&mut settings.input.rate, self.rate);
        set(&mut settings.input.channels, self.channels);
        set(&mut settings.input.channel, self.channel.map(ChannelName::Name));
        set(&mut settings.input.began, self.began);
        set(&mut settings.alarms.raise_seconds, self.raise_after);
        set(&mut settings.alarms.clear_seconds, self.clear_after);
        settings.alarms.critical.extend(self.critical);
        set(&mut settings.log.file, self.log);
        set(&mut settings.evidence.folder, self.evidence);
        settings.evidence.audio |= self.save_audio;
        set(&mut settings.mqtt.broker, self.mqtt);
    }
}

fn read_settings(path: &Path) -> Result<Settings> {
    let read = || Ok::<Settings, anyhow::Error>(toml_text::parse(&std::fs::read_to_string(path)?)?);
    Ok(read().with_context(|| path.display().to_string())?.relative_to(path.parent().unwrap_or(path)))
}
