//! The early warning of a change that is too slow to show in single windows.

use corehum_engine::screening::{EARLY_WARNING, Finding};

use super::{Observation, words};
use crate::id;
use crate::record::{Event, Warning, rounded};

/// What the mean score spans. Single windows scatter too much, and so does a minute of the grid's voltage.
const SPAN_SECONDS: f64 = 600.0;
/// Higher scores count as this, so that a bang moves the mean little, and a repair soon brings it down.
const CEILING: f64 = 1.2;
/// The means at which a warning begins and ends, each with its least margin above a broadband baseline's lowest mean.
const WARNS: [f64; 2] = [EARLY_WARNING as f64, 0.2];
const ENDS: [f64; 2] = [0.6, 0.08];
/// A mean this far above its lowest is rising, and so is a hum baseline's above `HEALTHY_HUM`.
const RISE: f64 = 0.08;
const HEALTHY_HUM: f64 = 0.55;
/// The highest score that a ripple on a rising mean reaches: this much, and so many times the mean.
const RIPPLE: [f64; 2] = [0.8, 1.5];

#[derive(Default)]
pub struct Drift {
    mean: f64,
    seconds: f64,
    /// The lowest mean with this plan, once this run's first span is over.
    lowest: Option<f64>,
    /// That of earlier runs.
    pub earlier_lowest: Option<f64>,
    /// Only a hum baseline is known to score below every level here when the machine is well.
    is_hum: bool,
    /// Those of the recent window that scored highest, since a stray one may have found something else.
    findings: Vec<Finding>,
    /// That window's score, which fades with its age.
    peak: f64,
    warning: Option<Warning>,
}

impl Drift {
    pub fn is_warning(&self) -> bool {
        self.warning.is_some()
    }

    pub fn lowest_ever(&self) -> Option<f64> {
        self.lowest.or(self.earlier_lowest)
    }

    /// Whether a window's `score` may be a ripple on a drift, rather than a step.
    pub fn explains(&self, score: f32) -> bool {
        let has_risen = |lowest| self.mean > lowest + RISE || self.is_hum && self.mean > HEALTHY_HUM;
        let is_rising = self.is_warning() || self.lowest.is_some_and(has_risen);
        is_rising && f64::from(score) < RIPPLE[0] + RIPPLE[1] * self.mean
    }

    pub fn resume(&mut self, warning: &Warning) {
        self.warning = Some(warning.clone());
    }

    pub fn observe(&mut self, seen: &Observation<'_>) -> Option<Event> {
        let score = f64::from(seen.score.filter(|_| seen.seconds > 0.0)?).min(CEILING);
        // Rain that hides the drift has not ended it.
        let drifting = self.warning.as_ref().and_then(|warning| warning.findings.first());
        if score < 1.0 && drifting.is_some_and(|finding| !(seen.could_show)(finding)) {
            return None;
        }
        self.seconds += seen.seconds;
        self.mean += (score - self.mean) * (seen.seconds / self.seconds.min(SPAN_SECONDS)).min(1.0);
        self.peak -= seen.seconds / SPAN_SECONDS;
        if !seen.findings.is_empty() && score >= self.peak {
            self.peak = score;
            self.findings.clone_from(&seen.findings);
        }
        if self.seconds < SPAN_SECONDS {
            return None;
        }
        self.lowest = Some(self.lowest_ever().unwrap_or(f64::MAX).min(self.mean));
        self.is_hum = seen.background.is_some();
        if self.is_warning() {
            let ended = self.warning.take_if(|warning| self.mean < warning.ends_below)?;
            return Some(Event::WarningEnd { id: ended.id, reason: None });
        }
        if self.mean <= self.level(WARNS)? {
            return None;
        }
        let (findings, ends_below) = (words::largest_first(self.findings.clone()), rounded(self.level(ENDS)?));
        let (id, score, observed) = (id::issue(), rounded(self.mean), words::describe(&findings, seen.channels));
        self.warning = Some(Warning { id, score, ends_below, observed, findings });
        self.warning.clone().map(Event::Warning)
    }

    fn level(&self, [level, margin]: [f64; 2]) -> Option<f64> {
        self.lowest.map(|lowest| if self.is_hum { level } else { level.max(lowest + margin) })
    }
}
