//! When alarms raise and clear.
//!
//! Each condition weighs seconds of evidence rather than counting a run of windows. So a fault that comes and goes
//! still raises, and a stray window neither raises an alarm nor keeps one up.

use corehum_engine::Status;
use corehum_engine::format::Labels;

use crate::error::ensure;
use crate::record::{Clear, Condition, rounded};
use crate::settings::{AlarmSettings, Positive, Timing};
use crate::{Result, Time};

const RAISE_SECONDS: f64 = 10.0;
const CLEAR_SECONDS: f64 = 20.0;
/// The default persistence is at least this many windows, since a brief event can touch two.
const FEWEST_WINDOWS: f64 = 2.5;
const CONFIDENCE: f64 = 0.9;
/// What a healthy second takes off the evidence. A condition raises if it holds for over a third of the time.
const HEALTHY_DECAY: f64 = 0.5;
/// What a second of some other trouble takes off, so that a model torn between two faults raises both.
const TROUBLED_DECAY: f64 = 0.25;
/// What a second of the condition takes off the calm. An alarm clears if it holds for under a sixth of the time.
const RELAPSE: f64 = 5.0;
/// Sums of strides fall just short of round numbers.
const ROUNDING: f64 = 1e-6;

/// What a stretch of the signal showed.
#[derive(Clone, Copy, Debug)]
pub struct Observation {
    pub status: Status,
    /// The label's index and probability, if the status is `Ok`.
    pub class: Option<(usize, f32)>,
    /// How much signal it adds.
    pub seconds: f64,
    /// The position at which it ends.
    pub end: f64,
}

/// An alarm that has just raised or cleared.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Raised { id: String, condition: Condition, critical: bool, onset: f64 },
    Cleared(Clear),
}

pub struct Alarms {
    trackers: Vec<Tracker>,
    healthy: Vec<bool>,
    confidence: f64,
    ids: Ids,
}

/// Numbers a run's alarms after the moment that it began.
struct Ids {
    run: String,
    issued: u64,
}

impl Ids {
    fn new() -> Self {
        Self { run: Time::now().to_string().replace(['-', ':', '.'], ""), issued: 0 }
    }

    fn issue(&mut self) -> String {
        self.issued += 1;
        format!("{}-{}", self.run, self.issued)
    }
}

struct Tracker {
    condition: Condition,
    class: Option<usize>,
    critical: bool,
    raise_seconds: f64,
    clear_seconds: f64,
    state: State,
}

enum State {
    Quiet { evidence: f64, onset: f64 },
    Active { calm: f64, id: String, raised_at: f64 },
}

const QUIET: State = State::Quiet { evidence: 0.0, onset: 0.0 };

/// What an observation says about one condition.
enum Bearing {
    Present,
    Absent { decay: f64 },
    CannotTell,
}

impl Alarms {
    /// `window_seconds` is the longer of a window and a stride.
    pub fn new(labels: &Labels, settings: &AlarmSettings, window_seconds: f64) -> Result<Self> {
        ensure!(
            !labels.healthy.is_empty(),
            "the model does not say which of its labels are healthy; compile it with --healthy LABEL"
        );
        let faults: Vec<_> = labels.names.iter().filter(|label| !labels.healthy.contains(label)).collect();
        for label in settings.labels.keys().chain(&settings.critical) {
            ensure!(faults.contains(&label), "`alarms` names {label:?}, but the model's faults are {faults:?}");
        }
        let confidence = settings.confidence.map_or(CONFIDENCE, Positive::get);
        ensure!(confidence <= 1.0, "`alarms.confidence` is {confidence}; expected a probability, such as {CONFIDENCE}");

        let seconds = |own: Option<Positive>, shared, default: f64| {
            own.or(shared).map_or(default.max(FEWEST_WINDOWS * window_seconds), Positive::get) - ROUNDING
        };
        let tracker = |condition, timing: Timing| Tracker {
            condition,
            class: None,
            critical: false,
            raise_seconds: seconds(timing.raise_seconds, settings.raise_seconds, RAISE_SECONDS),
            clear_seconds: seconds(timing.clear_seconds, settings.clear_seconds, CLEAR_SECONDS),
            state: QUIET,
        };
        let mut trackers =
            vec![tracker(Condition::Sensor, settings.sensor), tracker(Condition::Unfamiliar, settings.unfamiliar)];
        let healthy: Vec<_> = labels.names.iter().map(|label| labels.healthy.contains(label)).collect();
        for (class, label) in labels.names.iter().enumerate().filter(|(class, _)| !healthy[*class]) {
            let timing = settings.labels.get(label).copied().unwrap_or_default();
            let critical = labels.critical.contains(label) || settings.critical.contains(label);
            let condition = Condition::Fault { label: label.clone() };
            trackers.push(Tracker { class: Some(class), critical, ..tracker(condition, timing) });
        }
        Ok(Self { trackers, healthy, confidence, ids: Ids::new() })
    }

    /// Takes up an alarm of an earlier run, which then clears as any other does. `raised_at` is a position before 0.
    ///
    /// Returns `false` if nothing could ever clear it, as when the model no longer has its label.
    pub fn resume(&mut self, id: &str, condition: &Condition, raised_at: f64) -> bool {
        let is_free = |tracker: &&mut Tracker| tracker.condition == *condition && !tracker.is_active();
        let Some(tracker) = self.trackers.iter_mut().find(is_free) else { return false };
        tracker.state = State::Active { calm: 0.0, id: id.to_owned(), raised_at };
        true
    }

    pub fn observe(&mut self, seen: Observation) -> Vec<Change> {
        let healthy = seen.class.is_some_and(|(class, _)| self.healthy[class]);
        let confident = seen.class.is_some_and(|(_, probability)| probability >= self.confidence as f32);
        let step = |tracker: &mut Tracker| tracker.step(seen, tracker.bearing(seen, healthy), confident, &mut self.ids);
        self.trackers.iter_mut().filter_map(step).collect()
    }

    pub fn active(&self) -> Vec<Condition> {
        self.trackers.iter().filter(|tracker| tracker.is_active()).map(|tracker| tracker.condition.clone()).collect()
    }
}

impl Tracker {
    fn is_active(&self) -> bool {
        matches!(self.state, State::Active { .. })
    }

    /// A failed sensor says nothing about the machine, and unfamiliar input nothing about any one fault.
    fn bearing(&self, seen: Observation, healthy: bool) -> Bearing {
        let present = match self.condition {
            Condition::Sensor => Some(seen.status.is_sensor_fault()),
            Condition::Unfamiliar => (!seen.status.is_sensor_fault()).then_some(seen.status == Status::Unfamiliar),
            Condition::Fault { .. } => seen.class.map(|(class, _)| Some(class) == self.class),
        };
        match present {
            Some(true) => Bearing::Present,
            Some(false) => Bearing::Absent { decay: if healthy { HEALTHY_DECAY } else { TROUBLED_DECAY } },
            None => Bearing::CannotTell,
        }
    }

    fn step(&mut self, seen: Observation, bearing: Bearing, confident: bool, ids: &mut Ids) -> Option<Change> {
        let urgent = self.critical && confident;
        match (&mut self.state, bearing) {
            (_, Bearing::CannotTell) => {}
            (State::Quiet { evidence, .. }, Bearing::Absent { decay }) => {
                *evidence = (*evidence - decay * seen.seconds).max(0.0);
            }
            (State::Quiet { evidence, onset }, Bearing::Present) => {
                if *evidence == 0.0 {
                    *onset = seen.end - seen.seconds;
                }
                let onset = *onset;
                *evidence += seen.seconds;
                if urgent || *evidence >= self.raise_seconds {
                    let (id, condition) = (ids.issue(), self.condition.clone());
                    self.state = State::Active { calm: 0.0, id: id.clone(), raised_at: seen.end };
                    return Some(Change::Raised { id, condition, critical: self.critical, onset });
                }
            }
            (State::Active { calm, .. }, Bearing::Present) => {
                *calm = if urgent { 0.0 } else { (*calm - RELAPSE * seen.seconds).max(0.0) };
            }
            (State::Active { calm, id, raised_at }, Bearing::Absent { .. }) => {
                *calm += seen.seconds;
                if *calm >= self.clear_seconds {
                    let (id, seconds) = (std::mem::take(id), rounded(seen.end - *raised_at));
                    self.state = QUIET;
                    return Some(Change::Cleared(Clear { id, condition: self.condition.clone(), seconds }));
                }
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels() -> Labels {
        let names = ["healthy", "a", "b", "critical"].map(String::from).to_vec();
        Labels { healthy: names[..1].to_vec(), critical: names[3..].to_vec(), names }
    }

    /// Plays one window for each letter: healthy `.`, a label's initial, unsure of critical `?`, unfamiliar or silent.
    fn play_with(settings: &AlarmSettings, seconds: f64, script: &[(&str, usize)]) -> Vec<String> {
        let mut alarms = Alarms::new(&labels(), settings, seconds).unwrap();
        let letters = script.iter().flat_map(|(pattern, times)| pattern.repeat(*times).into_bytes());
        let mut changes = Vec::new();
        for (window, letter) in letters.enumerate() {
            let (status, class) = match letter {
                b'u' => (Status::Unfamiliar, None),
                b's' => (Status::Silent, None),
                b'?' => (Status::Ok, Some((3, 0.6))),
                _ => (Status::Ok, b".abc".iter().position(|&known| known == letter).map(|class| (class, 0.95))),
            };
            let end = (window + 1) as f64 * seconds;
            changes.extend(alarms.observe(Observation { status, class, seconds, end }).into_iter().map(|change| {
                match change {
                    Change::Raised { condition, onset, .. } => format!("+{condition} {onset:.0}-{end:.0}"),
                    Change::Cleared(Clear { condition, .. }) => format!("-{condition} {end:.0}"),
                }
            }));
        }
        changes
    }

    fn play(script: &[(&str, usize)]) -> Vec<String> {
        play_with(&AlarmSettings::default(), 1.0, script)
    }

    #[test]
    fn a_fault_outlasts_a_dead_sensor_and_unfamiliar_input() {
        let changes = play(&[(".", 30), ("a", 30), ("s", 30), ("u", 30), (".", 30)]);
        let expected = [
            "+a 30-40",
            "+sensor fault 60-70",
            "+unfamiliar input 90-100",
            "-sensor fault 110",
            "-unfamiliar input 140",
            "-a 140",
        ];
        assert_eq!(changes, expected);
    }

    #[test]
    fn stray_windows_neither_raise_an_alarm_nor_keep_one_up() {
        assert!(play(&[("a...s...u...?...", 500)]).is_empty());
        assert_eq!(play(&[("aaaaaaaaab", 50), (".........a", 20)]), ["+a 0-12", "-a 537"]);
        assert!(play_with(&AlarmSettings::default(), 30.0, &[("..aa....", 9)]).is_empty());
    }

    #[test]
    fn a_fault_that_comes_and_goes_raises_once() {
        assert_eq!(play(&[("a.", 200), ("a...", 200)]), ["+a 0-37"]);
        assert_eq!(play(&[("ab", 200)]), ["+a 0-25", "+b 1-26"]);
    }

    #[test]
    fn a_critical_label_raises_on_one_confident_window_or_on_persistence() {
        assert_eq!(play(&[(".", 5), ("c", 1), (".", 19), ("c", 1), (".", 30)]), ["+critical 5-6", "-critical 46"]);
        assert_eq!(play(&[("?", 30)]), ["+critical 0-10"]);
    }

    #[test]
    fn timing_is_in_seconds_and_per_label() {
        let seconds = |seconds| Positive::try_from(seconds).ok();
        let own = [("a".into(), Timing { raise_seconds: seconds(4.0), clear_seconds: None })];
        let settings = AlarmSettings { labels: own.into(), clear_seconds: seconds(8.0), ..AlarmSettings::default() };
        for (window, count) in [(0.16, 100), (2.0, 8)] {
            let changes = play_with(&settings, window, &[("a", count), ("b", count), (".", count)]);
            assert_eq!(changes, ["+a 0-4", "-a 24", "+b 16-26", "-b 40"]);
        }
    }

    #[test]
    fn a_model_without_healthy_labels_and_a_mistyped_label_are_refused() {
        let refusal = |labels, settings| Alarms::new(&labels, &settings, 1.0).err().unwrap().to_string();
        assert!(refusal(Labels { healthy: Vec::new(), ..labels() }, AlarmSettings::default()).contains("--healthy"));
        let settings = AlarmSettings { critical: vec!["aa".into()], ..AlarmSettings::default() };
        assert!(refusal(labels(), settings).contains(r#""aa", but the model's faults are ["a", "b", "critical"]"#));
    }
}
