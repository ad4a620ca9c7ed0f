//! Finding the recordings in a folder, among whatever else people keep there.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use walkdir::{DirEntry, WalkDir};

use crate::{Error, ReadOptions, Recording, Result, error::invalid, table::comtrade};

/// Files that are recordings. Those that are not read are listed too, so that they are reported and not left out.
const RECORDINGS: &[&str] = &[
    "wav", "wave", "bwf", "rf64", "flac", "mp3", "m4a", "aac", "ogg", "oga", "opus", // sound
    "csv", "tsv", "lvm", "npy", "npz", "mat", "tdms", "uff", "unv", "uf", "bunv", "cff", // tables and arrays
    "aif", "aiff", "caf", "amr", "wma", // refused by name
];
/// Files that are recordings if they hold a table of numbers, as are those without an extension.
const PLAIN_TEXT: &[&str] = &["txt", "dat", "asc", "tab", "prn", "json"];
/// Files that are recordings if they hold a signal, and are otherwise the user's notes or a model.
const CONTAINERS: &[&str] = &["xlsx", "h5", "hdf5"];
const DOCUMENTS: &[&str] = &["readme", "license", "licence", "notes", "metadata", "labels"];

/// A recording in a `FOLDER/label/recording` tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labelled {
    /// The name of the label's folder.
    pub label: String,
    /// The recording.
    pub path: PathBuf,
}

/// Every recording at any depth under `folder`, sorted by name. Hidden files and documents are passed over.
///
/// Fails if there is none.
pub fn find_recordings(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.metadata()?.is_dir() {
        invalid!("this is a file, not a folder");
    }
    let mut recordings = Vec::new();
    for entry in
        WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible)
    {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_recording(entry.path()) => {
                recordings.push(entry.into_path())
            }
            Ok(_) => {}
            // A link back up the tree leads only to files that are listed already.
            Err(error) if error.loop_ancestor().is_some() => {}
            // A broken link to a recording is reported when it is opened.
            Err(error) if error.path().is_some_and(|path| path.is_symlink() && !path.exists()) => {
                recordings.extend(error.path().filter(|path| is_recording(path)).map(Path::to_owned));
            }
            Err(error) => return Err(io::Error::other(error).into()),
        }
    }
    if recordings.is_empty() {
        invalid!("the folder holds no recordings (such as WAV, FLAC, CSV, MATLAB, NumPy or TDMS files)");
    }
    Ok(recordings)
}

/// The recordings of a `FOLDER/label/recording` tree, sorted by label and name. Files beside the labels' folders
/// have no label and are passed over.
///
/// Fails if there is none.
pub fn find_labelled(folder: &Path) -> Result<Vec<Labelled>> {
    let label_of = |path: &Path| {
        let label = path.strip_prefix(folder).ok()?.parent()?.iter().next()?;
        Some(label.to_string_lossy().into_owned())
    };
    let labelled: Vec<_> = find_recordings(folder)?
        .into_iter()
        .filter_map(|path| Some(Labelled { label: label_of(&path)?, path }))
        .collect();
    if labelled.is_empty() {
        invalid!("the recordings must be in one folder for each label, as in FOLDER/label/recording.wav");
    }
    Ok(labelled)
}

fn is_visible(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    !(name.starts_with(['.', '~']) || ["__MACOSX", "@eaDir", "$RECYCLE.BIN", "lost+found"].contains(&&*name))
}

fn is_recording(path: &Path) -> bool {
    let is_among = |part: Option<&std::ffi::OsStr>, names: &[&str]| {
        part.is_some_and(|part| names.iter().any(|name| part.eq_ignore_ascii_case(name)))
    };
    // A name such as `2004.02.12.10.32.39` has no extension either.
    let is_bare = path.extension().is_none_or(|extension| extension.as_encoded_bytes().iter().all(u8::is_ascii_digit));
    let is_comtrade = || comtrade::open_pair(path, &ReadOptions::default()).is_some();
    let holds_signal = || matches!(Recording::open(path, &ReadOptions::default()), Ok(_) | Err(Error::UnknownRate(_)));
    !is_among(path.file_stem(), DOCUMENTS)
        && (is_among(path.extension(), RECORDINGS)
            || (is_bare || is_among(path.extension(), PLAIN_TEXT)) && (holds_numbers(path) || is_comtrade())
            || is_among(path.extension(), CONTAINERS) && holds_signal())
}

/// The start of a table is enough to know it for one. Only a file that starts otherwise is read further.
fn holds_numbers(path: &Path) -> bool {
    [4_096, u64::MAX].into_iter().any(|bytes| {
        let open = || Recording::from_reader(File::open(path)?.take(bytes), &ReadOptions::default());
        !matches!(open(), Err(Error::NotARecording(_)))
    })
}
