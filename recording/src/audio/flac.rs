//! FLAC, decoded by `flac-codec`.

use std::io::{BufReader, ErrorKind};

use flac_codec::decode::{FlacChannelReader, Metadata};

use super::{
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

pub(crate) fn open(stream: ByteSource, channel: Option<&Channel>, search: Search) -> Result<Opened> {
    let reader = FlacChannelReader::new(BufReader::with_capacity(1 << 16, stream))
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
