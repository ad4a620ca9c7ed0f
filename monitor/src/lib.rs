//! Turns diagnoses over time into alarms, and gets the word out. `docs/monitor.md` is the user's guide.
//!
//! A capture thread reads an [`Input`]. [`watch`] diagnoses each window of it, and weighs the results into alarms and
//! heartbeats. An alarm is committed to a journal, and goes from there to the [`log`] and to an MQTT broker. Each of
//! the three has a thread of its own, so that none holds up a diagnosis or another. The caller's [`Observer`] hears of
//! every [`Record`] too. [`report`] draws a log.

mod alarms;
mod clock;
mod disk;
mod error;
mod evidence;
mod input;
mod journal;
pub mod log;
mod mqtt;
mod notices;
mod outlets;
pub mod record;
pub mod report;
pub mod settings;
mod summary;
mod time;
mod watch;
mod watchdog;
mod worker;

pub use error::{Error, Result};
pub use input::{Input, Signal};
pub use record::Record;
pub use settings::Settings;
pub use time::Time;
pub use watch::{Observer, Progress, Setup, watch};
