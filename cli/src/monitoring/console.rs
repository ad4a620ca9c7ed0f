//! What `corehum watch` prints: JSON lines, or events for people with a live status under them.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use corehum_engine::{Diagnosis, Plan, Session, Status, screening::Indicators};
use corehum_monitor::{
    Observer, Progress, Record,
    record::{Alarm, Condition, Event},
};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::{
    output::tell,
    picture,
    window_line::WindowLine,
    words::{self, counted, printable},
};

/// The status line changes at most this often.
const REFRESH: Duration = Duration::from_millis(100);

pub struct Console<'a> {
    plan: &'a Plan,
    input: String,
    json: bool,
    /// Hidden unless standard error is a terminal.
    status: ProgressBar,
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
    pub fn new(plan: &'a Plan, input: &str, json: bool) -> Self {
        let style = ProgressStyle::with_template("{wide_msg}").expect("the template is valid");
        let status = if json { ProgressBar::hidden() } else { ProgressBar::no_length().with_style(style) };
        Self { plan, input: input.to_owned(), json, status, refreshed: None, reading: None }
    }

    fn print(&self, mut line: Vec<u8>) -> io::Result<()> {
        line.push(b'\n');
        let written = self.status.suspend(|| io::stdout().write_all(&line));
        written.map_err(|error| io::Error::new(error.kind(), format!("cannot write to standard output: {error}")))
    }
}

impl Observer for Console<'_> {
    fn window(&mut self, start: f64, diagnosis: &Diagnosis<'_>, indicators: Option<Indicators>) -> io::Result<()> {
        if self.json {
            let line = WindowLine::new(&self.input, start, self.plan.labels(), diagnosis, indicators);
            return self.print(serde_json::to_vec(&WindowEvent { event: "window", line })?);
        }
        if !self.status.is_hidden() && self.refreshed.is_none_or(|refreshed| refreshed.elapsed() >= REFRESH) {
            self.reading = Some(describe_window(diagnosis, indicators));
        }
        Ok(())
    }

    fn record(&mut self, record: &Record) -> io::Result<()> {
        if let Event::Gap { message } | Event::Notice { message } = &record.event {
            self.status.suspend(|| tell(message));
        }
        let words = match &record.event {
            _ if self.json => return self.print(record.to_json().into_bytes()),
            Event::Alarm(alarm) => describe_alarm(alarm),
            Event::Resume(resume) => format!("ALARM  {}, still active since {}", resume.condition, resume.raised),
            Event::Clear(clear) => format!("clear  {} after {:.0} s", clear.condition, clear.seconds),
            Event::Stop { windows, active, .. } => {
                self.status.finish_and_clear();
                format!("stop   {}; {}", counted(*windows as usize, "window"), describe_active(active))
            }
            _ => return Ok(()),
        };
        self.print(printable(format_args!("{}  {}  {words}", record.time, clock(record.position))).into_bytes())
    }

    fn progress(&mut self, Progress { position, status, active }: Progress<'_>) {
        let stalled = || (status == Status::Stalled).then(|| status.name().to_owned());
        if let Some(reading) = self.reading.take().or_else(stalled) {
            self.status.set_message(printable(format_args!(
                "{}  {}  {reading}",
                clock(position),
                describe_active(active)
            )));
            self.refreshed = Some(Instant::now());
        }
    }

    fn picture(&mut self, samples: &[f32]) -> Option<Vec<u8>> {
        let mut session = Session::new(self.plan);
        let features = session.features(samples).ok()?;
        // A baseline's network takes a few broad bands, which show people less than its spectrogram does.
        match self.plan.stages().iter().find(|stage| stage.name == "spectrogram") {
            Some(stage) => picture::of_stage(self.plan, stage, features).ok(),
            None => picture::of_features(self.plan, features).ok(),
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

fn describe_alarm(alarm: &Alarm) -> String {
    let mut parts = vec![format!("ALARM  {}", alarm.condition)];
    parts.extend(alarm.critical.then(|| "critical".to_owned()));
    parts.extend((alarm.condition == Condition::Sensor).then(|| alarm.status.clone()));
    let probability = || alarm.probability.map(|probability| format!("{:.0}%", 100.0 * probability));
    parts.extend(alarm.score.map(|score| format!("score {score:.2}")).or_else(probability));
    let most = alarm.moved_bands.iter().max_by(|a, b| a.change_db.abs().total_cmp(&b.change_db.abs()));
    parts.extend(most.map(words::moved));
    parts.join(", ")
}

fn describe_active(active: &[Condition]) -> String {
    let names: Vec<_> = active.iter().map(Condition::to_string).collect();
    if names.is_empty() { "no alarm".into() } else { format!("ALARM: {}", names.join(", ")) }
}
