//! Scripts of windows, and the alarms that they must give.

use corehum_engine::Status;
use corehum_engine::screening::{Finding, Symptom};

use super::*;
use crate::settings::{Positive, Timing};

fn labels() -> Labels {
    let names = ["healthy", "a", "b", "critical"].map(String::from).to_vec();
    Labels { healthy: names[..1].to_vec(), critical: names[3..].to_vec(), names, ..Labels::default() }
}

/// Plays a window a letter: healthy `.`, a label's initial, unsure of critical `?`, unfamiliar, masked or silent.
/// A capital is that label during a silence, and `H` a healthy window during one.
fn play_with(settings: &AlarmSettings, seconds: f64, script: &[(&str, usize)]) -> Vec<String> {
    let mut alarms = Alarms::new(&labels(), settings, seconds).unwrap();
    let letters = script.iter().flat_map(|(pattern, times)| pattern.repeat(*times).into_bytes());
    let mut changes = Vec::new();
    for (window, letter) in letters.enumerate() {
        let (status, class) = match letter.to_ascii_lowercase() {
            b'h' => (Status::Ok, Some((0, 0.95))),
            b'u' => (Status::Unfamiliar, None),
            b's' => (Status::Silent, None),
            b'm' => (Status::Masked, None),
            b'?' => (Status::Ok, Some((3, 0.6))),
            letter => (Status::Ok, b".abc".iter().position(|&known| known == letter).map(|class| (class, 0.95))),
        };
        let end = (window + 1) as f64 * seconds;
        let (classes, is_silenced) = (Vec::from_iter(class), letter.is_ascii_uppercase());
        let seen = Observation { classes, is_silenced, ..Observation::without_window(status, seconds, end) };
        changes.extend(alarms.observe(&seen).iter().map(|event| describe(event, end)));
    }
    changes
}

fn describe(event: &Event, end: f64) -> String {
    match event {
        Event::Alarm(alarm) => format!("+{} {:.0}-{end:.0}", alarm.condition, alarm.onset),
        Event::Clear(clear) => format!("-{} {end:.0}", clear.condition),
        other => panic!("{other:?}"),
    }
}

fn play(script: &[(&str, usize)]) -> Vec<String> {
    play_with(&AlarmSettings::default(), 1.0, script)
}

#[test]
fn a_fault_outlasts_a_dead_sensor_and_unfamiliar_input() {
    let changes = play(&[(".", 30), ("a", 30), ("s", 30), ("u", 630), (".", 130)]);
    let expected = [
        "+a 30-40",
        "+sensor fault 60-70",
        "-sensor fault 110",
        "+unfamiliar input 90-690",
        "-a 740",
        "-unfamiliar input 840",
    ];
    assert_eq!(changes, expected);
}

#[test]
fn a_silence_holds_back_only_the_raising_of_what_outlasts_it() {
    assert_eq!(play(&[("A", 500), ("a", 1)]), ["+a 0-501"]);
    assert_eq!(play(&[("C", 5), ("c", 1)]), ["+critical 0-6"]);
    assert!(play(&[("S", 500), ("A", 500), ("H", 20), (".a..", 20)]).is_empty());
    assert_eq!(play(&[("a", 10), ("H", 20)]), ["+a 0-10", "-a 30"]);
}

#[test]
fn labels_that_hold_at_once_raise_and_clear_apart() {
    let labels = Labels { names: vec!["a".into(), "b".into()], thresholds: vec![0.5; 2], ..Labels::default() };
    let (mut alarms, mut changes) = (Alarms::new(&labels, &AlarmSettings::default(), 1.0).unwrap(), Vec::new());
    for end in 1..100 {
        let classes = [(0, 1..=30), (1, 6..=50)].into_iter().filter(|(_, span)| span.contains(&end));
        let (classes, end) = (classes.map(|(class, _)| (class, 0.8)).collect(), f64::from(end));
        let events = alarms.observe(&Observation { classes, ..Observation::without_window(Status::Ok, 1.0, end) });
        changes.extend(events.iter().map(|event| describe(event, end)));
    }
    assert_eq!(changes, ["+a 0-10", "+b 5-15", "-a 50", "-b 70"]);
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

#[test]
fn spells_of_unfamiliar_input_page_nobody_unless_the_settings_say_so() {
    let lorries = [("u", 300), (".", 900)].repeat(20);
    assert!(play(&lorries).is_empty());
    let settings = AlarmSettings { raise_seconds: "10".parse().ok(), ..AlarmSettings::default() };
    assert_eq!(play_with(&settings, 1.0, &lorries[..1]), ["+unfamiliar input 0-10"]);
}

#[test]
fn alarms_hold_still_while_the_hum_is_masked() {
    assert_eq!(play(&[("a", 6), ("m", 100), ("a", 4), (".", 15), ("m", 100), (".", 5)]), ["+a 0-110", "-a 230"]);
}

/// A baseline's alarms, fed with what its windows show.
struct Yard {
    alarms: Alarms,
    position: f64,
    events: Vec<Event>,
    random: fastrand::Rng,
    /// Whether noise hides every finding.
    is_raining: bool,
    background: f32,
    /// Where the findings lie.
    low_hz: f32,
}

const HOUR: usize = 3_600;

impl Yard {
    fn new() -> Self {
        let names = ["normal", "abnormal"].map(String::from).to_vec();
        let labels = Labels { healthy: names[..1].to_vec(), names, ..Labels::default() };
        let (alarms, random) =
            (Alarms::new(&labels, &AlarmSettings::default(), 1.0).unwrap(), fastrand::Rng::with_seed(1));
        Self { alarms, position: 0.0, events: Vec::new(), random, is_raining: false, background: 0.5, low_hz: 175.0 }
    }

    /// Windows in which these symptoms have moved by so many dB. The score scatters, and passes 1 at 2.5 dB.
    fn hear(&mut self, seconds: usize, changes: &[(Symptom, f32)]) -> &mut Self {
        for _ in 0..seconds {
            self.position += 1.0;
            // The grid's voltage moves everything by a little, for half a minute at a time.
            let voltage = fastrand::Rng::with_seed(self.position as u64 / 30).f32() - 0.5;
            let scatter = voltage + 1.5 * (self.random.f32() - 0.5);
            let finding = |&(symptom, change_db): &(Symptom, f32)| Finding {
                channel: None,
                symptom,
                harmonic: 4,
                low_hz: self.low_hz,
                high_hz: self.low_hz + 50.0,
                change_db: change_db + scatter,
            };
            let findings: Vec<_> = changes.iter().map(finding).filter(|found| found.change_db.abs() > 1.5).collect();
            let score = findings.iter().map(|found| found.change_db.abs() / 2.5).fold(0.45, f32::max);
            let is_raining = self.is_raining;
            self.events.extend(self.alarms.observe(&Observation {
                classes: vec![(usize::from(score > 1.0), 0.8)],
                score: Some(score),
                shown: findings.iter().copied().filter(|found| found.change_db.abs() > 2.5).collect(),
                findings,
                background: Some((self.background, Vec::new())),
                could_show: Box::new(move |_| !is_raining),
                ..Observation::without_window(Status::Ok, 1.0, self.position)
            }));
        }
        self
    }

    /// Half a dB an hour, between these levels.
    fn drift(&mut self, from_db: usize, to_db: usize) -> &mut Self {
        for minute in 120 * from_db..120 * to_db {
            let change_db = minute as f32 / 120.0;
            self.hear(60, &[(Symptom::EvenHarmonics, change_db), (Symptom::OddHarmonics, 0.7 * change_db)]);
        }
        self
    }

    fn restart(&mut self, is_other_plan: bool) -> &mut Self {
        self.alarms = Self::new().alarms;
        for event in &self.events {
            let is_over = self.events.iter().any(|later| later.ends().is_some() && later.ends() == event.opens());
            assert!(is_over || self.alarms.resume(event, 0.0, is_other_plan, self.position).is_none());
        }
        self
    }

    /// The events so far, with each alarm's symptoms.
    fn story(&self) -> Vec<String> {
        let number = |id: &str| self.events.iter().position(|event| event.opens() == Some(id)).unwrap();
        let tell = |event: &Event| match event {
            Event::Alarm(alarm) => {
                let symptoms = alarm.findings.iter().map(|finding| format!(" {}", finding.symptom.name()));
                let worsens = alarm.worsens.iter().map(|id| format!(" worsens {}", number(id)));
                format!("{}{}", alarm.condition, symptoms.chain(worsens).collect::<String>())
            }
            Event::Clear(Clear { id, reason: None, .. }) => format!("clear {}", number(id)),
            Event::Clear(Clear { id, .. }) => format!("plan changed {}", number(id)),
            Event::Warning(_) => "warning".into(),
            _ => "warning ends".into(),
        };
        self.events.iter().map(tell).collect()
    }
}

const LOOSE: (Symptom, f32) = (Symptom::EvenHarmonics, 6.0);
const DISCHARGE: (Symptom, f32) = (Symptom::Discharge, 5.0);

#[test]
fn a_different_fault_raises_and_clears_on_its_own_also_across_a_restart() {
    let mut yard = Yard::new();
    yard.hear(HOUR, &[]).hear(HOUR, &[LOOSE]).restart(false).hear(60, &[LOOSE, DISCHARGE]).restart(false);
    yard.hear(HOUR, &[DISCHARGE]).hear(HOUR, &[]);
    assert_eq!(yard.story(), ["abnormal even-harmonics", "abnormal discharge", "clear 0", "clear 1"]);
}

#[test]
fn a_much_worse_fault_raises_once_more_and_a_little_worse_one_does_not() {
    let (mut yard, worse) = (Yard::new(), (Symptom::EvenHarmonics, 18.0));
    yard.hear(60, &[LOOSE]).hear(600, &[(Symptom::EvenHarmonics, 9.0)]);
    yard.hear(60, &[worse]).hear(60, &[LOOSE]).hear(60, &[worse]).hear(20, &[]);
    assert_eq!(yard.story(), ["abnormal even-harmonics", "abnormal even-harmonics worsens 0", "clear 0", "clear 1"]);
}

#[test]
fn rain_that_hides_a_fault_does_not_clear_it() {
    let mut yard = Yard::new();
    yard.hear(60, &[DISCHARGE]).is_raining = true;
    yard.hear(HOUR, &[]).is_raining = false;
    assert_eq!(yard.hear(60, &[DISCHARGE]).story(), ["abnormal discharge"]);
}

#[test]
fn a_slow_drift_warns_once_and_alarms_once_and_hides_no_discharge() {
    let mut yard = Yard::new();
    assert_eq!(yard.hear(HOUR, &[]).drift(0, 3).story(), ["warning", "abnormal even-harmonics"]);
    assert!(matches!(&yard.events[0], Event::Warning(warning) if warning.score < 0.76));
    assert!(matches!(&yard.events[1], Event::Alarm(alarm) if alarm.gradual));
    assert_eq!(yard.drift(3, 12).restart(false).drift(12, 15).story().len(), 2);
    yard.hear(60, &[(Symptom::EvenHarmonics, 15.0), DISCHARGE]).hear(HOUR, &[]);
    assert_eq!(yard.story()[2..], ["abnormal discharge", "clear 2", "warning ends", "clear 1"]);
}

#[test]
fn other_sound_raises_a_fault_only_once_it_has_outlasted_any_weather() {
    let mut yard = Yard::new();
    for (hours, background) in [(4, 3.0), (3, 0.5), (5, 3.0), (3, 0.5)] {
        yard.background = background;
        assert!(yard.hear(hours * HOUR, &[]).story().is_empty());
    }
    yard.background = 3.0;
    yard.hear(7 * HOUR, &[]).background = 0.5;
    assert_eq!(yard.hear(HOUR, &[]).story(), ["lasting change", "clear 0"]);
    assert_eq!(play(&[("m", 7 * HOUR)]), ["+lasting change 0-21600"]);
}

#[test]
fn a_clear_says_that_the_plan_changed_unless_the_new_plan_saw_the_fault_too() {
    assert_eq!(Yard::new().hear(12, &[LOOSE]).restart(true).hear(30, &[]).story()[1], "plan changed 0");
    assert_eq!(Yard::new().hear(12, &[LOOSE]).restart(true).hear(12, &[LOOSE]).hear(30, &[]).story()[1], "clear 0");
}

#[test]
fn a_discharge_is_no_worse_for_coming_out_in_a_band_that_was_hidden() {
    let mut yard = Yard::new();
    yard.hear(60, &[DISCHARGE]).low_hz = 2_000.0;
    assert_eq!(yard.hear(60, &[(Symptom::Discharge, 30.0)]).story(), ["abnormal discharge"]);
    assert_eq!(yard.hear(60, &[(Symptom::Discharge, 40.0)]).story()[1], "abnormal discharge worsens 0");
}

#[test]
fn a_ripple_on_a_rising_mean_raises_nothing_but_a_step_raises_at_once() {
    let (mut yard, even) = (Yard::new(), |change_db| [(Symptom::EvenHarmonics, change_db)]);
    yard.hear(HOUR, &[]).hear(HOUR, &even(1.5)).hear(40, &even(3.0)).hear(600, &even(1.5));
    assert!(yard.story().is_empty());
    assert_eq!(yard.hear(10, &[LOOSE]).story(), ["abnormal even-harmonics"]);
}
