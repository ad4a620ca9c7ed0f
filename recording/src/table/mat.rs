//! MATLAB version 5 to 7 `.mat` files, whose numeric arrays `matfile` parses.

use std::io::{Cursor, Read};

use flate2::read::ZlibDecoder;
use matfile::{MatFile, NumericData};

use super::{
    array::{self, LARGEST_IN_MEMORY, Series},
    units::stated_rate,
};
use crate::{
    Encoding, Error, ReadOptions, Result,
    decoder::{ByteSource, Opened},
    encoding::Kind,
    error::invalid,
};

const HEADER_BYTES: usize = 128;
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
const INT32_CLASS: u8 = 12;
const INT64_CLASS: u8 = 14;
const MOST_COLUMNS: usize = 1_024;

pub(crate) fn open(mut stream: ByteSource, options: &ReadOptions) -> Result<Opened> {
    let mut header = [0; HEADER_BYTES];
    stream.read_exact(&mut header).map_err(|_| Error::Invalid("the MATLAB file ends in its header".into()))?;
    if header.starts_with(b"MATLAB 7.3") {
        invalid!("MATLAB version 7.3 files are HDF5, which is not read; save with -v7");
    }
    let (mut bytes, mut series, mut rate, mut passed_over) = (Vec::new(), Vec::new(), None, None);
    let mut budget = LARGEST_IN_MEMORY;
    // One variable at a time, because a string or a table that `matfile` cannot parse fails all that come with it.
    while let Some(parsed) = next_variable(&mut stream, &header, &mut budget)? {
        let Some(array) = parsed.as_ref().ok().and_then(|file| file.arrays().first()) else { continue };
        let offset = bytes.len();
        let Some(encoding) = append_real(array.data(), &mut bytes) else { continue };
        if bytes.len() == offset + encoding.bytes() {
            rate = rate.or_else(|| stated_rate(&format!("{} {}", array.name(), encoding.value(&bytes[offset..]))));
            continue;
        }
        let shape: Vec<u64> = array.size().iter().map(|length| *length as u64).collect();
        match Series::of_matrix(array.name(), encoding, offset as u64, &shape) {
            Ok(channels) => series.extend(channels),
            Err(error) => passed_over = Some(Error::Invalid(format!("variable {:?}: {error}", array.name()))),
        }
        if series.len() > MOST_COLUMNS {
            invalid!("a MATLAB file may hold at most {MOST_COLUMNS} channels");
        }
    }
    if series.is_empty() {
        let advice = "the MATLAB file holds no real numeric array; save the signal as a variable of its own, outside \
                      any struct, cell or table";
        return Err(passed_over.unwrap_or(Error::Invalid(advice.into())));
    }
    array::open(Cursor::new(bytes), series, rate, options)
}

type Parsed = std::result::Result<MatFile, matfile::Error>;

/// What `matfile` makes of the next variable, which is decompressed within `budget` bytes.
fn next_variable(stream: &mut ByteSource, header: &[u8], budget: &mut u64) -> Result<Option<Parsed>> {
    let big_endian = header.ends_with(b"MI");
    let from_bytes = if big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
    let read_tag = |stream: &mut dyn Read| {
        let mut tag = [[0; 4]; 2];
        stream.read_exact(tag.as_flattened_mut()).ok().map(|()| tag)
    };
    let damaged = || Error::Invalid("the MATLAB file is damaged or was cut short".into());

    let Some(mut tag) = read_tag(stream) else { return Ok(None) };
    let mut stored = stream.take(from_bytes(tag[1]).into());
    let mut content: Box<dyn Read> = Box::new(&mut stored);
    if from_bytes(tag[0]) == COMPRESSED {
        content = Box::new(ZlibDecoder::new(content));
        tag = read_tag(&mut content).ok_or_else(damaged)?;
    }
    let size = u64::from(from_bytes(tag[1]));
    if from_bytes(tag[0]) != MATRIX {
        return Err(damaged());
    }
    let Some(left) = budget.checked_sub(size) else {
        invalid!(
            "a MATLAB file may hold {} MiB of data; WAV, FLAC and .npy files have no limit",
            LARGEST_IN_MEMORY >> 20
        );
    };
    *budget = left;
    // Asking for one byte more reaches the checksum of compressed data.
    let (mut content, mut flags) = (content.take(size + 1), Vec::new());
    content.by_ref().take(12).read_to_end(&mut flags).map_err(|_| damaged())?;
    // `matfile` rejects int32 arrays, but reads the same bytes as int64.
    if let Some(class @ &mut INT32_CLASS) = flags.get_mut(if big_endian { 11 } else { 8 }) {
        *class = INT64_CLASS;
    }
    let parsed = MatFile::parse(header.chain(tag.as_flattened()).chain(&flags[..]).chain(&mut content));
    if content.limit() != 1 || matches!(parsed, Err(matfile::Error::IOError(_))) {
        return Err(damaged());
    }
    drop(content);
    std::io::copy(&mut stored, &mut std::io::sink())?;
    Ok(Some(parsed))
}

/// Appends the values of an array that is not complex, and says how they are stored.
fn append_real(data: &NumericData, bytes: &mut Vec<u8>) -> Option<Encoding> {
    macro_rules! append {
        ($($class:ident: $kind:ident $size:literal),*) => {
            match data {
                $(NumericData::$class { real, imag: None } => {
                    bytes.extend(real.iter().flat_map(|value| value.to_le_bytes()));
                    Encoding::new(Kind::$kind, $size, false)
                })*
                _ => None,
            }
        };
    }
    append!(
        Int8: Signed 1, Int16: Signed 2, Int32: Signed 4, Int64: Signed 8,
        UInt8: Unsigned 1, UInt16: Unsigned 2, UInt32: Unsigned 4, UInt64: Unsigned 8,
        Single: Float 4, Double: Float 8
    )
}
