//! Commands for a watch that runs on another thread, and gets its signal a few seconds at a time.

use std::io::{self, PipeWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use corehum_monitor::control::{Reply, Request};
use corehum_monitor::status::{AlarmState, Snapshot, Verdict};
use corehum_monitor::{Input, Signal, watch};
use corehum_recording::{PcmFormat, Recording};

use crate::{Heard, Listener, PLAN, RATE, faulty, healthy, hum, settings, setup};

struct Station {
    microphone: PipeWriter,
    control: PathBuf,
    windows: u64,
}

impl Station {
    fn status_once(&self, holds: impl Fn(&Snapshot) -> bool) -> Snapshot {
        let began = Instant::now();
        loop {
            match Request::Status.send(&self.control) {
                Ok(Reply::Status(status)) if holds(&status) => return *status,
                other => assert!(began.elapsed() < Duration::from_secs(120), "{other:?}"),
            }
            thread::sleep(Duration::from_millis(10));
        }
    }

    fn hear(&mut self, samples: Vec<f32>) -> Snapshot {
        self.windows += (samples.len() / RATE) as u64;
        self.microphone.write_all(&Vec::from_iter(samples.into_iter().flat_map(f32::to_le_bytes))).unwrap();
        self.status_once(|status| status.sensors[0].windows == self.windows)
    }

    fn ask(&self, request: Request) -> Result<Snapshot, String> {
        match request.send(&self.control).unwrap() {
            Reply::Refused(why) => Err(why),
            _ => Ok(self.status_once(|_| true)),
        }
    }
}

/// Stops the watch even if the script fails.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// One run, for as long as `script` takes. A slow machine raises no alarm for a stall.
fn run(folder: &Path, more_settings: &str, script: impl FnOnce(&mut Station)) -> Heard {
    let settings = settings(&format!("log.file = 'log'\nalarms.sensor.raise_seconds = 999\n{more_settings}"), folder);
    let ((samples, microphone), stop) = (io::pipe().unwrap(), AtomicBool::new(false));
    let input = Input::device("card", move |_| {
        let format = PcmFormat { encoding: "f32le".parse()?, channels: 1, rate: RATE as f64 };
        Recording::from_pcm(samples.try_clone()?, format, None).map(Signal::from)
    });
    let mut station = Station { microphone, control: settings.control_folder().unwrap(), windows: 0 };
    thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let (unused, reload) = (AtomicBool::default(), &mut |_: &Heard| None);
            let mut listener = Listener { heard: Heard::default(), enough: &|_| false, reload, stop: &unused };
            watch(setup(&PLAN, &settings), vec![input], &stop, &mut listener).map(|()| listener.heard)
        });
        {
            let _stop = Stop(&stop);
            station.status_once(|_| true);
            script(&mut station);
        }
        watcher.join().unwrap().unwrap()
    })
}

fn silence(seconds: f64) -> Request {
    Request::Silence { seconds, sensor: None, note: None }
}

#[test]
fn an_acknowledgement_outlasts_a_restart_and_goes_with_its_alarm() {
    let folder = tempfile::tempdir().unwrap();
    let acknowledge =
        |id: Option<&str>| Request::Acknowledge { id: id.map(Into::into), note: Some("crew sent".into()) };
    run(folder.path(), "", |station| {
        assert_eq!(station.control.metadata().unwrap().permissions().mode() & 0o777, 0o700);
        assert_eq!(station.hear(faulty(1)).verdict, Verdict::Unknown);
        assert_eq!(station.hear(healthy(2)).verdict, Verdict::Healthy);
        assert!(station.ask(acknowledge(None)).unwrap_err().contains("no alarm waits"));
        let status = station.hear(faulty(10));
        assert_eq!((status.verdict, status.alarms[0].state), (Verdict::Fault, AlarmState::New));
        assert!(station.ask(acknowledge(Some("typo"))).unwrap_err().contains("no active or recent alarm"));
        station.ask(acknowledge(status.alarms[0].alarm.id.rsplit('-').next())).unwrap();
    });
    run(folder.path(), "", |station| {
        let status = station.hear(faulty(1));
        assert_eq!((status.verdict, status.alarms[0].state), (Verdict::Fault, AlarmState::Acknowledged));
        assert_eq!(station.hear([healthy(20), faulty(10)].concat()).alarms[0].state, AlarmState::New);
    });
    run(folder.path(), "", |station| {
        let Snapshot { alarms, recent, .. } = station.hear(healthy(1));
        assert_eq!((alarms.len(), recent.len(), recent[0].note.as_deref()), (1, 1, Some("crew sent")));
    });
}

#[test]
fn a_silence_expires_and_the_fault_that_is_still_there_is_raised() {
    let folder = tempfile::tempdir().unwrap();
    let heard = run(folder.path(), "input.began = '2027-03-01'", |station| {
        assert!(station.ask(silence(8.0 * 86_400.0)).unwrap_err().contains("7 days"));
        station.ask(silence(3_600.0)).unwrap();
        assert_eq!(station.ask(silence(120.0)).unwrap().silences.len(), 1);
        assert_eq!(station.hear(faulty(100)).verdict, Verdict::Silenced);
        assert_eq!(station.hear(faulty(21)).verdict, Verdict::Fault);
    });
    assert_eq!(heard.changes(), ["+abnormal 121"]);
}

#[test]
fn a_silence_outlasts_a_restart_but_not_its_length_even_if_the_clock_has_gone_back() {
    let folder = tempfile::tempdir().unwrap();
    run(folder.path(), "", |station| drop(station.ask(silence(3_600.0)).unwrap()));
    run(folder.path(), "", |station| assert_eq!(station.hear(faulty(12)).verdict, Verdict::Silenced));

    let path = folder.path().join("log-journal/alarms.journal");
    let journal = fs::read_to_string(&path).unwrap().replace("3600.0", "1.0").replace(r#""until":"2"#, r#""until":"3"#);
    fs::write(path, journal).unwrap();
    run(folder.path(), "", |station| {
        station.status_once(|status| status.silences.is_empty());
        assert_eq!(station.hear(faulty(10)).verdict, Verdict::Fault);
    });
}

#[test]
fn an_alarm_that_is_marked_normal_stays_so_after_a_restart_and_another_sound_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let heard = run(folder.path(), "", |station| {
        let id = station.hear(faulty(12)).alarms[0].alarm.id.clone();
        let status = station.ask(Request::MarkNormal { id, note: None }).unwrap();
        assert!(status.alarms.is_empty() && status.recent[0].marked_normal.is_some());
        assert_eq!(station.hear(hum(15, 0.05, 9)).sensors[0].label.as_deref(), Some("normal"));
    });
    assert!(matches!(&heard.changes()[..], [_, end] if end.ends_with("MarkedNormal")), "{:?}", heard.changes());
    let heard = run(folder.path(), "", |station| {
        assert_eq!(station.hear([faulty(12), healthy(12)].concat()).sensors[0].alarms_raised, 0);
        assert_eq!(station.hear(hum(10, 0.5, 9)).verdict, Verdict::Fault);
    });
    assert!(heard.has_notice("with the alarms that were marked normal"));
}

#[test]
fn an_alarm_can_be_marked_normal_after_it_has_cleared_but_not_without_its_sound() {
    let folder = tempfile::tempdir().unwrap();
    let mark_last = |station: &Station| {
        let id = station.status_once(|_| true).recent[0].alarm.id.clone();
        station.ask(Request::MarkNormal { id, note: None })
    };
    run(folder.path(), "", |station| drop(station.hear([faulty(10), healthy(20)].concat())));
    run(folder.path(), "", |station| {
        assert!(mark_last(station).unwrap_err().contains("not in memory"));
        station.hear([faulty(10), healthy(20)].concat());
        mark_last(station).unwrap();
        assert_eq!(station.hear(faulty(12)).sensors[0].alarms_raised, 1);
    });
}

#[test]
fn what_is_marked_normal_in_a_replay_is_still_a_fault_of_the_machine() {
    let folder = tempfile::tempdir().unwrap();
    let heard = run(folder.path(), "input.began = '2027-03-01'", |station| {
        let id = station.hear(faulty(12)).alarms[0].alarm.id.clone();
        station.ask(Request::MarkNormal { id, note: None }).unwrap();
        assert_eq!(station.hear(faulty(1)).sensors[0].label.as_deref(), Some("normal"));
    });
    assert!(heard.has_notice("is not saved"));
    run(folder.path(), "", |station| {
        let Snapshot { verdict, recent, .. } = station.hear(faulty(12));
        assert_eq!((verdict, recent.len()), (Verdict::Fault, 0));
    });
}
