//! The early warning of a change that is too slow to show in single windows.

use corehum_engine::screening::{EARLY_WARNING, Finding};

use super::{Ids, Observation, words};
use crate::record::{Event, Warning, rounded};

/// What the mean score spans. Single windows scatter too much, and so does a minute of the grid's voltage.
const SPAN_SECONDS: f64 = 600.0;
/// Higher scores count as this, so that a bang moves the mean little, and a repair soon brings it down.
const CEILING: f64 = 1.2;
/// How far the mean must rise above that of the run's start, for a baseline that is not of a hum.
const LEAST_RISE: f64 = 0.15;
/// How far below its threshold the mean must fall to end a warning.
const HYSTERESIS: f64 = 0.15;

#[derive(Default)]
pub struct Drift {
    mean: f64,
    seconds: f64,
    /// The mean from which it warns, once the first span is over.
    threshold: Option<f64>,
    /// Those of the latest window that had any.
    findings: Vec<Finding>,
    warning: Option<Warning>,
}

impl Drift {
    pub fn is_warning(&self) -> bool {
        self.warning.is_some()
    }

    pub fn resume(&mut self, warning: &Warning) {
        self.warning = Some(warning.clone());
    }

    pub fn observe(&mut self, seen: &Observation<'_>, ids: &mut Ids) -> Option<Event> {
        let score = f64::from(seen.score.filter(|_| seen.seconds > 0.0)?).min(CEILING);
        // Rain that hides the drift has not ended it.
        let drifting = self.warning.as_ref().and_then(|warning| warning.findings.first());
        if score < 1.0 && drifting.is_some_and(|finding| !(seen.could_show)(finding)) {
            return None;
        }
        self.seconds += seen.seconds;
        self.mean += (score - self.mean) * (seen.seconds / self.seconds.min(SPAN_SECONDS)).min(1.0);
        if !seen.findings.is_empty() {
            self.findings.clone_from(&seen.findings);
        }
        if self.seconds < SPAN_SECONDS {
            return None;
        }
        // Only a hum baseline is known to score well below the threshold when all is well.
        let usual = if seen.background.is_some() { 0.0 } else { self.mean };
        let threshold = self.threshold.get_or_insert(f64::MAX);
        *threshold = threshold.min((usual + LEAST_RISE).max(EARLY_WARNING.into()));
        if self.warning.is_none() {
            return (self.mean > *threshold).then(|| self.warn(ids)).flatten();
        }
        let ended = self.warning.take_if(|warning| self.mean < warning.ends_below)?;
        Some(Event::WarningEnd { id: ended.id, reason: None })
    }

    /// Warns now, if the mean is well on its way to the threshold. A ripple on a drift can raise the alarm that early.
    pub fn warn(&mut self, ids: &mut Ids) -> Option<Event> {
        let is_rising = self.mean > self.threshold? - HYSTERESIS;
        if self.is_warning() || !is_rising {
            return None;
        }
        let findings = words::largest_first(self.findings.clone());
        let (score, ends_below) = (rounded(self.mean), rounded(self.mean.min(self.threshold?) - HYSTERESIS));
        self.warning =
            Some(Warning { id: ids.issue(), score, ends_below, observed: words::describe(&findings), findings });
        self.warning.clone().map(Event::Warning)
    }
}
