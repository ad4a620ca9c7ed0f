//! Alarms and clears that the broker has not acknowledged, one file each so that they outlive the process.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;

use crate::{Error, Record, Result, disk};

const CAPACITY: usize = 10_000;
const EXTENSION: &str = "unsent";

pub struct Outbox {
    folder: Option<PathBuf>,
    /// Each message with its serial number, oldest first.
    messages: VecDeque<(u64, String)>,
    next: u64,
}

impl Outbox {
    /// Takes up what an earlier run left in `folder`. Without one, messages wait in memory.
    pub fn open(folder: Option<PathBuf>) -> Result<Self> {
        let mut found = Vec::new();
        if let Some(folder) = &folder {
            for entry in disk::make_folder(folder).and_then(|()| disk::entries(folder)).map_err(Error::at(folder))? {
                let (name, path) = (entry.file_name(), entry.path());
                let serial =
                    name.to_str().and_then(|name| name.strip_suffix(EXTENSION)?.strip_suffix('.')?.parse().ok());
                let Some(serial) = serial else { continue };
                let bytes = std::fs::read(&path).map_err(Error::at(&path))?;
                match String::from_utf8(bytes).ok().filter(|text| serde_json::from_str::<Record>(text).is_ok()) {
                    Some(message) => found.push((serial, message)),
                    // A power cut came before it was on the disk.
                    None => disk::remove(&path).map_err(Error::at(&path))?,
                }
            }
        }
        found.sort();
        let next = found.last().map_or(0, |(serial, _): &(u64, _)| serial.wrapping_add(1));
        Ok(Self { folder, messages: found.into(), next })
    }

    /// Queues `message`, even if it then reports that the disk refused it or that the oldest had to go.
    pub fn push(&mut self, message: String) -> io::Result<()> {
        let saved = self.path(self.next).map_or(Ok(()), |path| disk::write_new(&path, message.as_bytes()));
        self.messages.push_back((self.next, message));
        self.next = self.next.wrapping_add(1);
        if self.messages.len() > CAPACITY {
            self.acknowledge(self.messages[0].0);
            return Err(io::Error::other(format!("{CAPACITY} messages wait, so the oldest was dropped")));
        }
        saved
    }

    pub fn oldest(&self) -> Option<&(u64, String)> {
        self.messages.front()
    }

    pub fn acknowledge(&mut self, serial: u64) {
        self.messages.pop_front_if(|(oldest, _)| *oldest == serial);
        // A file that stays is sent once more after a restart, which QoS 1 allows.
        let _ = self.path(serial).map(|path| disk::remove(&path));
    }

    /// What becomes of the messages that are left, if any are.
    pub fn farewell(&self) -> Option<String> {
        let fate =
            self.folder.as_ref().map_or("they are lost, as there is no log or outbox to keep them".into(), |folder| {
                format!("they wait in {} for the next start", folder.display())
            });
        let left = self.messages.len();
        (left > 0).then(|| format!("the broker has not taken {left} of the alarms and clears; {fate}"))
    }

    fn path(&self, serial: u64) -> Option<PathBuf> {
        self.folder.as_ref().map(|folder| folder.join(format!("{serial}.{EXTENSION}")))
    }
}
