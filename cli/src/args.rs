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

/// Parses `INPUT=1,2,3`, or the lengths alone for a model's only input.
pub fn input_shape(text: &str) -> Result<(String, Vec<usize>), &'static str> {
    let (name, lengths) = text.rsplit_once('=').unwrap_or(("", text));
    let length = |length: &str| length.trim().parse().ok().filter(|&length| length > 0);
    let lengths = lengths.trim_matches(['[', ']', '(', ')', ' ']).split([',', 'x']).map(length).collect::<Option<_>>();
    Ok((name.to_owned(), lengths.ok_or("expected a name and positive lengths, such as input=1,3,2048")?))
}

/// Parses `INPUT=NUMBER`.
pub fn input_value(text: &str) -> Result<(String, f64), &'static str> {
    let parsed = text.rsplit_once('=').and_then(|(name, number)| Some((name.to_owned(), number.trim().parse().ok()?)));
    parsed.filter(|&(_, number)| f64::is_finite(number)).ok_or("expected a name and a number, such as sr=16000")
}
