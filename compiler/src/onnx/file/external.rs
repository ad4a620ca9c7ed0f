//! Tensors whose numbers are in another file, which must lie beside the model.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path};

use super::schema::Entry;
use crate::error::{Error, ensure};

/// The `len` bytes that `entries` point to, for the model at `model`.
pub fn read(entries: &[Entry], len: usize, model: Option<&Path>) -> Result<Vec<u8>, Error> {
    let entry = |key: &str| Entry::find(entries, key);
    let number = |key: &str| {
        let wrong = |_| Error::new(format_args!("the `{key}` of its external data is not a whole number"));
        entry(key).map(str::parse::<u64>).transpose().map_err(wrong)
    };
    let (name, offset) = (entry("location").unwrap_or_default(), number("offset")?.unwrap_or(0));
    let stated = number("length")?.unwrap_or(len as u64);
    ensure!(stated == len as u64, "its external data has {stated} bytes; expected {len} for its shape");
    let Some(model) = model else {
        return Err(Error::new(format_args!("its weights are in {name:?}, so the model must be opened by its path")));
    };

    let unreadable =
        |cause| Error::new(format_args!("cannot read its weights from {name:?} beside the model: {cause}"));
    let Some(mut file) = open_beside(model, name).map_err(unreadable)? else {
        return Err(Error::new(format_args!("its weights are in {name:?}; expected a file beside the model")));
    };
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset)).and_then(|_| file.take(stated).read_to_end(&mut bytes)).map_err(unreadable)?;
    ensure!(bytes.len() == len, "{name:?}, which holds its weights, is cut short");
    Ok(bytes)
}

/// The plain file called `name` in the folder of `model`, unless the name or a link leads elsewhere.
fn open_beside(model: &Path, name: &str) -> io::Result<Option<File>> {
    let mut parts = Path::new(name).components().filter(|part| *part != Component::CurDir);
    let (Some(Component::Normal(name)), None) = (parts.next(), parts.next()) else { return Ok(None) };
    let folder = std::path::absolute(model)?.with_file_name("").canonicalize()?;
    let path = folder.join(name).canonicalize()?;
    // Download caches keep the model and its data as two links into one other folder.
    let is_beside = [Some(folder.as_path()), model.canonicalize()?.parent()].contains(&path.parent());
    (is_beside && path.is_file()).then(|| File::open(path)).transpose()
}
