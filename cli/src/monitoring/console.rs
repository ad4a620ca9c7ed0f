//! What `corehum watch` prints: JSON lines, or events for people with a live status under them.

use std::{
    io,
    sync::{Arc, atomic::AtomicBool},
    time::{Duration, Instant},
};

use corehum_engine::{Diagnosis, Plan, Session, Status, screening::Indicators};
use corehum_monitor::{
    Input, Observer, Progress, Record, Settings, Setup,
    record::{Alarm, Clear, ClearReason, Condition, Event, StopReason},
};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::printer::{Line, Patience, Printer};
use crate::{
    picture,
    window_line::WindowLine,
    words::{counted, printable},
};

/// The status line changes at most this often.
const REFRESH: Duration = Duration::from_millis(100);
/// A live signal is never this far ahead of the clock.
const LEAD_SECONDS: f64 = 10.0;

/// Gives a new setup once a reload has been asked for.
type Reload<'a> = &'a dyn Fn() -> Option<Result<Setup, String>>;

pub struct Console<'a> {
    printer: Printer,
    reload: Reload<'a>,
    input: String,
    json: bool,
    is_replay: bool,
    /// Whether the watch has a point without standard output.
    has_other_outlets: bool,
    started: Instant,
    position: f64,
    /// Whether standard error is a terminal that shows a status line.
    has_status: bool,
    refreshed: Option<Instant>,
    /// The latest window in words, if the status line is due to show it.
    reading: Option<String>,
}

#[derive(Serialize)]
struct WindowEvent<'a> {
    event: &'static str,
    #[serde(flatten)]
    line: WindowLine<'a>,
}

impl<'a> Console<'a> {
    pub fn new(
        settings: &Settings,
        input: &Input,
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
            input: input.name().to_owned(),
            json,
            is_replay: input.is_replay() || settings.input.began.is_some(),
            has_other_outlets: settings.log.file.is_some() || settings.mqtt.broker.is_some(),
            started: Instant::now(),
            position: 0.0,
            refreshed: None,
            reading: None,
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
        self.position > 1.01 * self.started.elapsed().as_secs_f64() + LEAD_SECONDS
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
    fn window(
        &mut self,
        plan: &Plan,
        start: f64,
        diagnosis: &Diagnosis<'_>,
        indicators: Option<Indicators>,
    ) -> io::Result<()> {
        self.position = start;
        if self.json {
            let line = WindowLine::new(&self.input, start, plan, diagnosis, indicators);
            return self.print(Line::Routine(serde_json::to_string(&WindowEvent { event: "window", line })?));
        }
        if self.has_status && self.refreshed.is_none_or(|refreshed| refreshed.elapsed() >= REFRESH) {
            self.reading = Some(describe_window(diagnosis, indicators));
        }
        self.check()
    }

    fn record(&mut self, record: &Record) -> io::Result<()> {
        match &record.event {
            Event::Gap { message } | Event::Notice { message } => self.print(Line::Message(message.clone()))?,
            Event::Reload(run) => self.input.clone_from(&run.input),
            Event::Stop { .. } => self.printer.print(Line::Status(None), Patience::None),
            _ => {}
        }
        let dated = |words| printable(format_args!("{}  {}  {words}", record.time, clock(record.position)));
        let line = if matches!(record.event, Event::Heartbeat(_)) { Line::Routine } else { Line::Event };
        let text = if self.json { Some(record.to_json()) } else { describe_event(&record.event).map(dated) };
        text.map_or(Ok(()), |text| self.print(line(text)))
    }

    fn reload(&mut self) -> Option<Result<Setup, String>> {
        (self.reload)()
    }

    fn progress(&mut self, Progress { position, status, active }: Progress<'_>) {
        let stalled = || (status == Status::Stalled).then(|| status.name().to_owned());
        if let Some(reading) = self.reading.take().or_else(stalled).filter(|_| self.has_status) {
            let text = printable(format_args!("{}  {}  {reading}", clock(position), describe_active(active)));
            self.printer.print(Line::Status(Some(text)), Patience::None);
            self.refreshed = Some(Instant::now());
        }
    }

    fn picture(&mut self, plan: &Plan, samples: &[f32]) -> Option<Vec<u8>> {
        let mut session = Session::new(plan);
        let features = session.features(samples).ok()?;
        // A baseline's network takes a few broad bands, which show people less than its spectrogram does.
        match plan.stages().iter().find(|stage| stage.name == "spectrogram") {
            Some(stage) => picture::of_stage(plan, stage, features).ok(),
            None => picture::of_features(plan, features).ok(),
        }
    }
}

fn clock(position: f64) -> String {
    let seconds = position as u64;
    format!("+{:02}:{:02}:{:02}", seconds / 3_600, seconds / 60 % 60, seconds % 60)
}

fn describe_window(diagnosis: &Diagnosis<'_>, indicators: Option<Indicators>) -> String {
    let probability = diagnosis.top_class().map(|class| diagnosis.probabilities()[class]);
    let mut parts = vec![match (diagnosis.label(), diagnosis.score(), probability) {
        (Some(label), Some(score), _) => format!("{label} (score {score:.2})"),
        (Some(label), _, Some(probability)) => format!("{label} ({:.0}%)", 100.0 * probability),
        _ => diagnosis.status().name().to_owned(),
    }];
    parts.extend(diagnosis.clipping().then(|| "clipping".to_owned()));
    parts.extend(indicators.map(|Indicators { level_db, mains_hz, twice_mains_share, odd_even_ratio, peak_hz }| {
        let (percent, hum) = (100.0 * twice_mains_share, 2 * u32::from(mains_hz));
        format!("{level_db:.1} dB  {percent:.0}% at {hum} Hz  odd/even {odd_even_ratio:.2}  peak {peak_hz:.0} Hz")
    }));
    parts.join("  ")
}

fn describe_event(event: &Event) -> Option<String> {
    let then =
        |observed: &Option<String>| observed.as_ref().map(|observed| format!(", {observed}")).unwrap_or_default();
    Some(match event {
        Event::Alarm(alarm) => describe_alarm(alarm),
        Event::Resume(resume) => {
            format!("ALARM  {}, still active since {}{}", resume.condition, resume.raised, then(&resume.observed))
        }
        Event::Clear(Clear { condition, seconds, reason: None, .. }) => {
            format!("clear  {condition} after {seconds:.0} s")
        }
        Event::Clear(Clear { condition, reason: Some(ClearReason::PlanChanged), .. }) => {
            format!("ended  {condition}, because the plan changed; it may still be there")
        }
        Event::Warning(warning) => {
            format!("warn   a slow drift, score {:.2}{}", warning.score, then(&warning.observed))
        }
        Event::WarningEnd { .. } => "ended  the warning of a slow drift".into(),
        Event::Reload(run) => format!("reload {}", run.plan),
        Event::Stop { windows, active, reason, .. } => {
            let why = if *reason == Some(StopReason::InputEnded) { "; the input ended" } else { "" };
            format!("stop   {}; {}{why}", counted(*windows as usize, "window"), describe_active(active))
        }
        _ => return None,
    })
}

fn describe_alarm(alarm: &Alarm) -> String {
    let mut parts = vec![format!("ALARM  {}", alarm.condition)];
    parts.extend(alarm.critical.then(|| "critical".to_owned()));
    parts.extend((alarm.condition == Condition::Sensor).then(|| alarm.status.clone()));
    let probability = || alarm.probability.map(|probability| format!("{:.0}%", 100.0 * probability));
    parts.extend(alarm.score.map(|score| format!("score {score:.2}")).or_else(probability));
    parts.extend(alarm.observed.clone());
    parts.join(", ")
}

fn describe_active(active: &[Condition]) -> String {
    let names: Vec<_> = active.iter().map(Condition::to_string).collect();
    if names.is_empty() { "no alarm".into() } else { format!("ALARM: {}", names.join(", ")) }
}
