//! The recordings that the command line names.

use std::{
    io,
    path::{Path, PathBuf},
};

use corehum_recording::{ReadOptions, Recording, Result, find_recordings};

/// One recording to read: a file, `-` for standard input, or a clip inside the binary.
pub struct Input {
    pub path: PathBuf,
    embedded: Option<&'static [u8]>,
}

impl Input {
    pub fn embedded(name: &str, bytes: &'static [u8]) -> Self {
        Self { path: name.into(), embedded: Some(bytes) }
    }

    pub fn open(&self, options: &ReadOptions) -> Result<Recording> {
        if let Some(bytes) = self.embedded {
            return Recording::from_reader(bytes, options);
        }
        if self.path == Path::new("-") {
            return Recording::from_reader(io::stdin(), options);
        }
        if self.path.is_dir() {
            // Says why a folder that `expand` left alone has nothing to read.
            find_recordings(&self.path)?;
        }
        Recording::open(&self.path, options)
    }
}

impl From<PathBuf> for Input {
    fn from(path: PathBuf) -> Self {
        Self { path, embedded: None }
    }
}

/// Replaces each folder by the recordings under it. One that has none stays, to be reported in its turn.
pub fn expand(paths: &[PathBuf]) -> Vec<Input> {
    paths
        .iter()
        .flat_map(|path| find_recordings(path).unwrap_or_else(|_| vec![path.clone()]))
        .map(Input::from)
        .collect()
}
