//! Writing and reading the log.

use std::fs::{self, File};
use std::path::Path;

use corehum_monitor::record::Event;
use corehum_monitor::{Record, log};

use crate::{PLAN, faulty, fixture, healthy, listen, replay, reports, settings, setup};

fn read(path: &Path) -> (Vec<Record>, usize) {
    let mut records = Vec::new();
    let damaged = log::read(path, |record| records.push(record)).unwrap();
    (records, damaged)
}

#[test]
fn the_log_holds_every_record_and_goes_on_after_a_torn_line() {
    let folder = tempfile::tempdir().unwrap();
    let (settings, path) = (settings("log.file = 'new/t1.jsonl'", folder.path()), folder.path().join("new/t1.jsonl"));
    let first = replay(&[faulty(12)], &settings).unwrap().records;
    let torn = [&fs::read(&path).unwrap()[..], br#"{"event":"heartb"#].concat();
    fs::write(&path, &torn).unwrap();
    let second = replay(&[healthy(3)], &settings).unwrap().records;
    assert_eq!(read(&path), ([first, second].concat(), 1));
    assert!(fs::read(&path).unwrap().starts_with(&torn));
}

#[test]
fn rotation_keeps_the_newest_records_in_order_and_each_file_describes_itself() {
    let folder = tempfile::tempdir().unwrap();
    let text = "heartbeat_seconds = 1\nlog = { file = 't1', file_megabytes = 0.002, old_files = 3 }";
    fs::write(folder.path().join("t1.0"), "someone's notes").unwrap();
    let heard = replay(&[healthy(60)], &settings(text, folder.path())).unwrap();
    fs::remove_file(folder.path().join("t1.0")).unwrap();

    let files = log::files(&folder.path().join("t1")).unwrap();
    assert!(files.len() == 4 && files.iter().all(|file| file.metadata().unwrap().len() <= 2_000), "{files:?}");
    let (records, damaged) = read(&folder.path().join("t1"));
    let (headers, rest): (Vec<_>, Vec<_>) =
        records.into_iter().partition(|record| matches!(record.event, Event::Continue(_)));
    assert!(damaged == 0 && headers.len() == 4 && rest.len() > 8 && heard.records.ends_with(&rest));
}

#[test]
fn a_file_that_is_not_a_log_or_is_in_use_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (settings, path) = (settings("log.file = 'hum.wav'", folder.path()), folder.path().join("hum.wav"));
    let refusal = || replay(&[healthy(1)], &settings).err().unwrap().to_string();
    fs::write(&path, "RIFF").unwrap();
    assert!(refusal().contains("not a corehum log"));
    assert_eq!(fs::read(&path).unwrap(), b"RIFF");

    let in_use = File::create(&path).unwrap();
    in_use.lock().unwrap();
    assert!(refusal().contains("another monitor"));
}

#[test]
#[cfg(unix)]
fn a_link_to_a_log_stays_a_link_to_its_newest_file() {
    let folder = tempfile::tempdir().unwrap();
    let (link, disk) = (folder.path().join("link"), folder.path().join("disk"));
    fs::create_dir(&disk).unwrap();
    std::os::unix::fs::symlink("disk/log", &link).unwrap();
    let text = "heartbeat_seconds = 1\nlog = { file = 'link', file_megabytes = 0.002 }";
    let heard = replay(&[faulty(12)], &settings(text, folder.path())).unwrap();
    assert!(link.is_symlink() && disk.join("log.1").exists() && disk.join("log-evidence").exists());
    assert!(read(&link).0.len() > heard.records.len());
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_one_notice_and_stops_no_alarm_but_the_watch_ends_in_an_error() {
    let (heard, outcome) = listen(faulty(12), setup(&PLAN, &settings("log.file = '/dev/full'", ".".as_ref())));
    let is_complaint =
        |record: &&Record| matches!(&record.event, Event::Notice { message } if message.contains("No space"));
    assert_eq!(heard.records.iter().filter(is_complaint).count(), 1);
    assert_eq!(heard.changes(), ["+abnormal 10"]);
    assert!(outcome.unwrap_err().to_string().contains("the log has not taken 1"));
}

#[test]
fn a_log_of_format_1_still_reads_and_a_later_format_is_refused() {
    let text = fs::read_to_string(fixture("log-1.jsonl")).unwrap();
    let (records, damaged) = read(&fixture("log-1.jsonl"));
    assert_eq!(damaged, 0);
    assert!(records.iter().map(Record::to_json).eq(text.lines()));

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("later.jsonl");
    fs::write(&path, text.replace(r#""event":"notice""#, r#""event":"novel","extra":1"#)).unwrap();
    assert_eq!((read(&path).0.len(), read(&path).1), (records.len() - 1, 1));
    fs::write(&path, text.replace(r#""version":1"#, r#""version":2"#)).unwrap();
    assert!(log::read(&path, drop).unwrap_err().to_string().contains("format version 2"));
}

#[test]
fn a_replay_is_marked_and_stays_out_of_a_live_log_and_its_report() {
    let folder = tempfile::tempdir().unwrap();
    let (settings, path) = (settings("log.file = 't1.jsonl'", folder.path()), folder.path().join("t1.jsonl"));
    let alarms = |log: &Path| reports::data(log, ..)["alarms"].as_array().unwrap().len();
    assert!(replay(&[faulty(12)], &settings).unwrap().records.iter().all(|record| record.replay));
    assert_eq!(alarms(&path), 1);
    assert!(listen(healthy(1), setup(&PLAN, &settings)).0.records.iter().all(|record| !record.replay));
    assert_eq!(alarms(&path), 0);

    let live = fs::read(&path).unwrap();
    assert!(replay(&[faulty(12)], &settings).unwrap().has_notice("t1-replay.jsonl instead"));
    assert!(fs::read(&path).unwrap() == live && alarms(&folder.path().join("t1-replay.jsonl")) == 1);
    assert_eq!(folder.path().join("t1-evidence").read_dir().unwrap().count(), 1);
}
