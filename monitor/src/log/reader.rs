//! Reading a log back.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use super::{old_files, resolve};
use crate::error::ensure;
use crate::record::{Event, Record, VERSION};
use crate::{Error, Result};

/// No record comes near this, so whatever is longer is passed over in pieces rather than held in memory.
const LONGEST_LINE: u64 = 1 << 20;

/// The files of the log at `path`, oldest first.
pub fn files(path: &Path) -> Result<Vec<PathBuf>> {
    let path = &resolve(path);
    let mut files: Vec<_> = old_files(path).map_err(Error::at(path))?.into_iter().map(|(_, path)| path).collect();
    // A crash can fall between the rename and the new file.
    if files.is_empty() || path.exists() {
        files.push(path.to_owned());
    }
    Ok(files)
}

/// Passes each record of the log at `path` to `take`, oldest first.
///
/// Returns the number of lines that were passed over, being damaged or events of a later release.
pub fn read(path: &Path, take: impl FnMut(Record)) -> Result<usize> {
    read_files(&files(path)?, |_| true, take)
}

/// Passes on what the log's newest file says of live alarms.
pub(crate) fn read_alarms(path: &Path, take: impl FnMut(Record)) {
    read_live(path, |line| matches!(event_of(line), Some("alarm" | "clear" | "acknowledge" | "mark_normal")), take);
}

/// Whether a live run has written to the log's newest file.
pub(crate) fn is_live(path: &Path) -> bool {
    let mut is_live = false;
    read_live(path, |line| matches!(event_of(line), Some("start" | "continue")), |_| is_live = true);
    is_live
}

/// Passes on the newest file's records that come from no replay, as far as it can be read.
fn read_live(path: &Path, is_wanted: fn(&str) -> bool, mut take: impl FnMut(Record)) {
    let _ = read_files(&Vec::from_iter(path.is_file().then(|| path.to_owned())), is_wanted, |record| {
        if !record.replay {
            take(record);
        }
    });
}

fn event_of(line: &str) -> Option<&str> {
    line.strip_prefix(r#"{"event":""#)?.split('"').next()
}

pub(super) fn read_files(
    files: &[PathBuf],
    is_wanted: fn(&str) -> bool,
    mut take: impl FnMut(Record),
) -> Result<usize> {
    let (mut line, mut unread) = (Vec::new(), 0);
    for path in files {
        let mut file = BufReader::new(File::open(path).map_err(Error::at(path))?);
        while file.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line).map_err(Error::at(path))? > 0 {
            let text = String::from_utf8_lossy(&line);
            let text = text.trim_start_matches('\u{feff}').trim();
            match is_wanted(text).then(|| serde_json::from_str::<Record>(text)) {
                None => {}
                Some(Ok(record)) => {
                    if let Event::Start(run) | Event::Continue(run) = &record.event {
                        let (path, version) = (path.display(), run.version);
                        ensure!(
                            version <= VERSION,
                            "{path} has format version {version}; this release reads {VERSION}"
                        );
                    }
                    take(record);
                }
                // The output of `watch --json` is a log with the windows among it.
                Some(Err(_)) => unread += usize::from(!text.is_empty() && !text.starts_with(r#"{"event":"window""#)),
            }
            line.clear();
        }
    }
    Ok(unread)
}
