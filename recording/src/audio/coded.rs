//! What phones record: AAC and ALAC in M4A, MP3, and Vorbis and Opus in Ogg; and FLAC. Symphonia decodes all but Opus.

use std::{
    io::{self, ErrorKind, Read},
    sync::{Mutex, PoisonError},
};

use symphonia::core::{
    codecs::audio::{
        AudioCodecParameters, AudioDecoder,
        well_known::{CODEC_ID_ALAC, CODEC_ID_FLAC, CODEC_ID_OPUS},
    },
    errors::Error as CodecError,
    formats::{FormatReader, TrackType},
    io::{MediaSource, MediaSourceStream, ReadOnlySource},
    packet::Packet,
};

use super::{
    messages::cut_short,
    opus::Opus,
    track::{self, Header, Search, Track},
};
use crate::{
    Channel, Error, Result,
    bytes::Bytes,
    decoder::{ByteSource, Opened},
    error::invalid,
    pcm_quantisation,
};

const LOSSY: &str = "lossy coding drops quiet tones and high frequencies, and so changes the features; compare this \
                     recording only with ones that were coded in the same way";

enum Codec {
    Symphonia(Box<dyn AudioDecoder>),
    Opus(Box<Opus>),
}

struct Coded {
    container: Box<dyn FormatReader>,
    track: u32,
    codec: Codec,
    /// The rate and the number of channels, as the first packet showed them.
    layout: Option<(u32, usize)>,
    /// The frames of a packet that have not been passed on.
    frames: Vec<f32>,
    frames_read: u64,
    promised: Option<u64>,
    /// Where the next packet should start, in the container's time.
    next_time: Option<i64>,
    is_flac: bool,
    notes: Vec<String>,
}

/// Reads a format that needs no seeking.
pub(crate) fn open_stream(stream: ByteSource, channel: Option<&Channel>, search: Search) -> Result<Opened> {
    open(Box::new(ReadOnlySource::new(Shared(Mutex::new(stream)))), channel, search)
}

pub(crate) fn open(source: Box<dyn MediaSource>, channel: Option<&Channel>, search: Search) -> Result<Opened> {
    let stream = MediaSourceStream::new(source, Default::default());
    let container = symphonia::default::get_probe()
        .probe(&Default::default(), stream, Default::default(), Default::default())
        .map_err(|error| Error::Invalid(format!("the audio's header is damaged or was cut short: {error}")))?;
    let track = container.default_track(TrackType::Audio);
    let Some((track, parameters)) = track.and_then(|track| Some((track, track.codec_params.as_ref()?.audio()?))) else {
        invalid!("{UNKNOWN_CODEC}");
    };
    let is_lossy = ![CODEC_ID_ALAC, CODEC_ID_FLAC].contains(&parameters.codec);
    let bits = parameters.bits_per_sample.filter(|bits| !is_lossy && (1..=32).contains(bits));
    let is_flac = parameters.codec == CODEC_ID_FLAC;
    if is_flac && bits > Some(24) {
        invalid!("32-bit FLAC is read only from a .flac file");
    }
    let mut coded = Coded {
        track: track.id,
        codec: Codec::new(parameters)?,
        layout: None,
        frames: Vec::new(),
        frames_read: 0,
        promised: track.num_frames,
        // A FLAC stream without a length may have been joined anywhere.
        next_time: track.num_frames.filter(|_| is_flac).map(|_| 0),
        is_flac,
        notes: Vec::from_iter(is_lossy.then(|| LOSSY.to_owned())),
        container,
    };
    coded.decode_next()?;
    let Some((rate, channels)) = coded.layout else { invalid!("the file holds no samples") };
    let header =
        Header { rate: rate.into(), channels, quantisation: bits.map(pcm_quantisation), length: coded.promised };
    track::open(coded, header, channel, search)
}

const UNKNOWN_CODEC: &str = "the file holds no audio in AAC-LC, ALAC, MP3, Vorbis or Opus; convert others, such as \
                             HE-AAC and AMR, to WAV";

impl Codec {
    fn new(parameters: &AudioCodecParameters) -> Result<Self> {
        if parameters.codec == CODEC_ID_OPUS {
            return Ok(Self::Opus(Box::new(Opus::new(parameters.extra_data.as_deref().unwrap_or_default())?)));
        }
        let decoder = symphonia::default::get_codecs().make_audio_decoder(parameters, &Default::default());
        decoder.map(Self::Symphonia).map_err(|_| Error::Invalid(UNKNOWN_CODEC.into()))
    }

    /// Makes `frames` those of `packet`, and gives their rate and number of channels.
    fn decode(&mut self, packet: &Packet, frames: &mut Vec<f32>) -> std::result::Result<(u32, usize), String> {
        match self {
            Self::Symphonia(decoder) => {
                let audio = decoder.decode(packet).map_err(|error| error.to_string())?;
                audio.copy_to_vec_interleaved(frames);
                Ok((audio.spec().rate(), audio.num_planes()))
            }
            Self::Opus(decoder) => decoder.decode(packet, frames),
        }
    }
}

impl Coded {
    /// Decodes packets until there are frames, or the file ends.
    fn decode_next(&mut self) -> Result<()> {
        let rate = self.layout.map_or(1.0, |(rate, _)| rate.into());
        let seconds = self.frames_read as f64 / rate;
        let damaged = |reason: &str| Error::Invalid(format!("the audio is damaged at {seconds:.2} s: {reason}"));
        // Lossy encoders pad the end, so only a good part of a second counts as missing.
        let padding = if self.is_flac { 0 } else { rate as u64 / 4 };
        while self.frames.is_empty()
            && !(self.is_flac && self.promised.is_some_and(|frames| self.frames_read >= frames))
        {
            let packet = match self.container.next_packet() {
                Ok(Some(packet)) if packet.track_id == self.track => packet,
                Ok(Some(_)) => continue,
                Ok(None) if self.promised.is_none_or(|frames| frames <= self.frames_read + padding) => break,
                Err(CodecError::IoError(error)) if error.kind() != ErrorKind::UnexpectedEof => return Err(error.into()),
                Ok(None) | Err(CodecError::IoError(_)) => {
                    self.notes.push(cut_short(self.frames_read, self.promised, rate));
                    break;
                }
                Err(CodecError::ResetRequired) => {
                    invalid!("another stream starts at {seconds:.2} s; save each in its own file")
                }
                Err(error) => return Err(damaged(&error.to_string())),
            };
            // Symphonia passes over pages that fail their checksum.
            let length = [packet.dur, packet.trim_start, packet.trim_end].map(|part| part.get() as i64);
            let (start, length) = (packet.pts.get(), length.into_iter().fold(0, i64::saturating_add));
            let expected = self.next_time.replace(start.saturating_add(length));
            let skipped = expected.map_or(0, |expected| start.saturating_sub(expected));
            let is_missing = if self.is_flac { skipped != 0 } else { skipped >= length.max(1) && self.frames_read > 0 };
            if is_missing {
                return Err(damaged("a part is missing"));
            }
            let layout = self.codec.decode(&packet, &mut self.frames).map_err(|reason| damaged(&reason))?;
            if *self.layout.get_or_insert(layout) != layout {
                invalid!("the rate or the number of channels changes at {seconds:.2} s");
            }
        }
        Ok(())
    }
}

impl Track for Coded {
    fn read(&mut self, picked: &[usize], samples: &mut Vec<f32>, notes: &mut Vec<String>) -> Result<()> {
        self.decode_next()?;
        notes.append(&mut self.notes);
        let channels = self.layout.map_or(1, |(_, channels)| channels);
        track::pick(&self.frames, channels, picked, samples);
        self.frames_read += (self.frames.len() / channels) as u64;
        self.frames.clear();
        Ok(())
    }
}

impl MediaSource for Bytes {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.len())
    }
}

/// Symphonia wants a stream that threads could share.
struct Shared(Mutex<ByteSource>);

impl Read for Shared {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).read(buffer)
    }
}
