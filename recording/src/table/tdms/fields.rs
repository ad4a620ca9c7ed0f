//! The numbers, strings and properties in a segment's metadata.

use std::collections::HashMap;

use crate::{Encoding, Error, Result, encoding::Kind};

pub(super) const STRING: u32 = 0x20;
pub(super) const TIMESTAMP: u32 = 0x44;

pub(super) fn damaged() -> Error {
    Error::Invalid("the TDMS file is damaged".into())
}

/// The bytes that are left of some metadata.
pub(super) struct Fields<'a> {
    pub bytes: &'a [u8],
    pub big_endian: bool,
}

/// An object's properties that are numbers or text.
#[derive(Default)]
pub(super) struct Properties {
    numbers: HashMap<String, f64>,
    texts: HashMap<String, String>,
}

impl Properties {
    pub fn number(&self, key: &str) -> Option<f64> {
        self.numbers.get(key).copied()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.texts.get(key).map(String::as_str)
    }
}

impl<'a> Fields<'a> {
    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.bytes.split_off(..count).ok_or_else(damaged)
    }

    fn unsigned(&mut self, size: usize) -> Result<u64> {
        let (bytes, append) = (self.take(size)?.iter(), |number: u64, byte: &u8| number << 8 | u64::from(*byte));
        Ok(if self.big_endian { bytes.fold(0, append) } else { bytes.rfold(0, append) })
    }

    pub fn u32(&mut self) -> Result<u32> {
        Ok(self.unsigned(4)? as u32)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.unsigned(8)
    }

    pub fn string(&mut self) -> Result<String> {
        let length = self.u32()?;
        Ok(String::from_utf8_lossy(self.take(length as usize)?).into_owned())
    }

    /// The size of the type with this `code`, and its encoding if it is a real number.
    pub fn type_of(&self, code: u32) -> Result<(usize, Option<Encoding>)> {
        let (size, kind) = match code {
            1..=4 => (1 << (code - 1), Some(Kind::Signed)),
            5..=8 => (1 << (code - 5), Some(Kind::Unsigned)),
            9 | 0x19 => (4, Some(Kind::Float)),
            10 | 0x1a => (8, Some(Kind::Float)),
            // Nothing, a flag, complex numbers and extended precision.
            0 => (0, None),
            0x21 => (1, None),
            0x08_000c => (8, None),
            TIMESTAMP | 0x10_000d => (16, None),
            11 | 0x1b => (10, None),
            _ => {
                return Err(Error::Invalid(format!(
                    "the TDMS file is damaged, or holds type {code:#x}, which is not read"
                )));
            }
        };
        Ok((size, kind.and_then(|kind| Encoding::new(kind, size, self.big_endian))))
    }

    /// Reads a list of properties into `properties`, where they replace older ones.
    pub fn properties(&mut self, properties: &mut Properties) -> Result<()> {
        for _ in 0..self.u32()? {
            let (key, code) = (self.string()?, self.u32()?);
            if code == STRING {
                properties.texts.insert(key, self.string()?);
            } else {
                let (size, encoding) = self.type_of(code)?;
                let bytes = self.take(size)?;
                properties.numbers.extend(encoding.map(|encoding| (key, encoding.value(bytes))));
            }
        }
        Ok(())
    }
}
