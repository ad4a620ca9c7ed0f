//! Turns diagnoses over time into alarms, and gets the word out. `docs/monitor.md` is the user's guide.
//!
//! A capture thread cuts an [`Input`] into windows. [`watch`] diagnoses each, and weighs the results into alarms and
//! heartbeats. Those [`Record`]s go to the caller's [`Observer`], to the [`log`], and to a queue that a third thread
//! sends to an MQTT broker, so that the network never holds up a diagnosis. [`report`] draws a log.

#![forbid(unsafe_code)]

mod active;
mod alarms;
mod clock;
mod disk;
mod error;
mod evidence;
mod input;
pub mod log;
mod mqtt;
mod outlets;
pub mod record;
pub mod report;
pub mod settings;
mod spool;
mod summary;
mod watch;
mod watchdog;

pub use clock::Time;
pub use error::{Error, Result};
pub use input::Input;
pub use record::Record;
pub use settings::Settings;
pub use watch::{Observer, Progress, watch};
