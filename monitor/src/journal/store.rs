//! Keeping the journal's file up with the ledger, on a disk that fills, fails and is tidied.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::file::{Contents, JournalFile, has_commit};
use super::ledger::{Entry, Ledger};
use super::spool::Spool;
use super::{Memory, Shared, lock};
use crate::error::ensure;
use crate::notices::Notices;
use crate::worker::Tend;
use crate::{Error, Result, Settings, disk};

const FILE_NAME: &str = "alarms.journal";

/// The journal's folder.
pub struct Place {
    folder: PathBuf,
    /// The folder itself is locked, since the file is replaced now and then.
    claim: Option<File>,
    /// `None` unless it holds every entry that has been taken for writing.
    file: Option<JournalFile>,
    spool: Spool,
    /// As its file has it.
    pub(super) memory: Memory,
}

impl Place {
    /// `None` if the settings leave no folder for a journal.
    pub fn of(settings: &Settings) -> Option<Self> {
        let folder = settings.folder(settings.mqtt.outbox.as_deref(), "journal")?;
        Some(Self { folder, claim: None, file: None, spool: Spool::of(settings), memory: Memory::default() })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// What the last run remembered, which can be read without claiming the place.
    pub fn recall(&self) -> Memory {
        Memory::read(&self.folder).unwrap_or_default()
    }

    /// Claims the place for a journal that moves in, unless it holds another's alarms.
    pub fn vacant(mut self, notices: &Notices) -> Result<Self> {
        let is_vacant = self.load(notices)?.is_empty();
        ensure!(is_vacant, "{} holds the alarms of another run, which only a restart takes up", self.folder.display());
        Ok(Self { file: None, ..self })
    }

    /// Claims the place, and reads what it holds. A full disk must not keep the monitor from starting.
    pub(super) fn load(&mut self, notices: &Notices) -> Result<Ledger> {
        let (path, mut ledger) = (self.path(), Ledger::default());
        if let Some(error) = self.claim().err().filter(|error| !disk::is_full(error)) {
            return Err(Error::at(&self.folder)(error));
        }
        let contents = disk::unless_missing(JournalFile::read(&path).map(Some)).map_err(Error::at(&path))?;
        if let Some(Contents { file, entries, damaged_lines }) = contents {
            entries.into_iter().for_each(|entry| ledger.apply(entry));
            if damaged_lines > 0 {
                notices.tell(format!("{}: passed over damaged lines ({damaged_lines})", path.display()));
            }
            self.file = Some(file);
        }
        match Memory::read(&self.folder) {
            Ok(memory) => self.memory = memory,
            Err(error) => notices.tell(format!("passed over {}: {error}", Memory::path_in(&self.folder).display())),
        }
        self.spool.import(&mut ledger)?;
        self.file.take_if(|_| !self.spool.is_empty());
        Ok(ledger)
    }

    fn path(&self) -> PathBuf {
        self.folder.join(FILE_NAME)
    }

    fn claim(&mut self) -> io::Result<()> {
        if !self.folder.is_dir() {
            fs::create_dir_all(&self.folder)?;
            disk::sync_name(&self.folder)?;
        }
        self.claim = None;
        let claim = File::open(&self.folder)?;
        if let Err(TryLockError::WouldBlock) = claim.try_lock() {
            return Err(io::Error::other("another monitor keeps its journal here"));
        }
        self.claim = Some(claim);
        Ok(())
    }

    /// Adds to the file, or gives it up if it has gone or refuses.
    fn append(&mut self, entries: &[Entry]) {
        let path = self.path();
        self.file.take_if(|file| !file.is_at(&path) || !entries.is_empty() && file.append(entries).is_err());
    }

    fn rewrite(&mut self, entries: &[Entry]) -> io::Result<()> {
        self.claim()?;
        self.file = Some(JournalFile::write(&self.path(), entries)?);
        self.spool.discard();
        Ok(())
    }
}

/// What the journal's thread holds.
pub struct Store {
    place: Option<Place>,
    shared: Arc<Mutex<Shared>>,
    notices: Notices,
    memory_notices: Notices,
    /// Why the file is behind the ledger, if it is.
    failure: Option<String>,
    /// Whether what the file then lacks is more than notes of what the outlets took.
    lacks_records: bool,
}

impl Store {
    pub fn new(place: Option<Place>, shared: Arc<Mutex<Shared>>, notices: Notices) -> Self {
        Self { place, shared, memory_notices: notices.clone(), notices, failure: None, lacks_records: false }
    }

    /// Brings the file up to date if the disk allows.
    pub fn save(&mut self) {
        let entries = std::mem::take(&mut lock(&self.shared).unwritten);
        let Some(place) = &mut self.place else { return };
        place.append(&entries);
        self.failure = None;
        if place.file.as_ref().is_none_or(|file| has_commit(&entries) && file.is_short_of_room()) {
            let (whole, included) = {
                let shared = lock(&self.shared);
                (shared.ledger.entries(), shared.unwritten.len())
            };
            let rewritten = place.rewrite(&whole);
            let path = place.path();
            // The old file is as good, if it is still there and only short of room.
            place.file.take_if(|file| !file.is_at(&path));
            match rewritten {
                Ok(()) => drop(lock(&self.shared).unwritten.drain(..included)),
                Err(error) if place.file.is_none() => self.failure = Some(Error::at(&path)(error).to_string()),
                Err(_) => {}
            }
            self.lacks_records |= has_commit(&entries) || !whole.is_empty() && !path.exists();
        }
        self.lacks_records &= self.failure.is_some();
        self.notices.outcome("the journal", self.failure.as_ref());
        let memory = lock(&self.shared).memory.clone();
        let saved = memory.save(&place.folder, &mut place.memory).map_err(Error::at(&Memory::path_in(&place.folder)));
        self.memory_notices.outcome("the state of the sensors", saved.err());
    }

    /// Saves, and gives the folder that has every record, if there is one, or why it lacks some.
    pub fn settle(&mut self) -> std::result::Result<Option<PathBuf>, String> {
        self.save();
        match self.failure.clone().filter(|_| self.lacks_records) {
            Some(failure) => Err(failure),
            None => Ok(self.place.as_ref().map(|place| place.folder.clone())),
        }
    }

    pub fn move_to(&mut self, place: Option<Place>) {
        let old = std::mem::replace(&mut self.place, place);
        self.save();
        // Left behind, it would bring back alarms that have cleared since.
        if let Some(old) = old.filter(|_| self.place.is_some() && self.failure.is_none()) {
            let _ = disk::remove(&old.path()).and(disk::remove(&Memory::path_in(&old.folder)));
        }
    }
}

impl Tend for Store {
    fn tend(&mut self) {
        self.save();
    }
}
