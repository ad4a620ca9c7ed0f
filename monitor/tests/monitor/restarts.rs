//! Alarms that are active when the monitor stops.

use std::fs;

use corehum_monitor::record::Event;
use corehum_monitor::{Input, Settings};
use corehum_recording::{Recording, Windowing};

use crate::{Heard, RATE, faulty, healthy, replay, reports, settings, watch_until};

/// One run of the monitor on a live source, stopped at the end of `samples`.
fn listen(samples: Vec<f32>, settings: &Settings) -> Heard {
    let windows = samples.len() / RATE;
    let input = Input::device("card", move |_: &Windowing| Recording::from_samples(samples.clone(), RATE as f64, None));
    watch_until(input, settings, &|heard| heard.windows.len() == windows).unwrap()
}

#[test]
fn an_alarm_outlasts_restarts_is_not_raised_again_and_clears_once() {
    for place in ["log.file = 'log'", "mqtt.outbox = 'outbox'"] {
        let folder = tempfile::tempdir().unwrap();
        let settings = settings(place, folder.path());
        let runs = [faulty(12), faulty(12), healthy(19), healthy(21), healthy(1)].map(|run| listen(run, &settings));
        let expected: [&[_]; _] =
            [&["+abnormal 10"], &["=abnormal"], &["=abnormal"], &["=abnormal", "-abnormal 20"], &[]];
        assert_eq!(runs.each_ref().map(Heard::changes), expected, "{place}");

        let ids = runs.iter().flat_map(|run| &run.records).filter_map(|record| match &record.event {
            Event::Alarm(alarm) => Some(&alarm.id),
            Event::Clear(clear) => Some(&clear.id),
            _ => None,
        });
        assert!(matches!(ids.collect::<Vec<_>>()[..], [raised, cleared] if raised == cleared));
        if let Some(log) = &settings.log.file {
            let page = reports::data(log, ..);
            assert!(matches!(&page["alarms"].as_array().unwrap()[..], [alarm] if alarm["ending"] == "cleared"));
        }
    }
}

#[test]
fn a_replay_neither_takes_up_an_alarm_nor_leaves_one() {
    let folder = tempfile::tempdir().unwrap();
    let settings = settings("log.file = 'log'", folder.path());
    replay(&[faulty(12)], &settings).unwrap();
    assert_eq!(listen(faulty(12), &settings).changes(), ["+abnormal 10"]);
    assert!(replay(&[healthy(25)], &settings).unwrap().changes().is_empty());
    assert_eq!(listen(healthy(1), &settings).changes(), ["=abnormal"]);
}

#[test]
fn an_alarm_for_a_label_that_the_model_lacks_is_ended_and_a_torn_one_is_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let (settings, active) = (settings("log.file = 'log'", folder.path()), folder.path().join("log-active"));
    listen(faulty(12), &settings);
    let kept = active.read_dir().unwrap().next().unwrap().unwrap().path();
    fs::write(&kept, fs::read_to_string(&kept).unwrap().replace("abnormal", "loose core")).unwrap();
    fs::write(active.join("torn.active"), r#"{"event":"ala"#).unwrap();
    assert_eq!(listen(healthy(1), &settings).changes(), ["=loose core", "-loose core 0"]);
    assert_eq!(active.read_dir().unwrap().count(), 0);
}
