//! Alarms that are active when the monitor stops.

use std::fs;

use corehum_monitor::record::Event;
use corehum_monitor::{Error, Settings, log};

use crate::{Heard, PLAN, baseline, faulty, fixture, healthy, hum, replay, reports, settings, setup};

fn listen(samples: Vec<f32>, settings: &Settings) -> Heard {
    let (heard, outcome) = crate::listen(samples, setup(&PLAN, settings));
    outcome.map(|()| heard).unwrap()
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
fn an_alarm_for_a_label_that_the_plan_lacks_is_ended_and_a_torn_line_is_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    let (settings, path) =
        (settings("log.file = 'log'", folder.path()), folder.path().join("log-journal/alarms.journal"));
    listen(faulty(12), &settings);
    let journal = fs::read_to_string(&path).unwrap().replace("abnormal", "loose core");
    fs::write(&path, format!("{}\n{{\"commit\":{{\"ser{:40000}", journal.trim_end(), "")).unwrap();
    let heard = listen(healthy(1), &settings);
    assert_eq!(heard.changes(), ["=loose core", "-loose core 0 PlanChanged"]);
    assert!(heard.has_notice("damaged lines (1)") && heard.has_notice("lacks its label"));
    assert!(listen(healthy(1), &settings).changes().is_empty());

    fs::write(&path, r#"{"corehum_journal":2}"#).unwrap();
    let refusal = crate::listen(healthy(1), setup(&PLAN, &settings)).1.unwrap_err();
    assert!(refusal.to_string().contains("format version 2"), "{refusal}");
}

#[test]
fn a_plan_that_has_learnt_the_fault_ends_its_alarm_and_says_that_the_plan_changed() {
    let folder = tempfile::tempdir().unwrap();
    let settings = settings("log.file = 'log'", folder.path());
    let first = listen(faulty(12), &settings);
    let (second, _) = crate::listen(faulty(21), setup(&baseline(&hum(40, 0.05, 1)), &settings));
    assert_eq!(second.changes(), ["=abnormal", "-abnormal 20 PlanChanged"]);
    let fingerprints = [first, second].map(|heard| {
        let own = heard.records[0].fingerprint.clone();
        assert!(heard.records.iter().all(|record| record.fingerprint == own));
        own.unwrap()
    });
    assert_ne!(fingerprints[0], fingerprints[1]);
    assert_eq!(reports::data(&folder.path().join("log"), ..)["alarms"][0]["ending"], "plan_changed");
}

#[test]
fn the_journal_and_the_log_come_back_after_their_folder_is_deleted() {
    let folder = tempfile::tempdir().unwrap();
    let settings = settings("log.file = 'state/log'", folder.path());
    let tidy_and_stop = |heard: &Heard| {
        heard.windows.len() == 12 && (0..9).any(|_| fs::remove_dir_all(folder.path().join("state")).is_ok())
    };
    crate::watch_until(crate::card(faulty(12)), &settings, &tidy_and_stop).unwrap();
    assert_eq!(listen(healthy(21), &settings).changes(), ["=abnormal", "-abnormal 20"]);
}

#[test]
#[cfg(target_os = "linux")]
fn an_alarm_that_a_full_log_refused_is_written_by_the_next_run() {
    let folder = tempfile::tempdir().unwrap();
    let first = listen(faulty(12), &settings("log.file = '/dev/full'\nmqtt.outbox = 'box'", folder.path()));
    assert!(first.has_notice("the log has not taken 1 of the alarms and clears; they wait in"));
    for _ in 0..2 {
        listen(healthy(1), &settings("log.file = 'log'\nmqtt.outbox = 'box'", folder.path()));
    }
    let mut logged = Heard::default();
    log::read(&folder.path().join("log"), |record| logged.records.push(record)).unwrap();
    assert_eq!(logged.changes(), ["+abnormal 10", "=abnormal", "=abnormal"]);

    let (heard, outcome) = crate::listen(faulty(12), setup(&PLAN, &settings("log.file = '/dev/full'", folder.path())));
    assert!(matches!(outcome, Err(Error::Lost(why)) if why.contains("no journal keeps them")));
    assert!(matches!(&heard.records.last().unwrap().event, Event::Stop { error: Some(_), .. }));
}

#[test]
fn the_journal_stays_small_however_many_alarms_pass_through_it() {
    let folder = tempfile::tempdir().unwrap();
    let settings = settings("log.file = 'log'\nalarms = { raise_seconds = 1, clear_seconds = 1 }", folder.path());
    let flapping = [[faulty(1), healthy(1)].concat().repeat(90), faulty(1)].concat();
    assert_eq!(listen(flapping, &settings).changes().len(), 181);
    assert!(folder.path().join("log-journal/alarms.journal").metadata().unwrap().len() < 70_000);
    assert_eq!(listen(faulty(1), &settings).changes(), ["=abnormal"]);
}

/// The fixture is what release 0.1.0 left when it was killed with its broker down: an alarm, its clear, another alarm.
#[test]
fn what_the_first_release_left_carries_over() {
    let folder = tempfile::tempdir().unwrap();
    for part in ["", "t1-active", "t1-outbox"] {
        fs::create_dir_all(folder.path().join(part)).unwrap();
        let files = fixture("state-1").join(part).read_dir().unwrap().map(Result::unwrap);
        for file in files.filter(|file| file.path().is_file()) {
            fs::copy(file.path(), folder.path().join(part).join(file.file_name())).unwrap();
        }
    }
    let settings = settings("log.file = 't1.jsonl'", folder.path());
    let heard = listen(faulty(12), &settings);
    assert_eq!(heard.changes(), ["=abnormal"]);
    assert!(heard.has_notice("the broker has not taken 3"));
    assert!(!folder.path().join("t1-active").exists() && !folder.path().join("t1-outbox").exists());

    let heard = listen(healthy(21), &settings);
    assert_eq!(heard.changes(), ["=abnormal", "-abnormal 20"]);
    assert!(heard.has_notice("the broker has not taken 4"));
    let page = reports::data(&folder.path().join("t1.jsonl"), ..);
    assert!(page["alarms"].as_array().unwrap().iter().map(|alarm| &alarm["ending"]).eq(["cleared"; 2]));
}

#[test]
fn a_journal_of_format_1_still_reads() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(fixture("journal-1/alarms.journal"), folder.path().join("alarms.journal")).unwrap();
    let heard = listen(healthy(1), &settings("mqtt.outbox = '.'", folder.path()));
    assert_eq!(heard.changes(), ["=abnormal"]);
    assert!(heard.has_notice("the broker has not taken 3") && !heard.has_notice("damaged"));
}

#[test]
fn the_count_towards_an_alarm_outlasts_a_restart_but_not_its_plan() {
    let folder = tempfile::tempdir().unwrap();
    let settings = settings("log.file = 'log'", folder.path());
    assert!(listen(faulty(7), &settings).changes().is_empty());
    assert!(replay(&[faulty(7)], &settings).unwrap().changes().is_empty());
    let other = setup(&baseline(&hum(40, 0.0, 5)), &settings);
    let runs = [(); 2].map(|()| crate::listen(faulty(7), other.clone()).0);
    assert_eq!(runs.each_ref().map(Heard::changes), [&[][..], &["+abnormal 3"]]);
    assert!(runs[1].records.iter().any(|record| matches!(&record.event, Event::Alarm(alarm) if alarm.onset == -7.0)));

    fs::write(folder.path().join("log-journal/sensors.json"), "{").unwrap();
    assert!(listen(faulty(1), &settings).has_notice("passed over"));
}

#[test]
fn a_drift_is_measured_from_the_lowest_score_of_any_run() {
    let folder = tempfile::tempdir().unwrap();
    let settings = settings("log.file = 'log'\nalarms.raise_seconds = 9999", folder.path());
    listen(healthy(601), &settings);
    assert!(listen(faulty(601), &settings).records.iter().any(|record| matches!(record.event, Event::Warning(_))));
}
