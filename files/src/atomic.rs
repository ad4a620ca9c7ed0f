//! Writing a file so that it is either whole or untouched.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// A file that could not be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", path.display())]
pub struct WriteError {
    /// The file.
    pub path: PathBuf,
    /// What the system said.
    pub cause: io::Error,
}

/// Writes `bytes` to `path`, replacing any file there only once all of them are on the disk.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), WriteError> {
    write_atomically_with(path, |file| file.write_all(bytes))
}

/// Like [`write_atomically`], for contents that `write` produces piece by piece.
pub fn write_atomically_with(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<(), WriteError> {
    replace(path, write).map_err(|cause| WriteError { path: path.to_owned(), cause })
}

fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        // A device or a pipe is written to, never replaced.
        return write(&mut File::create(path)?);
    }
    // Through any symbolic link, so that the link survives.
    let target = if existing.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
    let folder = target.parent().unwrap_or(&target);
    // Opened like any new file, because a temporary file's own permissions would hide it from other users.
    let mut draft = tempfile::Builder::new().prefix(".corehum-").make_in(folder, |draft| File::create_new(draft))?;
    if let Some(existing) = existing {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    write(draft.as_file_mut())?;
    draft.as_file().sync_all()?;
    draft.persist(&target).map(drop).map_err(|error| error.error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("model.plan");
        write_atomically(&path, b"old").unwrap();
        let fill_the_disk = |file: &mut File| file.write_all(b"half").and(Err(io::ErrorKind::StorageFull.into()));
        assert!(write_atomically_with(&path, fill_the_disk).unwrap_err().to_string().contains("model.plan"));
        assert_eq!(std::fs::read(&path).unwrap(), b"old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
