//! The plan file: a fixed preamble, a JSON header, then the constants.

use std::io::{self, Read, Write};
use std::path::Path;

use bytemuck::{Pod, Zeroable};

use super::program::Program;
use super::v1;
use crate::constants::Constants;
use crate::error::Error;
use crate::limits;

#[cfg(target_endian = "big")]
compile_error!("plans are little-endian");

/// The first bytes of every plan.
pub const MAGIC: [u8; 8] = *b"COREHUM\0";
/// The format version that this release writes, and the latest that it reads.
pub const VERSION: u32 = 2;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Preamble {
    magic: [u8; 8],
    version: u32,
    /// The CRC-32 of everything after the preamble.
    checksum: u32,
    header_bytes: u32,
    constant_bytes: u32,
}

impl Program {
    /// The plan file's bytes. Equal programs give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        [&self.head(), self.constants.as_bytes()].concat()
    }

    /// Writes the plan file without holding a copy of it, and returns its size.
    pub fn write(&self, mut target: impl Write) -> io::Result<usize> {
        let head = self.head();
        target.write_all(&head)?;
        target.write_all(self.constants.as_bytes())?;
        Ok(head.len() + self.constants.bytes())
    }

    /// Refuses a program whose file would be too large to read.
    pub fn check_size(&self) -> Result<(), Error> {
        check_size(self.header().len(), self.constants.bytes())
    }

    /// The JSON, padded so that the constants start on a cache line.
    fn header(&self) -> Vec<u8> {
        let mut header = serde_json::to_vec(self).expect("a program has only string keys");
        header.resize((size_of::<Preamble>() + header.len()).next_multiple_of(64) - size_of::<Preamble>(), b' ');
        header
    }

    /// All that comes before the constants.
    fn head(&self) -> Vec<u8> {
        let (header, mut checksum) = (self.header(), crc32fast::Hasher::new());
        checksum.update(&header);
        checksum.update(self.constants.as_bytes());
        let preamble = Preamble {
            magic: MAGIC,
            version: VERSION,
            checksum: checksum.finalize(),
            header_bytes: header.len() as u32,
            constant_bytes: self.constants.bytes() as u32,
        };
        [bytemuck::bytes_of(&preamble), &header].concat()
    }

    /// Reads a plan file's bytes. This checks the container; loading verifies what it holds.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        Self::read(bytes, Path::new(""))
    }

    /// Like [`Self::from_bytes`], but reads from `source` straight into place. `path` names it in errors.
    pub fn read(mut source: impl Read, path: &Path) -> Result<Self, Error> {
        let failed = |cause: io::Error| match cause.kind() {
            io::ErrorKind::UnexpectedEof => Error::Damaged("it is cut short"),
            _ => Error::Read { path: path.to_owned(), cause },
        };
        let mut start = Vec::new();
        source.by_ref().take(size_of::<Preamble>() as u64).read_to_end(&mut start).map_err(failed)?;
        if !start.starts_with(&MAGIC) {
            return Err(Error::NotAPlan);
        }
        let preamble: Preamble = bytemuck::try_pod_read_unaligned(&start).or(Err(Error::Damaged("it is cut short")))?;
        if preamble.version > VERSION {
            return Err(Error::NewerVersion(preamble.version));
        }
        check_size(preamble.header_bytes as usize, preamble.constant_bytes as usize)?;

        let (mut header, mut checksum) = (vec![0; preamble.header_bytes as usize], crc32fast::Hasher::new());
        source.read_exact(&mut header).map_err(failed)?;
        checksum.update(&header);
        let constants =
            Constants::read(&mut source, preamble.constant_bytes as usize, &mut checksum).map_err(failed)?;
        let has_more = source.read(&mut [0]).map_err(failed)? > 0;
        if has_more || preamble.version == 0 || checksum.finalize() != preamble.checksum {
            return Err(Error::Damaged("its checksum does not match"));
        }
        let program = if preamble.version == 1 { v1::migrate(&header)? } else { serde_json::from_slice(&header)? };
        Ok(Self { constants, ..program })
    }
}

fn check_size(header_bytes: usize, constant_bytes: usize) -> Result<(), Error> {
    limits::HEADER_BYTES.check(header_bytes)?;
    limits::PLAN_BYTES.check(size_of::<Preamble>() + header_bytes + constant_bytes)
}
