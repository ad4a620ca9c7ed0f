//! The migration from release 0.1.0, which kept each active alarm and each undelivered message in a file of its own.

use std::fs;
use std::path::{Path, PathBuf};

use super::ledger::{Ledger, Outlet};
use crate::{Error, Record, Result, Settings, disk};

/// The folders that such files may be in, and the files that were found.
#[derive(Default)]
pub struct Spool {
    active: Option<PathBuf>,
    outbox: Option<PathBuf>,
    /// Those that hear of whatever was still undelivered.
    outlets: Vec<Outlet>,
    found: Vec<PathBuf>,
}

impl Spool {
    pub fn of(settings: &Settings) -> Self {
        let outbox = settings.mqtt.outbox.as_deref();
        Self {
            active: settings.folder(None, "active").or(outbox.map(Path::to_owned)),
            outbox: settings.folder(outbox, "outbox"),
            // That release could be killed before it had logged a message. The log passes over what it has.
            outlets: settings.log.file.iter().map(|_| Outlet::Log).chain([Outlet::Broker]).collect(),
            found: Vec::new(),
        }
    }

    /// Enters the files' records in `ledger`, but for those that an interrupted migration has entered already.
    pub fn import(&mut self, ledger: &mut Ledger) -> Result<()> {
        let mut active = read(self.active.as_deref(), "active", &mut self.found)?;
        let mut unsent = read(self.outbox.as_deref(), "unsent", &mut self.found)?;
        active.retain(|(_, alarm)| unsent.iter().all(|(_, message)| message != alarm));
        active.sort_by_key(|(_, alarm)| alarm.time);
        unsent.sort_by_key(|(name, _)| name.parse::<u64>().ok());
        for (records, outlets) in [(active, &[][..]), (unsent, &self.outlets)] {
            for (_, record) in records {
                if !ledger.holds(&record) {
                    ledger.apply(ledger.commit(record, outlets.iter().copied()).1);
                }
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    /// Deletes the files, and the folders if that empties them, once the journal has their records.
    pub fn discard(&mut self) {
        self.found.retain(|file| disk::remove(file).is_err());
        for folder in [self.active.take(), self.outbox.take()].into_iter().flatten() {
            let _ = fs::remove_dir(folder);
        }
    }
}

/// The name and record of each file in `folder` with this extension. A file that a power cut tore has no record.
fn read(folder: Option<&Path>, extension: &str, found: &mut Vec<PathBuf>) -> Result<Vec<(String, Record)>> {
    let Some(folder) = folder else { return Ok(Vec::new()) };
    let mut records = Vec::new();
    for path in disk::entries(folder).map_err(Error::at(folder))?.iter().map(fs::DirEntry::path) {
        if path.extension().is_some_and(|own| own == extension) {
            let name = path.file_stem().unwrap_or_default().display().to_string();
            let record = serde_json::from_slice(&fs::read(&path).map_err(Error::at(&path))?);
            records.extend(record.ok().map(|record| (name, record)));
            found.push(path);
        }
    }
    Ok(records)
}
