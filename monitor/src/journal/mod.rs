//! The one durable record of alarms, from which the log, the broker and the set of active alarms follow.
//!
//! An alarm or a clear happens when its line is flushed to the journal. Only then does an outlet see it, and the
//! journal keeps it until every outlet has taken it. So after a crash at any point, either nobody has heard of it or
//! the next run finishes telling everyone.
//!
//! A disk that refuses the line does not hold the alarm back. The [`Ledger`] in memory is then ahead of the file,
//! which is written afresh as soon as it can be.

mod file;
mod ledger;
mod memory;
mod spool;
mod store;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use ledger::Outlet;
use ledger::{Entry, Ledger};
pub use memory::Memory;
pub use store::Place;
use store::Store;

use crate::notices::Notices;
use crate::worker::{Bell, Worker};
use crate::{Error, Record, Result};

/// An SD card can take seconds to flush. A disk that takes longer must not keep an alarm from the broker.
const PATIENCE: Duration = Duration::from_secs(5);
/// The most records that are kept for outlets that take none.
const CAPACITY: usize = 10_000;

/// What the watch, the outlets and the thread that writes the file all see.
#[derive(Default)]
struct Shared {
    ledger: Ledger,
    memory: Memory,
    /// What the ledger has taken in since the file was last written.
    unwritten: Vec<Entry>,
    /// The serial number of a record that is on its way to the disk, and hidden from the outlets until it is there.
    committing: Option<u64>,
}

impl Shared {
    fn enter(&mut self, entry: Entry) {
        self.ledger.apply(entry.clone());
        self.unwritten.push(entry);
    }

    fn committed(&self, outlet: Outlet) -> impl Iterator<Item = (u64, &Record)> {
        self.ledger.owed(outlet).filter(|(serial, _)| Some(*serial) != self.committing)
    }
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Journal {
    shared: Arc<Mutex<Shared>>,
    store: Worker<Store>,
    notices: Notices,
    /// Records that were given up for lack of room.
    dropped: usize,
}

/// One outlet's view of the journal.
pub struct Follower {
    outlet: Outlet,
    shared: Arc<Mutex<Shared>>,
    store: Bell<Store>,
}

impl Journal {
    /// Takes up what earlier runs left in `place`. Without one, the journal lives in memory.
    pub fn open(mut place: Option<Place>, notices: &Notices) -> Result<Self> {
        let ledger = place.as_mut().map(|place| place.load(notices)).transpose()?.unwrap_or_default();
        let memory = place.as_ref().map(|place| place.memory.clone()).unwrap_or_default();
        let shared = Arc::new(Mutex::new(Shared { ledger, memory, ..Shared::default() }));
        let mut store = Worker::start("journal", PATIENCE, Store::new(place, Arc::clone(&shared), notices.clone()))?;
        store.run(Store::save);
        Ok(Self { shared, store, notices: notices.clone(), dropped: 0 })
    }

    /// Makes `record` durable, and owed to `outlets`. Returns its serial number.
    pub fn commit(&mut self, record: &Record, outlets: impl IntoIterator<Item = Outlet>) -> u64 {
        let mut shared = lock(&self.shared);
        let (serial, entry) = shared.ledger.commit(record.clone(), outlets);
        shared.enter(entry);
        shared.committing = Some(serial);
        if let Some(oldest) = shared.ledger.oldest_beyond(CAPACITY) {
            Outlet::ALL.into_iter().for_each(|by| shared.enter(Entry::Taken { serial: oldest, by }));
            self.dropped += 1;
            self.notices.tell(format!("{CAPACITY} alarms and clears wait, so the oldest was dropped"));
        }
        drop(shared);
        self.store.run(Store::save);
        lock(&self.shared).committing = None;
        serial
    }

    /// The records that began or acknowledged the active alarms, warnings and silences, oldest first.
    pub fn active(&self) -> Vec<Record> {
        lock(&self.shared).ledger.active().cloned().collect()
    }

    pub fn memory(&self) -> Memory {
        lock(&self.shared).memory.clone()
    }

    /// Changes the memory, and saves it if that has made a difference.
    pub fn remember(&mut self, change: impl FnOnce(&mut Memory)) {
        let before = self.memory();
        change(&mut lock(&self.shared).memory);
        if self.memory() != before {
            self.store.run(Store::save);
        }
    }

    pub fn follower(&self, outlet: Outlet) -> Follower {
        Follower { outlet, shared: Arc::clone(&self.shared), store: self.store.bell() }
    }

    /// Goes on in another place, which [`Place::vacant`] has checked.
    pub fn move_to(&mut self, place: Option<Place>) {
        self.store.run(move |store| store.move_to(place));
    }

    /// Tries once more to save everything, says what waits for the next start, and fails if anything is lost.
    pub fn settle(&mut self) -> Result<()> {
        let saved = self.store.run(Store::settle).unwrap_or_else(|| Err("its disk does not answer".into()));
        let shared = lock(&self.shared);
        let waiting = Outlet::ALL.into_iter().filter_map(|outlet| {
            let count = shared.ledger.owed(outlet).count();
            (count > 0).then(|| format!("{outlet} has not taken {count} of the alarms and clears"))
        });
        let mut losses = Vec::new();
        match saved {
            Ok(Some(folder)) => waiting.for_each(|waiting| {
                self.notices.tell(format!("{waiting}; they wait in {} for the next start", folder.display()));
            }),
            Ok(None) => losses.extend(waiting.map(|waiting| format!("{waiting}, and no journal keeps them"))),
            Err(why) => {
                losses.push(format!("the journal could not be saved ({why}), so a restart will miss alarms or clears"));
                losses.extend(waiting);
            }
        }
        losses.extend((self.dropped > 0).then(|| format!("{} alarms and clears were dropped", self.dropped)));
        if losses.is_empty() { Ok(()) } else { Err(Error::Lost(losses.join("; "))) }
    }
}

impl Follower {
    /// The records that this outlet has yet to take, with their serial numbers, oldest first.
    pub fn owed(&self) -> Vec<(u64, Record)> {
        lock(&self.shared).committed(self.outlet).map(|(serial, record)| (serial, record.clone())).collect()
    }

    /// The oldest of those that is `wanted`.
    pub fn first_owed(&self, wanted: impl Fn(&Record) -> bool) -> Option<(u64, Record)> {
        lock(&self.shared)
            .committed(self.outlet)
            .find(|(_, record)| wanted(record))
            .map(|(serial, record)| (serial, record.clone()))
    }

    /// Notes that the outlet has a record for good. If a crash loses the note, the record is offered again.
    pub fn took(&self, serial: u64) {
        lock(&self.shared).enter(Entry::Taken { serial, by: self.outlet });
        self.store.ring();
    }

    /// As [`Journal::active`], or `None` while a commit is changing them.
    pub fn active(&self) -> Option<Vec<Record>> {
        let shared = lock(&self.shared);
        shared.committing.is_none().then(|| shared.ledger.active().cloned().collect())
    }
}
