//! NumPy `.npy` files, which hold a vector, a matrix or records with named fields, and `.npz` archives of them.

use std::io::Cursor;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use zip::{CompressionMethod, ZipArchive};

use super::{
    array,
    column::Role,
    series::{LONGEST_RECORD, Run, Series},
    variables::Variables,
};
use crate::{
    Encoding, Error, ReadOptions, Result,
    bytes::{Budget, Bytes},
    decoder::Opened,
    encoding::Kind,
    error::invalid,
};

/// NumPy's own limit.
const LONGEST_HEADER: usize = 10_000;

/// An array whose header has been read.
struct Array {
    bytes: Bytes,
    offset: u64,
    dtype: DType,
    /// With the axis whose values are adjacent first.
    shape: Vec<u64>,
}

pub(crate) fn open(bytes: Bytes, options: &ReadOptions) -> Result<Opened> {
    let array = Array::at(bytes, 0)?;
    let series = match &array.dtype {
        DType::Record(_) => array.fields("")?,
        plain => {
            let channels = Series::of_matrix("", &array.bytes, encoding_of(plain)?, array.offset, &array.shape)?;
            channels.into_iter().map(|series| typed(series, plain)).collect()
        }
    };
    array::open(series, Vec::new(), options)
}

/// Opens the `archive` that `bytes` are. Arrays that it does not compress are read where they lie.
pub(crate) fn open_archive(mut archive: ZipArchive<Bytes>, bytes: &Bytes, options: &ReadOptions) -> Result<Opened> {
    let damaged = |error: &dyn std::fmt::Display| Error::Invalid(format!("the .npz archive is damaged: {error}"));
    let (mut variables, mut budget) = (Variables::default(), Budget::default());
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(|error| damaged(&error))?;
        let Some(name) = entry.name_raw().strip_suffix(b".npy").map(|name| String::from_utf8_lossy(name).into_owned())
        else {
            continue;
        };
        let size = entry.size();
        let array = match entry.data_start().filter(|_| entry.compression() == CompressionMethod::Stored) {
            Some(start) => Array::at(bytes.clone(), start)?,
            None => match budget.read(entry, size) {
                Err(Error::Io(error)) => return Err(damaged(&error)),
                unpacked => Array::at(unpacked?.into(), 0)?,
            },
        };
        match (&array.dtype, encoding_of(&array.dtype)) {
            (DType::Record(_), _) => variables.extend(array.fields(&format!("{name}."))?)?,
            (dtype, Ok(encoding)) => {
                variables
                    .add(&name, &array.bytes, encoding, array.offset, &array.shape, |series| typed(series, dtype))?;
            }
            (dtype, Err(_)) => variables.pass_over(&name, &format!("of NumPy type {}", dtype.descr())),
        }
    }
    variables.open(options)
}

impl Array {
    fn at(mut bytes: Bytes, start: u64) -> Result<Self> {
        let (header, length) = read_header(bytes.at(start, LONGEST_HEADER)?)?;
        let mut shape = header.shape().to_vec();
        if header.order() == Order::C {
            shape.reverse();
        }
        Ok(Self { bytes, offset: start + length, dtype: header.dtype(), shape })
    }

    /// The fields of records that hold real numbers, each named with `prefix`.
    fn fields(&self, prefix: &str) -> Result<Vec<Series>> {
        let stride = self.dtype.num_bytes().map_or(u64::MAX, |size| size as u64);
        let (DType::Record(fields), [length], ..=LONGEST_RECORD) = (&self.dtype, &self.shape[..], stride) else {
            invalid!("an array of records must have one axis and at most {LONGEST_RECORD} bytes a record");
        };
        let (mut series, mut offset) = (Vec::new(), self.offset);
        for field in fields {
            if let Ok(encoding) = encoding_of(&field.dtype) {
                let run = Run::new(offset, stride, *length);
                let values = Series::new(&format!("{prefix}{}", field.name), self.bytes.clone(), encoding, [run]);
                series.push(typed(values, &field.dtype));
            }
            offset += field.dtype.num_bytes().unwrap_or_default() as u64;
        }
        Ok(series)
    }
}

/// The header, and the offset of the data after it.
fn read_header(start: &[u8]) -> Result<(NpyHeader, u64)> {
    let damaged = |reason: &dyn std::fmt::Display| Error::Invalid(format!("the NumPy header is damaged: {reason}"));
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
    let mut cursor = Cursor::new(start);
    let header = NpyHeader::from_reader(&mut cursor).map_err(|_| damaged(&"it does not describe an array"))?;
    Ok((header, cursor.position()))
}

/// Marks `series` as times if they are of type `datetime64` or `timedelta64`.
fn typed(series: Series, dtype: &DType) -> Series {
    let unit = if let DType::Plain(plain) = dtype { plain.time_units() } else { None };
    match unit {
        Some(unit) => series.known_as(Role::Time, None).in_unit(&unit.to_string()),
        None => series,
    }
}

fn encoding_of(dtype: &DType) -> Result<Encoding> {
    let encoding = || {
        let DType::Plain(plain) = dtype else { return None };
        let kind = match plain.type_char() {
            TypeChar::Int | TypeChar::DateTime | TypeChar::TimeDelta => Kind::Signed,
            TypeChar::Uint => Kind::Unsigned,
            TypeChar::Float => Kind::Float,
            _ => return None,
        };
        Encoding::of_array(kind, plain.num_bytes()?, plain.endianness() == Endianness::Big)
    };
    encoding().ok_or_else(|| {
        Error::Invalid(format!("NumPy type {} is not read; save integers, float32 or float64", dtype.descr()))
    })
}
