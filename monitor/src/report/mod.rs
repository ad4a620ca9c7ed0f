//! A log as one HTML page that needs nothing else.
//!
//! The page is a fixed template. Everything from the log travels in one JSON block, and the script shows it as text.

mod dates;
mod history;
mod trends;

use std::fs::File;
use std::io::Read;
use std::ops::{Bound, RangeBounds};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use dates::Dates;
use history::History;

use crate::error::ensure;
use crate::{Record, Result, Time, evidence, log};

const PAGE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(include_str!("charts.js"), include_str!("page.js"));
/// Bytes of pictures in one page. The newest alarms get theirs first.
const PICTURE_BYTES: u64 = 40_000_000;

/// A page, and what its reader should know about it.
#[derive(Clone, Debug)]
pub struct Report {
    /// The page.
    pub html: String,
    /// The alarms on it.
    pub alarms: usize,
    /// Lines of the log that were damaged, or events of a later release.
    pub unread_lines: usize,
    /// Pictures that the page had no room for.
    pub pictures_left_out: usize,
}

impl Report {
    /// Draws what the log at `path`, with its older files, says about `period`.
    pub fn of(path: &Path, period: impl RangeBounds<Time>) -> Result<Self> {
        let (path, mut history) = (&log::resolve(path), History::default());
        let mut dates = Dates::new(|record: Record| history.add(period.contains(&record.time), record));
        let unread_lines = log::read(path, |record| dates.add(record))?;
        dates.finish();
        ensure!(history.records > 0, "{} is not a log that `corehum watch` wrote, or is empty", path.display());
        ensure!(history.period.is_some(), "{} has nothing in that period", path.display());
        let since = match period.start_bound() {
            Bound::Included(since) | Bound::Excluded(since) => since.seconds(),
            Bound::Unbounded => 0.0,
        };
        history.finish(since, unread_lines);

        let (mut room, mut pictures_left_out) = (PICTURE_BYTES, 0);
        for entry in history.alarms.iter_mut().rev() {
            let Some((file, size)) = entry.alarm.picture.as_deref().and_then(|name| open_picture(path, name)) else {
                continue;
            };
            entry.left_out = size > room;
            if entry.left_out {
                pictures_left_out += 1;
            } else {
                room -= size;
                entry.image = data_url(file.take(size));
            }
        }
        // Escaped so that no text can end the block or start a comment.
        let data = serde_json::to_string(&history).expect("a history has only string keys").replace('<', "\\u003c");
        let html =
            PAGE.replacen("/*style*/", STYLE, 1).replacen("/*script*/", SCRIPT, 1).replacen("/*data*/", &data, 1);
        Ok(Self { html, alarms: history.alarms.len(), unread_lines, pictures_left_out })
    }
}

/// Opens only what is named like evidence, since a log may come from elsewhere and the page may go elsewhere.
fn open_picture(log: &Path, name: &Path) -> Option<(File, u64)> {
    name.file_name()?.to_str().filter(|name| name.starts_with(evidence::PREFIX))?;
    let path = log.parent()?.join(name);
    let size = path.metadata().ok().filter(|metadata| metadata.is_file())?.len();
    Some((File::open(path).ok()?, size))
}

fn data_url(mut file: impl Read) -> Option<String> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    bytes.starts_with(b"\x89PNG").then(|| format!("data:image/png;base64,{}", BASE64_STANDARD.encode(bytes)))
}
