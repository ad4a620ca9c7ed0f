//! The loop that diagnoses each window, and notices when none comes.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use corehum_engine::screening::{Indicators, Meter};
use corehum_engine::{Diagnosis, Plan, Session, Status};
use corehum_recording::{Excerpt, Windowing};

use crate::alarms::{Alarms, Change, Observation};
use crate::clock::Clock;
use crate::input::Feed;
use crate::outlets::Outlets;
use crate::record::{Alarm, Clear, Condition, Event, Resume, Run, VERSION, rounded};
use crate::settings::Positive;
use crate::summary::Summary;
use crate::watchdog::Watchdog;
use crate::{Error, Input, Record, Result, Settings, Time};

const HEARTBEAT_SECONDS: f64 = 60.0;
/// How often the loop turns while nothing comes.
const TICK: Duration = Duration::from_millis(200);

/// Whoever started the watch. An error from it ends the watch.
pub trait Observer {
    /// A window has been diagnosed. It began `start` seconds into the signal.
    fn window(&mut self, start: f64, diagnosis: &Diagnosis<'_>, indicators: Option<Indicators>) -> io::Result<()>;

    /// Something has happened that the log and the broker also hear of.
    fn record(&mut self, record: &Record) -> io::Result<()>;

    /// Time has moved on, by a window or by a wait for one.
    fn progress(&mut self, _progress: Progress<'_>) {}

    /// The PNG that an alarm keeps as evidence of the window with these samples.
    fn picture(&mut self, _samples: &[f32]) -> Option<Vec<u8>> {
        None
    }
}

/// Where a watch stands.
#[derive(Clone, Copy, Debug)]
pub struct Progress<'a> {
    /// Seconds of signal since the start, gaps included.
    pub position: f64,
    /// The latest status.
    pub status: Status,
    /// The alarms that are up.
    pub active: &'a [Condition],
}

/// Watches `input` with `plan` until it ends or `stop` is set.
pub fn watch(
    plan: &Plan,
    input: Input,
    settings: &Settings,
    stop: &AtomicBool,
    observer: &mut impl Observer,
) -> Result<()> {
    let windowing = Windowing::of(plan)?.with_stride(settings.stride_seconds.map(Positive::get));
    let windowing = windowing.map_err(|error| Error::Invalid(error.to_string()))?;
    let (labels, stride) = (&plan.program().labels, windowing.stride as f64 / windowing.rate);
    let alarms = Alarms::new(labels, &settings.alarms, windowing.window_seconds().max(stride))?;
    let run = Run {
        version: VERSION,
        name: settings.name.clone(),
        plan: settings.plan.as_ref().map(|plan| plan.display().to_string()).unwrap_or_default(),
        input: input.name().to_owned(),
        labels: labels.names.clone(),
        healthy: labels.healthy.clone(),
    };
    let (is_live, clock) = (!input.is_replay(), Clock::start(settings.input.began, input.is_replay()));
    let (session, meter) = (Session::new(plan), Meter::new(plan, settings.mains)?);
    let feed = input.start(windowing, plan.stall_timeout())?;
    let (outlets, left_active) = Outlets::open(settings, &run, clock, observer)?;
    let mut watch = Watch {
        plan,
        outlets,
        alarms,
        summary: Summary::default(),
        heartbeat_seconds: settings.heartbeat_seconds.map_or(HEARTBEAT_SECONDS, Positive::get),
        window_seconds: windowing.window_seconds(),
        stride,
        is_live,
        position: 0.0,
        origin: Some(0.0).filter(|_| !is_live),
        last_window: (0.0, Instant::now()),
        windows: 0,
    };
    let outcome = watch.start(run, left_active).and_then(|()| watch.follow(&feed, session, meter, stop));
    let finished = watch.finish(outcome.as_ref().err());
    outcome.and(finished)
}

struct Watch<'a, O> {
    plan: &'a Plan,
    outlets: Outlets<'a, O>,
    alarms: Alarms,
    summary: Summary,
    heartbeat_seconds: f64,
    window_seconds: f64,
    stride: f64,
    is_live: bool,
    /// Seconds of signal that have been accounted for.
    position: f64,
    /// The position that windows count their start from. After a gap, the next window settles it.
    origin: Option<f64>,
    /// Where the last window ended, and when that was.
    last_window: (f64, Instant),
    windows: u64,
}

/// The window behind an observation.
#[derive(Clone, Copy)]
struct Seen<'a> {
    samples: &'a [f32],
    diagnosis: Diagnosis<'a>,
    indicators: Option<Indicators>,
}

impl<O: Observer> Watch<'_, O> {
    /// Takes up the alarms that an earlier run left active, and ends those that this model could never clear.
    fn start(&mut self, run: Run, left_active: Vec<Resume>) -> Result<()> {
        self.outlets.send(0.0, Event::Start(run))?;
        for alarm in left_active {
            // A Pi's clock runs behind until it finds the network.
            let seconds = rounded((Time::now().seconds() - alarm.raised.seconds()).max(0.0));
            let is_watched = self.alarms.resume(&alarm.id, &alarm.condition, -seconds);
            self.outlets.send(0.0, Event::Resume(alarm.clone()))?;
            if !is_watched {
                let Resume { id, condition, .. } = alarm;
                self.outlets
                    .notice(0.0, format!("this run cannot follow alarm {id} ({condition}), so it ends here"))?;
                self.outlets.send(0.0, Event::Clear(Clear { id, condition, seconds }))?;
            }
        }
        Ok(())
    }

    fn follow(
        &mut self,
        feed: &Receiver<Feed>,
        mut session: Session,
        mut meter: Meter,
        stop: &AtomicBool,
    ) -> Result<()> {
        let mut watchdog = Watchdog::default();
        while !stop.load(Ordering::Relaxed) {
            watchdog.feed();
            match feed.recv_timeout(TICK) {
                Ok(Feed::Window(window)) => self.diagnose(&window, &mut session, &mut meter)?,
                Ok(Feed::Gap(message)) => {
                    self.origin = None;
                    self.outlets.send(self.position, Event::Gap { message })?;
                }
                Ok(Feed::Notice(message)) => self.outlets.notice(self.position, message)?,
                Ok(Feed::End(outcome)) => return outcome,
                Err(RecvTimeoutError::Timeout) => self.check_arrival()?,
                Err(RecvTimeoutError::Disconnected) => return Err(io::Error::other("the capture thread died").into()),
            }
            self.outlets.relay_notices(self.position)?;
        }
        Ok(())
    }

    fn diagnose(&mut self, window: &Excerpt, session: &mut Session, meter: &mut Meter) -> Result<()> {
        let origin = self.origin.unwrap_or_else(|| self.origin_after_gap());
        let (start, samples) = (origin + window.start(), window.samples());
        let end = start + self.window_seconds;
        // A tail window overlaps the one before, and adds only the rest.
        let seconds = (end - self.last_window.0).clamp(0.0, self.stride);
        (self.origin, self.last_window, self.position) = (Some(origin), (end, Instant::now()), end.max(self.position));
        self.windows += 1;

        let (indicators, diagnosis) = (meter.measure(samples)?, window.diagnose(session)?);
        self.outlets.observer.window(start, &diagnosis, indicators)?;
        self.summary.add_window(seconds, &diagnosis, indicators);
        let class = diagnosis.label().and(diagnosis.top_class()).map(|class| (class, diagnosis.probabilities()[class]));
        let observation = Observation { status: diagnosis.status(), class, seconds, end: self.position };
        self.observe(observation, Some(Seen { samples, diagnosis, indicators }))
    }

    /// The window that has just come began a window's length ago, which only the clock can place.
    fn origin_after_gap(&self) -> f64 {
        let (end, when) = self.last_window;
        let lost = when.elapsed().as_secs_f64() - self.window_seconds;
        // Opening a live source takes a moment, which is no gap.
        if self.position == 0.0 { 0.0 } else { rounded(end + lost.max(0.0)) }
    }

    /// It is windows that must come, not samples: a device that overruns before each is complete is as good as dead.
    fn check_arrival(&mut self) -> Result<()> {
        let (end, when) = self.last_window;
        let overdue = when.elapsed().saturating_sub(Duration::from_secs_f64(self.stride));
        let status = self.plan.check_arrival(overdue);
        if !self.is_live || status == Status::Ok {
            return Ok(());
        }
        let seconds = (end + when.elapsed().as_secs_f64() - self.position).max(0.0);
        self.position += seconds;
        self.summary.add_status(seconds, status);
        self.observe(Observation { status, class: None, seconds, end: self.position }, None)
    }

    fn observe(&mut self, observation: Observation, seen: Option<Seen<'_>>) -> Result<()> {
        let (position, status) = (self.position, observation.status);
        for change in self.alarms.observe(observation) {
            match change {
                Change::Raised { id, condition, critical, onset } => {
                    let alarm = Alarm {
                        id,
                        condition,
                        critical,
                        status: status.name().to_owned(),
                        onset: rounded(onset),
                        probability: observation.class.map(|(_, probability)| probability),
                        score: seen.and_then(|seen| seen.diagnosis.score()).filter(|_| status == Status::Ok),
                        moved_bands: seen.iter().flat_map(|seen| seen.diagnosis.moved_bands()).collect(),
                        indicators: seen.and_then(|seen| seen.indicators),
                        picture: None,
                        audio: None,
                    };
                    let samples = seen.filter(|_| status != Status::NonFinite).map(|seen| seen.samples);
                    self.outlets.raise(position, alarm, self.plan, samples)?;
                }
                Change::Cleared(clear) => self.outlets.send(position, Event::Clear(clear))?,
            }
        }
        self.outlets.observer.progress(Progress { position, status, active: &self.alarms.active() });
        let beats = |position: f64| (rounded(position) / self.heartbeat_seconds).floor();
        if beats(position) > beats(self.summary.began) { self.beat() } else { Ok(()) }
    }

    fn beat(&mut self) -> Result<()> {
        let heartbeat = self.summary.take(self.position, self.plan.labels(), self.alarms.active());
        self.outlets.send(self.position, Event::Heartbeat(heartbeat))
    }

    /// Takes every step even if the observer has gone, since the log and the broker still listen.
    fn finish(&mut self, error: Option<&Error>) -> Result<()> {
        let last_beat = if self.position > self.summary.began { self.beat() } else { Ok(()) };
        let closed = self.outlets.close_broker(self.position);
        let stop =
            Event::Stop { windows: self.windows, active: self.alarms.active(), error: error.map(Error::to_string) };
        last_beat.and(closed).and(self.outlets.send(self.position, stop))
    }
}
