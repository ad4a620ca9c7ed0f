//! Opus packets, which `opus-pure` decodes.

use opus_pure::{MAX_PACKET_SAMPLES, OpusDecoder};
use symphonia::core::packet::Packet;

use crate::{Error, Result, error::invalid};

/// Opus decodes to this rate, whatever it was given.
const RATE: u32 = 48_000;

pub(super) struct Opus {
    decoder: OpusDecoder,
    /// Room for the longest packet.
    decoded: Vec<f32>,
    /// How many of the next frames only prime the decoder.
    priming: usize,
}

impl Opus {
    /// Starts on the stream that has this identification `header` (RFC 7845, section 5.1).
    pub fn new(header: &[u8]) -> Result<Self> {
        let Some(&[version, channels, skip_0, skip_1, _, _, _, _, gain_0, gain_1, family, ref mapping @ ..]) =
            header.strip_prefix(b"OpusHead")
        else {
            invalid!("the Opus header is damaged");
        };
        // A mapping may also spell out the usual case: one stream, with its channels in order.
        if family != 0 && !matches!((channels, mapping), (1, [1, 0, 0, ..]) | (2, [1, 1, 0, 1, ..])) {
            invalid!("Opus is read only in plain mono or stereo; convert this file to WAV");
        }
        // MP4's form of the header has version 0, and is big-endian.
        let word = if version == 0 { u16::from_be_bytes } else { u16::from_le_bytes };
        let mut decoder = OpusDecoder::new(RATE as i32, channels.into())
            .map_err(|error| Error::Invalid(format!("the Opus header is damaged: {error}")))?;
        decoder.gain_q8 = word([gain_0, gain_1]).cast_signed().into();
        let decoded = vec![0.0; MAX_PACKET_SAMPLES * decoder.channels()];
        Ok(Self { decoder, decoded, priming: word([skip_0, skip_1]).into() })
    }

    /// Makes `frames` those of `packet`, and gives their rate and number of channels.
    pub fn decode(&mut self, packet: &Packet, frames: &mut Vec<f32>) -> std::result::Result<(u32, usize), String> {
        let channels = self.decoder.channels();
        // An empty packet stands for one that was lost, and the decoder fills all the room that it is given.
        let room = if packet.data.is_empty() { self.decoder.last_packet_duration() } else { MAX_PACKET_SAMPLES };
        let count = self.decoder.decode(&packet.data, room, &mut self.decoded).map_err(|error| error.to_string())?;
        let kept = count.saturating_sub(packet.trim_end.get() as usize);
        let skipped = kept.min(self.priming);
        self.priming -= skipped;
        self.decoded[skipped * channels..kept * channels].clone_into(frames);
        Ok((RATE, channels))
    }
}
