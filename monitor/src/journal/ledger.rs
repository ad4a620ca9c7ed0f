//! What the journal's entries add up to: which alarms are active, and which outlet has yet to hear of what.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::record::Record;

/// A place that must hear of every alarm and clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outlet {
    Log,
    Broker,
}

impl Outlet {
    pub const ALL: [Self; 2] = [Self::Log, Self::Broker];
}

impl fmt::Display for Outlet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Log => "the log",
            Self::Broker => "the broker",
        })
    }
}

/// One line of the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// Something has happened.
    Commit(Kept),
    /// An outlet has heard of it.
    Taken { serial: u64, by: Outlet },
}

/// A record, and the reasons to keep it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kept {
    serial: u64,
    /// Whether it began or acknowledged an alarm, a warning or a silence that has not ended.
    active: bool,
    /// The outlets that have yet to take it.
    owed: BTreeSet<Outlet>,
    record: Box<Record>,
}

#[derive(Default)]
pub struct Ledger {
    kept: BTreeMap<u64, Kept>,
    next_serial: u64,
}

impl Ledger {
    /// The entry that commits `record`, and its serial number.
    pub fn commit(&self, record: Record, outlets: impl IntoIterator<Item = Outlet>) -> (u64, Entry) {
        let mut owed = BTreeSet::from_iter(outlets);
        // An outlet that is switched off, but will hear of the alarm one day, must then hear of its end too.
        owed.extend(self.ended_by(&record).flat_map(|alarm| &alarm.owed));
        let (serial, active) = (self.next_serial, record.event.lasts_with().is_some());
        (serial, Entry::Commit(Kept { serial, active, owed, record: record.into() }))
    }

    pub fn apply(&mut self, entry: Entry) {
        match entry {
            Entry::Commit(kept) => {
                for serial in Vec::from_iter(self.ended_by(&kept.record).map(|alarm| alarm.serial)) {
                    self.change(serial, |alarm| alarm.active = false);
                }
                let serial = kept.serial;
                self.next_serial = self.next_serial.max(serial.saturating_add(1));
                self.kept.insert(serial, kept);
                self.change(serial, |_| {});
            }
            Entry::Taken { serial, by } => self.change(serial, |kept| _ = kept.owed.remove(&by)),
        }
    }

    /// The fewest entries that add up to this ledger.
    pub fn entries(&self) -> Vec<Entry> {
        self.kept.values().cloned().map(Entry::Commit).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }

    pub fn holds(&self, record: &Record) -> bool {
        self.kept.values().any(|kept| *kept.record == *record)
    }

    pub fn active(&self) -> impl Iterator<Item = &Record> {
        self.kept.values().filter(|kept| kept.active).map(|kept| &*kept.record)
    }

    pub fn owed(&self, outlet: Outlet) -> impl Iterator<Item = (u64, &Record)> {
        let owed = self.kept.values().filter(move |kept| kept.owed.contains(&outlet));
        owed.map(|kept| (kept.serial, &*kept.record))
    }

    /// The oldest record that an outlet has yet to take, if there are more than `capacity` of those.
    pub fn oldest_beyond(&self, capacity: usize) -> Option<u64> {
        let mut waiting = self.kept.values().filter(|kept| !kept.owed.is_empty());
        let oldest = waiting.next()?;
        (waiting.count() >= capacity).then_some(oldest.serial)
    }

    fn ended_by<'a>(&'a self, record: &'a Record) -> impl Iterator<Item = &'a Kept> {
        let ended = |id| self.kept.values().filter(move |kept| kept.record.event.lasts_with() == Some(id));
        record.event.ends().into_iter().flat_map(ended)
    }

    /// Changes a record's reasons to be kept, and forgets it if none is left.
    fn change(&mut self, serial: u64, change: impl FnOnce(&mut Kept)) {
        let Some(kept) = self.kept.get_mut(&serial) else { return };
        change(kept);
        if !kept.active && kept.owed.is_empty() {
            self.kept.remove(&serial);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn commit(ledger: &mut Ledger, event: &str, id: &str, outlets: &[Outlet]) -> u64 {
        let record = json!({
            "event": event, "id": id, "kind": "sensor", "critical": false, "status": "silent", "onset": 0, "seconds": 1,
            "time": "2027-01-01", "position": 0,
        });
        let (serial, entry) = ledger.commit(serde_json::from_value(record).unwrap(), outlets.iter().copied());
        ledger.apply(entry);
        serial
    }

    fn owed(ledger: &Ledger, outlet: Outlet) -> Vec<u64> {
        ledger.owed(outlet).map(|(serial, _)| serial).collect()
    }

    #[test]
    fn an_outlet_that_is_owed_an_alarm_is_owed_its_clear_and_nothing_is_kept_for_longer() {
        let mut ledger = Ledger::default();
        let (a, b) = (commit(&mut ledger, "alarm", "a", &[Outlet::Broker]), commit(&mut ledger, "alarm", "b", &[]));
        let clear = commit(&mut ledger, "clear", "a", &[Outlet::Log]);
        let mut copy = Ledger::default();
        ledger.entries().into_iter().for_each(|entry| copy.apply(entry));
        assert_eq!((owed(&copy, Outlet::Broker), owed(&copy, Outlet::Log)), (vec![a, clear], vec![clear]));
        assert_eq!((copy.active().count(), copy.oldest_beyond(2), copy.oldest_beyond(1)), (1, None, Some(a)));

        for (serial, by) in [(a, Outlet::Broker), (clear, Outlet::Broker), (clear, Outlet::Log)] {
            copy.apply(Entry::Taken { serial, by });
        }
        assert!(copy.kept.keys().eq([&b]));
        commit(&mut copy, "clear", "b", &[]);
        assert!(copy.is_empty());
    }
}
