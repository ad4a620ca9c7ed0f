//! Arguments that several commands share.

use std::convert::Infallible;

use corehum_monitor::settings::Positive;
use corehum_recording::{Channel, ReadOptions};

/// How to read recordings.
#[derive(clap::Args, Clone, Default)]
pub struct SourceArgs {
    /// The channel or column to read, by name or by number from 1 [default: the first signal]
    #[arg(long, value_name = "C")]
    pub channel: Option<Channel>,
    /// The sample rate of data that does not state its own
    #[arg(long, value_name = "HZ", value_parser = positive)]
    pub rate: Option<f64>,
    /// Take a table's rows as evenly spaced, whatever its time stamps say
    #[arg(long)]
    pub ignore_times: bool,
}

impl SourceArgs {
    pub fn options(&self) -> ReadOptions {
        ReadOptions { channel: self.channel.clone(), rate: self.rate, ignore_times: self.ignore_times }
    }
}

/// Parses a finite number above zero.
pub fn positive(text: &str) -> Result<f64, &'static str> {
    text.parse().map(Positive::get)
}

/// Parses one label of a list such as `"a, b"`.
pub fn label(text: &str) -> Result<String, Infallible> {
    Ok(text.trim().to_owned())
}
