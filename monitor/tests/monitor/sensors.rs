//! Several sensors in one watch.

use std::fs;
use std::path::Path;

use corehum_monitor::record::Event;
use corehum_monitor::{Input, Record, Result, Signal};
use corehum_recording::Recording;

use crate::{Heard, PLAN, RATE, card, faulty, healthy, listen, reports, settings, setup, try_setup, watch_with};

/// Writes raw PCM with these channels, and returns the `input` table that reads it.
fn raw(folder: &Path, name: &str, channels: &[Vec<f32>]) -> String {
    let frames = (0..channels[0].len()).flat_map(|frame| channels.iter().map(move |channel| channel[frame]));
    fs::write(folder.join(name), frames.flat_map(f32::to_le_bytes).collect::<Vec<_>>()).unwrap();
    format!("{{ file = '{name}', format = 'f32le', rate = {RATE}, channels = {} }}", channels.len())
}

fn run(text: &str, folder: &Path) -> Result<Heard> {
    let setup = try_setup(&PLAN, &settings(text, folder))?;
    let inputs = setup.inputs()?;
    let (heard, outcome) = watch_with(setup, inputs, &|_| false, &mut |_| None);
    outcome.map(|()| heard)
}

#[test]
fn each_sensor_has_its_own_channel_and_alarms_in_one_log_that_is_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let axes = [healthy(50), [healthy(20), vec![0.0; 30 * RATE]].concat(), [faulty(15), healthy(35)].concat()];
    let (tank, microphone) = (raw(folder.path(), "tank", &axes), raw(folder.path(), "mic", &[faulty(40)]));
    let text = format!(
        "log.file = 'log'\ninput = {tank}\nsensor = [
            {{ name = 'z', channel = 3 }}, {{ name = 'y', channel = 2 }}, {{ name = 'x', channel = 1 }},
            {{ name = 'mic', input = {microphone}, alarms.raise_seconds = 25 }},
        ]"
    );
    let heard = run(&text, folder.path()).unwrap();
    assert_eq!(heard.changes(), ["z+abnormal 10", "mic+abnormal 25", "y+sensor fault 30", "z-abnormal 35"]);
    assert_eq!(heard.windows.len(), 3 * 50 + 40);
    let is_opening =
        |record: &&Record| matches!(&record.event, Event::Notice { message } if message.contains("reading"));
    assert_eq!(heard.records.iter().filter(is_opening).count(), 2);

    let page = reports::data(&folder.path().join("log"), ..);
    let verdicts = page["sensors"].as_array().unwrap().iter().map(|sensor| [&sensor["name"], &sensor["verdict"]]);
    assert_eq!(Vec::from_iter(verdicts), [["z", "healthy"], ["y", "sensor"], ["x", "healthy"], ["mic", "fault"]]);
}

#[test]
fn an_input_that_fails_leaves_the_others_running_and_is_the_error_at_the_end() {
    let text = "sensor = [{ name = 'a', input.file = 'a' }, { name = 'b', input.file = 'b' }]";
    let replay = |name, samples| Input::replay(name, Recording::from_samples(samples, RATE as f64, None).unwrap());
    let inputs = [replay("a", vec![0.5; 100]), replay("b", faulty(12))];
    let (heard, outcome) = watch_with(setup(&PLAN, &settings(text, ".".as_ref())), inputs, &|_| false, &mut |_| None);
    assert_eq!(heard.changes(), ["b+abnormal 10"]);
    assert!(outcome.unwrap_err().to_string().starts_with("a: "));
    assert!(heard.records.iter().any(|it| matches!(it.event, Event::Gap { .. }) && it.sensor.as_deref() == Some("a")));
}

#[test]
fn a_restart_gives_each_sensor_its_own_alarm_back_and_ends_that_of_one_that_has_gone() {
    let folder = tempfile::tempdir().unwrap();
    let named = |names: [&str; 2]| {
        let text = format!("log.file = 'log'\nsensor = [{{ name = '{}' }}, {{ name = '{}' }}]", names[0], names[1]);
        setup(&PLAN, &settings(&text, folder.path()))
    };
    assert_eq!(listen(faulty(12), setup(&PLAN, &settings("log.file = 'log'", folder.path()))).0.changes().len(), 1);
    let run = |names, samples: Vec<f32>| {
        let windows = 2 * samples.len() / RATE;
        watch_with(named(names), [card(samples)], &|heard| heard.windows.len() == windows, &mut |_| None).0.changes()
    };
    let first = run(["a", "b"], faulty(12));
    assert!(first[1].ends_with("PlanChanged") && first[2..] == ["a+abnormal 10", "b+abnormal 10"], "{first:?}");
    let second = run(["c", "b"], healthy(21));
    assert!(second[2].starts_with("a-abnormal") && second[3..] == ["b-abnormal 20"], "{second:?}");
}

#[test]
fn a_reload_adds_a_sensor_without_opening_its_device_again() {
    let named = |text| setup(&PLAN, &settings(text, ".".as_ref()));
    let (mut both, mut once) = (Some(named("sensor = [{ name = 'b' }, { name = 'a' }]")), Some(faulty(40)));
    let device = Input::device("card", move |_| {
        Recording::from_samples(once.take().unwrap_or_default(), RATE as f64, None).map(Signal::from)
    });
    let mut reload = |heard: &Heard| both.take_if(|_| heard.windows.len() == 12);
    let enough = |heard: &Heard| heard.windows.len() == 12 + 2 * 28;
    let (heard, _) = watch_with(named("sensor = [{ name = 'a' }]"), [device], &enough, &mut reload);
    let changes = heard.changes();
    assert!(matches!(&changes[..], [a, b] if a == "a+abnormal 10" && b.starts_with("b+abnormal 2")), "{changes:?}");
}

#[test]
fn settings_that_would_watch_something_else_than_was_meant_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let two = raw(folder.path(), "two", &[healthy(1), healthy(1)]);
    let many = Vec::from_iter((0..17).map(|number| format!("{{ name = '{number}' }}"))).join(",");
    for (sensors, words) in [
        ("{ name = 'a' }, { name = 'a' }", "two sensors are called \"a\""),
        ("{ name = ' ' }", "printable characters"),
        ("{ name = 'a', channel = 2 }, { name = 'b' }", "sensor \"b\": it shares its input"),
        ("{ name = 'a', channel = '1,2' }", "the plan takes 1 of its channels, but `channel` names 2"),
        ("{ name = 'a' }, { name = 'b', input = { file = 'two', rate = 5 } }", "may differ only in their `channel`"),
        ("{ name = 'a', input.file = 'other' }", "would not be used"),
        ("{ name = 'a' }, { name = 'b', input.file = '/dev/null' }", "some inputs are recordings and some are live"),
        ("{ name = 'a', alarms.critical = ['typo'] }", "sensor \"a\": `alarms` names \"typo\""),
        (&many, "one service takes 16"),
    ] {
        let error = run(&format!("input = {two}\nsensor = [{sensors}]"), folder.path()).err().unwrap().to_string();
        assert!(error.contains(words), "{sensors}: {error}");
    }
}
