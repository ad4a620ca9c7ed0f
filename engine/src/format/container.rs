//! The plan file: a fixed preamble, a JSON header, then the constants.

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
        bytes.extend_from_slice(bytemuck::cast_slice(&self.constants.0));

        let (start, body) = bytes.split_at_mut(size_of::<Preamble>());
        let (checksum, constant_bytes) = (crc32fast::hash(body), self.constants.bytes() as u32);
        let preamble = Preamble { magic: MAGIC, version: VERSION, checksum, header_bytes, constant_bytes };
        start.copy_from_slice(bytemuck::bytes_of(&preamble));
        bytes
    }

    /// Reads a plan file's bytes. This checks the container; [`Plan`](crate::Plan) verifies what it holds.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        if !bytes.starts_with(&MAGIC) {
            return Err(Error::NotAPlan);
        }
        limits::FILE_BYTES.check(bytes.len())?;
        let (start, body) = bytes.split_at_checked(size_of::<Preamble>()).ok_or(Error::Damaged("it is cut short"))?;
        let preamble: Preamble = bytemuck::pod_read_unaligned(start);
        if preamble.version > VERSION {
            return Err(Error::NewerVersion(preamble.version));
        }
        let stated = u64::from(preamble.header_bytes) + u64::from(preamble.constant_bytes);
        if stated > body.len() as u64 {
            return Err(Error::Damaged("it is cut short"));
        }
        if stated < body.len() as u64 || preamble.version == 0 || crc32fast::hash(body) != preamble.checksum {
            return Err(Error::Damaged("its checksum does not match"));
        }
        limits::HEADER_BYTES.check(preamble.header_bytes)?;

        let (header, constants) = body.split_at(preamble.header_bytes as usize);
        let program: Self = serde_json::from_slice(header).map_err(|error| Error::Invalid(error.to_string()))?;
        Ok(Self { constants: Constants(bytemuck::pod_collect_to_vec(constants)), ..program })
    }
}
