//! The conditions that raise alarms, how long each must last, and what an observation says of it.

use corehum_engine::Status;
use corehum_engine::format::Labels;

use super::Observation;
use crate::Result;
use crate::error::ensure;
use crate::record::Condition;
use crate::settings::{AlarmSettings, Positive, Timing};

/// The default seconds to raise and to clear.
const USUAL: [f64; 2] = [10.0, 20.0];
/// Lorries, voices and gusts are unfamiliar too, for minutes at a time.
const UNFAMILIAR: [f64; 2] = [600.0, 120.0];
const LASTING: [f64; 2] = [6.0 * 3_600.0, 1_800.0];
pub const LASTING_LABEL: &str = "lasting change";
/// The default persistence is at least this many windows, since a brief event can touch two.
const FEWEST_WINDOWS: f64 = 2.5;
/// What a healthy second takes off the evidence. A condition raises if it holds for over a third of the time.
pub const HEALTHY_DECAY: f64 = 0.5;
/// What a second of some other trouble takes off, so that a model torn between two faults raises both.
const TROUBLED_DECAY: f64 = 0.25;
/// Showers come and go for days, so a lasting change must hold for over two thirds of the time.
const WEATHER_DECAY: f64 = 2.0;
/// Sums of strides fall just short of round numbers.
const ROUNDING: f64 = 1e-6;

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Sensor,
    Unfamiliar,
    /// The label with this index.
    Label(usize),
    /// Sound that is not locked to the mains, and differs from all that a hum baseline has learnt.
    Background,
}

pub struct Rule {
    pub subject: Subject,
    pub condition: Condition,
    pub critical: bool,
    pub raise_seconds: f64,
    pub clear_seconds: f64,
}

/// What an observation says about one condition.
#[derive(Clone, Copy, PartialEq)]
pub enum Bearing {
    Present,
    Absent { decay: f64 },
    CannotTell,
}

impl Rule {
    /// `window_seconds` is the longer of a window and a stride.
    pub fn all(labels: &Labels, settings: &AlarmSettings, window_seconds: f64) -> Result<Vec<Self>> {
        ensure!(
            !labels.healthy.is_empty() || labels.are_independent(),
            "the model does not say which of its labels are healthy; compile it with --healthy LABEL"
        );
        let faults: Vec<_> = labels.names.iter().filter(|label| !labels.healthy.contains(label)).collect();
        for label in settings.labels.keys().chain(&settings.critical) {
            ensure!(faults.contains(&label), "`alarms` names {label:?}, but the model's faults are {faults:?}");
        }
        let or_shared = |own: Timing| Timing {
            raise_seconds: own.raise_seconds.or(settings.raise_seconds),
            clear_seconds: own.clear_seconds.or(settings.clear_seconds),
        };
        let seconds = |chosen: Option<Positive>, default: f64| {
            chosen.map_or(default.max(FEWEST_WINDOWS * window_seconds), Positive::get) - ROUNDING
        };
        let rule = |subject, condition, timing: Timing, [raise, clear]: [f64; 2]| Self {
            subject,
            condition,
            critical: false,
            raise_seconds: seconds(timing.raise_seconds, raise),
            clear_seconds: seconds(timing.clear_seconds, clear),
        };
        let mut rules = vec![
            rule(Subject::Sensor, Condition::Sensor, or_shared(settings.sensor), USUAL),
            rule(Subject::Unfamiliar, Condition::Unfamiliar, or_shared(settings.unfamiliar), UNFAMILIAR),
        ];
        for (class, label) in labels.names.iter().enumerate().filter(|(_, label)| faults.contains(label)) {
            let timing = or_shared(settings.labels.get(label).copied().unwrap_or_default());
            let critical = labels.critical.contains(label) || settings.critical.contains(label);
            let condition = Condition::Fault { label: label.clone() };
            rules.push(Self { critical, ..rule(Subject::Label(class), condition, timing, USUAL) });
        }
        let condition = Condition::Fault { label: LASTING_LABEL.into() };
        rules.push(rule(Subject::Background, condition, settings.lasting_change, LASTING));
        Ok(rules)
    }

    /// The probability of its label, if it has one and that holds.
    pub fn probability(&self, seen: &Observation<'_>) -> Option<f32> {
        let own = seen.classes.iter().find(|&&(class, _)| self.subject == Subject::Label(class));
        own.map(|&(_, probability)| probability)
    }

    /// A failed sensor says nothing about the machine, unfamiliar input nothing about any one fault, and a masked
    /// window nothing but that other sound is loud.
    pub fn bearing(&self, seen: &Observation<'_>, is_healthy: bool) -> Bearing {
        let (is_masked, sensor_works) = (seen.status == Status::Masked, !seen.status.is_sensor_fault());
        let present = match self.subject {
            Subject::Background => {
                sensor_works.then_some(is_masked || seen.background.as_ref().is_some_and(|(score, _)| *score > 1.0))
            }
            _ if is_masked => None,
            Subject::Sensor => Some(!sensor_works),
            Subject::Unfamiliar => sensor_works.then_some(seen.status == Status::Unfamiliar),
            Subject::Label(_) => (seen.status == Status::Ok).then(|| self.probability(seen).is_some()),
        };
        match present {
            Some(true) => Bearing::Present,
            Some(false) if self.subject == Subject::Background => Bearing::Absent { decay: WEATHER_DECAY },
            Some(false) => Bearing::Absent { decay: if is_healthy { HEALTHY_DECAY } else { TROUBLED_DECAY } },
            None => Bearing::CannotTell,
        }
    }
}
