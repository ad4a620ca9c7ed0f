//! What passes between a watch and whoever started it.

use std::io;

use corehum_engine::screening::Indicators;
use corehum_engine::{Diagnosis, Plan, Status};

use super::Setup;
use crate::Record;
use crate::record::{Axes, Condition};

/// Whoever started the watch. It is called between windows, so it must not block. An error from it ends the watch.
pub trait Observer {
    /// A window has been diagnosed.
    fn window(&mut self, window: Window<'_>) -> io::Result<()>;

    /// Something has happened that the log and the broker also hear of.
    fn record(&mut self, record: &Record) -> io::Result<()>;

    /// A sensor's time has moved on, by a window or by a wait for one.
    fn progress(&mut self, _progress: Progress<'_>) {}

    /// The PNG that an alarm keeps as evidence of the window with these samples, and how to read it.
    fn picture(&mut self, _plan: &Plan, _samples: &[f32]) -> Option<(Vec<u8>, Axes)> {
        None
    }

    /// The baseline `plan`, taught that these `windows` are normal, or why it cannot be.
    fn learn(&mut self, _plan: &Plan, _windows: &[&[f32]]) -> Result<Plan, String> {
        Err("this program cannot extend a baseline".into())
    }

    /// The plans and the settings as they are now, or why they cannot be read, if a reload has been asked for.
    fn reload(&mut self) -> Option<Result<Setup, String>> {
        None
    }
}

/// A diagnosed window.
#[derive(Clone, Copy, Debug)]
pub struct Window<'a> {
    /// Its sensor, if the settings name their sensors.
    pub sensor: Option<&'a str>,
    /// That sensor's device or file.
    pub input: &'a str,
    /// What diagnosed it.
    pub plan: &'a Plan,
    /// The seconds of signal before it.
    pub start: f64,
    /// What the plan made of it.
    pub diagnosis: Diagnosis<'a>,
    /// The engineers' figures.
    pub indicators: Option<Indicators>,
}

/// Where one sensor stands.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// Its name, if the settings name their sensors.
    pub sensor: Option<&'a str>,
    /// Seconds of signal since the start, gaps included.
    pub position: f64,
    /// The latest status.
    pub status: Status,
    /// Its alarms that are up.
    pub active: &'a [Condition],
}
