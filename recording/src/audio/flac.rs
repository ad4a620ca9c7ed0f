//! FLAC. Symphonia decodes it faster, but gets 32-bit stereo wrong, which is left to `flac-codec`.

use std::io::{self, BufReader, Cursor, ErrorKind, Read};

use flac_codec::decode::{FlacChannelReader, Metadata};

use super::{
    coded,
    messages::cut_short,
    track::{self, Header, Search, Track},
};
use crate::{
    Channel, Error, Result,
    decoder::{ByteSource, Opened},
    error::invalid,
    frames::interleave,
    pcm_quantisation,
};

struct Flac {
    /// It reads a byte at a time, which is quick only from a buffer whose type it can see.
    reader: FlacChannelReader<BufReader<ByteSource>>,
    step: f32,
    frames_read: u64,
}

/// The signature, and the block that describes the stream.
const HEADER_BYTES: usize = 42;
/// Marks the last block of metadata.
const LAST: u8 = 0x80;

pub(crate) fn open(mut stream: ByteSource, channel: Option<&Channel>, search: Search) -> Result<Opened> {
    let header =
        read_header(&mut stream).map_err(|error| Error::Invalid(format!("the FLAC header is damaged: {error}")))?;
    let bits = 1 + (u16::from_be_bytes([header[20], header[21]]) >> 4 & 31);
    let stream = Box::new(Cursor::new(header).chain(stream));
    if bits <= 24 {
        return coded::open_stream(Box::new(Untagged { stream, held: Vec::new() }), channel, search);
    }
    let reader = FlacChannelReader::new(BufReader::with_capacity(1 << 16, stream as ByteSource))
        .map_err(|error| Error::Invalid(format!("the FLAC header is damaged: {error}")))?;
    let quantisation = pcm_quantisation(reader.bits_per_sample());
    let header = Header {
        rate: reader.sample_rate().into(),
        channels: reader.channel_count().into(),
        quantisation: Some(quantisation),
        length: reader.total_samples(),
    };
    track::open(Flac { reader, step: quantisation.step, frames_read: 0 }, header, channel, search)
}

/// A stream without the ID3v1 tag that may end it, which would cost Symphonia the last frame.
struct Untagged<R> {
    stream: R,
    /// What has been read and not passed on.
    held: Vec<u8>,
}

impl<R: Read> Read for Untagged<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        const TAG_BYTES: usize = 128;
        let mut has_ended = false;
        while !has_ended && self.held.len() <= TAG_BYTES {
            let count = self.stream.read(buffer)?;
            self.held.extend_from_slice(&buffer[..count]);
            has_ended = count == 0;
        }
        let may_be_tag = !has_ended || self.held.len() == TAG_BYTES && self.held.starts_with(b"TAG");
        let count = (&self.held[..self.held.len() - if may_be_tag { TAG_BYTES } else { 0 }]).read(buffer)?;
        self.held.drain(..count);
        Ok(count)
    }
}

/// Reads up to the first frame, and gives the header without the tags and pictures, which a decoder might refuse.
fn read_header(stream: &mut ByteSource) -> io::Result<[u8; HEADER_BYTES]> {
    let mut header = [0; HEADER_BYTES];
    stream.read_exact(&mut header)?;
    let mut block = [header[4], 0, 0, 0];
    while block[0] & LAST == 0 {
        stream.read_exact(&mut block)?;
        io::copy(&mut stream.by_ref().take(u64::from(u32::from_be_bytes(block) & 0xff_ffff)), &mut io::sink())?;
    }
    header[4] |= LAST;
    Ok(header)
}

impl Track for Flac {
    fn read(&mut self, picked: &[usize], samples: &mut Vec<f32>, notes: &mut Vec<String>) -> Result<()> {
        let (rate, promised) = (f64::from(self.reader.sample_rate()), self.reader.total_samples());
        if promised.is_some_and(|promised| self.frames_read >= promised) {
            return Ok(());
        }
        match self.reader.fill_buf() {
            Ok(channels) => {
                interleave(picked.len(), samples, |place, values| {
                    values.extend(channels[picked[place]].iter().map(|sample| *sample as f32 * self.step));
                    Ok(())
                })?;
                let count = channels[0].len();
                self.reader.consume(count);
                self.frames_read += count as u64;
            }
            Err(flac_codec::Error::Io(error)) if error.kind() == ErrorKind::UnexpectedEof => {
                notes.push(cut_short(self.frames_read, promised, rate));
            }
            Err(flac_codec::Error::Io(error)) => return Err(error.into()),
            Err(error) => invalid!("the FLAC data is damaged at {:.2} s: {error}", self.frames_read as f64 / rate),
        }
        Ok(())
    }
}
