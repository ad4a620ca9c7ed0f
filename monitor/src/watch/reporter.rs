//! From diagnoses to events: weighing them into alarms and heartbeats, dating those, and sending them out.

use corehum_engine::Status;
use corehum_engine::stream::Windowing;

use super::analysis::Seen;
use super::observer::{Observer, Progress, Setup};
use super::timeline::Timeline;
use crate::alarms::{Alarms, Observation};
use crate::clock::Clock;
use crate::mqtt::Parting;
use crate::outlets::{Outlets, Prepared};
use crate::record::{Alarm, Event, Record, StopReason, rounded};
use crate::settings::Positive;
use crate::summary::Summary;
use crate::{Error, Input, Result, evidence};

const HEARTBEAT_SECONDS: f64 = 60.0;

pub struct Reporter<'a, O> {
    pub observer: &'a mut O,
    pub setup: Setup,
    pub outlets: Outlets,
    pub timeline: Timeline,
    fingerprint: String,
    clock: Clock,
    alarms: Alarms,
    summary: Summary,
}

impl<'a, O: Observer> Reporter<'a, O> {
    pub fn open(
        setup: Setup,
        input: &Input,
        windowing: &Windowing,
        alarms: Alarms,
        observer: &'a mut O,
    ) -> Result<Self> {
        let (fingerprint, clock) = (setup.fingerprint(), Clock::start(input.kind(), setup.settings.input.began));
        let outlets = Outlets::open(&setup.settings, &setup.run(input), clock.is_replay(), &fingerprint)?;
        let (timeline, summary) = (Timeline::new(windowing), Summary::default());
        Ok(Self { observer, setup, outlets, timeline, fingerprint, clock, alarms, summary })
    }

    pub fn start(&mut self, input: &Input) -> Result<()> {
        self.send(Event::Start(self.setup.run(input)))?;
        for record in self.outlets.journal.active() {
            if let Event::Alarm(alarm) = &record.event {
                self.send(Event::Resume(alarm.resumed(record.time)))?;
            }
        }
        self.take_up_alarms(None)
    }

    pub fn reload(
        &mut self,
        setup: Setup,
        input: &Input,
        windowing: &Windowing,
        alarms: Alarms,
        outlets: Prepared,
    ) -> Result<()> {
        self.beat()?;
        (self.fingerprint, self.setup) = (setup.fingerprint(), setup);
        self.outlets.replace(outlets, &self.fingerprint)?;
        self.timeline.change(windowing);
        self.send(Event::Reload(self.setup.run(input)))?;
        let earlier = std::mem::replace(&mut self.alarms, alarms);
        self.take_up_alarms(Some(&earlier))
    }

    /// Follows the journal's active alarms from here on, and ends those that this plan could never clear.
    fn take_up_alarms(&mut self, earlier: Option<&Alarms>) -> Result<()> {
        let position = self.timeline.now.position;
        for record in self.outlets.journal.active() {
            let Some(id) = record.event.opens() else { continue };
            let age = self.clock.age(&record, self.timeline.now);
            let raised_at = earlier.and_then(|earlier| earlier.raised_at(id)).unwrap_or(position - age);
            let is_other_plan = record.fingerprint.as_ref().is_some_and(|raiser| *raiser != self.fingerprint);
            let end = self.alarms.resume(&record.event, raised_at, is_other_plan, position);
            if let Event::Alarm(alarm) = &record.event
                && (is_other_plan || end.is_some())
            {
                let fate = if end.is_some() { ", and lacks its label, so it ends here" } else { "" };
                self.notice(format!("the plan has changed since alarm {id} ({}) was raised{fate}", alarm.condition))?;
            }
            end.map(|end| self.send(end)).transpose()?;
        }
        Ok(())
    }

    pub fn window(&mut self, seen: Seen<'_>) -> Result<()> {
        let (start, seconds) = self.timeline.window(seen.start);
        self.observer.window(&self.setup.plan, start, &seen.diagnosis, seen.indicators)?;
        self.summary.add_window(seconds, &seen.diagnosis, seen.indicators);
        self.observe(Observation::of(seen.diagnosis, seconds, self.timeline.now.position), Some(seen))
    }

    /// Accounts for the time in which no window has come.
    pub fn wait(&mut self, status: Status) -> Result<()> {
        let seconds = self.timeline.wait();
        self.summary.add_status(seconds, status);
        self.observe(Observation::without_window(status, seconds, self.timeline.now.position), None)
    }

    fn observe(&mut self, observation: Observation<'_>, seen: Option<Seen<'_>>) -> Result<()> {
        let (position, status) = (observation.end, observation.status);
        // Every change reaches the journal, even if the observer fails at the first.
        let mut told = Ok(());
        for mut event in self.alarms.observe(&observation) {
            if let (Event::Alarm(alarm), Some(seen)) = (&mut event, seen) {
                self.add_evidence(alarm, seen);
            }
            told = told.and(self.send(event));
        }
        told?;
        self.observer.progress(Progress { position, status, active: &self.alarms.active() });
        let period = self.setup.settings.heartbeat_seconds.map_or(HEARTBEAT_SECONDS, Positive::get);
        let beats = |position: f64| (rounded(position) / period).floor();
        if beats(position) > beats(self.summary.began) { self.beat() } else { Ok(()) }
    }

    /// Adds the figures of the window that raised `alarm`, and saves its picture and samples.
    fn add_evidence(&mut self, alarm: &mut Alarm, Seen { samples, diagnosis, indicators, .. }: Seen<'_>) {
        let Setup { plan, settings } = &self.setup;
        alarm.indicators = indicators;
        if diagnosis.status() != Status::NonFinite {
            alarm.picture = self.outlets.keep(&alarm.id, "png", || self.observer.picture(plan, samples).map(Ok));
            let rate = plan.rate().filter(|_| settings.evidence.audio);
            alarm.audio = self.outlets.keep(&alarm.id, "wav", || rate.map(|rate| evidence::wav(samples, rate)));
        }
    }

    fn beat(&mut self) -> Result<()> {
        let position = self.timeline.now.position;
        if position <= self.summary.began {
            return Ok(());
        }
        let heartbeat = self.summary.take(position, self.setup.plan.labels(), self.alarms.active());
        self.send(Event::Heartbeat(heartbeat))
    }

    pub fn send(&mut self, event: Event) -> Result<()> {
        let ((time, clock_unset), position) = (self.clock.at(self.timeline.now), rounded(self.timeline.now.position));
        let record = Record { event, time, position, clock_unset, fingerprint: Some(self.fingerprint.clone()) };
        self.outlets.send(&record);
        Ok(self.observer.record(&record)?)
    }

    pub fn notice(&mut self, message: String) -> Result<()> {
        self.send(Event::Notice { message })
    }

    /// Passes on what the outlets and the clock have to say.
    pub fn relay_notices(&mut self) -> Result<()> {
        let jump = self.clock.jump().map(|seconds| format!("the system's clock was moved by {seconds:+.0} s"));
        let mut told = jump.map_or(Ok(()), |message| self.notice(message));
        while let Some(message) = self.outlets.notice() {
            told = told.and(self.notice(message));
        }
        told
    }

    /// Takes every step even if the observer has gone, since the log and the broker still listen.
    pub fn finish(mut self, outcome: Result<StopReason>) -> Result<()> {
        let reason = *outcome.as_ref().unwrap_or(&StopReason::Error);
        let expected = reason == StopReason::Asked || reason == StopReason::InputEnded && self.clock.is_replay();
        let last_beat = self.beat();
        let outcome = match (self.outlets.settle(Parting { reason, expected }), outcome) {
            (Err(lost), Err(error)) => Err(Error::Lost(format!("{error}; {lost}"))),
            (settled, outcome) => settled.and(outcome.map(drop)),
        };
        let (relayed, error) = (self.relay_notices(), outcome.as_ref().err().map(Error::to_string));
        let stop =
            Event::Stop { windows: self.timeline.windows, active: self.alarms.active(), reason: Some(reason), error };
        outcome.and(last_beat).and(relayed).and(self.send(stop))
    }
}
