//! MATLAB version 5 to 7 files, with their structs and cells.
//!
//! They are walked here so that samples are read where they lie. The crates for them copy every variable.

use std::io::{BufReader, Read, Seek, SeekFrom};

use flate2::bufread::ZlibDecoder;

use super::variables::{DEEPEST, Variables};
use crate::{
    Encoding, Error, ReadOptions, Result,
    bytes::{Budget, Bytes},
    decoder::Opened,
    encoding::Kind::{self, Float, Signed, Unsigned},
    error::invalid,
};

const HEADER_BYTES: u64 = 128;
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;

const CELL_CLASS: u32 = 1;
const STRUCT_CLASS: u32 = 2;
const OBJECT_CLASSES: [u32; 2] = [3, 17];
const COMPLEX_FLAG: u32 = 0x800;
const LOGICAL_FLAG: u32 = 0x200;

/// The type of the numbers in an element, by its code.
const ELEMENT_TYPES: [(u32, Kind, usize); 10] = [
    (1, Signed, 1),
    (2, Unsigned, 1),
    (3, Signed, 2),
    (4, Unsigned, 2),
    (5, Signed, 4),
    (6, Unsigned, 4),
    (7, Float, 4),
    (9, Float, 8),
    (12, Signed, 8),
    (13, Unsigned, 8),
];
/// The type of the values in an array, by its class.
const NUMERIC_CLASSES: [(u32, Kind, usize); 10] = [
    (6, Float, 8),
    (7, Float, 4),
    (8, Signed, 1),
    (9, Unsigned, 1),
    (10, Signed, 2),
    (11, Unsigned, 2),
    (12, Signed, 4),
    (13, Unsigned, 4),
    (14, Signed, 8),
    (15, Unsigned, 8),
];

/// A tagged stretch of bytes.
#[derive(Clone, Copy)]
struct Element {
    code: u32,
    start: u64,
    length: u64,
}

/// The elements in a stretch of bytes, one after another.
struct Elements<'a> {
    bytes: &'a mut Bytes,
    position: u64,
    end: u64,
    big_endian: bool,
}

fn damaged() -> Error {
    Error::Invalid("the MATLAB file is damaged or was cut short".into())
}

pub(crate) fn open(mut bytes: Bytes, options: &ReadOptions) -> Result<Opened> {
    let big_endian = match bytes.at(HEADER_BYTES - 2, 2)? {
        order @ [_, _] => order == b"MI",
        _ => invalid!("the MATLAB file ends in its header"),
    };
    let (mut variables, mut budget) = (Variables::default(), Budget::default());
    let mut file = Elements { position: HEADER_BYTES, end: bytes.len(), bytes: &mut bytes, big_endian };
    while file.position + 8 <= file.end {
        let element = file.next()?;
        if element.code == COMPRESSED {
            let (mut unpacked, matrix) = file.unpack(element, &mut budget)?;
            Elements { bytes: &mut unpacked, ..file }.within(matrix)?.add_matrix(None, 0, &mut variables)?;
        } else {
            file.within(element)?.add_matrix(None, 0, &mut variables)?;
        }
    }
    variables.open(options)
}

impl Elements<'_> {
    fn words(&self, bytes: &[u8]) -> Vec<u32> {
        bytes
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(if self.big_endian { u32::from_be_bytes } else { u32::from_le_bytes })
            .collect()
    }

    fn next(&mut self) -> Result<Element> {
        let tag = self.bytes.at(self.position, 8)?.to_vec();
        let [code, length] = self.words(&tag)[..] else { return Err(damaged()) };
        // Up to four bytes may stand in the tag itself.
        let element = match code >> 16 {
            0 => Element { code, start: self.position + 8, length: length.into() },
            short => Element { code: code & 0xffff, start: self.position + 4, length: short.min(4).into() },
        };
        let end = element.start + element.length;
        if end > self.end {
            return Err(damaged());
        }
        self.position =
            if code == COMPRESSED { end } else { self.position + (end - self.position).next_multiple_of(8) };
        Ok(element)
    }

    /// The bytes of the next element, which holds flags, lengths or names.
    fn next_bytes(&mut self) -> Result<Vec<u8>> {
        let element = self.next()?;
        if element.length > 1 << 20 {
            return Err(damaged());
        }
        Ok(self.bytes.at(element.start, element.length as usize)?.to_vec())
    }

    fn next_words(&mut self) -> Result<Vec<u32>> {
        self.next_bytes().map(|bytes| self.words(&bytes))
    }

    fn within(&mut self, matrix: Element) -> Result<Elements<'_>> {
        if matrix.code != MATRIX {
            return Err(damaged());
        }
        Ok(Elements {
            bytes: self.bytes,
            position: matrix.start,
            end: matrix.start + matrix.length,
            big_endian: self.big_endian,
        })
    }

    /// The content of a compressed element, and the element that it is.
    fn unpack(&self, compressed: Element, budget: &mut Budget) -> Result<(Bytes, Element)> {
        let mut bytes = self.bytes.clone();
        bytes.seek(SeekFrom::Start(compressed.start))?;
        let (mut content, mut tag) =
            (ZlibDecoder::new(BufReader::with_capacity(1 << 16, bytes.take(compressed.length))), [0; 8]);
        content.read_exact(&mut tag).map_err(|_| damaged())?;
        let [code, length] = self.words(&tag)[..] else { return Err(damaged()) };
        let content = budget
            .read(content, length.into())
            .map_err(|error| if let Error::Io(_) = error { damaged() } else { error })?;
        Ok((content.into(), Element { code, start: 0, length: length.into() }))
    }

    fn encoding(&self, types: &[(u32, Kind, usize)], code: u32) -> Option<Encoding> {
        types
            .iter()
            .find(|(known, ..)| *known == code)
            .and_then(|(_, kind, size)| Encoding::new(*kind, *size, self.big_endian))
    }

    /// Adds the arrays in the matrix that these elements make up. A field or a cell has its `path` for a name.
    fn add_matrix(&mut self, path: Option<String>, depth: usize, variables: &mut Variables) -> Result<()> {
        if self.position == self.end || depth > DEEPEST {
            return Ok(());
        }
        let flags = *self.next_words()?.first().ok_or_else(damaged)?;
        let class = flags & 0xff;
        // The newer kind of object has no axes.
        let shape: Vec<u64> = if class == OBJECT_CLASSES[1] {
            Vec::new()
        } else {
            self.next_words()?.into_iter().map(u64::from).collect()
        };
        let own_name = text(&self.next_bytes()?);
        let (name, count) = (path.unwrap_or(own_name), shape.iter().copied().fold(1, u64::saturating_mul));
        match (class, self.encoding(&NUMERIC_CLASSES, class)) {
            // What objects hold is kept in an array without a name.
            _ if name.is_empty() || flags & LOGICAL_FLAG != 0 => {}
            (CELL_CLASS, _) => {
                for index in 1..=count {
                    let cell = self.next()?;
                    self.within(cell)?.add_matrix(Some(format!("{name}{{{index}}}")), depth + 1, variables)?;
                }
            }
            (STRUCT_CLASS, _) => {
                let width = *self.next_words()?.first().ok_or_else(damaged)?;
                let fields: Vec<String> = self.next_bytes()?.chunks(width.max(1) as usize).map(text).collect();
                for index in (1..=count).take_while(|_| !fields.is_empty()) {
                    let holder = if count == 1 { name.clone() } else { format!("{name}({index})") };
                    for field in &fields {
                        let value = self.next()?;
                        self.within(value)?.add_matrix(Some(format!("{holder}.{field}")), depth + 1, variables)?;
                    }
                }
            }
            _ if OBJECT_CLASSES.contains(&class) => variables.pass_over(&name, "a table or another object"),
            (_, Some(_)) if flags & COMPLEX_FLAG != 0 => variables.pass_over(&name, "complex"),
            (_, Some(class)) if count > 0 => {
                let values = self.next()?;
                let fits = |stored: &Encoding| count.checked_mul(stored.bytes() as u64) == Some(values.length);
                let stored = self.encoding(&ELEMENT_TYPES, values.code).filter(fits).ok_or_else(damaged)?;
                variables.add(&name, self.bytes, stored, values.start, &shape, |series| series.of_class(class))?;
            }
            _ => {}
        }
        Ok(())
    }
}

/// A name, without its padding. MATLAB's own are shorter than 64 letters.
fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes[..bytes.len().min(256)].split(|byte| *byte == 0).next().unwrap_or_default())
        .into_owned()
}
