//! The chosen channels of a file or stream, whatever its format.

use std::{fs::File, io::Read, path::Path};

use corehum_engine::stream::check_rate;

use crate::{
    Channel, PcmFormat, Quantisation, Result, audio,
    decoder::{CHUNK, Decoder, Info, Opened, ReadOptions},
    error::invalid,
    open, table,
};

/// The chosen channels of a file or stream, at the source's own rate.
///
/// Several channels come as frames: one sample of each, in the order of [`Info::channels`].
pub struct Recording {
    info: Info,
    decoder: Option<Box<dyn Decoder>>,
    notes: Vec<String>,
}

impl Recording {
    /// Opens a file. Its content decides the format, not its name; only COMTRADE's pair of files goes by theirs.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        options.rate.map(check_rate).transpose()?;
        let file = File::open(&path)?;
        let seekable = file.metadata()?.is_file().then(|| file.try_clone()).transpose()?;
        let pair = table::comtrade::open_pair(path.as_ref(), options);
        Self::new(pair.unwrap_or_else(|| open::open(Box::new(file), seekable, options))?)
    }

    /// Reads any format that [`open`](Self::open) does from a stream, such as standard input.
    pub fn from_reader(reader: impl Read + Send + 'static, options: &ReadOptions) -> Result<Self> {
        options.rate.map(check_rate).transpose()?;
        Self::new(open::open(Box::new(reader), None, options)?)
    }

    /// Reads headerless PCM until the stream ends.
    pub fn from_pcm(reader: impl Read + Send + 'static, format: PcmFormat, channel: Option<&Channel>) -> Result<Self> {
        Self::new(audio::pcm::open(Box::new(reader), format, channel)?)
    }

    /// Wraps a signal that is already in memory.
    pub fn from_samples(samples: Vec<f32>, rate: f64, quantisation: Option<Quantisation>) -> Result<Self> {
        Self::from_frames(samples, 1, rate, quantisation)
    }

    /// Wraps interleaved `frames` of several `channels` that are already in memory.
    pub fn from_frames(
        frames: Vec<f32>,
        channels: usize,
        rate: f64,
        quantisation: Option<Quantisation>,
    ) -> Result<Self> {
        if channels == 0 || channels > CHUNK || !frames.len().is_multiple_of(channels) {
            invalid!("{} samples are not whole frames of {channels} channels", frames.len());
        }
        let (length, chunk) = (Some((frames.len() / channels) as u64), CHUNK / channels * channels);
        let (channel, channels, is_only_channel) = audio::describe(&Vec::from_iter(0..channels), channels);
        let info = Info { rate, channel, channels, is_only_channel, quantisation, length };
        Self::new(Opened::new(info, InMemory { frames: frames.into_iter(), chunk }))
    }

    fn new(Opened { info, decoder, notes }: Opened) -> Result<Self> {
        check_rate(info.rate)?;
        Ok(Self { info, decoder: Some(decoder), notes })
    }

    /// The rate, channel and quantisation.
    pub fn info(&self) -> &Info {
        &self.info
    }

    /// What the user should be told, such as that the file was cut short. Complete once the last sample is read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Appends the next whole frames and returns how many samples they hold: 0 at the end and after an error.
    ///
    /// On a live WAV or PCM stream it returns what has arrived, without waiting for more.
    pub fn read(&mut self, samples: &mut Vec<f32>) -> Result<usize> {
        let Some(mut decoder) = self.decoder.take() else { return Ok(0) };
        let before = samples.len();
        decoder.read(samples, &mut self.notes)?;
        if samples.len() > before {
            self.decoder = Some(decoder);
        }
        Ok(samples.len() - before)
    }

    /// How many seconds were lost just before the samples that [`read`](Self::read) gave last, if there is a gap there.
    /// One read never spans a gap.
    pub fn gap(&self) -> Option<f64> {
        self.decoder.as_ref()?.gap()
    }

    /// Reads all that is left. Any gaps are closed up, and the [`notes`](Self::notes) tell of them.
    pub fn read_to_end(&mut self) -> Result<Vec<f32>> {
        // A damaged header may promise anything.
        let expected = self.info.length.unwrap_or(0).saturating_mul(self.info.channels.len() as u64).min(1 << 26);
        let mut samples = Vec::with_capacity(expected as usize);
        while self.read(&mut samples)? > 0 {}
        Ok(samples)
    }
}

struct InMemory {
    frames: std::vec::IntoIter<f32>,
    chunk: usize,
}

impl Decoder for InMemory {
    fn read(&mut self, samples: &mut Vec<f32>, _: &mut Vec<String>) -> Result<()> {
        samples.extend(self.frames.by_ref().take(self.chunk));
        Ok(())
    }
}
