//! When alarms raise and clear.
//!
//! Each condition weighs seconds of evidence rather than counting a run of windows. So a fault that comes and goes
//! still raises, and a stray window neither raises an alarm nor keeps one up. While an alarm is active, only what it
//! does not account for is evidence for another.

mod active;
mod drift;
mod observation;
mod rule;
mod signature;
mod tally;
#[cfg(test)]
mod tests;
mod words;

use active::Active;
use corehum_engine::Status;
use corehum_engine::format::Labels;
use corehum_engine::screening::{Finding, Symptom};
use drift::Drift;
pub use observation::Observation;
pub use rule::LASTING_LABEL;
use rule::{Bearing, HEALTHY_DECAY, Rule, Subject};
use signature::{MUCH_WORSE_DB, Signature, size};
pub use tally::Tally;
pub use words::name_symptoms;

use crate::error::ensure;
use crate::record::{Alarm, Clear, ClearReason, Condition, Event, rounded};
use crate::settings::{AlarmSettings, Positive};
use crate::{Result, id};

const CONFIDENCE: f64 = 0.9;
/// The least evidence that a drift needs.
/// The grid's voltage lifts it over the limit for a minute, hours before it stays.
const GRADUAL_SECONDS: f64 = 300.0;
/// The calm after which a drift's alarm clears even though its warning stands.
const GRADUAL_CALM_SECONDS: f64 = 3_600.0;

pub struct Alarms {
    rules: Vec<Rule>,
    /// One for each rule.
    cases: Vec<Case>,
    /// In the order of their rules, and then oldest first.
    active: Vec<Active>,
    drift: Drift,
    healthy: Vec<bool>,
    confidence: f32,
}

/// The evidence for an alarm that has not been raised.
#[derive(Default)]
struct Case {
    seconds: f64,
    onset: f64,
    signature: Signature,
}

impl Alarms {
    /// `window_seconds` is the longer of a window and a stride.
    pub fn new(labels: &Labels, settings: &AlarmSettings, window_seconds: f64) -> Result<Self> {
        let rules = Rule::all(labels, settings, window_seconds)?;
        let confidence = settings.confidence.map_or(CONFIDENCE, Positive::get);
        ensure!(confidence <= 1.0, "`alarms.confidence` is {confidence}; expected a probability, such as {CONFIDENCE}");
        Ok(Self {
            cases: rules.iter().map(|_| Case::default()).collect(),
            rules,
            active: Vec::new(),
            drift: Drift::default(),
            healthy: labels.names.iter().map(|label| labels.healthy.contains(label)).collect(),
            confidence: confidence as f32,
        })
    }

    /// Takes up the alarm or warning that `event` began at the position `raised_at`, which then ends as any other does.
    ///
    /// Returns its end if this plan could never bring that about, as when it lacks the alarm's label.
    pub fn resume(&mut self, event: &Event, raised_at: f64, is_other_plan: bool, position: f64) -> Option<Event> {
        let reason = Some(ClearReason::PlanChanged);
        match event {
            Event::Alarm(alarm) => {
                match self.rules.iter().enumerate().find(|(_, rule)| rule.condition == alarm.condition) {
                    Some(rule) => self.activate(Active::resumed(alarm, rule, raised_at, is_other_plan)),
                    None => {
                        let (id, condition, seconds) =
                            (alarm.id.clone(), alarm.condition.clone(), rounded(position - raised_at));
                        return Some(Event::Clear(Clear { id, condition, seconds, reason }));
                    }
                }
            }
            Event::Warning(warning) if is_other_plan || self.drift.is_warning() => {
                return Some(Event::WarningEnd { id: warning.id.clone(), reason });
            }
            Event::Warning(warning) => self.drift.resume(warning),
            _ => {}
        }
        None
    }

    /// The alarms and warnings that begin or end with `seen`.
    pub fn observe(&mut self, seen: &Observation<'_>) -> Vec<Event> {
        let mut events = Vec::new();
        // The score of a sudden fault is no drift.
        let is_sudden =
            |alarm: &Active| matches!(self.rules[alarm.rule].subject, Subject::Label(_)) && !alarm.is_gradual;
        if !self.active.iter().any(is_sudden) && !seen.is_silenced {
            events.extend(self.drift.observe(seen));
        }
        let is_healthy = seen.status == Status::Ok && seen.classes.iter().all(|&(class, _)| self.healthy[class]);
        for rule in 0..self.rules.len() {
            let is_confident = self.rules[rule].probability(seen).is_some_and(|share| share >= self.confidence);
            let (bearing, is_urgent) =
                (self.rules[rule].bearing(seen, is_healthy), self.rules[rule].critical && is_confident);
            self.weigh_active(rule, bearing, seen, is_urgent, &mut events);
            self.weigh_case(rule, bearing, seen, is_urgent, &mut events);
        }
        events
    }

    pub fn active(&self) -> Vec<Condition> {
        self.active.iter().map(|alarm| self.rules[alarm.rule].condition.clone()).collect()
    }

    /// The position at which an active alarm was raised.
    pub fn raised_at(&self, id: &str) -> Option<f64> {
        self.active.iter().find(|alarm| alarm.id == id).map(|alarm| alarm.raised_at)
    }

    fn activate(&mut self, alarm: Active) {
        self.active.insert(self.active.partition_point(|other| other.rule <= alarm.rule), alarm);
    }

    fn active_for(&self, rule: usize) -> impl Iterator<Item = &Active> {
        self.active.iter().filter(move |alarm| alarm.rule == rule)
    }

    fn weigh_active(
        &mut self,
        index: usize,
        bearing: Bearing,
        seen: &Observation<'_>,
        is_urgent: bool,
        events: &mut Vec<Event>,
    ) {
        let (rule, is_alone) = (&self.rules[index], self.active_for(index).count() == 1);
        let is_label = matches!(rule.subject, Subject::Label(_));
        self.active.retain_mut(|alarm| {
            if alarm.rule != index {
                return true;
            }
            if is_label && bearing == Bearing::Present {
                alarm.follow(seen);
            }
            let own = if is_label { alarm.bearing(bearing, seen, is_alone) } else { bearing };
            let calm = alarm.weigh(own, seen.seconds, is_urgent);
            // A drift hovers round the limit for an hour or more.
            let stays =
                calm < rule.clear_seconds || alarm.is_gradual && self.drift.is_warning() && calm < GRADUAL_CALM_SECONDS;
            if !stays {
                let (id, condition, seconds) =
                    (alarm.id.clone(), rule.condition.clone(), rounded(seen.end - alarm.raised_at));
                events.push(Event::Clear(Clear { id, condition, seconds, reason: alarm.clear_reason() }));
            }
            stays
        });
    }

    fn weigh_case(
        &mut self,
        index: usize,
        bearing: Bearing,
        seen: &Observation<'_>,
        is_urgent: bool,
        events: &mut Vec<Event>,
    ) {
        let (rule, is_first) = (&self.rules[index], self.active_for(index).next().is_none());
        let shown = if matches!(rule.subject, Subject::Label(_)) { &seen.shown[..] } else { &[] };
        let news: Vec<_> = shown.iter().copied().filter(|finding| is_first || self.is_news(index, finding)).collect();
        let is_accounted_for = bearing == Bearing::Present && !is_first && news.is_empty();
        let pace = if self.may_be_drift(index, seen) { (rule.raise_seconds / GRADUAL_SECONDS).min(1.0) } else { 1.0 };
        let case = &mut self.cases[index];
        match if is_accounted_for { Bearing::Absent { decay: HEALTHY_DECAY } } else { bearing } {
            Bearing::CannotTell => {}
            Bearing::Absent { decay } => case.seconds = (case.seconds - decay * pace * seen.seconds).max(0.0),
            Bearing::Present => {
                if case.seconds == 0.0 {
                    *case = Case { onset: seen.end - seen.seconds, ..Case::default() };
                }
                case.seconds += pace * seen.seconds;
                case.signature.add(&news, seen.seconds);
                if seen.is_silenced {
                    // Enough to raise with the first window after the silence, and no more, so that a repair counts.
                    case.seconds = case.seconds.min(rule.raise_seconds);
                } else if is_urgent || case.seconds >= rule.raise_seconds {
                    case.signature.drop_strays(&news);
                    self.raise(index, seen, events);
                }
            }
        }
    }

    fn may_be_drift(&self, rule: usize, seen: &Observation<'_>) -> bool {
        matches!(self.rules[rule].subject, Subject::Label(_))
            && self.active_for(rule).next().is_none()
            && seen.score.is_some_and(|score| self.drift.explains(score))
    }

    /// Whether `finding` shows another fault than those of the active alarms, or a much worse one.
    fn is_news(&self, rule: usize, finding: &Finding) -> bool {
        match self.active_for(rule).filter_map(|alarm| alarm.signature.size_like(finding)).reduce(f32::max) {
            // How far a hum has gone only tells how quiet the yard is.
            Some(known) => finding.symptom != Symptom::HumGone && size(finding) >= known + MUCH_WORSE_DB,
            // Once a window is abnormal, it lists every band that has moved a little.
            None => finding.symptom != Symptom::Spectrum || size(finding) >= MUCH_WORSE_DB,
        }
    }

    fn raise(&mut self, index: usize, seen: &Observation<'_>, events: &mut Vec<Event>) {
        let (rule, Case { onset, signature, .. }) = (&self.rules[index], std::mem::take(&mut self.cases[index]));
        let findings = words::largest_first(match (rule.subject, &seen.background) {
            (Subject::Background, Some((_, bands))) => bands.clone(),
            _ => seen.shown.iter().copied().filter(|finding| signature.has(finding)).collect(),
        });
        let worsens = self.active_for(index).filter(|alarm| alarm.signature.has_any(&findings)).last();
        let gradual = self.may_be_drift(index, seen) && self.drift.is_warning();
        let observed = match (rule.subject, words::describe(&findings, seen.channels)) {
            (Subject::Background, bands) => {
                Some(words::describe_background(bands, seen.end - onset, seen.status == Status::Masked))
            }
            (Subject::Sensor, _) => seen.faulty_channel.map(|name| format!("channel {name} is {}", seen.status.name())),
            (_, Some(words)) if worsens.is_some() => Some(format!("much worse; {words}")),
            (_, Some(words)) if gradual => Some(format!("a slow drift; {words}")),
            (_, words) => words,
        };
        let of_window = Some(seen).filter(|_| rule.subject != Subject::Background);
        let alarm = Alarm {
            worsens: worsens.map(|alarm| alarm.id.clone()),
            id: id::issue(),
            condition: rule.condition.clone(),
            critical: rule.critical,
            status: seen.status.name().to_owned(),
            onset: rounded(onset),
            observed,
            moved_bands: of_window
                .map_or(&findings, |seen| &seen.findings)
                .iter()
                .map(|&finding| finding.into())
                .collect(),
            findings,
            gradual,
            probability: rule.probability(seen),
            score: of_window.and_then(|seen| seen.score),
            indicators: None,
            picture: None,
            axes: None,
            audio: None,
        };
        self.activate(Active::raised(&alarm, index, seen.end, signature));
        events.push(Event::Alarm(alarm.into()));
    }
}
