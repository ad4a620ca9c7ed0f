//! Writing the files that hold what a microphone heard, since it also hears people.

use std::{
    env,
    fs::{File, Permissions},
    io,
    os::unix::fs::{PermissionsExt, fchown},
    path::Path,
};

use anyhow::Result;

use crate::output;

/// Like [`output::write_file_with`], but a new file is for the user alone. One that is replaced keeps its mode.
pub fn write_file_with(path: &Path, inputs: &[&Path], write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let is_new = !path.exists();
    output::write_file_with(path, inputs, |file| {
        // A disk without modes or owners, such as a FAT stick, refuses both.
        if is_new {
            let _ = file.set_permissions(Permissions::from_mode(0o600));
        }
        // Whoever needs `sudo` to read the service's log must still be able to open the result.
        if let Some(user) = env::var("SUDO_UID").ok().and_then(|user| user.parse().ok())
            && file.metadata().is_ok_and(|made| made.is_file() && made.permissions().mode() & 0o077 == 0)
        {
            let _ = fchown(&*file, Some(user), None);
        }
        write(file)
    })
}
