//! A live source that overruns, goes away and comes back.

use std::io::{self, Cursor, Read};

use corehum_engine::Status;
use corehum_monitor::record::Event;
use corehum_monitor::{Input, Record, Signal};
use corehum_recording::{PcmFormat, Recording};

use crate::{RATE, faulty, healthy, settings, watch_until};

struct Overrun;

impl Read for Overrun {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        Err(io::Error::other("overrun"))
    }
}

/// A device that gives one part each time it is opened and then overruns. `None` is a time that it is unplugged.
fn device(parts: Vec<Option<Vec<f32>>>) -> Input {
    let mut parts = parts.into_iter();
    Input::device("card", move |_| {
        let samples = parts.next().flatten().ok_or(io::Error::other("unplugged"))?;
        let bytes: Vec<_> = samples.into_iter().flat_map(f32::to_le_bytes).collect();
        let format = PcmFormat { encoding: "f32le".parse()?, channels: 1, rate: RATE as f64 };
        Recording::from_pcm(Cursor::new(bytes).chain(Overrun), format, None).map(Signal::from)
    })
}

fn gaps(records: &[Record]) -> Vec<&str> {
    let mut gaps = Vec::new();
    for record in records {
        if let Event::Gap { message } = &record.event {
            gaps.push(message.as_str());
        }
    }
    gaps
}

#[test]
fn capture_recovers_from_an_overrun_and_no_window_spans_it() {
    // The faulty half second before the overrun would show in any window that kept it.
    let before = [&healthy(2), &faulty(1)[..RATE / 2]].concat();
    let input = device(vec![Some(before), Some(healthy(3))]);
    let heard = watch_until(input, &settings("", ".".as_ref()), &|heard| heard.windows.len() == 5).unwrap();
    assert!(heard.windows.iter().all(|window| window.2.as_deref() == Some("normal")), "{:?}", heard.windows);
    assert!(heard.windows.windows(2).all(|pair| pair[1].0 - pair[0].0 > 0.999), "{:?}", heard.windows);
    assert_eq!(gaps(&heard.records), ["card: overrun"]);
}

#[test]
fn an_unplugged_device_raises_a_sensor_alarm_that_clears_when_it_is_back() {
    let parts = [vec![Some(healthy(2))], vec![None; 8], vec![Some(healthy(30))]].concat();
    let settings =
        settings("heartbeat_seconds = 1\nalarms.sensor = { raise_seconds = 5, clear_seconds = 3 }", ".".as_ref());
    let heard = watch_until(device(parts), &settings, &|heard| heard.windows.len() == 10).unwrap();
    let changes = heard.changes();
    assert!(
        matches!(&changes[..], [up, down] if up.starts_with("+sensor") && down.starts_with("-sensor")),
        "{changes:?}"
    );
    let is_stall =
        |record: &Record| matches!(&record.event, Event::Alarm(alarm) if alarm.status == Status::Stalled.name());
    assert!(heard.records.iter().any(is_stall));
    let beats_in_stall = |record: &Record| match &record.event {
        Event::Heartbeat(beat) => beat.windows == 0 && beat.statuses.contains_key(Status::Stalled.name()),
        _ => false,
    };
    assert!(heard.records.iter().any(beats_in_stall));
    assert_eq!(gaps(&heard.records), ["card: overrun", "card: unplugged"]);
    assert!(heard.windows[2].0 > 7.0 && heard.records.is_sorted_by_key(|record| record.position));
}

#[test]
fn a_device_that_is_absent_at_the_start_is_an_error() {
    let error = watch_until(device(Vec::new()), &settings("", ".".as_ref()), &|_| true).err().unwrap();
    assert_eq!(error.to_string(), "card: unplugged");
}
