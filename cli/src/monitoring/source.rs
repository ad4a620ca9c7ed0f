//! What `watch` and `record` share: the flags that name a live source, the settings file, and being told to stop.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, atomic::AtomicBool},
};

use anyhow::{Context, Result};
use corehum_files::toml_text;
use corehum_monitor::{
    Settings,
    settings::{ChannelName, InputSettings, Positive},
};
use signal_hook::consts::{SIGINT, SIGTERM};

#[derive(clap::Args)]
pub struct InputArgs {
    /// An ALSA capture device, such as hw:1,0
    #[arg(long, value_name = "NAME", conflicts_with = "input", help_heading = "Input")]
    device: Option<String>,
    /// A recording to replay as fast as it can be read, or - for standard input
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    input: Option<PathBuf>,
    /// The sample format of raw PCM or of the device, such as s16le or S32_LE [default: a device's widest]
    #[arg(long, help_heading = "Input")]
    format: Option<String>,
    /// The sample rate of data that does not state its own, or of the device
    #[arg(long, value_name = "HZ", help_heading = "Input")]
    rate: Option<Positive>,
    /// The channels in raw PCM, or to ask the device for [default: 1, or all that a device has]
    #[arg(long, value_name = "N", help_heading = "Input")]
    channels: Option<u16>,
    /// The channels to read, by name or by number from 1, such as 2 or x,y,z [default: the plan's, or the first live]
    #[arg(long, value_name = "C", help_heading = "Input")]
    channel: Option<String>,
    /// Take a table's rows as evenly spaced, whatever its time stamps say
    #[arg(long, help_heading = "Input")]
    ignore_times: bool,
}

impl InputArgs {
    pub fn override_in(&self, input: &mut InputSettings) {
        // What the file says about its own input says nothing about another.
        if self.device.is_some() || self.input.is_some() {
            *input = InputSettings::default();
        }
        set(&mut input.device, &self.device);
        set(&mut input.file, &self.input);
        set(&mut input.format, &self.format);
        set(&mut input.rate, &self.rate);
        set(&mut input.channels, &self.channels);
        set(&mut input.channel, &self.channel.clone().map(ChannelName::Name));
        input.ignore_times |= self.ignore_times;
    }
}

/// Lets a flag that was given win over the settings file.
pub fn set<T: Clone>(setting: &mut Option<T>, flag: &Option<T>) {
    *setting = flag.clone().or(setting.take());
}

pub fn read_settings(path: Option<&Path>) -> Result<Settings> {
    let Some(path) = path else { return Ok(Settings::default()) };
    let read = || Ok::<Settings, anyhow::Error>(toml_text::parse(&std::fs::read_to_string(path)?)?);
    Ok(read().with_context(|| path.display().to_string())?.relative_to(path.parent().unwrap_or(path)))
}

/// A flag that SIGINT and SIGTERM set. A second signal ends the process at once.
pub fn stop_on_signals() -> Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 1, Arc::clone(&stop))?;
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    Ok(stop)
}
