//! What a page holds. `tests/system` opens one in a browser.

use std::fs;
use std::ops::RangeBounds;
use std::path::Path;

use corehum_monitor::record::{Event, Heartbeat, Spectrum};
use corehum_monitor::report::Report;
use corehum_monitor::{Record, Time};
use serde_json::{Value, json};

use crate::{PLAN, faulty, healthy, listen, replay, settings, setup};

pub fn data(log: &Path, period: impl RangeBounds<Time>) -> Value {
    let html = Report::of(log, period).unwrap().html;
    let (_, block) = html.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(block.split_once('<').unwrap().0).unwrap()
}

#[test]
fn alarms_are_paired_with_their_ends_and_pictures_and_names_stay_text() {
    let (folder, name) = (tempfile::tempdir().unwrap(), "</script><!--/*data*/");
    let text = format!("name = '{name}'\nlog.file = 'log'\ninput.began = '2027-03-01'");
    replay(&[faulty(15), healthy(25), faulty(15)], &settings(&text, folder.path())).unwrap();
    let log = folder.path().join("log");
    let page = data(&log, ..);
    assert_eq!(page["run"]["name"], name);
    let describe =
        |alarm: &Value| json!([alarm["ending"], alarm["ended"].as_f64().unwrap() % 86_400.0, alarm["image"]]);
    let image = "data:image/png;base64,iVBORyBwaWN0dXJl";
    let alarms: Vec<_> = page["alarms"].as_array().unwrap().iter().map(describe).collect();
    assert_eq!(alarms, [json!(["cleared", 35.0, image]), json!(["stopped", 55.0, image])]);

    let since: Time = "2027-03-01T00:00:52Z".parse().unwrap();
    assert_eq!(data(&log, since..)["alarms"].as_array().unwrap().len(), 1);

    // Only evidence is embedded, whatever file a log names.
    fs::write(folder.path().join("private.png"), b"\x89PNG").unwrap();
    let picture = page["alarms"][0]["picture"].as_str().unwrap();
    fs::write(&log, fs::read_to_string(&log).unwrap().replace(picture, "private.png")).unwrap();
    assert_eq!(data(&log, ..)["alarms"][0]["image"], Value::Null);
}

#[test]
fn the_verdict_is_that_of_the_periods_end_and_close_alarms_are_one_episode() {
    let folder = tempfile::tempdir().unwrap();
    let (log, parts) = (folder.path().join("log"), [faulty(15), healthy(105), faulty(15), healthy(45), faulty(15)]);
    for (day, parts) in [("01", &parts[..4]), ("02", &parts[3..])] {
        replay(parts, &settings(&format!("log.file = 'log'\ninput.began = '2027-03-{day}'"), folder.path())).unwrap();
    }
    let page = data(&log, ..);
    let describe = |episode: &Value| json!([episode["titles"], episode["alarms"]]);
    let episodes: Vec<_> = page["episodes"].as_array().unwrap().iter().map(describe).collect();
    assert_eq!(episodes, [json!([["bands moved"], [0, 1]]), json!([["bands moved"], [2]])]);
    assert_eq!([&page["verdict"], &page["has_stopped"]], [&json!("fault"), &json!(true)]);
    replay(&[faulty(3)], &settings("log.file = 'brief'", folder.path())).unwrap();
    assert_eq!(data(&folder.path().join("brief"), ..)["verdict"], "unknown");
    let until = |time: &str| data(&log, ..time.parse::<Time>().unwrap())["verdict"].clone();
    assert_eq!(["2027-03-01T00:02:12", "2027-03-02"].map(until), ["fault", "healthy"]);

    // Most of that minute was healthy, but the alarm's spectrum is that of its fault.
    let spectrum: Spectrum = serde_json::from_value(page["alarms"][0]["spectra"][0].clone()).unwrap();
    let bands = spectrum.hz.iter().zip(spectrum.level_db.iter().zip(&spectrum.healthy_db));
    let moved: Vec<_> = bands.filter(|(_, (now, healthy))| *now - *healthy > 10.0).map(|(hertz, _)| *hertz).collect();
    assert!(!moved.is_empty() && moved.iter().all(|hertz| (hertz - 750.0).abs() < 120.0), "{moved:?}");
}

#[test]
fn an_alarm_that_is_older_than_the_log_still_decides_the_verdict() {
    let folder = tempfile::tempdir().unwrap();
    let (setup, log) = (setup(&PLAN, &settings("log.file = 'log'", folder.path())), folder.path().join("log"));
    listen(faulty(12), setup.clone()).1.unwrap();
    fs::remove_file(&log).unwrap();
    for (samples, verdict) in [(faulty(1), "fault"), (healthy(21), "healthy")] {
        listen(samples, setup.clone()).1.unwrap();
        assert_eq!(data(&log, ..)["verdict"], verdict);
    }
}

#[test]
fn a_long_log_is_merged_without_losing_a_second_or_bridging_an_outage() {
    let folder = tempfile::tempdir().unwrap();
    let line = |minute: u64| {
        let label = if minute == 777 { "abnormal" } else { "normal" };
        let heartbeat = Heartbeat { seconds: 60.0, labels: [(label.into(), 60.0)].into(), ..Heartbeat::default() };
        let time = Time::from_seconds(60.0 * minute as f64);
        let event = Event::Heartbeat(heartbeat);
        Record { event, sensor: None, time, position: 0.0, clock_unset: false, replay: false, fingerprint: None }
            .to_json()
            + "\n"
    };
    fs::write(folder.path().join("log"), (1..=30_001).chain(40_001..=60_000).map(line).collect::<String>()).unwrap();
    let trends = &data(&folder.path().join("log"), ..)["sensors"][0]["trends"];
    let spans: Vec<[f64; 2]> = serde_json::from_value(trends["spans"].clone()).unwrap();
    assert!(spans.len() == 25_001 && spans.iter().all(|[start, end]| end - start <= 120.0));
    let total = |series: usize| {
        trends["series"][series]["values"].as_array().unwrap().iter().filter_map(Value::as_f64).sum::<f64>()
    };
    assert_eq!([total(0), total(1)], [60.0 * 50_000.0, 60.0]);
}

#[test]
fn an_alarm_from_a_run_whose_clock_was_never_set_does_not_last_for_decades() {
    let folder = tempfile::tempdir().unwrap();
    let settings = settings("log.file = 'log'", folder.path());
    listen(faulty(13), setup(&PLAN, &settings)).1.unwrap();
    let year = Time::now().to_string()[..4].to_owned();
    for file in ["log", "log-journal/alarms.journal"].map(|name| folder.path().join(name)) {
        let text = fs::read_to_string(&file).unwrap().replace(r#""clock_unset":true,"#, "");
        fs::write(file, text.replace(&format!(r#""time":"{year}"#), r#""clock_unset":true,"time":"1972"#)).unwrap();
    }
    let (heard, _) = listen(healthy(21), setup(&PLAN, &settings));
    let is_brief = |record: &Record| matches!(&record.event, Event::Clear(clear) if clear.seconds == 20.0);
    let alarm = &data(&folder.path().join("log"), ..)["alarms"][0];
    let lasted = alarm["ended"].as_f64().unwrap() - alarm["raised"].as_f64().unwrap();
    // On a machine whose own clock is not set, the two runs are comparable.
    assert!(heard.records[0].clock_unset || heard.records.iter().any(is_brief) && lasted < 3_600.0, "{alarm}");
}

#[test]
fn a_clock_that_is_set_during_an_alarm_makes_it_no_longer() {
    let folder = tempfile::tempdir().unwrap();
    let (text, log) = ("log.file = 'log'\ninput.began = '2027-03-01'", folder.path().join("log"));
    let records = replay(&[faulty(15), healthy(25)], &settings(text, folder.path())).unwrap().records;
    let right = data(&log, ..);
    // The first release marked no record, and a clock that counts on from the last shutdown is only minutes out.
    for (behind, clock_unset) in [(1.8e9, false), (1.8e9, true), (300.0, true)] {
        let line = |record: &Record| {
            let time = Time::from_seconds(record.time.seconds() - behind);
            let early = Record { time, clock_unset, ..record.clone() };
            (if record.position < 20.0 { &early } else { record }).to_json() + "\n"
        };
        fs::write(&log, records.iter().map(line).collect::<String>()).unwrap();
        assert_eq!(data(&log, ..), right);
    }
}
