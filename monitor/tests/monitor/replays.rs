//! From a recording to alarms, heartbeats and evidence.

use corehum_engine::{Plan, Session};
use corehum_monitor::Settings;
use corehum_monitor::record::{Condition, Event};

use crate::{PICTURE, RATE, faulty, fixture, healthy, replay, settings};

#[test]
fn healthy_faulty_silent_and_healthy_again_raises_and_clears_exactly_the_right_alarms() {
    let parts = [healthy(40), faulty(30), vec![0.0; 30 * RATE], healthy(40)];
    let heard = replay(&parts, &Settings::default()).unwrap();
    assert_eq!(heard.changes(), ["+abnormal 50", "+sensor fault 80", "-sensor fault 120", "-abnormal 120"]);
    assert!(heard.windows.iter().map(|window| window.0).eq((0..140).map(f64::from)));

    let heartbeats = heard.records.iter().filter_map(|record| match &record.event {
        Event::Heartbeat(heartbeat) => Some(heartbeat),
        _ => None,
    });
    let [first, second, last] = heartbeats.collect::<Vec<_>>()[..] else { panic!("expected three heartbeats") };
    assert_eq!((first.windows, first.labels["normal"], first.labels["abnormal"]), (60, 40.0, 20.0));
    assert_eq!(first.active, [Condition::Fault { label: "abnormal".into() }]);
    assert!((first.indicators.unwrap().peak_hz - 100.0).abs() < 0.5);
    assert_eq!((second.statuses["silent"], last.seconds, last.active.len()), (30.0, 20.0, 0));
}

#[test]
fn one_odd_window_pages_nobody_unless_its_label_is_critical() {
    let parts = [healthy(10), faulty(1), healthy(30)];
    for (text, expected) in [
        ("", &[][..]),
        ("stride_seconds = 0.25", &[]),
        ("alarms.critical = ['abnormal']", &["+abnormal 11", "-abnormal 31"]),
    ] {
        assert_eq!(replay(&parts, &settings(text, ".".as_ref())).unwrap().changes(), expected, "{text}");
    }
}

#[test]
fn an_alarm_names_the_band_and_saves_its_picture_but_audio_only_when_asked() {
    for audio in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let settings = settings(&format!("log.file = 't1.jsonl'\nevidence.audio = {audio}"), folder.path());
        let heard = replay(&[healthy(5), faulty(12)], &settings).unwrap();
        let alarm = heard.records.into_iter().find_map(|record| match record.event {
            Event::Alarm(alarm) => Some(alarm),
            _ => None,
        });
        let alarm = alarm.unwrap();
        let [band] = alarm.moved_bands[..] else { panic!("{alarm:?}") };
        assert!((band.low_hz..band.high_hz).contains(&750.0) && band.high_hz - band.low_hz < 250.0, "{band:?}");
        assert!(alarm.observed.as_ref().unwrap().contains(&format!("Hz {:+.1} dB", band.change_db)), "{alarm:?}");
        assert!(band.change_db > 20.0 && alarm.onset == 5.0, "{alarm:?}");

        assert_eq!(std::fs::read(folder.path().join(alarm.picture.unwrap())).unwrap(), PICTURE);
        assert_eq!(folder.path().join("t1-evidence").read_dir().unwrap().count(), 1 + usize::from(audio));
        let saved = alarm.audio.map(|name| hound::WavReader::open(folder.path().join(name)).unwrap());
        let saved = saved.map(|wav| wav.into_samples().map(Result::unwrap).collect::<Vec<f32>>());
        assert_eq!(saved, audio.then(|| faulty(12)[9 * RATE..10 * RATE].to_vec()));
    }
}

#[test]
fn a_recording_shorter_than_a_window_is_an_error() {
    let error = replay(&[vec![0.5; 100]], &Settings::default()).err().unwrap();
    assert!(error.to_string().contains("shorter than the model's window"), "{error}");
}

#[test]
fn a_baseline_of_format_1_still_tells_healthy_from_faulty() {
    let plan = Plan::load(fixture("baseline-1.plan")).unwrap();
    let mut session = Session::new(&plan);
    assert_eq!(session.diagnose(&healthy(1)).unwrap().label(), Some("normal"));
    let diagnosis = session.diagnose(&faulty(1)).unwrap();
    assert_eq!((diagnosis.label(), diagnosis.moved_bands().count()), (Some("abnormal"), 1));
}

#[test]
fn the_packaged_settings_are_valid_with_and_without_their_comments() {
    let text = include_str!("../../../packaging/systemd/corehum.toml");
    let Settings { mqtt, web, modbus, .. } = settings(text, "/".as_ref());
    assert!(mqtt.broker.is_none() && web.listen.or(modbus.listen).is_none());
    // A setting is commented out with a bare `#`, and prose with `# `.
    let lines = text.lines().filter(|line| !line.starts_with("# ")).map(|line| line.trim_start_matches('#'));
    assert!(settings(&lines.collect::<Vec<_>>().join("\n"), "/".as_ref()).mqtt.broker.is_some());
}
