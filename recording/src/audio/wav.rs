//! The header of a WAV file: RIFF, RIFX, RF64 and BW64.
//!
//! It is walked here because it has to be read from pipes, without seeking, and with lengths that are placeholders.

use std::io::{self, Cursor, ErrorKind, Read};

use super::{
    Search,
    pcm::{Extent, Pcm, PcmFormat},
};
use crate::{
    Channel, Encoding, Error, Result,
    decoder::{ByteSource, Opened},
    encoding::Kind,
    error::invalid,
    pcm_quantisation,
};

const INTEGER: u64 = 1;
const FLOAT: u64 = 3;
const EXTENSIBLE: u64 = 0xfffe;

pub(crate) fn open(mut stream: ByteSource, channel: Option<&Channel>, search: Search) -> Result<Opened> {
    let (Format { mut pcm, bits, is_extensible }, extent) = read_header(&mut stream).map_err(|error| match error {
        Error::Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
            Error::Invalid("the WAV file ends in its header, before any samples".into())
        }
        other => other,
    })?;
    let is_integer = pcm.encoding.kind() != Kind::Float;
    if is_integer && !is_extensible && (3..=4).contains(&pcm.encoding.bytes()) && bits < 8 * pcm.encoding.bytes() as u32
    {
        let mut start = Vec::new();
        stream.by_ref().take(1 << 14).read_to_end(&mut start)?;
        let frames = if let Extent::Frames(frames) | Extent::AtLeast(frames) = extent { frames } else { u64::MAX };
        let samples = start.chunks_exact(pcm.encoding.bytes()).take((frames as usize).saturating_mul(pcm.channels));
        if uses_low_bits(samples, pcm.encoding, bits) {
            pcm.encoding = pcm.encoding.in_low_bits(bits);
        }
        stream = Box::new(Cursor::new(start).chain(stream));
    }
    Pcm::new(stream, pcm, extent)?.open(is_integer.then(|| pcm_quantisation(bits)), channel, search)
}

/// What the format chunk says.
struct Format {
    pcm: PcmFormat,
    /// How many of each sample's bits hold its value.
    bits: u32,
    is_extensible: bool,
}

/// Whether `samples` keep their `bits` at the low end, as ALSA writes them. WAV wants them at the top, above zeros.
fn uses_low_bits<'a>(samples: impl Iterator<Item = &'a [u8]> + Clone, encoding: Encoding, bits: u32) -> bool {
    let spare = 8 * encoding.bytes() as u32 - bits;
    let mut values = samples.map(|bytes| encoding.value(bytes) as i64).filter(|value| *value != 0);
    let has_zeros_below = values.clone().all(|value| value.trailing_zeros() >= spare);
    // Only ALSA leaves a whole byte spare without an extensible header, so that settles a silent start.
    match spare >= 8 {
        true => !has_zeros_below || values.next().is_none(),
        false => !has_zeros_below && values.all(|value| matches!(value >> bits, 0 | -1)),
    }
}

/// The start of a chunk, with its byte order.
struct Fields {
    bytes: Vec<u8>,
    big_endian: bool,
}

impl Fields {
    fn read(stream: &mut ByteSource, length: u64, big_endian: bool) -> io::Result<Self> {
        let mut bytes = vec![0; length as usize];
        stream.read_exact(&mut bytes)?;
        Ok(Self { bytes, big_endian })
    }

    /// The unsigned number of `size` bytes at `offset`, or 0 if the chunk is too short to hold it.
    fn number(&self, offset: usize, size: usize) -> u64 {
        let field = Encoding::new(Kind::Unsigned, size, self.big_endian).zip(self.bytes.get(offset..offset + size));
        field.map_or(0, |(encoding, bytes)| encoding.value(bytes) as u64)
    }
}

/// Reads up to the first sample.
fn read_header(stream: &mut ByteSource) -> Result<(Format, Extent)> {
    let mut riff = Fields::read(stream, 12, false)?;
    riff.big_endian = riff.bytes.starts_with(b"RIFX");
    if !riff.bytes.ends_with(b"WAVE") {
        invalid!("this RIFF file is not WAV audio");
    }
    let (mut format, mut long_sizes, mut position) = (None, None, 12u64);
    loop {
        let header = Fields::read(stream, 8, riff.big_endian)?;
        let (name, size) = (&header.bytes[..4], header.number(4, 4));
        position += 8;
        if name == b"data" {
            let Some(format): Option<Format> = format else {
                invalid!("the WAV file has no format chunk before its samples");
            };
            let frame_bytes = (format.pcm.encoding.bytes() * format.pcm.channels) as u64;
            let (riff_size, size) = long_sizes.unwrap_or((riff.number(4, 4), size));
            let extent = match size {
                0 => Extent::Unfinished,
                size if long_sizes.is_none() && is_placeholder(size, frame_bytes) => Extent::Unknown,
                size if riff_size.saturating_add(7) > position.saturating_add(size) => {
                    Extent::Frames(size / frame_bytes)
                }
                size => Extent::AtLeast(size / frame_bytes),
            };
            return Ok((format, extent));
        }
        let start = Fields::read(stream, size.min(40), riff.big_endian)?;
        match name {
            b"fmt " => format = Some(parse_format(&start)?),
            b"ds64" => long_sizes = Some((start.number(0, 8), start.number(8, 8))),
            _ => {}
        }
        let padded = size.next_multiple_of(2);
        io::copy(&mut stream.by_ref().take(padded - start.bytes.len() as u64), &mut io::sink())?;
        position += padded;
    }
}

/// Writers that cannot seek put a length just below 2 or 4 GiB, which some round down to whole frames.
fn is_placeholder(size: u64, frame_bytes: u64) -> bool {
    const GSTREAMER: u64 = 0x7fff_0000;
    const SOX: u64 = 0x7fff_f000;
    const ARECORD: u64 = 0x8000_0000;
    size >= 0xffff_ff00 || [GSTREAMER, SOX, ARECORD].iter().any(|mark| (mark - frame_bytes..=*mark).contains(&size))
}

fn parse_format(chunk: &Fields) -> Result<Format> {
    let (mut code, channels, rate) = (chunk.number(0, 2), chunk.number(2, 2), chunk.number(4, 4));
    let (frame_bytes, mut bits) = (chunk.number(12, 2), chunk.number(14, 2));
    let is_extensible = code == EXTENSIBLE;
    if is_extensible {
        code = chunk.number(24, 4);
        bits = Some(chunk.number(18, 2)).filter(|valid| (1..bits).contains(valid)).unwrap_or(bits);
    }
    let name = match code {
        INTEGER | FLOAT => None,
        2 | 0x11 => Some("ADPCM".to_owned()),
        6 => Some("A-law".to_owned()),
        7 => Some("µ-law (mu-law)".to_owned()),
        0x55 => Some("MP3".to_owned()),
        code => Some(format!("format {code:#06x}")),
    };
    if let Some(name) = name {
        invalid!("WAV audio in {name} is not read; convert it to integer or float PCM");
    }
    let bytes = frame_bytes.checked_div(channels).filter(|bytes| bytes * channels == frame_bytes).unwrap_or(0);
    let kind = match (code, bytes) {
        (FLOAT, _) => Kind::Float,
        (_, 1) => Kind::Unsigned,
        _ => Kind::Signed,
    };
    let encoding = Encoding::new(kind, bytes as usize, chunk.big_endian).filter(|_| (1..=8 * bytes).contains(&bits));
    let Some(encoding) = encoding else {
        invalid!("the WAV header is damaged: it gives {channels} channels of {bits} bits in {frame_bytes} bytes");
    };
    let pcm = PcmFormat { encoding, channels: channels as usize, rate: rate as f64 };
    Ok(Format { pcm, bits: bits as u32, is_extensible })
}
