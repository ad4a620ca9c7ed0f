//! Records that must outlive the process, one file each, so that a power cut harms at most the one being written.

use std::io;
use std::path::{Path, PathBuf};

use crate::{Error, Record, Result, disk};

/// The files in a folder that have one extension. Without a folder it keeps nothing.
pub struct Spool {
    folder: Option<PathBuf>,
    extension: &'static str,
}

impl Spool {
    /// Also gives what earlier runs left, as names and records in no order.
    pub fn open(folder: Option<PathBuf>, extension: &'static str) -> Result<(Self, Vec<(String, Record)>)> {
        let mut found = Vec::new();
        if let Some(folder) = &folder {
            for entry in disk::make_folder(folder).and_then(|()| disk::entries(folder)).map_err(Error::at(folder))? {
                let (name, path) = (entry.file_name(), entry.path());
                let name = name.to_str().and_then(|name| name.strip_suffix(extension)?.strip_suffix('.'));
                let Some(name) = name else { continue };
                match serde_json::from_slice(&std::fs::read(&path).map_err(Error::at(&path))?) {
                    Ok(record) => found.push((name.to_owned(), record)),
                    // A power cut came before it was on the disk.
                    Err(_) => disk::remove(&path).map_err(Error::at(&path))?,
                }
            }
        }
        Ok((Self { folder, extension }, found))
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    pub fn save(&self, name: &str, record: &Record) -> io::Result<()> {
        self.path(name).map_or(Ok(()), |path| disk::write_new(&path, record.to_json().as_bytes()))
    }

    pub fn remove(&self, name: &str) -> io::Result<()> {
        self.path(name).map_or(Ok(()), |path| disk::remove(&path))
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.folder().map(|folder| folder.join(format!("{name}.{}", self.extension)))
    }
}
