//! An alarm that is up, and when it clears.

use corehum_engine::screening::{EARLY_WARNING, Finding, Symptom};

use super::Observation;
use super::rule::{Bearing, Rule, Subject};
use super::signature::{Signature, size};
use crate::record::{Alarm, ClearReason};

/// What a second of the condition takes off the calm. An alarm clears if it holds for under a sixth of the time.
const RELAPSE: f64 = 5.0;
/// Harmonics or bands that have moved no further than this beyond a drift are a part of it.
const SAME_DRIFT_DB: f32 = 3.0;

pub struct Active {
    pub id: String,
    /// The index of its rule.
    pub rule: usize,
    /// The position at which it was raised, which is before 0 if an earlier run raised it.
    pub raised_at: f64,
    /// Empty, unless it is a baseline's fault.
    pub signature: Signature,
    pub is_gradual: bool,
    calm: f64,
    /// Seconds of its condition that a plan which did not raise it has yet to see.
    unconfirmed: f64,
    /// Seconds in which it learns its signature again, of which its record holds only one window.
    settling: f64,
}

impl Active {
    pub fn raised(alarm: &Alarm, rule: usize, raised_at: f64, signature: Signature) -> Self {
        let (id, is_gradual) = (alarm.id.clone(), alarm.gradual);
        Self { id, rule, raised_at, signature, is_gradual, calm: 0.0, unconfirmed: 0.0, settling: 0.0 }
    }

    pub fn resumed(alarm: &Alarm, (index, rule): (usize, &Rule), raised_at: f64, is_other_plan: bool) -> Self {
        let has_symptoms = alarm.findings.iter().any(|finding| finding.symptom != Symptom::Spectrum);
        // Another plan measures from another baseline, and may name other symptoms.
        let signature = Signature::of(if is_other_plan { &[] } else { &alarm.findings });
        Self {
            unconfirmed: if is_other_plan && rule.subject != Subject::Sensor { rule.raise_seconds } else { 0.0 },
            settling: if has_symptoms && !alarm.gradual && !is_other_plan { 0.0 } else { rule.raise_seconds },
            ..Self::raised(alarm, index, raised_at, signature)
        }
    }

    /// Takes in a window that has the alarm's label, as far as that shows the same fault.
    pub fn follow(&mut self, seen: &Observation<'_>) {
        let is_settling = self.settling > 0.0;
        self.settling -= seen.seconds;
        let is_own = |finding: &Finding| match self.signature.size_like(finding) {
            _ if is_settling && (self.signature.largest().is_none() || can_drift(finding)) => true,
            Some(_) => is_settling,
            None => self.signature.has(finding) || self.is_part_of_drift(finding),
        };
        let own: Vec<_> = seen.shown.iter().copied().filter(is_own).collect();
        self.signature.add(&own, seen.seconds);
        self.signature.creep(&seen.shown, seen.seconds);
    }

    /// A drift takes one harmonic or band after another past its limit.
    fn is_part_of_drift(&self, finding: &Finding) -> bool {
        let is_like =
            |drift: &Finding| drift.change_db * finding.change_db > 0.0 && size(finding) <= size(drift) + SAME_DRIFT_DB;
        self.is_gradual && can_drift(finding) && self.signature.largest().is_some_and(is_like)
    }

    /// What an observation says of this alarm's own fault, given what it says of the label.
    pub fn bearing(&self, of_label: Bearing, seen: &Observation<'_>, is_alone: bool) -> Bearing {
        let Some(largest) = self.signature.largest().filter(|_| of_label != Bearing::CannotTell) else {
            return of_label;
        };
        // The bands of one fault wander, so they only matter for telling two apart.
        let goes_by_label = is_alone && largest.symptom == Symptom::Spectrum;
        let lingers = seen.score.is_some_and(|score| score > EARLY_WARNING) && self.signature.has_any(&seen.findings);
        if self.signature.has_any(&seen.shown) || goes_by_label && of_label == Bearing::Present {
            Bearing::Present
        } else if lingers || !(seen.could_show)(largest) {
            Bearing::CannotTell
        } else {
            Bearing::Absent { decay: 0.0 }
        }
    }

    /// Returns how long the condition has been absent for.
    pub fn weigh(&mut self, bearing: Bearing, seconds: f64, is_urgent: bool) -> f64 {
        match bearing {
            Bearing::CannotTell => {}
            Bearing::Absent { .. } => self.calm += seconds,
            Bearing::Present if is_urgent => (self.calm, self.unconfirmed) = (0.0, 0.0),
            Bearing::Present => {
                (self.calm, self.unconfirmed) = ((self.calm - RELAPSE * seconds).max(0.0), self.unconfirmed - seconds);
            }
        }
        self.calm
    }

    pub fn clear_reason(&self) -> Option<ClearReason> {
        (self.unconfirmed > 0.0).then_some(ClearReason::PlanChanged)
    }
}

fn can_drift(finding: &Finding) -> bool {
    matches!(finding.symptom, Symptom::EvenHarmonics | Symptom::OddHarmonics | Symptom::Spectrum)
}
