//! Alarms and clears that the broker has not acknowledged. They outlive the process.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;

use crate::spool::Spool;
use crate::{Record, Result};

const CAPACITY: usize = 10_000;

pub struct Outbox {
    spool: Spool,
    /// Each message with its serial number, oldest first.
    messages: VecDeque<(u64, String)>,
    next: u64,
}

impl Outbox {
    /// Takes up what an earlier run left in `folder`. Without one, messages wait in memory.
    pub fn open(folder: Option<PathBuf>) -> Result<Self> {
        let (spool, found) = Spool::open(folder, "unsent")?;
        let mut messages: Vec<(u64, String)> =
            found.into_iter().filter_map(|(name, record)| Some((name.parse().ok()?, record.to_json()))).collect();
        messages.sort();
        let next = messages.last().map_or(0, |(serial, _)| serial.wrapping_add(1));
        Ok(Self { spool, messages: messages.into(), next })
    }

    /// Queues `record`, even if it then reports that the disk refused it or that the oldest had to go.
    pub fn push(&mut self, record: &Record) -> io::Result<()> {
        let saved = self.spool.save(&self.next.to_string(), record);
        self.messages.push_back((self.next, record.to_json()));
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
        let _ = self.spool.remove(&serial.to_string());
    }

    /// What becomes of the messages that are left, if any are.
    pub fn farewell(&self) -> Option<String> {
        let fate = match self.spool.folder() {
            Some(folder) => format!("they wait in {} for the next start", folder.display()),
            None => "they are lost, as there is no log or outbox to keep them".into(),
        };
        let left = self.messages.len();
        (left > 0).then(|| format!("the broker has not taken {left} of the alarms and clears; {fate}"))
    }
}
