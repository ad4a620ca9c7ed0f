//! Turns diagnoses over time into alarms, and gets the word out. `docs/monitor.md` is the user's guide.
//!
//! A capture thread reads each [`Input`]. [`watch`] diagnoses every sensor's windows, and weighs the results into
//! alarms and heartbeats. An alarm is committed to a journal, and goes from there to the [`log`] and to an MQTT broker.
//! Each of the three has a thread of its own, so that none holds up a diagnosis or another. The caller's [`Observer`]
//! hears of every [`Record`] too.
//!
//! A web server and a Modbus server show the latest [`status`], and people act on alarms through [`control`].
//! [`report`] draws a log.

mod alarms;
mod audio;
mod clock;
pub mod control;
mod disk;
mod error;
mod evidence;
mod id;
mod input;
mod journal;
pub mod log;
mod mqtt;
mod notices;
mod outlets;
mod pages;
pub mod record;
pub mod report;
mod serve;
pub mod settings;
mod spectrum;
pub mod status;
mod summary;
mod task;
mod time;
mod watch;
mod watchdog;
mod worker;

pub use clock::outruns_the_day;
pub use error::{Error, Result};
pub use input::{Input, Signal};
pub use record::Record;
pub use settings::Settings;
pub use time::Time;
pub use watch::{Observer, Progress, Setup, Window, watch};
