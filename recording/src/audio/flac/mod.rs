//! FLAC. Frames are found and checked here, so that damage is never skipped over and never reaches a decoder.

mod decoder;
mod frames;
mod header;

use self::{
    decoder::Decoder,
    frames::{Found, Frames},
    header::StreamInfo,
};
use super::{cut_short, describe_channel};
use crate::{
    Channel, Info, Recording, Result,
    error::invalid,
    pcm_quantisation,
    recording::{Source, Stream},
};

struct Flac {
    header: StreamInfo,
    frames: Frames,
    decoder: Decoder,
    channel: usize,
    samples_read: u64,
}

pub(crate) fn open(mut stream: Stream, channel: Option<&Channel>) -> Result<Recording> {
    let header = StreamInfo::read(&mut stream)?;
    let channel = Channel::index(channel, header.channels())?;
    let info = Info {
        rate: header.rate(),
        channel: describe_channel(channel, header.channels()),
        is_only_channel: header.channels() == 1,
        quantisation: Some(pcm_quantisation(header.bits())),
        length: header.length(),
    };
    let (frames, decoder) = (Frames::new(stream, &header), Decoder::new(&header));
    Recording::new(info, Flac { header, frames, decoder, channel, samples_read: 0 })
}

impl Source for Flac {
    fn read(&mut self, samples: &mut Vec<f32>, notes: &mut Vec<String>) -> Result<()> {
        let (rate, promised, before) = (self.header.rate(), self.header.length(), samples.len());
        if promised.is_some_and(|promised| self.samples_read >= promised) {
            return Ok(());
        }
        match self.frames.next(|frame| self.decoder.decode(frame, self.channel, samples).is_some())? {
            Found::Frame => self.samples_read += (samples.len() - before) as u64,
            Found::End if promised.is_none() => {}
            Found::End | Found::Stump => notes.push(cut_short(self.samples_read, promised, rate)),
            Found::Damage => invalid!("the FLAC data is damaged at {:.2} s", self.samples_read as f64 / rate),
        }
        Ok(())
    }
}
