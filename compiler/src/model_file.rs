//! The compiler's input, mapped into memory.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use corehum_engine::limits::FILE_BYTES;
use memmap2::Mmap;

use crate::error::Error;

/// The bytes of a model. Given to [`compile`](crate::compile) by value, they are let go as soon as they have been read.
#[derive(Debug)]
pub struct ModelFile(Bytes);

#[derive(Debug)]
enum Bytes {
    Mapped(Mmap),
    /// A pipe cannot be mapped.
    Piped(Vec<u8>),
}

impl ModelFile {
    /// Opens a model, unless it is past the limit on size.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::from_reader(BufReader::new(File::open(path).map_err(|cause| unreadable(path, cause))?), path)
    }

    /// Like [`Self::open`], for a file whose first bytes may have been looked at but not consumed.
    pub fn from_reader(file: BufReader<File>, path: &Path) -> Result<Self, Error> {
        let metadata = file.get_ref().metadata().map_err(|cause| unreadable(path, cause))?;
        FILE_BYTES.check(metadata.len())?;
        if metadata.is_file() {
            // SAFETY: this is sound unless another program rewrites the file while it is being imported, which no
            // program that maps its input can rule out. corehum's own tools replace a file and never write into it.
            #[allow(unsafe_code)]
            let mapped = unsafe { Mmap::map(file.get_ref()) };
            return Ok(Self(Bytes::Mapped(mapped.map_err(|cause| unreadable(path, cause))?)));
        }
        let mut bytes = Vec::new();
        file.take(FILE_BYTES.most + 1).read_to_end(&mut bytes).map_err(|cause| unreadable(path, cause))?;
        FILE_BYTES.check(bytes.len())?;
        Ok(Self(Bytes::Piped(bytes)))
    }
}

impl AsRef<[u8]> for ModelFile {
    fn as_ref(&self) -> &[u8] {
        match &self.0 {
            Bytes::Mapped(bytes) => bytes,
            Bytes::Piped(bytes) => bytes,
        }
    }
}

fn unreadable(path: &Path, cause: io::Error) -> Error {
    corehum_engine::Error::Read { path: path.to_owned(), cause }.into()
}
