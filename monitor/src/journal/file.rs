//! The journal on the disk: a heading, one line of JSON for each entry, and blank room for more.
//!
//! New entries overwrite the blank room, so they are saved even after something else has filled the disk. Each starts
//! with a line break, which ends any line that a power cut tore.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::ledger::Entry;
use crate::disk;

/// The version of the format that this release writes, and the latest that it reads.
const VERSION: u32 = 1;
/// The blank room in a new file. The file is replaced once half is used, so some tens of alarms always fit.
const ROOM: usize = 1 << 16;

#[derive(Serialize, Deserialize)]
struct Heading {
    corehum_journal: u32,
}

pub struct JournalFile {
    file: File,
    /// Where the entries end, and the blank room begins.
    end: usize,
    length: usize,
}

/// What a file held.
pub struct Contents {
    pub file: JournalFile,
    pub entries: Vec<Entry>,
    pub damaged_lines: usize,
}

impl JournalFile {
    pub fn read(path: &Path) -> io::Result<Contents> {
        let bytes = fs::read(path)?;
        let (text, mut entries, mut damaged_lines) = (bytes.trim_ascii_end(), Vec::new(), 0);
        for line in text.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty()) {
            match (serde_json::from_slice(line), serde_json::from_slice(line)) {
                (Ok(entry), _) => entries.push(entry),
                (_, Ok(Heading { corehum_journal: ..=VERSION })) => {}
                (_, Ok(Heading { corehum_journal: version })) => {
                    return Err(io::Error::other(format!(
                        "it has format version {version}; this release reads {VERSION}"
                    )));
                }
                _ => damaged_lines += 1,
            }
        }
        Ok(Contents { file: Self::open(path, text.len(), bytes.len())?, entries, damaged_lines })
    }

    /// Replaces the file at `path` in one step. On a disk that is almost full, the new one has no blank room.
    pub fn write(path: &Path, entries: &[Entry]) -> io::Result<Self> {
        let mut text = serde_json::to_vec(&Heading { corehum_journal: VERSION })?;
        text.append(&mut lines(entries)?);
        let end = text.len();
        text.resize(end + ROOM, b' ');
        let replace = |length: usize| corehum_files::write_atomically(path, &text[..length]).map(|()| length);
        let length = replace(text.len()).or_else(|_| replace(end)).map_err(|error| error.cause)?;
        disk::sync_name(path)?;
        Self::open(path, end, length)
    }

    fn open(path: &Path, end: usize, length: usize) -> io::Result<Self> {
        Ok(Self { file: File::options().write(true).open(path)?, end, length })
    }

    /// Adds `entries`, and flushes them if one is a commit.
    pub fn append(&mut self, entries: &[Entry]) -> io::Result<()> {
        let text = lines(entries)?;
        self.file.seek(SeekFrom::Start(self.end as u64))?;
        self.file.write_all(&text)?;
        self.end += text.len();
        if has_commit(entries) { self.file.sync_data() } else { Ok(()) }
    }

    pub fn is_short_of_room(&self) -> bool {
        self.end + ROOM / 2 > self.length
    }

    pub fn is_at(&self, path: &Path) -> bool {
        disk::is_at(&self.file, path)
    }
}

pub fn has_commit(entries: &[Entry]) -> bool {
    entries.iter().any(|entry| matches!(entry, Entry::Commit(_)))
}

fn lines(entries: &[Entry]) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    for entry in entries {
        text.push(b'\n');
        serde_json::to_writer(&mut text, entry)?;
    }
    Ok(text)
}
