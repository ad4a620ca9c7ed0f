//! The alarms that have not cleared, kept on the disk so that a restart neither forgets nor repeats one.

use std::io;

use crate::record::{Event, Record, Resume};
use crate::spool::Spool;
use crate::{Result, Settings};

pub struct ActiveAlarms(Spool);

impl ActiveAlarms {
    /// Also gives the alarms that earlier runs left, oldest first.
    ///
    /// A replay is another signal than the machine's own, so it takes up no alarm and leaves none.
    pub fn open(settings: &Settings, is_replay: bool) -> Result<(Self, Vec<Resume>)> {
        let folder = settings.folder(None, "active").or_else(|| settings.mqtt.outbox.clone());
        let (spool, found) = Spool::open(folder.filter(|_| !is_replay), "active")?;
        let resume = |(name, record): (String, Record)| match record.event {
            Event::Alarm(alarm) if alarm.id == name => {
                Some(Resume { id: alarm.id, condition: alarm.condition, raised: record.time })
            }
            _ => None,
        };
        let mut left: Vec<_> = found.into_iter().filter_map(resume).collect();
        left.sort_by(|a, b| (a.raised, &a.id).cmp(&(b.raised, &b.id)));
        Ok((Self(spool), left))
    }

    /// Keeps an alarm, and forgets it at its clear.
    pub fn update(&self, record: &Record) -> io::Result<()> {
        match &record.event {
            Event::Alarm(alarm) => self.0.save(&alarm.id, record),
            Event::Clear(clear) => self.0.remove(&clear.id),
            _ => Ok(()),
        }
    }
}
