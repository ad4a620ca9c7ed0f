//! Decoding one frame.

use std::io::Read;

use flac_codec::decode::FlacChannelReader;
use symphonia_bundle_flac::FlacDecoder;
use symphonia_core::{
    audio::{Audio, GenericAudioBufferRef},
    codecs::audio::{AudioCodecParameters, AudioDecoder, well_known::CODEC_ID_FLAC},
    packet::PacketRef,
};

use super::header::StreamInfo;
use crate::pcm_quantisation;

/// Symphonia is three times as fast as `flac-codec`, but stops short of the format's limits: it has no room for the
/// difference of two 32-bit channels, and refuses rates above 655 kHz.
pub(super) enum Decoder {
    Fast(Box<FlacDecoder>),
    /// With a header of no stated length, which makes any one frame a file.
    Complete {
        header: Vec<u8>,
        bits: u32,
    },
}

impl Decoder {
    pub fn new(info: &StreamInfo) -> Self {
        let mut parameters = AudioCodecParameters::new();
        parameters.for_codec(CODEC_ID_FLAC).with_extra_data(info.0.into());
        match FlacDecoder::try_new(&parameters, &Default::default()) {
            Ok(decoder) if info.bits() < 32 => Self::Fast(Box::new(decoder)),
            _ => Self::Complete { header: info.header_without_length(), bits: info.bits() },
        }
    }

    /// Appends one channel, scaled to ±1. Gives `None` and appends nothing unless `frame` is whole.
    pub fn decode(&mut self, frame: &[u8], channel: usize, samples: &mut Vec<f32>) -> Option<()> {
        let mut append = |counts: &[i32], bits| {
            let step = pcm_quantisation(bits).step;
            samples.extend(counts.iter().map(|count| *count as f32 * step));
            (!counts.is_empty()).then_some(())
        };
        match self {
            Self::Fast(decoder) => match decoder.decode_ref(&PacketRef::new(0, 0.into(), 0u64.into(), frame)).ok()? {
                GenericAudioBufferRef::S32(channels) => append(channels.plane(channel)?, i32::BITS),
                _ => None,
            },
            Self::Complete { header, bits } => {
                append(FlacChannelReader::new(header.chain(frame)).ok()?.fill_buf().ok()?.get(channel)?, *bits)
            }
        }
    }
}
