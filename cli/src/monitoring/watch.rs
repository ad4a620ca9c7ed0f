//! `corehum watch`: its flags laid over its settings file.

use std::{
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::{Context, Result};
use corehum_engine::screening::Mains;
use corehum_monitor::{Error, Input, Settings, Setup, Time, settings::Positive};

use super::{
    console::Console,
    source::{InputArgs, read_settings, set, stop_on_signals},
};
use crate::{args::label, model};

/// Listen to a machine, and raise and clear alarms
#[derive(clap::Args)]
#[command(after_help = "A settings file can state all of these and more; flags win over it. \
                  SIGHUP reloads both it and the plan.")]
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
    /// The machine's name, in the log and in MQTT topics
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
        let (input, stop) = (Input::new(&setup.settings.input, Some(&setup.plan))?, stop_on_signals()?);
        let mut console = Console::new(&setup.settings, &input, self.json, Arc::clone(&stop), &reload)?;
        let outcome = corehum_monitor::watch(setup, input, &stop, &mut console);
        match outcome.and(console.finish().map_err(Error::Io)) {
            // Unwrapped, so that a closed pipe is known for one.
            Err(Error::Io(error)) => Err(error.into()),
            outcome => Ok(outcome?),
        }
    }

    fn load(&self) -> Result<Setup> {
        let mut settings = read_settings(self.config.as_deref())?;
        self.override_in(&mut settings);
        let plan =
            model::open(settings.plan.as_deref().context("neither the settings nor the command name a `plan`")?)?;
        Ok(Setup { plan, settings })
    }

    fn override_in(&self, settings: &mut Settings) {
        self.source.override_in(&mut settings.input);
        set(&mut settings.plan, &self.plan);
        set(&mut settings.name, &self.name);
        set(&mut settings.mains, &self.mains);
        set(&mut settings.stride_seconds, &self.stride);
        set(&mut settings.input.began, &self.began);
        set(&mut settings.alarms.raise_seconds, &self.raise_after);
        set(&mut settings.alarms.clear_seconds, &self.clear_after);
        settings.alarms.critical.extend_from_slice(&self.critical);
        set(&mut settings.log.file, &self.log);
        set(&mut settings.evidence.folder, &self.evidence);
        settings.evidence.audio |= self.save_audio;
        set(&mut settings.mqtt.broker, &self.mqtt);
        settings.mqtt.publish_replays |= self.mqtt.is_some();
    }
}
