//! The log: JSON Lines, only ever appended to, in a series of files.
//!
//! The newest is `NAME`. A full one becomes `NAME.1`, the next `NAME.2` and so on, so that going on in a new file is
//! one rename, and a crash at any point leaves the series in order.

mod backlog;
mod reader;
mod writer;

use std::io;
use std::path::{Path, PathBuf};

pub(crate) use backlog::Log;
pub use reader::{files, read};
pub(crate) use reader::{is_live, read_alarms};
pub(crate) use writer::Writer;

use crate::disk;

/// Where the log at `path` really is. Rotating a link would leave the log behind, and go on in the wrong place.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    let target = || path.canonicalize().ok().or_else(|| Some(path.parent()?.join(path.read_link().ok()?)));
    // A link to a pipe, such as /dev/stdout, leads nowhere that could be opened.
    let leads_to_a_file = path.is_symlink() && (path.is_file() || !path.exists());
    leads_to_a_file.then(target).flatten().unwrap_or_else(|| path.to_owned())
}

/// The full files of the log at `path`, oldest first, with their numbers.
fn old_files(path: &Path) -> io::Result<Vec<(u64, PathBuf)>> {
    let prefix = format!("{}.", path.file_name().unwrap_or_default().display());
    let number = |entry: &std::fs::DirEntry| entry.file_name().to_string_lossy().strip_prefix(&prefix)?.parse().ok();
    let entries = disk::entries(std::path::absolute(path)?.parent().unwrap_or(path))?;
    let mut files: Vec<_> = entries.iter().filter_map(|entry| Some((number(entry)?, entry.path()))).collect();
    files.sort();
    Ok(files)
}
