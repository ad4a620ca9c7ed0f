//! Finding where each frame ends.
//!
//! A frame does not state its length. It ends in a CRC, which makes the CRC of the whole frame zero, and the next one
//! starts with a sync code.

use std::io::{self, Read};

use symphonia_core::{checksum::Crc16Ansi, io::Monitor};

use super::header::StreamInfo;
use crate::recording::Stream;

pub(super) struct Frames {
    stream: Stream,
    /// What has been read, from the start of the next frame.
    held: Vec<u8>,
    /// Bytes beyond this many are more than the start of one frame.
    longest: usize,
    /// How far the end of a frame is looked for.
    reach: usize,
}

/// What came next in the file.
pub(super) enum Found {
    Frame,
    End,
    /// The start of a frame, and nothing after it.
    Stump,
    Damage,
}

impl Frames {
    pub fn new(stream: Stream, header: &StreamInfo) -> Self {
        let longest = header.longest_frame().unwrap_or(header.uncompressed_frame());
        Self { stream, held: Vec::new(), longest, reach: longest.max(2 * header.uncompressed_frame()) }
    }

    /// Passes the next frame to `decode`, which refuses bytes that only by chance end as a frame does.
    pub fn next(&mut self, mut decode: impl FnMut(&[u8]) -> bool) -> io::Result<Found> {
        const STEP: u64 = 4_096;
        // Such chances are rare, and a file full of them must not take quadratic time.
        let mut tries = 0..8;
        let mut decode = |frame: &[u8]| tries.next().is_some() && decode(frame);
        let (mut crc, mut summed, mut searched) = (Crc16Ansi::new(0), 0, 1);
        loop {
            let rest = self.held.get(searched..).unwrap_or_default();
            let starts = memchr::memchr_iter(0xff, rest).map(|at| searched + at);
            let mut syncs = starts.filter(|at| matches!(self.held.get(at + 1), Some(0xf8 | 0xf9)));
            let end = syncs.find(|&end| {
                crc.process_buf_bytes(&self.held[std::mem::replace(&mut summed, end)..end]);
                crc.crc() == 0 && decode(&self.held[..end])
            });
            if let Some(end) = end {
                return Ok(self.take(end));
            }
            searched = self.held.len().saturating_sub(1).max(1);
            if searched > self.reach || self.stream.by_ref().take(STEP).read_to_end(&mut self.held)? == 0 {
                return Ok(self.last(decode));
            }
        }
    }

    /// Looks for a frame that no other follows, though a tag may, or the zeros that a power cut leaves.
    fn last(&mut self, mut decode: impl FnMut(&[u8]) -> bool) -> Found {
        let (held, mut crc) = (&self.held, Crc16Ansi::new(0));
        let content = held.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
        let tag_starts = |at: usize| [b"TAG", b"APE", b"ID3"].iter().any(|tag| held[at..].starts_with(*tag));
        if tag_starts(0) {
            return Found::End;
        }
        let end = (1..=held.len()).find(|&end| {
            crc.process_byte(held[end - 1]);
            crc.crc() == 0 && (end >= content || tag_starts(end)) && decode(&held[..end])
        });
        match end {
            Some(end) => self.take(end),
            None if content > self.longest || !self.only_zeros_follow() => Found::Damage,
            None if content > 0 => Found::Stump,
            None => Found::End,
        }
    }

    fn take(&mut self, frame_bytes: usize) -> Found {
        self.held.drain(..frame_bytes);
        Found::Frame
    }

    fn only_zeros_follow(&mut self) -> bool {
        io::BufReader::new(&mut self.stream).bytes().all(|byte| matches!(byte, Ok(0)))
    }
}
