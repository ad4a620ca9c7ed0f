//! File operations for a disk that may be full, and that people tidy while the monitor runs.

use std::fs::{self, DirEntry, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use same_file::Handle;

/// The mode of a file that only its owner may read.
const PRIVATE: u32 = 0o600;

/// Makes a folder now, so that a wrong path is found at the start. A full disk must not keep the monitor from starting.
pub fn make_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder).or_else(|error| if is_full(&error) { Ok(()) } else { Err(error) })
}

pub fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}

/// What a folder holds, which is nothing if it does not exist.
pub fn entries(folder: &Path) -> io::Result<Vec<DirEntry>> {
    unless_missing(fs::read_dir(folder).and_then(Iterator::collect))
}

pub fn remove(path: &Path) -> io::Result<()> {
    unless_missing(fs::remove_file(path))
}

/// Closes a file to all but its owner, if everybody could read it.
pub fn hide(path: &Path) -> io::Result<()> {
    let is_public = path.metadata()?.permissions().mode() & 0o004 != 0;
    if is_public { fs::set_permissions(path, Permissions::from_mode(PRIVATE)) } else { Ok(()) }
}

/// Writes a private file that must not exist yet, and leaves none if it cannot get all of it onto the disk.
pub fn write_new(path: &Path, contents: &[u8]) -> io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let mut file = File::options().write(true).create_new(true).mode(PRIVATE).open(path)?;
    file.write_all(contents).and_then(|()| file.sync_data()).or_else(|error| remove(path).and(Err(error)))
}

/// Replaces a file in one step that a power cut does not undo, and makes its folder if need be.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    corehum_files::write_atomically(path, contents).map_err(|error| error.cause)?;
    sync_name(path).and(sync_name(folder))
}

/// Flushes the folder that holds `path`, without which a power cut may take a new file's name.
pub fn sync_name(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    File::open(path.parent().unwrap_or(&path))?.sync_all()
}

/// Whether `path` still leads to `file`, which someone may have moved, deleted or replaced.
pub fn is_at(file: &File, path: &Path) -> bool {
    // Opening a pipe to compare it would wait for its other end.
    if !path.is_file() {
        return path.exists() && file.metadata().is_ok_and(|metadata| !metadata.is_file());
    }
    matches!((file.try_clone().and_then(Handle::from_file), Handle::from_path(path)), (Ok(a), Ok(b)) if a == b)
}

pub fn unless_missing<T: Default>(result: io::Result<T>) -> io::Result<T> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(T::default()) } else { Err(error) })
}
