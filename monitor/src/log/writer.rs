//! Appending to the log without losing or tearing a line.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::old_files;
use crate::record::{Event, Record, Run};
use crate::settings::{LogSettings, bytes};
use crate::{Error, Result, disk};

/// For each sensor.
const FILE_MEGABYTES: f64 = 16.0;
/// With the default size, enough for a year of heartbeats.
const OLD_FILES: u16 = 24;
const SIGNATURE: &[u8] = br#"{"event":""#;

pub struct Writer {
    path: PathBuf,
    /// Closed after a failure, so that the next write finds out afresh what is on the disk.
    file: Option<File>,
    file_bytes: u64,
    old_files: usize,
    run: Run,
}

impl Writer {
    /// `None` if the settings ask for no log.
    pub fn of(settings: &LogSettings, run: &Run) -> Option<Self> {
        let file_bytes = bytes(settings.file_megabytes, FILE_MEGABYTES * run.sensors.len().max(1) as f64);
        let old_files = settings.old_files.unwrap_or(OLD_FILES).into();
        Some(Self { path: settings.file.clone()?, file: None, file_bytes, old_files, run: run.clone() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Opens the file ahead of the first record, so that a mistake in the settings is an error. A full disk is none.
    pub fn claim(&mut self) -> Result<()> {
        self.file = match open(&self.path) {
            Err(error) if disk::is_full(&error) => None,
            opened => Some(opened.map_err(Error::at(&self.path))?),
        };
        Ok(())
    }

    pub fn append(&mut self, record: &Record) -> io::Result<()> {
        let mut file =
            self.file.take().filter(|file| disk::is_at(file, &self.path)).map_or_else(|| open(&self.path), Ok)?;
        let mut text = record.to_json() + "\n";
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            file.write_all(text.as_bytes())?;
            self.file = Some(file);
            return Ok(());
        }
        if metadata.len() > 0 && metadata.len() + text.len() as u64 > self.file_bytes {
            self.rotate()?;
            file = open(&self.path)?;
        }
        let length = file.metadata()?.len();
        if length == 0 && !matches!(record.event, Event::Start(_)) {
            // Each file says what it is a log of, since the first will be deleted one day.
            let heading = Record { event: Event::Continue(self.run.clone()), sensor: None, ..record.clone() };
            text.insert_str(0, &(heading.to_json() + "\n"));
        }
        if length == 0 {
            disk::sync_name(&self.path)?;
        }
        // One write, so that `kill -9` falls before or after the line. Only what pages people is worth a flush.
        let urgent = record.event.is_journalled() || matches!(record.event, Event::Stop { .. });
        let written = file.write_all(text.as_bytes()).and_then(|()| if urgent { file.sync_data() } else { Ok(()) });
        written.or_else(|error| file.set_len(length).and(Err(error)))?;
        self.file = Some(file);
        Ok(())
    }

    fn rotate(&self) -> io::Result<()> {
        let mut old = old_files(&self.path)?;
        let number = old.last().map_or(1, |(number, _)| number.saturating_add(1));
        let name = self.path.with_added_extension(number.to_string());
        fs::rename(&self.path, &name)?;
        old.push((number, name));
        let surplus = old.iter().rev().skip(self.old_files).map(|(_, path)| path);
        surplus
            .filter(|path| File::open(path).and_then(is_log).unwrap_or(false))
            .try_for_each(|path| disk::remove(path))
    }
}

/// Opens a log for this process alone, and ends any line that a power cut tore.
fn open(path: &Path) -> io::Result<File> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    if !file.metadata()?.is_file() {
        return Ok(file);
    }
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Err(io::Error::other("another monitor is writing this log"));
    }
    if !is_log(&file)? {
        return Err(io::Error::other("this is not a corehum log, so it was left alone"));
    }
    if file.metadata()?.len() > 0 {
        let mut last = [0];
        file.seek(SeekFrom::End(-1))?;
        file.read_exact(&mut last)?;
        if last != *b"\n" {
            file.write_all(b"\n")?;
        }
    }
    Ok(file)
}

/// Whether a file starts as a log does, or as one that a power cut left empty, short or filled with zeros.
fn is_log(file: impl Read) -> io::Result<bool> {
    let mut start = Vec::new();
    file.take(SIGNATURE.len() as u64).read_to_end(&mut start)?;
    let first_line = start.split(|&byte| byte == b'\n').next().unwrap_or_default();
    Ok(start.iter().all(|&byte| byte == 0) || !first_line.is_empty() && SIGNATURE.starts_with(first_line))
}
