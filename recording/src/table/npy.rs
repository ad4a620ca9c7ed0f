//! NumPy `.npy` files: a vector, a matrix, or records with named fields.

use std::{
    fs::File,
    io::{Cursor, Read, Seek},
};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

use super::array::{self, Series};
use crate::{
    Encoding, Error, ReadOptions, Result,
    decoder::{ByteSource, Opened},
    encoding::Kind,
    error::invalid,
};

/// NumPy's own limit.
const LONGEST_HEADER: usize = 10_000;
const LONGEST_RECORD: u64 = 1_024;

/// Streams the file if it can be read out of order, and otherwise holds it in memory.
pub(crate) fn open(stream: ByteSource, seekable: Option<File>, options: &ReadOptions) -> Result<Opened> {
    match seekable {
        Some(file) => open_seekable(file, options),
        None => open_seekable(Cursor::new(array::read_limited(stream, "a piped NumPy array")?), options),
    }
}

fn open_seekable(mut bytes: impl Read + Seek + Send + 'static, options: &ReadOptions) -> Result<Opened> {
    bytes.rewind()?;
    let (header, offset) = read_header(&mut bytes)?;
    let mut shape = header.shape().to_vec();
    if header.order() == Order::C {
        shape.reverse();
    }
    let series = match header.dtype() {
        DType::Record(fields) => {
            let stride = header.dtype().num_bytes().map_or(u64::MAX, |size| size as u64);
            if shape.len() != 1 || stride > LONGEST_RECORD {
                invalid!("an array of records must have one axis and at most {LONGEST_RECORD} bytes a record");
            }
            let (mut series, mut offset) = (Vec::new(), offset);
            for field in fields {
                if let Ok(encoding) = encoding_of(&field.dtype) {
                    series.push(Series { name: field.name, encoding, offset, stride, length: shape[0] });
                }
                offset += field.dtype.num_bytes().unwrap_or_default() as u64;
            }
            series
        }
        plain => Series::of_matrix("", encoding_of(&plain)?, offset, &shape)?,
    };
    array::open(bytes, series, None, options)
}

/// The header, and the offset of the data after it.
fn read_header(bytes: &mut impl Read) -> Result<(NpyHeader, u64)> {
    let damaged = |reason: &dyn std::fmt::Display| Error::Invalid(format!("the NumPy header is damaged: {reason}"));
    let mut start = Vec::new();
    bytes.take(LONGEST_HEADER as u64).read_to_end(&mut start)?;
    // `npyz` believes the stated length, recurses into brackets and multiplies the axes, all without limit.
    let text = match start[..] {
        [_, _, _, _, _, _, 1, _, a, b, ..] => start[10..].get(..u16::from_le_bytes([a, b]).into()),
        [_, _, _, _, _, _, _, _, a, b, c, d, ..] => start[12..].get(..u32::from_le_bytes([a, b, c, d]) as usize),
        _ => None,
    };
    let text = text.ok_or_else(|| damaged(&"it is cut short or too long"))?;
    let depths = text.iter().scan(0u32, |depth, byte| {
        *depth = (*depth + u32::from(b"([{".contains(byte))).saturating_sub(b")]}".contains(byte).into());
        Some(*depth)
    });
    let shape = text.rsplit(|byte| *byte == b'(').next().unwrap_or_default();
    if depths.max() > Some(4) || shape.iter().filter(|byte| byte.is_ascii_digit()).count() > 18 {
        return Err(damaged(&"it describes an impossible array"));
    }
    let mut cursor = Cursor::new(&start);
    let header = NpyHeader::from_reader(&mut cursor).map_err(|_| damaged(&"it does not describe an array"))?;
    Ok((header, cursor.position()))
}

fn encoding_of(dtype: &DType) -> Result<Encoding> {
    let encoding = || {
        let DType::Plain(plain) = dtype else { return None };
        let kind = match plain.type_char() {
            TypeChar::Int => Kind::Signed,
            TypeChar::Uint => Kind::Unsigned,
            TypeChar::Float => Kind::Float,
            _ => return None,
        };
        Encoding::new(kind, plain.num_bytes()?, plain.endianness() == Endianness::Big)
    };
    encoding().ok_or_else(|| {
        Error::Invalid(format!("NumPy type {} is not read; save integers, float32 or float64", dtype.descr()))
    })
}
