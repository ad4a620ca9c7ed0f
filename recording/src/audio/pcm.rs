//! Interleaved samples in a stream: raw PCM, and the body of a WAV file.

use std::io::{ErrorKind, Read};

use super::{
    messages::cut_short,
    track::{self, Header, Search, Track},
};
use crate::{
    Channel, Encoding, Quantisation, Result,
    decoder::{ByteSource, Opened},
    error::invalid,
    frames::interleave,
};

const BUFFER_BYTES: usize = 1 << 16;

/// The layout of raw PCM.
#[derive(Clone, Copy, Debug)]
pub struct PcmFormat {
    /// How each sample is stored.
    pub encoding: Encoding,
    /// How many channels are interleaved.
    pub channels: usize,
    /// Frames per second.
    pub rate: f64,
}

/// Where the samples end.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    /// After this many frames.
    Frames(u64),
    /// After this many frames by a header that its writer updates now and then, so more may follow.
    AtLeast(u64),
    /// With the stream, as its writer meant.
    Unknown,
    /// With the stream, because its writer never came back to fill in the length.
    Unfinished,
}

pub(super) struct Pcm {
    stream: ByteSource,
    format: PcmFormat,
    extent: Extent,
    buffer: Vec<u8>,
    /// Bytes at the start of `buffer` that are not decoded yet.
    held: usize,
    frames_read: u64,
}

/// Reads samples without a header, which may be live, and so are not searched for a signal.
pub(crate) fn open(stream: ByteSource, format: PcmFormat, channel: Option<&Channel>) -> Result<Opened> {
    Pcm::new(stream, format, Extent::Unknown)?.open(format.encoding.quantisation(), channel, Search::Never)
}

impl Pcm {
    pub(super) fn new(stream: ByteSource, format: PcmFormat, extent: Extent) -> Result<Self> {
        if !(1..=BUFFER_BYTES / 8).contains(&format.channels) {
            invalid!("a recording cannot have {} channels", format.channels);
        }
        Ok(Self { stream, format, extent, buffer: vec![0; BUFFER_BYTES], held: 0, frames_read: 0 })
    }

    pub(super) fn open(
        self,
        quantisation: Option<Quantisation>,
        channel: Option<&Channel>,
        search: Search,
    ) -> Result<Opened> {
        let PcmFormat { rate, channels, .. } = self.format;
        let header = Header { rate, channels, quantisation, length: self.promised() };
        track::open(self, header, channel, search)
    }

    /// Goes on reading if the promised frames are followed by more samples, and not by a chunk or a tag.
    fn look_past_the_end(&mut self) -> Result<()> {
        const ENOUGH: usize = 64;
        let mut more = Vec::new();
        self.stream.by_ref().take(ENOUGH.saturating_sub(self.held) as u64).read_to_end(&mut more)?;
        self.buffer[self.held..][..more.len()].copy_from_slice(&more);
        self.held += more.len();
        let next = &self.buffer[..self.held];
        let is_metadata =
            |bytes: &[u8]| starts_with_chunk(bytes) || bytes.starts_with(b"ID3") || bytes.starts_with(b"TAG");
        // A chunk of odd length is followed by one byte of padding.
        let ends_here = next.len() < ENOUGH || is_metadata(next) || is_metadata(&next[1..]);
        self.extent = if ends_here { Extent::Frames(self.frames_read) } else { Extent::Unfinished };
        Ok(())
    }

    fn promised(&self) -> Option<u64> {
        if let Extent::Frames(frames) | Extent::AtLeast(frames) = self.extent { Some(frames) } else { None }
    }
}

impl Track for Pcm {
    fn read(&mut self, picked: &[usize], samples: &mut Vec<f32>, notes: &mut Vec<String>) -> Result<()> {
        let PcmFormat { encoding, channels, rate } = self.format;
        let frame_bytes = encoding.bytes() * channels;
        if self.extent == Extent::AtLeast(self.frames_read) {
            self.look_past_the_end()?;
        }
        let left = self.promised().map_or(u64::MAX, |frames| frames - self.frames_read);
        while left > 0 && self.held < frame_bytes {
            match self.stream.read(&mut self.buffer[self.held..]) {
                Ok(0) => {
                    if self.extent != Extent::Unknown || self.held > 0 {
                        notes.push(cut_short(self.frames_read, self.promised(), rate));
                    }
                    return Ok(());
                }
                Ok(count) => self.held += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        let frames = left.min((self.held / frame_bytes) as u64);
        let used = frames as usize * frame_bytes;
        interleave(picked.len(), samples, |place, values| {
            encoding.decode(&self.buffer[..used], picked[place], channels, values);
            Ok(())
        })?;
        self.buffer.copy_within(used..self.held, 0);
        self.held -= used;
        self.frames_read += frames;
        Ok(())
    }
}

/// Whether `bytes` begin with a plausible WAV chunk: a printable name and a length below 16 MiB.
fn starts_with_chunk(bytes: &[u8]) -> bool {
    bytes.len() >= 8
        && bytes[..4].iter().all(|byte| byte.is_ascii_alphanumeric() || b" _".contains(byte))
        && bytes[7] == 0
}
