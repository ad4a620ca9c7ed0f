//! What passes between a watch and whoever started it.

use std::io;

use corehum_engine::screening::Indicators;
use corehum_engine::{Diagnosis, Plan, Status};

use crate::record::{Condition, Run, VERSION};
use crate::{Input, Record, Settings};

/// What a watch goes by, until a reload replaces it.
#[derive(Clone, Debug)]
pub struct Setup {
    /// What diagnoses each window.
    pub plan: Plan,
    /// Everything else.
    pub settings: Settings,
}

impl Setup {
    /// The first 16 digits of the SHA-256 of the plan's bytes.
    pub(super) fn fingerprint(&self) -> String {
        let digest = ring::digest::digest(&ring::digest::SHA256, &self.plan.program().to_bytes());
        digest.as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub(super) fn run(&self, input: &Input) -> Run {
        let labels = &self.plan.program().labels;
        Run {
            version: VERSION,
            name: self.settings.name.clone(),
            plan: self.settings.plan.as_ref().map(|plan| plan.display().to_string()).unwrap_or_default(),
            input: input.name().to_owned(),
            labels: labels.names.clone(),
            healthy: labels.healthy.clone(),
        }
    }
}

/// Whoever started the watch. It is called between windows, so it must not block. An error from it ends the watch.
pub trait Observer {
    /// A window has been diagnosed with `plan`. It began `start` seconds into the signal.
    fn window(
        &mut self,
        plan: &Plan,
        start: f64,
        diagnosis: &Diagnosis<'_>,
        indicators: Option<Indicators>,
    ) -> io::Result<()>;

    /// Something has happened that the log and the broker also hear of.
    fn record(&mut self, record: &Record) -> io::Result<()>;

    /// Time has moved on, by a window or by a wait for one.
    fn progress(&mut self, _progress: Progress<'_>) {}

    /// The PNG that an alarm keeps as evidence of the window with these samples.
    fn picture(&mut self, _plan: &Plan, _samples: &[f32]) -> Option<Vec<u8>> {
        None
    }

    /// The plan and the settings as they are now, or why they cannot be read, if a reload has been asked for.
    fn reload(&mut self) -> Option<Result<Setup, String>> {
        None
    }
}

/// Where a watch stands.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// Seconds of signal since the start, gaps included.
    pub position: f64,
    /// The latest status.
    pub status: Status,
    /// The alarms that are up.
    pub active: &'a [Condition],
}
