//! Bytes that can be read in any order, from a file or from memory.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    ops::Range,
    sync::Arc,
};

use crate::{Result, error::invalid};

/// The most bytes that are held in memory for one recording.
const LARGEST_IN_MEMORY: u64 = 256 << 20;
/// The fewest bytes that are read from a file at once.
const BLOCK: usize = 1 << 14;

/// Bytes that are unpacked a part at a time.
pub(crate) trait Packed: Send + Sync {
    /// Makes `block` a part that holds the `wanted` bytes, of which there are some, and gives its offset.
    fn unpack(&self, wanted: Range<u64>, block: &mut Vec<u8>) -> io::Result<u64>;
}

#[derive(Clone)]
enum Source {
    File(Arc<File>),
    Memory(Arc<Vec<u8>>),
    Packed(Arc<dyn Packed>),
}

/// A file, or what was unpacked from one. Clones share the bytes, and each has a position of its own.
pub(crate) struct Bytes {
    source: Source,
    length: u64,
    position: u64,
    /// What was read or unpacked last, and where it starts.
    block: (Vec<u8>, u64),
}

impl Bytes {
    pub fn of_file(file: File) -> io::Result<Self> {
        Ok(Self::new(file.metadata()?.len(), Source::File(Arc::new(file))))
    }

    pub fn of_packed(length: u64, packed: impl Packed + 'static) -> Self {
        Self::new(length, Source::Packed(Arc::new(packed)))
    }

    fn new(length: u64, source: Source) -> Self {
        Self { source, length, position: 0, block: (Vec::new(), 0) }
    }

    pub fn len(&self) -> u64 {
        self.length
    }

    /// The file, unless the bytes are in memory.
    pub fn file(&self) -> Option<&File> {
        if let Source::File(file) = &self.source { Some(file) } else { None }
    }

    /// The `count` bytes at `offset`, or as many of them as there are.
    pub fn at(&mut self, offset: u64, count: usize) -> io::Result<&[u8]> {
        let offset = offset.min(self.length);
        let left = usize::try_from(self.length - offset).unwrap_or(usize::MAX);
        let ((block, start), count) = (&mut self.block, count.min(left));
        let wanted = offset..offset + count as u64;
        let is_held = *start <= wanted.start && wanted.end <= *start + block.len() as u64;
        let loaded = match &self.source {
            Source::Memory(bytes) => return Ok(&bytes[offset as usize..][..count]),
            _ if count == 0 => return Ok(&[]),
            _ if is_held => Ok(*start),
            Source::File(file) => {
                block.resize(count.max(BLOCK).min(left), 0);
                let mut file: &File = file;
                file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(block)).map(|()| offset)
            }
            Source::Packed(packed) => packed.unpack(wanted, block),
        };
        *start = loaded.inspect_err(|_| block.clear())?;
        Ok(&block[(offset - *start) as usize..][..count])
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self::new(bytes.len() as u64, Source::Memory(Arc::new(bytes)))
    }
}

impl Clone for Bytes {
    fn clone(&self) -> Self {
        Self { position: self.position, ..Self::new(self.length, self.source.clone()) }
    }
}

impl Read for Bytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.at(self.position, buffer.len().min(1 << 16))?.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Bytes {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// What is left of the memory that one recording may take.
pub(crate) struct Budget(u64);

impl Default for Budget {
    fn default() -> Self {
        Self(LARGEST_IN_MEMORY)
    }
}

impl Budget {
    /// Takes `bytes` of it, or refuses the file.
    pub fn spend(&mut self, bytes: u64) -> Result<()> {
        let Some(left) = self.0.checked_sub(bytes) else {
            invalid!(
                "this file would take more than {} MiB of memory; WAV, FLAC, CSV, .npy and TDMS files have no limit \
                 when they are read from disk",
                LARGEST_IN_MEMORY >> 20
            );
        };
        self.0 = left;
        Ok(())
    }

    /// Reads a whole stream, which says that it holds `expected` bytes.
    pub fn read(&mut self, stream: impl Read, expected: u64) -> Result<Vec<u8>> {
        self.spend(expected)?;
        // Zeros cost nothing until they are written over, and some decompressors need them.
        let (mut bytes, mut stream) = (vec![0; expected as usize], stream.take(expected + self.0 + 1));
        stream.read_exact(&mut bytes)?;
        let more = stream.read_to_end(&mut bytes)?;
        self.spend(more as u64)?;
        Ok(bytes)
    }
}
