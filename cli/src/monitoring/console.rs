//! What `corehum watch` prints: JSON lines, or events for people with a live status under them.

use std::{
    collections::BTreeMap,
    io,
    sync::{Arc, atomic::AtomicBool},
    time::{Duration, Instant},
};

use corehum_engine::{Diagnosis, Plan, Status, screening::Indicators};
use corehum_monitor::{
    Input, Observer, Progress, Record, Setup, Window, outruns_the_day,
    record::{Axes, Condition, Event},
};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::{
    events,
    printer::{Line, Patience, Printer},
    spectrogram,
};
use crate::{window_line::WindowLine, words::printable};

/// The status line changes at most this often.
const REFRESH: Duration = Duration::from_millis(100);

/// Gives a new setup once a reload has been asked for.
type Reload<'a> = &'a dyn Fn() -> Option<Result<Setup, String>>;

pub struct Console<'a> {
    printer: Printer,
    reload: Reload<'a>,
    json: bool,
    is_replay: bool,
    /// Whether the watch has a point without standard output.
    has_other_outlets: bool,
    started: Instant,
    position: f64,
    /// Whether standard error is a terminal that shows a status line.
    has_status: bool,
    refreshed: Option<Instant>,
    /// What the status line says of each sensor.
    readings: BTreeMap<Option<String>, Reading>,
}

#[derive(Default)]
struct Reading {
    /// Its latest window.
    words: String,
    active: Vec<Condition>,
}

#[derive(Serialize)]
struct WindowEvent<'a> {
    event: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    sensor: Option<&'a str>,
    #[serde(flatten)]
    line: WindowLine<'a>,
}

impl<'a> Console<'a> {
    pub fn new(
        setup: &Setup,
        inputs: &[Input],
        json: bool,
        stop: Arc<AtomicBool>,
        reload: Reload<'a>,
    ) -> io::Result<Self> {
        let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
        let status = if json { ProgressBar::hidden() } else { ProgressBar::no_length().with_style(style) };
        Ok(Self {
            has_status: !status.is_hidden(),
            printer: Printer::start(status, stop)?,
            reload,
            json,
            is_replay: inputs.iter().all(Input::is_replay) || setup.is_dated(),
            has_other_outlets: setup.settings.has_outlets(),
            started: Instant::now(),
            position: 0.0,
            refreshed: None,
            readings: BTreeMap::new(),
        })
    }

    /// Waits for the reader to take the last lines.
    pub fn finish(self) -> io::Result<()> {
        self.printer.print(Line::Status(None), Patience::None);
        self.printer.flush(if self.is_read_at_leisure() { Patience::UntilStopped } else { Patience::WhileReading });
        self.check()
    }

    /// Whether the reader may take as long as it likes, as `less` does, with no live alarm waiting for it.
    fn is_read_at_leisure(&self) -> bool {
        self.is_replay || self.is_ahead() && !self.has_other_outlets
    }

    /// Whether the signal comes faster than it could be heard, so that a wait delays no alarm.
    fn is_ahead(&self) -> bool {
        outruns_the_day(self.position, self.started)
    }

    fn print(&self, line: Line) -> io::Result<()> {
        let patience = match self.is_ahead() {
            _ if self.is_read_at_leisure() => Patience::UntilStopped,
            true => Patience::WhileReading,
            false => Patience::None,
        };
        self.printer.print(line, patience);
        self.check()
    }

    fn check(&self) -> io::Result<()> {
        match self.printer.take_failure() {
            Some(error) if self.has_other_outlets && !self.is_replay => {
                self.printer.print(Line::Message(format!("{error}; the watch goes on")), Patience::None);
                Ok(())
            }
            failure => failure.map_or(Ok(()), Err),
        }
    }
}

impl Observer for Console<'_> {
    fn window(&mut self, Window { sensor, input, plan, start, diagnosis, indicators }: Window<'_>) -> io::Result<()> {
        self.position = start;
        if self.json {
            let line = WindowLine::new(input, start, plan, &diagnosis, indicators);
            return self.print(Line::Routine(serde_json::to_string(&WindowEvent { event: "window", sensor, line })?));
        }
        if self.has_status {
            // Several sensors leave no room for their figures.
            let words = describe_window(&diagnosis, indicators.filter(|_| sensor.is_none()));
            self.readings.entry(sensor.map(Into::into)).or_default().words = words;
        }
        self.check()
    }

    fn record(&mut self, record: &Record) -> io::Result<()> {
        match &record.event {
            Event::Gap { message } | Event::Notice { message } => {
                self.print(Line::Message(named(record.sensor.as_deref(), message)))?;
            }
            Event::Reload(_) => self.readings.clear(),
            Event::Stop { .. } => self.printer.print(Line::Status(None), Patience::None),
            _ => {}
        }
        let line = if matches!(record.event, Event::Heartbeat(_)) { Line::Routine } else { Line::Event };
        let text = if self.json { Some(record.to_json()) } else { events::describe(record) };
        text.map_or(Ok(()), |text| self.print(line(text)))
    }

    fn reload(&mut self) -> Option<Result<Setup, String>> {
        (self.reload)()
    }

    fn progress(&mut self, Progress { sensor, position, status, active }: Progress<'_>) {
        if !self.has_status {
            return;
        }
        let reading = self.readings.entry(sensor.map(Into::into)).or_default();
        reading.active = active.to_vec();
        if status == Status::Stalled {
            reading.words = status.name().into();
        }
        if self.refreshed.is_none_or(|refreshed| refreshed.elapsed() >= REFRESH) {
            let active = Vec::from_iter(self.readings.values().flat_map(|reading| reading.active.iter().cloned()));
            let words = Vec::from_iter(self.readings.iter().map(|(name, it)| named(name.as_deref(), &it.words)));
            let parts = [events::clock(position), events::describe_active(&active), words.join("  ")];
            self.printer.print(Line::Status(Some(printable(parts.join("  ")))), Patience::None);
            self.refreshed = Some(Instant::now());
        }
    }

    fn picture(&mut self, plan: &Plan, samples: &[f32]) -> Option<(Vec<u8>, Axes)> {
        spectrogram::draw(plan, samples)
    }

    fn learn(&mut self, plan: &Plan, windows: &[&[f32]]) -> Result<Plan, String> {
        corehum_learn::accept_as_normal(plan, windows).map_err(|error| error.to_string())
    }
}

fn named(sensor: Option<&str>, words: &str) -> String {
    sensor.map_or_else(|| words.into(), |name| format!("{name}: {words}"))
}

fn describe_window(diagnosis: &Diagnosis<'_>, indicators: Option<Indicators>) -> String {
    let label = |(label, class): (&str, usize)| match diagnosis.score() {
        Some(score) => format!("{label} (score {score:.2})"),
        None => format!("{label} ({:.0}%)", 100.0 * diagnosis.probabilities()[class]),
    };
    let mut parts: Vec<_> = diagnosis.labels().zip(diagnosis.classes()).map(label).collect();
    parts.extend(parts.is_empty().then(|| diagnosis.status().name().to_owned()));
    parts.extend(diagnosis.clipping().then(|| "clipping".to_owned()));
    parts.extend(indicators.map(|Indicators { level_db, mains_hz, twice_mains_share, odd_even_ratio, peak_hz }| {
        let (percent, hum) = (100.0 * twice_mains_share, 2 * u32::from(mains_hz));
        format!("{level_db:.1} dB  {percent:.0}% at {hum} Hz  odd/even {odd_even_ratio:.2}  peak {peak_hz:.0} Hz")
    }));
    parts.join("  ")
}
