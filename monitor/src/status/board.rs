//! What the records so far add up to: the alarms, warnings and silences that are active, and the last that ended.

use super::{AlarmState, AlarmStatus, SensorStatus, SilenceStatus, Snapshot, Station, WarningStatus};
use crate::record::{Action, Event, Record};
use crate::{Time, id};

/// The alarms that are remembered after their end.
const RECENT: usize = 20;

#[derive(Default)]
pub struct Board {
    /// Oldest first.
    alarms: Vec<AlarmStatus>,
    warnings: Vec<WarningStatus>,
    silences: Vec<SilenceStatus>,
    has_news: bool,
}

impl Board {
    pub fn take(&mut self, Record { event, sensor, time, .. }: &Record) {
        self.has_news |= event.is_journalled();
        let (sensor, time) = (sensor.clone(), *time);
        match event {
            Event::Alarm(alarm) => self.alarms.push(AlarmStatus {
                alarm: (**alarm).clone(),
                sensor,
                title: alarm.title(),
                state: AlarmState::New,
                raised: time,
                acknowledged: None,
                marked_normal: None,
                note: None,
                ended: None,
                reason: None,
            }),
            Event::Acknowledge(action) => self.note(action, |status| status.acknowledged = Some(time)),
            Event::MarkNormal(action) => self.note(action, |status| status.marked_normal = Some(time)),
            Event::Clear(clear) => {
                let own = self.alarms.iter_mut().filter(|status| status.alarm.id == clear.id);
                own.for_each(|status| (status.ended, status.reason) = (Some(time), clear.reason));
                let ended = self.alarms.iter().enumerate().filter_map(|(index, status)| Some((status.ended?, index)));
                if let Some((_, first)) = ended.clone().min().filter(|_| ended.count() > RECENT) {
                    self.alarms.remove(first);
                }
            }
            Event::Warning(warning) => {
                self.warnings.push(WarningStatus { warning: warning.clone(), sensor, raised: time })
            }
            Event::WarningEnd { id, .. } => self.warnings.retain(|status| status.warning.id != *id),
            Event::Silence(silence) => self.silences.push(SilenceStatus { silence: silence.clone(), sensor }),
            Event::SilenceEnd { id, .. } => self.silences.retain(|status| status.silence.id != *id),
            _ => {}
        }
    }

    /// Takes the journal's word for what is active, over that of a log that may hold replays too.
    pub fn restore(&mut self, active: &[Record]) {
        self.alarms.retain(|status| status.ended.is_some());
        active.iter().for_each(|record| self.take(record));
    }

    /// Whether it has changed since the last call.
    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }

    pub fn alarms(&self) -> impl Iterator<Item = &AlarmStatus> {
        self.alarms.iter()
    }

    pub fn silences(&self) -> &[SilenceStatus] {
        &self.silences
    }

    /// The one alarm whose id is or ends in `typed`.
    pub fn find(&self, typed: &str) -> Result<&AlarmStatus, String> {
        match self.alarms().filter(|status| id::is_meant(&status.alarm.id, typed)).collect::<Vec<_>>()[..] {
            [status] => Ok(status),
            [] => Err(format!("no active or recent alarm has the id {typed:?}; `corehum status` lists them")),
            _ => Err(format!("the ids of several alarms end in {typed:?}; give more of it")),
        }
    }

    pub fn is_silenced(&self, sensor: Option<&str>) -> bool {
        self.silenced_until(sensor).is_some()
    }

    pub fn snapshot(&self, station: Station, mut sensors: Vec<SensorStatus>) -> Snapshot {
        let shown = self.alarms.iter().rev().map(|status| self.show(status, station.evidence.is_some()));
        let (recent, alarms): (Vec<_>, Vec<_>) = shown.partition(|status| status.ended.is_some());
        for sensor in &mut sensors {
            let own = alarms.iter().filter(|status| status.sensor == sensor.name).map(|status| &status.alarm.condition);
            let has_warning = self.warnings.iter().any(|status| status.sensor == sensor.name);
            sensor.silenced_until = self.silenced_until(sensor.name.as_deref());
            sensor.verdict = sensor.verdict.with(own, has_warning, sensor.silenced_until.is_some());
        }
        let verdict = sensors.iter().map(|sensor| sensor.verdict).max().unwrap_or_default();
        let (warnings, silences) = (self.warnings.clone(), self.silences.clone());
        Snapshot { verdict, station, sensors, alarms, recent, warnings, silences }
    }

    fn note(&mut self, Action { id, note }: &Action, change: impl FnOnce(&mut AlarmStatus)) {
        if let Some(status) = self.alarms.iter_mut().find(|status| status.alarm.id == *id) {
            status.note = note.clone().or(status.note.take());
            change(status);
        }
    }

    fn silenced_until(&self, sensor: Option<&str>) -> Option<Time> {
        let own = self.silences.iter().filter(|status| status.sensor.is_none() || status.sensor.as_deref() == sensor);
        own.map(|status| status.silence.until).max()
    }

    fn show(&self, status: &AlarmStatus, serves_evidence: bool) -> AlarmStatus {
        let state = match status {
            AlarmStatus { ended: Some(_), .. } => AlarmState::Ended,
            AlarmStatus { acknowledged: Some(_), .. } => AlarmState::Acknowledged,
            _ if self.is_silenced(status.sensor.as_deref()) => AlarmState::Silenced,
            _ => AlarmState::New,
        };
        let mut status = AlarmStatus { state, ..status.clone() };
        for path in [&mut status.alarm.picture, &mut status.alarm.audio] {
            let name = path.as_ref().filter(|_| serves_evidence).and_then(|path| path.file_name());
            *path = name.map(|name| format!("evidence/{}", name.display()).into());
        }
        status
    }
}
