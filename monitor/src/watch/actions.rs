//! What people do about alarms: acknowledging one, silencing all for a while, and marking one as normal.

use std::time::{Duration, Instant};

use super::Watch;
use super::observer::Observer;
use crate::control::{Reply, Request};
use crate::record::{Action, Clear, ClearReason, Condition, Event, Record, Silence, rounded};
use crate::serve::Command;
use crate::status::AlarmStatus;
use crate::{Result, Time, disk, id};

/// A silence that is forgotten must not leave a machine unwatched for long.
const LONGEST_SILENCE_SECONDS: f64 = 7.0 * 86_400.0;
const LONGEST_NOTE: usize = 200;

/// The records that a command amounts to, or why it is refused.
type Outcome = std::result::Result<Vec<Record>, String>;

impl<O: Observer> Watch<'_, O> {
    pub(super) fn obey(&mut self, Command { request, reply }: Command) -> Result<()> {
        let mut learnt = None;
        let outcome = match request {
            Request::Status => {
                let _ = reply.send(Reply::Status(self.snapshot().into()));
                return Ok(());
            }
            _ if request.note().is_some_and(|note| note.chars().count() > LONGEST_NOTE) => {
                Err(format!("a note takes at most {LONGEST_NOTE} characters"))
            }
            Request::Acknowledge { id, note } => self.acknowledge(id.as_deref(), note),
            Request::Silence { seconds, sensor, note } => self.silence(seconds, sensor, note),
            Request::EndSilence { sensor } => self.end_silence(sensor.as_deref()),
            Request::MarkNormal { id, note } => self.learn(&id).map(|(alarm, sensor, plan)| {
                learnt = Some((sensor, plan));
                self.mark_normal(alarm, note)
            }),
        };
        outcome.iter().flatten().map(|record| self.reporter.pass_on(record)).fold(Ok(()), Result::and)?;
        if let Some((sensor, plan)) = learnt {
            self.sensors[sensor].set_plan(plan, &mut self.reporter)?;
            let fingerprints = Vec::from_iter(self.sensors.iter().map(|sensor| sensor.setup.fingerprint.as_str()));
            self.reporter.outlets.set_fingerprint(&fingerprints.join(","));
        }
        // Whoever has the answer finds the same in every outlet.
        self.refresh();
        let _ = reply.send(outcome.map_or_else(Reply::Refused, Reply::Done));
        Ok(())
    }

    pub(super) fn expire_silences(&mut self) -> Result<()> {
        for status in self.reporter.board.silences().to_vec() {
            let Silence { id, seconds, until, .. } = status.silence;
            let left = (until.seconds() - self.reporter.time().seconds()).min(seconds).min(LONGEST_SILENCE_SECONDS);
            let deadline = Instant::now() + Duration::from_secs_f64(left.max(0.0));
            if left <= 0.0 || Instant::now() > *self.deadlines.entry(id.clone()).or_insert(deadline) {
                self.deadlines.remove(&id);
                self.reporter.send_about(status.sensor, Event::SilenceEnd { id, expired: true })?;
            }
        }
        Ok(())
    }

    /// Without an id, every active alarm that has not been acknowledged.
    fn acknowledge(&self, id: Option<&str>, note: Option<String>) -> Outcome {
        let is_new = |status: &&AlarmStatus| status.ended.is_none() && status.acknowledged.is_none();
        let alarms: Vec<_> = match id.map(|id| self.reporter.board.find(id)).transpose()? {
            Some(AlarmStatus { ended: Some(time), .. }) => return Err(format!("that alarm ended at {time}")),
            Some(AlarmStatus { acknowledged: Some(time), .. }) => return Err(format!("it was acknowledged at {time}")),
            Some(status) => vec![status],
            None => self.reporter.board.alarms().filter(is_new).collect(),
        };
        if alarms.is_empty() {
            return Err("no alarm waits to be acknowledged".into());
        }
        let record = |AlarmStatus { alarm, sensor, .. }: &AlarmStatus| {
            self.reporter.dated(sensor.clone(), Event::Acknowledge(Action { id: alarm.id.clone(), note: note.clone() }))
        };
        Ok(alarms.into_iter().map(record).collect())
    }

    /// It replaces an earlier silence of the same sensors.
    fn silence(&self, seconds: f64, sensor: Option<String>, note: Option<String>) -> Outcome {
        if !(1.0..=LONGEST_SILENCE_SECONDS).contains(&seconds) {
            return Err("a silence lasts from 1 second to 7 days".into());
        }
        if let Some(name) = sensor.as_ref().filter(|_| self.sensors.iter().all(|known| known.setup.name != sensor)) {
            let names = Vec::from_iter(self.sensors.iter().filter_map(|known| known.setup.name.as_ref()));
            return Err(format!("no sensor is called {name:?}; the settings name {names:?}"));
        }
        let until = Time::from_seconds(self.reporter.time().seconds() + seconds);
        let silence = Event::Silence(Silence { id: id::issue(), seconds, until, note });
        let replaced = self.ends_of_silences(|own| own == sensor.as_deref());
        Ok([self.reporter.dated(sensor, silence)].into_iter().chain(replaced).collect())
    }

    /// Without a sensor, every silence.
    fn end_silence(&self, sensor: Option<&str>) -> Outcome {
        let ends = self.ends_of_silences(|own| sensor.is_none() || own == sensor);
        if ends.is_empty() { Err("there is no such silence".into()) } else { Ok(ends) }
    }

    fn ends_of_silences(&self, is_meant: impl Fn(Option<&str>) -> bool) -> Vec<Record> {
        let meant = self.reporter.board.silences().iter().filter(|status| is_meant(status.sensor.as_deref()));
        let end = |id: &String| Event::SilenceEnd { id: id.clone(), expired: false };
        meant.map(|status| self.reporter.dated(status.sensor.clone(), end(&status.silence.id))).collect()
    }

    /// Makes a baseline that knows the sound of the alarm `id`. Returns the alarm, its sensor's index and that.
    fn learn(&mut self, id: &str) -> std::result::Result<(AlarmStatus, usize, corehum_engine::Plan), String> {
        let status = self.reporter.board.find(id)?.clone();
        let index = self.sensors.iter().position(|sensor| sensor.setup.name == status.sensor);
        let index = index.ok_or("the settings no longer have that alarm's sensor")?;
        let sensor = &self.sensors[index];
        if !matches!(status.alarm.condition, Condition::Fault { .. }) {
            return Err(format!("{} is no sound of the machine, so it cannot be normal", status.title));
        }
        let path =
            sensor.setup.extension.as_deref().ok_or("only a baseline can learn an alarm, and only with a log")?;
        let windows = sensor.takes.of(&status.alarm.id);
        if windows.is_empty() {
            return Err("that alarm's sound is not in memory; give a recording of it to `baseline --extend`".into());
        }
        let plan = self.reporter.observer.learn(&sensor.setup.plan, &windows)?;
        if self.reporter.clock.is_replay() {
            let words = "this is a replay, so what is marked normal is not saved; `baseline --extend` would keep it";
            self.reporter.outlets.notices.tell(words.into());
        } else {
            disk::replace(path, &plan.program().to_bytes()).map_err(|error| format!("{}: {error}", path.display()))?;
        }
        self.sensors[index].takes.close(&status.alarm.id);
        Ok((status, index, plan))
    }

    fn mark_normal(&self, status: AlarmStatus, note: Option<String>) -> Vec<Record> {
        let AlarmStatus { alarm, sensor, raised, ended, .. } = status;
        let seconds = rounded((self.reporter.time().seconds() - raised.seconds()).max(0.0));
        let (id, reason) = (alarm.id, Some(ClearReason::MarkedNormal));
        let clear = ended.is_none().then(|| Clear { id: id.clone(), condition: alarm.condition, seconds, reason });
        let events = [Event::MarkNormal(Action { id, note })].into_iter().chain(clear.map(Event::Clear));
        events.map(|event| self.reporter.dated(sensor.clone(), event)).collect()
    }
}
