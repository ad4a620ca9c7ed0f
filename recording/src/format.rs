//! Telling a file's format from its first bytes.

use std::io::{self, BufReader, Cursor, Read};

use crate::{decoder::ByteSource, table};

/// How many bytes tell one format from another.
const MAGIC_BYTES: u64 = 512;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Empty,
    Wav,
    Flac,
    /// MP3, AAC or Ogg, which can be read from a pipe as they come.
    Coded,
    Mp4,
    Npy,
    /// `.npz` or `.xlsx`.
    Zip,
    Matlab4,
    Matlab5,
    /// Also MATLAB's version 7.3.
    Hdf5,
    Tdms,
    Uff,
    /// COMTRADE in one file.
    Comtrade,
    /// It starts as JSON does.
    Json,
    /// Anything else may be a table in text.
    Text,
    /// A format that is not read, by name.
    Foreign(&'static str),
}

impl Format {
    /// The format of `stream`, and the stream again, from its start or from the end of an ID3 tag.
    pub fn of(mut stream: ByteSource) -> io::Result<(Self, ByteSource)> {
        let mut magic = Vec::new();
        stream.by_ref().take(12).read_to_end(&mut magic)?;
        let tag_bytes = id3_length(&magic);
        if let Some(length) = tag_bytes {
            let skipped = magic.drain(..magic.len().min(length as usize)).len() as u64;
            io::copy(&mut stream.by_ref().take(length - skipped), &mut io::sink())?;
        }
        // A live WAV stream must not be waited for.
        if Self::by_magic(&magic) != Self::Wav {
            stream.by_ref().take(MAGIC_BYTES).read_to_end(&mut magic)?;
        }
        let format = match Self::by_magic(&magic) {
            format @ (Self::Wav | Self::Flac) => format,
            _ if tag_bytes.is_some() => Self::Coded,
            format => format,
        };
        Ok((format, Box::new(BufReader::new(Cursor::new(magic).chain(stream)))))
    }

    fn by_magic(magic: &[u8]) -> Self {
        let starts_with = |signatures: &[&[u8]]| signatures.iter().any(|signature| magic.starts_with(signature));
        let text = magic.strip_prefix(b"\xef\xbb\xbf").unwrap_or(magic).trim_ascii_start();
        let matlab_version = magic.get(124..128);
        match magic {
            [] => Self::Empty,
            _ if starts_with(&[b"RIFF", b"RIFX", b"RF64", b"BW64"]) => Self::Wav,
            _ if starts_with(&[b"fLaC"]) => Self::Flac,
            _ if starts_with(&[b"OggS"]) => Self::Coded,
            // The first frame of MP3, or of AAC.
            [0xff, second, ..] if second & 0xe6 == 0xe2 || second & 0xf6 == 0xf0 => Self::Coded,
            [0, _, _, _, b'f', b't', b'y', b'p', ..] => Self::Mp4,
            _ if starts_with(&[b"\x93NUMPY"]) => Self::Npy,
            _ if starts_with(&[b"PK\x03\x04"]) => Self::Zip,
            _ if starts_with(&[b"MATLAB 7.3", b"\x89HDF"]) || matlab_version == Some(b"\0\x02IM") => Self::Hdf5,
            // A block of the user's own may come first.
            _ if magic.get(512..516) == Some(b"\x89HDF") => Self::Hdf5,
            _ if starts_with(&[b"MATLAB 5.0"]) || matches!(matlab_version, Some(b"\0\x01IM" | b"\x01\0MI")) => {
                Self::Matlab5
            }
            _ if starts_with(&[b"TDSm"]) => Self::Tdms,
            _ if table::mat4::recognises(magic) => Self::Matlab4,
            _ if table::uff::recognises(text) => Self::Uff,
            _ if table::comtrade::recognises(text) => Self::Comtrade,
            _ if text.starts_with(b"{") || text.starts_with(b"[") => Self::Json,
            _ => FOREIGN
                .iter()
                .find(|(signature, _)| magic.starts_with(signature))
                .map_or(Self::Text, |(_, name)| Self::Foreign(name)),
        }
    }
}

/// The formats that users are likely to try, so that the refusal can say what the file is.
const FOREIGN: &[(&[u8], &str)] = &[
    (b"FORM\0", "AIFF audio"),
    (b"caff\0", "Core Audio (CAF)"),
    (b".snd\0", "Sun audio (AU)"),
    (b"riff\x2e\x91", "Wave64 audio"),
    (b"#!AMR", "AMR speech"),
    (b"\x1a\x45\xdf\xa3", "WebM or Matroska"),
    (b"\x30\x26\xb2\x75", "Windows Media audio"),
    (b"\x1f\x8b", "a gzip archive"),
    (b"7z\xbc\xaf", "a 7-Zip archive"),
    (b"Rar!\x1a", "a RAR archive"),
    (b"\xd0\xcf\x11\xe0", "an Excel .xls or encrypted workbook"),
    (b"PAR1\x15", "a Parquet table"),
    (b"SQLite format 3", "an SQLite database"),
    (b"\x80\x04\x95", "a Python pickle"),
    (b"\x80\x05\x95", "a Python pickle"),
    (b"MDF     ", "ASAM MDF"),
    (b"CDF\x01", "NetCDF"),
    (b"TDSh", "the index of a TDMS file"),
    (b"\xa3\x69protected", "Edge Impulse's CBOR"),
    (b"version https://git-lfs", "a Git LFS pointer"),
    (b"<?xml", "XML"),
];

/// The length of the ID3v2 tag that `magic` starts with, which tagging programs put before FLAC as well as MP3.
fn id3_length(magic: &[u8]) -> Option<u64> {
    const HEADER: u64 = 10;
    let [b'I', b'D', b'3', 2..=4, _, flags, size @ ..] = magic.get(..HEADER as usize)? else { return None };
    let footer = if flags & 0x10 == 0 { 0 } else { HEADER };
    Some(HEADER + footer + size.iter().fold(0, |size, byte| size << 7 | u64::from(byte & 0x7f)))
}
