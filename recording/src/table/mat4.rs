//! MATLAB version 4 files, as oscilloscopes still save them: one matrix after another, each behind five numbers.

use super::variables::Variables;
use crate::{Encoding, ReadOptions, Result, bytes::Bytes, decoder::Opened, encoding::Kind, error::invalid};

const LONGEST_HEADER: usize = 20 + 256;

struct Matrix {
    name: String,
    encoding: Encoding,
    shape: [u64; 2],
    is_complex: bool,
    /// Whether it is neither text nor sparse.
    is_numeric: bool,
    header_bytes: u64,
}

/// The format has no signature, but few files start with a header that makes sense.
pub(crate) fn recognises(magic: &[u8]) -> bool {
    Matrix::parse(magic).is_some()
}

pub(crate) fn open(mut bytes: Bytes, options: &ReadOptions) -> Result<Opened> {
    let (mut variables, mut offset) = (Variables::default(), 0);
    while offset < bytes.len() {
        let Some(matrix) = Matrix::parse(bytes.at(offset, LONGEST_HEADER)?) else {
            invalid!("the MATLAB file is damaged or was cut short");
        };
        offset += matrix.header_bytes;
        if matrix.is_complex {
            variables.pass_over(&matrix.name, "complex");
        } else if matrix.is_numeric {
            variables.add(&matrix.name, &bytes, matrix.encoding, offset, &matrix.shape, |series| series)?;
        }
        let value_bytes = (matrix.encoding.bytes() as u64) << u8::from(matrix.is_complex);
        offset = offset.saturating_add((matrix.shape[0] * matrix.shape[1]).saturating_mul(value_bytes));
    }
    variables.open(options)
}

impl Matrix {
    fn parse(bytes: &[u8]) -> Option<Self> {
        const TYPES: [(Kind, usize); 6] = [
            (Kind::Float, 8),
            (Kind::Float, 4),
            (Kind::Signed, 4),
            (Kind::Signed, 2),
            (Kind::Unsigned, 2),
            (Kind::Unsigned, 1),
        ];
        let fields: &[[u8; 4]; 5] = bytes.as_chunks().0.first_chunk()?;
        // The digits of the first are the byte order, zero, the type of number and the kind of matrix.
        let big_endian = u32::from_le_bytes(fields[0]) >= 100;
        let [code, rows, columns, parts, name_bytes] =
            fields.map(if big_endian { u32::from_be_bytes } else { u32::from_le_bytes });
        let code = code.checked_sub(1_000 * u32::from(big_endian))?;
        let (kind, size) = *TYPES.get(code as usize / 10)?;
        let (last, name) = bytes[20..].get(..name_bytes as usize)?.split_last()?;
        let name = str::from_utf8(name).ok()?.trim_end_matches('\0');
        (code % 10 <= 2 && parts <= 1 && *last == 0 && !name.is_empty() && !name.contains(char::is_control))
            .then_some(())?;
        Some(Self {
            name: name.to_owned(),
            encoding: Encoding::new(kind, size, big_endian)?,
            shape: [rows.into(), columns.into()],
            is_complex: parts == 1,
            is_numeric: code % 10 == 0,
            header_bytes: 20 + u64::from(name_bytes),
        })
    }
}
