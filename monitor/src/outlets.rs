//! The places that records go to.

use corehum_engine::Plan;

use crate::active::ActiveAlarms;
use crate::clock::Clock;
use crate::evidence::{self, Evidence};
use crate::log::{self, Log};
use crate::mqtt::Publisher;
use crate::record::{Alarm, Event, Record, Resume, Run, rounded};
use crate::{Observer, Result, Settings};

/// The observer, the disk and the broker. Only the observer's failure stops the watch.
pub struct Outlets<'a, O> {
    pub observer: &'a mut O,
    clock: Clock,
    log: Option<Log>,
    log_is_failing: bool,
    active: ActiveAlarms,
    evidence: Option<Evidence>,
    save_audio: bool,
    publisher: Option<Publisher>,
}

impl<'a, O: Observer> Outlets<'a, O> {
    /// Also gives the alarms that an earlier run left active.
    pub fn open(settings: &Settings, run: &Run, clock: Clock, observer: &'a mut O) -> Result<(Self, Vec<Resume>)> {
        let mut settings = settings.clone();
        settings.log.file = settings.log.file.as_deref().map(log::resolve);
        let log = Log::open(&settings.log, run)?;
        let (active, left) = ActiveAlarms::open(&settings, clock.is_replay())?;
        let (evidence, save_audio) = (Evidence::open(&settings)?, settings.evidence.audio);
        let publisher = Publisher::start(&settings, left.iter().map(|alarm| alarm.condition.clone()).collect())?;
        Ok((Self { observer, clock, log, log_is_failing: false, active, evidence, save_audio, publisher }, left))
    }

    pub fn send(&mut self, position: f64, event: Event) -> Result<()> {
        let record = Record { event, time: self.clock.at(position), position: rounded(position) };
        if let Some(publisher) = &self.publisher {
            publisher.publish(&record);
        }
        let failure = self.log.as_mut().and_then(|log| log.write(&record).err());
        let was_failing = std::mem::replace(&mut self.log_is_failing, failure.is_some());
        // After the others, so that a crash in between may repeat an alarm but cannot keep one that nobody heard of.
        let kept = self.active.update(&record);
        self.observer.record(&record)?;
        if let Err(error) = kept {
            self.notice(position, format!("a restart will not know of this: {error}"))?;
        }
        match failure {
            Some(error) if !was_failing => self.notice(position, format!("the log waits in memory: {error}")),
            None if was_failing => self.notice(position, "the log is being written again".into()),
            _ => Ok(()),
        }
    }

    pub fn notice(&mut self, position: f64, message: String) -> Result<()> {
        self.send(position, Event::Notice { message })
    }

    /// Passes on what the broker's thread has to say.
    pub fn relay_notices(&mut self, position: f64) -> Result<()> {
        while let Some(message) = self.publisher.as_ref().and_then(Publisher::notice) {
            self.notice(position, message)?;
        }
        Ok(())
    }

    /// Sends `alarm`, after saving the evidence of the `samples` that raised it.
    pub fn raise(&mut self, position: f64, mut alarm: Alarm, plan: &Plan, samples: Option<&[f32]>) -> Result<()> {
        let mut failures = Vec::new();
        if let Some((evidence, samples)) = self.evidence.as_mut().zip(samples) {
            let mut save = |extension, contents: std::io::Result<Vec<u8>>| {
                let saved = contents.and_then(|contents| evidence.save(&alarm.id, extension, &contents));
                saved.map_err(|error| failures.push(format!("the alarm's .{extension} is not saved: {error}"))).ok()
            };
            alarm.picture = self.observer.picture(samples).and_then(|png| save("png", Ok(png)));
            alarm.audio =
                plan.rate().filter(|_| self.save_audio).and_then(|rate| save("wav", evidence::wav(samples, rate)));
        }
        self.send(position, Event::Alarm(alarm))?;
        failures.into_iter().try_for_each(|message| self.notice(position, message))
    }

    /// Gives the broker a moment to take what is left.
    pub fn close_broker(&mut self, position: f64) -> Result<()> {
        let notices = self.publisher.take().map(Publisher::close).unwrap_or_default();
        notices.into_iter().try_for_each(|message| self.notice(position, message))
    }
}
