//! The log's thread, and the records that wait while the disk refuses them.

use std::collections::VecDeque;
use std::time::Duration;

use super::reader::{files, read_files};
use super::writer::Writer;
use crate::journal::Follower;
use crate::notices::Notices;
use crate::record::{Event, Record};
use crate::worker::{Tend, Worker};
use crate::{Error, Result};

/// Two days of heartbeats. Beyond that the oldest go, but never an alarm or a clear.
const CAPACITY: usize = 3_000;
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Log(Worker<Backlog>);

struct Backlog {
    writer: Writer,
    /// Each record, with its serial number if it is in the journal.
    waiting: VecDeque<(Option<u64>, Record)>,
    journal: Follower,
    notices: Notices,
}

impl Log {
    /// Starts with what the journal still owes the log.
    pub fn start(writer: Writer, journal: Follower, notices: &Notices) -> Result<Self> {
        let waiting = journal.owed().into_iter().map(|(serial, record)| (Some(serial), record)).collect();
        let mut worker =
            Worker::start("log", PATIENCE, Backlog { writer, waiting, journal, notices: notices.clone() })?;
        worker.run(Backlog::pass_over_the_written);
        Ok(Self(worker))
    }

    /// Appends `record`, now or once the disk allows.
    pub fn write(&mut self, record: &Record, serial: Option<u64>) {
        if self.0.backlog() < CAPACITY || !is_routine(record) {
            let record = record.clone();
            self.0.run(move |backlog| backlog.push(serial, record));
        }
    }

    /// Tries what waits once more.
    pub fn flush(&mut self) {
        self.0.run(Backlog::tend);
    }
}

impl Backlog {
    /// A crash may have come after a record was logged, and before the journal knew.
    fn pass_over_the_written(&mut self) {
        let mut files = files(self.writer.path()).unwrap_or_default();
        files.retain(|file| file.is_file() && !self.waiting.is_empty());
        // If the log cannot be read, a line twice is better than none.
        let _ = read_files(
            &files[files.len().saturating_sub(2)..],
            |_| true,
            |logged| {
                let place =
                    logged.event.is_journalled().then(|| self.waiting.iter().position(|(_, own)| *own == logged));
                if let Some((Some(serial), _)) = place.flatten().and_then(|place| self.waiting.remove(place)) {
                    self.journal.took(serial);
                }
            },
        );
    }

    fn push(&mut self, serial: Option<u64>, record: Record) {
        if self.waiting.len() >= CAPACITY
            && let Some(oldest) = self.waiting.iter().position(|(_, record)| is_routine(record))
        {
            self.waiting.remove(oldest);
        }
        self.waiting.push_back((serial, record));
        self.tend();
    }

    fn write_all(&mut self) -> Result<()> {
        while let Some((serial, record)) = self.waiting.front() {
            self.writer.append(record).map_err(Error::at(self.writer.path()))?;
            serial.iter().for_each(|&serial| self.journal.took(serial));
            self.waiting.pop_front();
        }
        Ok(())
    }
}

impl Tend for Backlog {
    fn tend(&mut self) {
        let failure = self.write_all().err();
        self.notices.outcome("the log", failure);
    }
}

fn is_routine(record: &Record) -> bool {
    matches!(record.event, Event::Heartbeat(_) | Event::Gap { .. } | Event::Notice { .. })
}
