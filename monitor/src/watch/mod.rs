//! The loop that diagnoses each window, notices when none comes, and reloads when it is asked to.

mod analysis;
mod observer;
mod reporter;
mod timeline;

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use analysis::Analysis;
use corehum_engine::Status;
use corehum_engine::stream::Excerpt;
pub use observer::{Observer, Progress, Setup};
use reporter::Reporter;

use crate::alarms::Alarms;
use crate::error::ensure;
use crate::input::{Capture, Feed, Kind};
use crate::outlets::Prepared;
use crate::record::{Event, StopReason};
use crate::watchdog::Watchdog;
use crate::{Input, Result};

/// How often the loop turns while nothing comes.
const TICK: Duration = Duration::from_millis(200);

/// Watches `input` until it ends or `stop` is set.
///
/// It ends with [`Error::Lost`](crate::Error::Lost) if an alarm or a clear could be neither passed on nor saved.
pub fn watch(setup: Setup, input: Input, stop: &AtomicBool, observer: &mut impl Observer) -> Result<()> {
    let (analysis, alarms) = prepare(&setup)?;
    let capture = Capture::start(input, analysis.windowing, setup.plan.stall_timeout())?;
    let reporter = Reporter::open(setup, &capture.input, &analysis.windowing, alarms, observer)?;
    let mut watch = Watch { capture, analysis, reporter };
    let outcome = watch.reporter.start(&watch.capture.input).and_then(|()| watch.follow(stop));
    watch.reporter.finish(outcome)
}

fn prepare(setup: &Setup) -> Result<(Analysis, Alarms)> {
    let analysis = Analysis::new(setup)?;
    let windowing = analysis.windowing;
    let step_seconds = windowing.window.max(windowing.stride) as f64 / windowing.rate;
    Ok((analysis, Alarms::new(&setup.plan.program().labels, &setup.settings.alarms, step_seconds)?))
}

struct Watch<'a, O> {
    capture: Capture,
    analysis: Analysis,
    reporter: Reporter<'a, O>,
}

impl<O: Observer> Watch<'_, O> {
    fn follow(&mut self, stop: &AtomicBool) -> Result<StopReason> {
        let mut watchdog = Watchdog::default();
        while !stop.load(Ordering::Relaxed) {
            watchdog.feed();
            match self.next()? {
                Some(Feed::Opened { rate, quantisation }) => {
                    self.analysis.open(rate, quantisation).map_err(|error| self.capture.input.blame(error))?;
                    self.reporter.timeline.gap();
                }
                Some(Feed::Samples(samples)) => {
                    let mut rest = &samples[..];
                    while let Some(excerpt) = self.analysis.stream().and_then(|stream| stream.next_excerpt(&mut rest))
                        && !stop.load(Ordering::Relaxed)
                    {
                        self.diagnose(&excerpt)?;
                        watchdog.feed();
                    }
                }
                Some(Feed::Gap(message)) => self.gap(message)?,
                Some(Feed::Notice(message)) => self.reporter.notice(message)?,
                // Ctrl-C also ends whatever writes to the pipe.
                Some(Feed::End(_)) if stop.load(Ordering::Relaxed) => {}
                Some(Feed::End(outcome)) => return outcome.and_then(|()| self.end()),
                None => {}
            }
            if let Some(setup) = self.reporter.observer.reload() {
                self.reload(setup)?;
            }
            self.reporter.relay_notices()?;
        }
        Ok(StopReason::Asked)
    }

    fn next(&mut self) -> Result<Option<Feed>> {
        if let Ok(feed) = self.capture.feed.try_recv() {
            return Ok(Some(feed));
        }
        // It is windows that must come, not samples: a device that overruns before each is whole is as good as dead.
        let status = self.reporter.setup.plan.check_arrival(self.reporter.timeline.overdue());
        if status != Status::Ok && !self.capture.input.is_replay() {
            self.reporter.wait(status)?;
        }
        match self.capture.feed.recv_timeout(TICK) {
            Ok(feed) => Ok(Some(feed)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(io::Error::other("the capture thread died").into()),
        }
    }

    fn diagnose(&mut self, excerpt: &Excerpt) -> Result<()> {
        self.reporter.window(self.analysis.diagnose(excerpt)?)
    }

    fn gap(&mut self, message: String) -> Result<()> {
        self.analysis.stream().into_iter().for_each(|stream| stream.reset());
        self.reporter.timeline.gap();
        self.reporter.send(Event::Gap { message })
    }

    /// Diagnoses the last windows of an input that has ended.
    fn end(&mut self) -> Result<StopReason> {
        while let Some(stream) = self.analysis.stream() {
            match stream.next_excerpt_at_end() {
                Ok(Some(excerpt)) => self.diagnose(&excerpt)?,
                // A short rest after a stall is no mistake; a whole signal that is too short is.
                Err(error) if self.reporter.timeline.windows == 0 => return Err(self.capture.input.blame(error)),
                Ok(None) | Err(_) => break,
            }
        }
        Ok(StopReason::InputEnded)
    }

    /// Goes on with all of `setup`, or with none of it.
    fn reload(&mut self, setup: std::result::Result<Setup, String>) -> Result<()> {
        let checked = setup.and_then(|setup| Ok((self.check(&setup).map_err(|error| error.to_string())?, setup)));
        match checked {
            Ok(((analysis, alarms, outlets), setup)) => {
                self.analysis = analysis;
                self.reporter.reload(setup, &self.capture.input, &self.analysis.windowing, alarms, outlets)
            }
            Err(why) => self.reporter.notice(format!("the old plan and settings stay: {why}")),
        }
    }

    /// Does all of a reload that can be refused. The device comes last, since trying it interrupts the signal.
    fn check(&mut self, setup: &Setup) -> Result<(Analysis, Alarms, Prepared)> {
        let (mut analysis, alarms) = prepare(setup)?;
        let (old, is_device) = (&self.reporter.setup, self.capture.input.kind() == Kind::Device);
        let source =
            |Setup { plan, settings }: &Setup| (settings.input.clone(), Input::channel(&settings.input, Some(plan)));
        let is_other_input = source(setup) != source(old);
        let input = if is_other_input {
            Input::new(&setup.settings.input, Some(&setup.plan))?
        } else {
            self.capture.input.clone()
        };
        let can_change = is_device && input.kind() == Kind::Device;
        ensure!(
            can_change || !is_other_input,
            "only a restart can change a file or a pipe, or the channel that is read of it"
        );
        let outlets = self.reporter.outlets.prepare(&setup.settings, &setup.run(&input))?;

        let rates = |analysis: &Analysis| (analysis.windowing.rate, analysis.windowing.highest_frequency);
        if !is_other_input && (!is_device || rates(&analysis) == rates(&self.analysis)) {
            analysis.take_over(&self.analysis).map_err(|error| input.blame(error))?;
            return Ok((analysis, alarms, outlets));
        }
        self.capture.release();
        match Capture::start(input.must_exist(true), analysis.windowing, setup.plan.stall_timeout()) {
            Ok(capture) => self.capture = capture,
            Err(error) => {
                let input = self.capture.input.clone().must_exist(false);
                self.capture = Capture::start(input, self.analysis.windowing, old.plan.stall_timeout())?;
                return Err(error);
            }
        }
        Ok((analysis, alarms, outlets))
    }
}
