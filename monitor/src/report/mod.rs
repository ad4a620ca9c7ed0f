//! A log as one HTML page that needs nothing else.

mod dates;
mod episodes;
mod history;
mod sensor;
mod spectra;
mod trends;

use std::ops::{Bound, RangeBounds};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use dates::Dates;
use history::History;

use crate::error::ensure;
use crate::{Record, Result, Time, evidence, log, pages};

/// Bytes of pictures and audio in one page. The newest alarms get theirs first.
const EVIDENCE_BYTES: u64 = 40_000_000;

/// A page, and what its reader should know about it.
#[derive(Clone, Debug)]
pub struct Report {
    /// The page.
    pub html: String,
    /// The alarms on it.
    pub alarms: usize,
    /// Lines of the log that were damaged, or events of a later release.
    pub unread_lines: usize,
    /// Alarms whose picture or audio the page had no room for.
    pub evidence_left_out: usize,
}

impl Report {
    /// Draws what the log at `path`, with its older files, says about `period`.
    pub fn of(path: &Path, period: impl RangeBounds<Time>) -> Result<Self> {
        let (path, mut history) = (&log::resolve(path), History::default());
        let mut is_live = false;
        let mut dates = Dates::new(|record: Record| {
            // A rehearsal is no part of the machine's history.
            if !record.replay && !std::mem::replace(&mut is_live, true) {
                history = History::default();
            }
            if !(record.replay && is_live) {
                history.add(period.contains(&record.time), record);
            }
        });
        let unread_lines = log::read(path, |record| dates.add(record))?;
        dates.finish();
        ensure!(history.records > 0, "{} is not a log that `corehum watch` wrote, or is empty", path.display());
        ensure!(history.period.is_some(), "{} has nothing in that period", path.display());
        let since = match period.start_bound() {
            Bound::Included(since) | Bound::Excluded(since) => since.seconds(),
            Bound::Unbounded => 0.0,
        };
        history.finish(since, unread_lines);

        let mut room = EVIDENCE_BYTES;
        for entry in history.alarms.iter_mut().rev() {
            for (name, embedded) in [(&entry.alarm.picture, &mut entry.image), (&entry.alarm.audio, &mut entry.sound)] {
                let Some(file) = name.as_deref().and_then(|name| Some(path.parent()?.join(name))) else { continue };
                let size = file.metadata().map_or(0, |metadata| metadata.len());
                entry.left_out |= size > room;
                if let Some((kind, bytes)) = (size <= room).then(|| evidence::read(&file)).flatten() {
                    room = room.saturating_sub(bytes.len() as u64);
                    *embedded = Some(format!("data:{kind};base64,{}", BASE64_STANDARD.encode(bytes)));
                }
            }
        }
        let evidence_left_out = history.alarms.iter().filter(|entry| entry.left_out).count();
        Ok(Self { html: pages::report(&history), alarms: history.alarms.len(), unread_lines, evidence_left_out })
    }
}
