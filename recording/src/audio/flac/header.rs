//! The start of a FLAC file.

use std::io::{self, ErrorKind, Read};

use crate::{Result, error::invalid, recording::Stream};

/// The `STREAMINFO` block, as it is stored.
pub(super) struct StreamInfo(pub [u8; 34]);

impl StreamInfo {
    /// Reads up to the first frame. Tags and pictures are passed over.
    pub fn read(stream: &mut Stream) -> Result<Self> {
        const LAST_BLOCK: u8 = 0x80;
        let (mut start, mut info) = ([0; 8], Self([0; _]));
        let mut read = || {
            stream.read_exact(&mut start)?;
            stream.read_exact(&mut info.0)?;
            let mut block = [start[4], 0, 0, 0];
            while block[0] & LAST_BLOCK == 0 {
                stream.read_exact(&mut block)?;
                let size = u32::from_be_bytes(block) & 0xff_ffff;
                io::copy(&mut stream.by_ref().take(size.into()), &mut io::sink())?;
            }
            io::Result::Ok(())
        };
        match read() {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                invalid!("the FLAC file ends in its header, before any samples")
            }
            Ok(()) if !matches!(start[4..], [0 | LAST_BLOCK, 0, 0, 34]) => {
                invalid!("the FLAC header is damaged: it does not start with STREAMINFO")
            }
            outcome => Ok(outcome.map(|()| info)?),
        }
    }

    /// The most bytes in a frame, if the writer came back to say.
    pub fn longest_frame(&self) -> Option<usize> {
        Some(self.field(56, 24) as usize).filter(|bytes| *bytes > 0)
    }

    /// The bytes that the longest frame would take without compression.
    pub fn uncompressed_frame(&self) -> usize {
        const HEADERS: usize = 64;
        self.field(16, 16) as usize * self.channels() * (self.bits() as usize + 1) / 8 + HEADERS
    }

    pub fn rate(&self) -> f64 {
        self.field(80, 20) as f64
    }

    pub fn channels(&self) -> usize {
        self.field(100, 3) as usize + 1
    }

    pub fn bits(&self) -> u32 {
        self.field(103, 5) as u32 + 1
    }

    /// The samples in a channel, if the writer came back to say.
    pub fn length(&self) -> Option<u64> {
        Some(self.field(108, 36)).filter(|length| *length > 0)
    }

    /// A whole header that states neither the length nor the checksum of the samples.
    pub fn header_without_length(&self) -> Vec<u8> {
        [&b"fLaC\x80\0\0\x22"[..], &self.0[..13], &[self.0[13] & 0xf0], &[0; 20]].concat()
    }

    /// The number in `width` bits from bit `first` on.
    fn field(&self, first: usize, width: usize) -> u64 {
        u64::from_be_bytes(self.0[first / 8..].as_chunks().0[0]) << (first % 8) >> (64 - width)
    }
}
