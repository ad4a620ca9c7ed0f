//! FLAC, decoded by `flac-codec`.

use std::io::{BufReader, ErrorKind};

use flac_codec::decode::{FlacChannelReader, Metadata};

use super::messages::{cut_short, describe_channel};
use crate::{
    Channel, Error, Info, Result,
    decoder::{ByteSource, Decoder, Opened},
    error::invalid,
    pcm_quantisation,
};

struct Flac {
    /// It reads a byte at a time, which is quick only from a buffer whose type it can see.
    reader: FlacChannelReader<BufReader<ByteSource>>,
    channel: usize,
    step: f32,
    frames_read: u64,
}

pub(crate) fn open(stream: ByteSource, channel: Option<&Channel>) -> Result<Opened> {
    let reader = FlacChannelReader::new(BufReader::with_capacity(1 << 16, stream))
        .map_err(|error| Error::Invalid(format!("the FLAC header is damaged: {error}")))?;
    let channels = reader.channel_count().into();
    let channel = Channel::index(channel, channels)?;
    let quantisation = pcm_quantisation(reader.bits_per_sample());
    let info = Info {
        rate: reader.sample_rate().into(),
        channel: describe_channel(channel, channels),
        is_only_channel: channels == 1,
        quantisation: Some(quantisation),
        length: reader.total_samples(),
    };
    Ok(Opened::new(info, Flac { reader, channel, step: quantisation.step, frames_read: 0 }))
}

impl Decoder for Flac {
    fn read(&mut self, samples: &mut Vec<f32>, notes: &mut Vec<String>) -> Result<()> {
        let (rate, promised) = (f64::from(self.reader.sample_rate()), self.reader.total_samples());
        if promised.is_some_and(|promised| self.frames_read >= promised) {
            return Ok(());
        }
        match self.reader.fill_buf() {
            Ok(channels) => {
                let block = channels[self.channel];
                samples.extend(block.iter().map(|sample| *sample as f32 * self.step));
                let count = block.len();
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
