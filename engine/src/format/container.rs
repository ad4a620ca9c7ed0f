//! The plan file: a fixed preamble, a JSON header, then the constants.

use std::io::{self, Read};
use std::path::Path;

use bytemuck::{Pod, Zeroable};

use super::{Constants, Program};
use crate::{Error, limits};

#[cfg(target_endian = "big")]
compile_error!("plans are little-endian");

/// The first bytes of every plan.
pub const MAGIC: [u8; 8] = *b"COREHUM\0";
/// The format version that this release writes, and the latest that it reads.
pub const VERSION: u32 = 1;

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
        let mut bytes = vec![0; size_of::<Preamble>()];
        serde_json::to_writer(&mut bytes, self).expect("a program has only string keys");
        bytes.resize(bytes.len().next_multiple_of(64), b' ');
        let header_bytes = (bytes.len() - size_of::<Preamble>()) as u32;
        bytes.extend_from_slice(self.constants.as_bytes());

        let (start, body) = bytes.split_at_mut(size_of::<Preamble>());
        let (checksum, constant_bytes) = (crc32fast::hash(body), self.constants.bytes() as u32);
        let preamble = Preamble { magic: MAGIC, version: VERSION, checksum, header_bytes, constant_bytes };
        start.copy_from_slice(bytemuck::bytes_of(&preamble));
        bytes
    }

    /// Reads a plan file's bytes. This checks the container; [`Plan`](crate::Plan) verifies what it holds.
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
        limits::HEADER_BYTES.check(preamble.header_bytes)?;
        limits::FILE_BYTES
            .check(start.len() as u64 + u64::from(preamble.header_bytes) + u64::from(preamble.constant_bytes))?;

        let (mut header, mut checksum) = (vec![0; preamble.header_bytes as usize], crc32fast::Hasher::new());
        source.read_exact(&mut header).map_err(failed)?;
        checksum.update(&header);
        let constants =
            Constants::read(&mut source, preamble.constant_bytes as usize, &mut checksum).map_err(failed)?;
        let has_more = source.read(&mut [0]).map_err(failed)? > 0;
        if has_more || preamble.version == 0 || checksum.finalize() != preamble.checksum {
            return Err(Error::Damaged("its checksum does not match"));
        }
        let program: Self = serde_json::from_slice(&header).map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(Self { constants, ..program })
    }
}
