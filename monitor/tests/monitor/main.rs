//! The monitor through its public interface, on a synthetic hum. `tests/system` covers what needs other programs.

mod actions;
mod devices;
mod logs;
mod reloads;
mod replays;
mod reports;
mod restarts;
mod sensors;

use std::f64::consts::TAU;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};

use corehum_engine::screening::Source;
use corehum_engine::{Plan, Status};
use corehum_learn::{BaselineOptions, Corpus, Detector, learn_baseline};
use corehum_monitor::record::{Axes, Event};
use corehum_monitor::{Error, Input, Observer, Record, Result, Settings, Setup, Signal, Window, watch};
use corehum_recording::Recording;

const RATE: usize = 4_096;
const PICTURE: &[u8] = b"\x89PNG picture";

/// A baseline of [`healthy`], with windows of one second.
static PLAN: LazyLock<Plan> = LazyLock::new(|| baseline(&hum(40, 0.0, 1)));

fn baseline(samples: &[f32]) -> Plan {
    let signals = vec![corehum_learn::Signal::Samples(Source::floats(samples), RATE as f64)];
    let options = BaselineOptions { detector: Some(Detector::Broadband), ..BaselineOptions::default() };
    let corpus = Corpus { signals, options: Default::default() };
    learn_baseline(&corpus, &options, &mut |_| ControlFlow::Continue(())).unwrap().result
}

/// A core's hum over some noise, and a tone at 750 Hz of the size `rattle`.
fn hum(seconds: usize, rattle: f64, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let tones = [(100.0, 0.2), (200.0, 0.1), (300.0, 0.05), (750.0, rattle)];
    let tonal =
        |n: usize| tones.iter().map(|(hertz, size)| size * (TAU * hertz * n as f64 / RATE as f64).sin()).sum::<f64>();
    let second: Vec<_> = (0..RATE).map(|n| tonal(n) as f32).collect();
    second.repeat(seconds).into_iter().map(|sample| sample + 0.02 * (random.f32() - 0.5)).collect()
}

fn healthy(seconds: usize) -> Vec<f32> {
    hum(seconds, 0.0, 2)
}

fn faulty(seconds: usize) -> Vec<f32> {
    hum(seconds, 0.05, 3)
}

fn settings(text: &str, folder: &Path) -> Settings {
    corehum_files::toml_text::parse::<Settings>(text).unwrap().relative_to(folder)
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// All that an observer was told.
#[derive(Default)]
struct Heard {
    windows: Vec<(f64, Status, Option<String>)>,
    records: Vec<Record>,
}

impl Heard {
    /// Alarms, resumptions and clears as `+condition position`, `=condition` and `-condition position`,
    /// each after its sensor's name.
    fn changes(&self) -> Vec<String> {
        let describe = |record: &Record| match &record.event {
            Event::Alarm(alarm) => Some(format!("+{} {:.0}", alarm.condition, record.position)),
            Event::Resume(resume) => Some(format!("={}", resume.condition)),
            Event::Clear(clear) => {
                let reason = clear.reason.map(|reason| format!(" {reason:?}")).unwrap_or_default();
                Some(format!("-{} {:.0}{reason}", clear.condition, record.position))
            }
            _ => None,
        };
        let named = |record: &Record| Some(record.sensor.iter().cloned().chain([describe(record)?]).collect());
        self.records.iter().filter_map(named).collect()
    }

    fn has_notice(&self, words: &str) -> bool {
        self.records.iter().any(|record| matches!(&record.event, Event::Notice { message } if message.contains(words)))
    }
}

struct Listener<'a> {
    heard: Heard,
    enough: &'a dyn Fn(&Heard) -> bool,
    /// Asked between windows for a setup to reload.
    reload: &'a mut dyn FnMut(&Heard) -> Option<Setup>,
    stop: &'a AtomicBool,
}

impl Observer for Listener<'_> {
    fn window(&mut self, Window { start, diagnosis, .. }: Window<'_>) -> io::Result<()> {
        self.heard.windows.push((start, diagnosis.status(), diagnosis.label().map(String::from)));
        self.stop.store((self.enough)(&self.heard), Ordering::Relaxed);
        Ok(())
    }

    fn record(&mut self, record: &Record) -> io::Result<()> {
        self.heard.records.push(record.clone());
        Ok(())
    }

    fn picture(&mut self, _: &Plan, _: &[f32]) -> Option<(Vec<u8>, Axes)> {
        Some((PICTURE.to_vec(), Axes { seconds: 1.0, top_hz: 2_048.0, range_db: [-80.0, 0.0] }))
    }

    fn learn(&mut self, plan: &Plan, windows: &[&[f32]]) -> std::result::Result<Plan, String> {
        corehum_learn::accept_as_normal(plan, windows).map_err(|error| error.to_string())
    }

    fn reload(&mut self) -> Option<std::result::Result<Setup, String>> {
        (self.reload)(&self.heard).map(Ok)
    }
}

/// Watches until `enough` has been heard, and gives that with the outcome.
fn watch_with(
    setup: Setup,
    inputs: impl Into<Vec<Input>>,
    enough: &dyn Fn(&Heard) -> bool,
    reload: &mut dyn FnMut(&Heard) -> Option<Setup>,
) -> (Heard, Result<()>) {
    let stop = AtomicBool::new(false);
    let mut listener = Listener { heard: Heard::default(), enough, reload, stop: &stop };
    let outcome = watch(setup, inputs.into(), &stop, &mut listener);
    (listener.heard, outcome)
}

/// Gives every sensor `plan`, unless a baseline that was extended is on the disk.
fn setup(plan: &Plan, settings: &Settings) -> Setup {
    try_setup(plan, settings).unwrap()
}

fn try_setup(plan: &Plan, settings: &Settings) -> Result<Setup> {
    let open = |path: &Path| if path.exists() { Plan::load(path).map_err(Error::from) } else { Ok(plan.clone()) };
    Setup::load(Settings { plan: Some("hum.plan".into()), ..settings.clone() }, open)
}

fn watch_until(input: Input, settings: &Settings, enough: &dyn Fn(&Heard) -> bool) -> Result<Heard> {
    let (heard, outcome) = watch_with(setup(&PLAN, settings), [input], enough, &mut |_| None);
    outcome.map(|()| heard)
}

/// A device that gives `samples` each time it is opened.
fn card(samples: Vec<f32>) -> Input {
    Input::device("card", move |_| Recording::from_samples(samples.clone(), RATE as f64, None).map(Signal::from))
}

/// One run of the monitor on a live source, stopped at the end of `samples`.
fn listen(samples: Vec<f32>, setup: Setup) -> (Heard, Result<()>) {
    let windows = samples.len() / RATE;
    watch_with(setup, [card(samples)], &|heard| heard.windows.len() == windows, &mut |_| None)
}

fn replay(parts: &[Vec<f32>], settings: &Settings) -> Result<Heard> {
    let recording = Recording::from_samples(parts.concat(), RATE as f64, None).unwrap();
    watch_until(Input::replay("hum", recording), settings, &|_| false)
}
