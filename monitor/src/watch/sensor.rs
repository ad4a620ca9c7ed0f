//! One sensor: from its frames to its windows, alarms and heartbeats.

use std::time::Instant;

use corehum_engine::screening::Mains;
use corehum_engine::stream::Excerpt;
use corehum_engine::{Plan, Status};

use super::analysis::Analysis;
use super::observer::{Observer, Progress, Window};
use super::reporter::Reporter;
use super::setup::SensorSetup;
use super::takes::Takes;
use super::timeline::Timeline;
use crate::alarms::{Alarms, Observation};
use crate::clock::Moment;
use crate::input::Format;
use crate::record::{Alarm, Event, rounded};
use crate::settings::Positive;
use crate::status::Gauges;
use crate::summary::Summary;
use crate::{Result, audio};

const HEARTBEAT_SECONDS: f64 = 60.0;

pub struct Sensor {
    pub setup: SensorSetup,
    /// Its device's or file's name.
    pub input: String,
    pub analysis: Analysis,
    pub timeline: Timeline,
    pub alarms: Alarms,
    pub gauges: Gauges,
    pub takes: Takes,
    summary: Summary,
}

impl Sensor {
    pub fn new(setup: &SensorSetup, mains: Option<Mains>) -> Result<Self> {
        let analysis = Analysis::new(setup, mains).map_err(|error| setup.blame(error.into()))?;
        Ok(Self {
            alarms: alarms(setup, &analysis).map_err(|error| setup.blame(error))?,
            timeline: Timeline::new(&analysis.windowing),
            setup: setup.clone(),
            input: String::new(),
            analysis,
            gauges: Gauges::default(),
            takes: Takes::default(),
            summary: Summary::default(),
        })
    }

    /// Takes the place of the `earlier` sensor of its name, or else joins a watch that has come as far as `now`.
    pub fn succeed(
        &mut self,
        earlier: Option<Self>,
        now: Moment,
        reporter: &mut Reporter<'_, impl Observer>,
    ) -> Result<()> {
        self.timeline.now = now;
        let alarms = earlier.map(|earlier| {
            (self.timeline, self.gauges) = (earlier.timeline, earlier.gauges);
            if earlier.setup.fingerprint == self.setup.fingerprint {
                self.takes = earlier.takes;
            }
            earlier.alarms
        });
        self.timeline.change(&self.analysis.windowing);
        self.summary.began = self.timeline.now.position;
        self.take_up_alarms(alarms.as_ref(), reporter)
    }

    /// Goes on with a baseline that has learnt more.
    pub fn set_plan(&mut self, plan: Plan, reporter: &mut Reporter<'_, impl Observer>) -> Result<()> {
        self.analysis.set_plan(&plan);
        self.setup.set_plan(plan);
        self.keep_tally(reporter);
        reporter.fingerprint.iter_mut().for_each(|fingerprint| fingerprint.clone_from(&self.setup.fingerprint));
        let earlier = std::mem::replace(&mut self.alarms, alarms(&self.setup, &self.analysis)?);
        self.take_up_alarms(Some(&earlier), reporter)
    }

    /// Follows the journal's active alarms and counts from here on, and ends alarms that this plan could never clear.
    pub fn take_up_alarms(
        &mut self,
        earlier: Option<&Alarms>,
        reporter: &mut Reporter<'_, impl Observer>,
    ) -> Result<()> {
        let position = self.timeline.now.position;
        for record in reporter.outlets.journal.active() {
            let Some(id) = record.event.opens().filter(|_| record.sensor == self.setup.name) else { continue };
            let age = reporter.clock.age(&record, self.timeline.now);
            let raised_at = earlier.and_then(|earlier| earlier.raised_at(id)).unwrap_or(position - age);
            let is_other_plan = record.fingerprint.as_ref().is_some_and(|raiser| *raiser != self.setup.fingerprint);
            let end = self.alarms.resume(&record.event, raised_at, is_other_plan, position);
            if let Event::Alarm(alarm) = &record.event {
                if is_other_plan || end.is_some() {
                    let fate = if end.is_some() { ", and lacks its label, so it ends here" } else { "" };
                    let message =
                        format!("the plan has changed since alarm {id} ({}) was raised{fate}", alarm.condition);
                    self.send(Event::Notice { message }, reporter)?;
                }
                self.takes.resume(alarm);
            }
            end.map(|end| self.send(end, reporter)).transpose()?;
        }
        let tally = reporter.outlets.journal.memory().tallies.remove(self.key());
        // Another plan has another idea of what is usual.
        if let Some((_, tally)) = tally.filter(|(plan, _)| *plan == self.setup.fingerprint) {
            self.alarms.count_on(&tally, position);
        }
        Ok(())
    }

    /// What the journal's memory calls it.
    pub fn key(&self) -> &str {
        self.setup.name.as_deref().unwrap_or_default()
    }

    fn keep_tally(&self, reporter: &mut Reporter<'_, impl Observer>) {
        reporter.outlets.journal.remember(|memory| match self.alarms.tally(self.timeline.now.position) {
            Some(tally) => _ = memory.tallies.insert(self.key().into(), (self.setup.fingerprint.clone(), tally)),
            None => _ = memory.tallies.remove(self.key()),
        });
    }

    pub fn open(&mut self, format: Format) -> std::result::Result<(), corehum_engine::Error> {
        self.timeline.gap();
        self.analysis.open(format)
    }

    /// Starts afresh after samples at `rate` were lost, for the stated seconds if they are known.
    pub fn gap(&mut self, rate: f64, lost: Option<f64>) {
        let received = self.analysis.stream.as_ref().map_or(0, |stream| stream.received());
        match lost {
            Some(lost) => self.timeline.skip(received as f64 / rate + lost),
            None => self.timeline.gap(),
        }
        self.analysis.stream.iter_mut().for_each(|stream| stream.reset());
        self.gauges.gaps += 1;
    }

    /// Diagnoses a window whose last sample was read at `arrived`.
    pub fn diagnose(
        &mut self,
        excerpt: &Excerpt,
        arrived: Instant,
        reporter: &mut Reporter<'_, impl Observer>,
    ) -> Result<()> {
        let (seen, SensorSetup { name, plan, .. }) = (self.analysis.diagnose(excerpt)?, &self.setup);
        let (diagnosis, indicators) = (seen.diagnosis, seen.indicators);
        let (start, seconds) = self.timeline.window(seen.start);
        let (sensor, input, position) = (name.as_deref(), self.input.as_str(), self.timeline.now.position);
        reporter.observer.window(Window { sensor, input, plan, start, diagnosis, indicators })?;

        let is_silenced = reporter.board.is_silenced(sensor);
        let observation = Observation { is_silenced, ..Observation::of(diagnosis, seen.channels, seconds, position) };
        let mut events = self.alarms.observe(&observation);
        for event in &mut events {
            if let Event::Alarm(alarm) = event {
                alarm.indicators = indicators;
                if diagnosis.status() != Status::NonFinite {
                    keep_evidence(alarm, plan, seen.samples, reporter);
                }
            }
        }
        if self.setup.extension.is_some() {
            self.takes.add(seen.samples, &observation, &events);
        }
        self.summary.add_window(seconds, &diagnosis, indicators, &seen.spectra, &self.alarms.active());
        self.gauges.add_window(&diagnosis, indicators, seen.spectra, arrived.elapsed());
        let status = observation.status;
        drop(observation);
        self.conclude(status, events, reporter)
    }

    /// Accounts for the time in which no window has come, once that is a stall.
    pub fn wait(&mut self, reporter: &mut Reporter<'_, impl Observer>) -> Result<()> {
        // It is windows that must come, not samples: a device that overruns before each is whole is as good as dead.
        let status = self.setup.plan.check_arrival(self.timeline.overdue());
        if status == Status::Ok {
            return Ok(());
        }
        let (seconds, is_silenced) = (self.timeline.wait(), reporter.board.is_silenced(self.setup.name.as_deref()));
        let waited = Observation::without_window(status, seconds, self.timeline.now.position);
        let events = self.alarms.observe(&Observation { is_silenced, ..waited });
        self.summary.add_status(seconds, status);
        self.gauges.add_wait(status);
        self.conclude(status, events, reporter)
    }

    fn conclude(
        &mut self,
        status: Status,
        events: Vec<Event>,
        reporter: &mut Reporter<'_, impl Observer>,
    ) -> Result<()> {
        let Moment { position, heard } = self.timeline.now;
        reporter.now = Moment { position: reporter.now.position.max(position), heard: reporter.now.heard.max(heard) };
        self.gauges.alarms_raised += events.iter().filter(|event| matches!(event, Event::Alarm(_))).count() as u64;
        // Every change reaches the journal, even if the observer fails at the first.
        events.into_iter().map(|event| self.send(event, reporter)).fold(Ok(()), Result::and)?;
        let sensor = self.setup.name.as_deref();
        reporter.observer.progress(Progress { sensor, position, status, active: &self.alarms.active() });
        let period = reporter.settings.heartbeat_seconds.map_or(HEARTBEAT_SECONDS, Positive::get);
        let beats = |position: f64| (rounded(position) / period).floor();
        if beats(position) > beats(self.summary.began) { self.beat(reporter) } else { Ok(()) }
    }

    /// Sums up the time since the last heartbeat, if there is any.
    pub fn beat(&mut self, reporter: &mut Reporter<'_, impl Observer>) -> Result<()> {
        let position = self.timeline.now.position;
        if position <= self.summary.began {
            return Ok(());
        }
        self.keep_tally(reporter);
        let heartbeat = self.summary.take(position, &self.setup.plan.program().labels, self.alarms.active());
        self.send(Event::Heartbeat(heartbeat), reporter)
    }

    pub fn send(&self, event: Event, reporter: &mut Reporter<'_, impl Observer>) -> Result<()> {
        reporter.send_from(&self.setup, self.timeline.now, event)
    }
}

fn alarms(setup: &SensorSetup, Analysis { windowing, .. }: &Analysis) -> Result<Alarms> {
    let step_seconds = windowing.window.max(windowing.stride) as f64 / windowing.rate;
    Alarms::new(&setup.plan.program().labels, &setup.alarms, step_seconds)
}

/// Saves the picture and the samples of the window that raised `alarm`.
fn keep_evidence(alarm: &mut Alarm, plan: &Plan, samples: &[f32], reporter: &mut Reporter<'_, impl Observer>) {
    let (Reporter { observer, outlets, settings, .. }, mut axes) = (reporter, None);
    alarm.picture = outlets.keep(&alarm.id, "png", || {
        let png;
        (png, axes) = observer.picture(plan, samples).unzip();
        png.map(Ok)
    });
    alarm.axes = axes.filter(|_| alarm.picture.is_some());
    let rate = plan.rate().filter(|_| settings.evidence.audio);
    alarm.audio = outlets.keep(&alarm.id, "wav", || rate.map(|rate| audio::exact(samples, plan.channels(), rate)));
}
