//! The files that alarms leave behind, within a quota. They can show speech, so only their owner may read them.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use crate::disk::{entries, hide, make_folder, remove, write_new};
use crate::error::ensure;
use crate::settings::bytes;
use crate::worker::{Tend, Worker};
use crate::{Error, Result, Settings, audio};

const QUOTA_MEGABYTES: f64 = 200.0;
/// Only files that are named like evidence are counted and deleted.
pub const PREFIX: &str = "corehum-alarm-";
/// A larger file is not shown in a page.
const LARGEST_READ: u64 = 40_000_000;
/// An alarm goes out after this long, even if its evidence is still being written.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct Evidence {
    folder: Worker<Folder>,
    /// The folder as the log names it.
    logged_as: PathBuf,
    /// The folder as it is opened.
    pub path: PathBuf,
}

struct Folder {
    path: PathBuf,
    quota: u64,
    /// Each file and its size, oldest first.
    files: VecDeque<(PathBuf, u64)>,
    used: u64,
}

impl Evidence {
    /// `None` if the settings ask for no evidence.
    pub fn open(settings: &Settings) -> Result<Option<Self>> {
        let Some(folder) = settings.folder(settings.evidence.folder.as_deref(), "evidence") else {
            ensure!(!settings.evidence.audio, "saving audio needs a log or an evidence folder");
            return Ok(None);
        };
        let folder = std::path::absolute(&folder).map_err(Error::at(&folder))?;
        ensure!(folder.to_str().is_some(), "{}: the evidence folder needs a name in UTF-8", folder.display());
        let files = make_folder(&folder).and_then(|()| list(&folder)).map_err(Error::at(&folder))?;
        // Release 0.1.0 left them open. Another user's file, or one on a disk without modes, is no reason to stop.
        files.iter().for_each(|(path, _)| _ = hide(path));
        let log = settings.log.file.as_deref().and_then(|log| std::path::absolute(log).ok());
        let beside_the_log = log.as_deref().and_then(|log| folder.strip_prefix(log.parent()?).ok());
        let logged_as = beside_the_log.unwrap_or(&folder).to_owned();
        let (quota, used) =
            (bytes(settings.evidence.quota_megabytes, QUOTA_MEGABYTES), files.iter().map(|file| file.1));
        let (path, folder) = (folder.clone(), Folder { path: folder, quota, used: used.sum(), files });
        Ok(Some(Self { folder: Worker::start("evidence", PATIENCE, folder)?, logged_as, path }))
    }

    /// Saves one file of the alarm `id`, whole or not at all, and returns its path for the log.
    pub fn save(&mut self, id: &str, extension: &str, contents: Vec<u8>) -> io::Result<PathBuf> {
        if self.folder.backlog() > 0 {
            return Err(io::Error::other("its disk does not answer"));
        }
        let name = format!("{PREFIX}{id}.{extension}");
        let logged_as = self.logged_as.join(&name);
        self.folder.run(move |folder| folder.save(&name, &contents)).transpose()?;
        Ok(logged_as)
    }
}

impl Tend for Folder {}

impl Folder {
    fn save(&mut self, name: &str, contents: &[u8]) -> io::Result<()> {
        let size = contents.len() as u64;
        if size > self.quota {
            return Err(io::Error::other("it is larger than the whole quota"));
        }
        while self.used + size > self.quota
            && let Some((oldest, size)) = self.files.front()
        {
            remove(oldest)?;
            self.used -= size;
            self.files.pop_front();
        }
        let path = self.path.join(name);
        write_new(&path, contents)?;
        self.used += size;
        self.files.push_back((path, size));
        Ok(())
    }
}

/// The media type and the content of a picture or of audio, for a browser.
///
/// Only what is named like evidence is opened, since a log may come from elsewhere and a page may go elsewhere.
pub fn read(path: &Path) -> Option<(&'static str, Vec<u8>)> {
    path.file_name()?.to_str().filter(|name| name.starts_with(PREFIX))?;
    path.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= LARGEST_READ)?;
    match fs::read(path).ok()? {
        png if png.starts_with(b"\x89PNG") => Some(("image/png", png)),
        wav => Some(("audio/wav", audio::audible(&wav[..])?)),
    }
}

/// The evidence that earlier runs left, oldest first.
fn list(folder: &Path) -> io::Result<VecDeque<(PathBuf, u64)>> {
    let mut files = Vec::new();
    for entry in entries(folder)? {
        let metadata = entry.metadata()?;
        if metadata.is_file() && entry.file_name().to_string_lossy().starts_with(PREFIX) {
            files.push((metadata.modified()?, entry.path(), metadata.len()));
        }
    }
    files.sort();
    Ok(files.into_iter().map(|(_, path, size)| (path, size)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quota_spans_restarts_and_costs_only_the_oldest_evidence() {
        let folder = tempfile::tempdir().unwrap();
        let mut settings = Settings::default();
        settings.evidence.folder = Some(folder.path().into());
        settings.evidence.quota_megabytes = "0.001".parse().ok();
        fs::write(folder.path().join("holiday.png"), [0; 5_000]).unwrap();
        for id in ["1", "2", "3", "4", "5"] {
            Evidence::open(&settings).unwrap().unwrap().save(id, "png", vec![0; 400]).unwrap();
        }
        assert!(Evidence::open(&settings).unwrap().unwrap().save("6", "wav", vec![0; 1_001]).is_err());

        let mut left: Vec<_> = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
        left.sort();
        assert_eq!(left, ["corehum-alarm-4.png", "corehum-alarm-5.png", "holiday.png"]);
    }

    #[test]
    fn only_its_owner_can_read_evidence_whichever_release_saved_it() {
        use std::os::unix::fs::PermissionsExt;

        let folder = tempfile::tempdir().unwrap();
        let mut settings = Settings::default();
        settings.evidence.folder = Some(folder.path().into());
        let [old, other] = ["corehum-alarm-1.png", "holiday.png"].map(|name| folder.path().join(name));
        for path in [&old, &other] {
            fs::File::create(path).unwrap().set_permissions(fs::Permissions::from_mode(0o644)).unwrap();
        }
        let new = Evidence::open(&settings).unwrap().unwrap().save("2", "wav", vec![0]).unwrap();
        let modes = [old, new, other].map(|path| path.metadata().unwrap().permissions().mode() & 0o777);
        assert_eq!(modes, [0o600, 0o600, 0o644]);
    }
}
