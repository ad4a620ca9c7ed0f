//! Dating events, and sending them to all who must hear of them.

use super::observer::Observer;
use super::setup::{SensorSetup, Setup};
use crate::clock::{Clock, Moment};
use crate::mqtt::Parting;
use crate::outlets::{Outlets, Prepared};
use crate::record::{Condition, Event, Record, Run, StopReason, rounded};
use crate::status::Board;
use crate::{Error, Result, Settings, Time, log};

pub struct Reporter<'a, O> {
    pub observer: &'a mut O,
    pub settings: Settings,
    pub outlets: Outlets,
    pub board: Board,
    pub clock: Clock,
    /// How far the sensor that is furthest ahead has come.
    pub now: Moment,
    /// That of the only sensor, if it has no name. All events are then its own.
    pub fingerprint: Option<String>,
}

impl<'a, O: Observer> Reporter<'a, O> {
    pub fn open(setup: &Setup, run: &Run, clock: Clock, observer: &'a mut O) -> Result<Self> {
        let (settings, mut board) = (setup.settings.clone(), Board::default());
        let outlets = Outlets::open(&settings, run, clock.is_replay(), &setup.fingerprint())?;
        if let Some(log) = settings.log.file.as_deref().filter(|_| !clock.is_replay()) {
            log::read_alarms(log, |record| board.take(&record));
        }
        board.restore(&outlets.journal.active());
        Ok(Self { observer, settings, outlets, board, clock, now: Moment::default(), fingerprint: unnamed(setup) })
    }

    pub fn start(&mut self, run: Run) -> Result<()> {
        self.send(Event::Start(run))?;
        for record in self.outlets.journal.active() {
            match &record.event {
                Event::Alarm(alarm) => self.send_about(record.sensor, Event::Resume(alarm.resumed(record.time)))?,
                Event::Silence(silence) if silence.until > self.time() => {
                    let message = format!("alarms are still silenced, until {}", silence.until);
                    self.send_about(record.sensor, Event::Notice { message })?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn reload(&mut self, setup: &Setup, run: Run, outlets: Prepared) -> Result<()> {
        (self.settings, self.fingerprint) = (setup.settings.clone(), unnamed(setup));
        self.outlets.replace(outlets, &setup.fingerprint())?;
        self.send(Event::Reload(run))
    }

    pub fn time(&self) -> Time {
        self.clock.at(self.now).0
    }

    /// Sends an event that concerns all sensors.
    pub fn send(&mut self, event: Event) -> Result<()> {
        self.send_about(None, event)
    }

    pub fn send_about(&mut self, sensor: Option<String>, event: Event) -> Result<()> {
        let record = self.dated(sensor, event);
        self.pass_on(&record)
    }

    /// Sends an event that comes from a sensor's signal, which has reached `moment`.
    pub fn send_from(&mut self, sensor: &SensorSetup, moment: Moment, event: Event) -> Result<()> {
        let ((time, clock_unset), position) = (self.clock.at(moment), rounded(moment.position));
        let (fingerprint, sensor) = (Some(sensor.fingerprint.clone()), sensor.name.clone());
        self.pass_on(&Record {
            event,
            sensor,
            time,
            position,
            clock_unset,
            replay: self.clock.is_replay(),
            fingerprint,
        })
    }

    /// The record of an event that comes from no signal.
    pub fn dated(&self, sensor: Option<String>, event: Event) -> Record {
        let ((time, clock_unset), fingerprint) = (self.clock.at(self.now), self.fingerprint.clone());
        let position = rounded(self.now.position);
        Record { event, sensor, time, position, clock_unset, replay: self.clock.is_replay(), fingerprint }
    }

    pub fn pass_on(&mut self, record: &Record) -> Result<()> {
        self.outlets.send(record);
        self.board.take(record);
        Ok(self.observer.record(record)?)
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
    pub fn finish(mut self, outcome: Result<StopReason>, windows: u64, active: Vec<Condition>) -> Result<()> {
        let reason = *outcome.as_ref().unwrap_or(&StopReason::Error);
        let expected = reason == StopReason::Asked || reason == StopReason::InputEnded && self.clock.is_replay();
        let outcome = match (self.outlets.settle(Parting { reason, expected }), outcome) {
            (Err(lost), Err(error)) => Err(Error::Lost(format!("{error}; {lost}"))),
            (settled, outcome) => settled.and(outcome.map(drop)),
        };
        let (relayed, error) = (self.relay_notices(), outcome.as_ref().err().map(Error::to_string));
        outcome.and(relayed).and(self.send(Event::Stop { windows, active, reason: Some(reason), error }))
    }
}

fn unnamed(setup: &Setup) -> Option<String> {
    setup.settings.sensors.is_empty().then(|| setup.fingerprint())
}
