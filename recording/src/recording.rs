//! The chosen channels of a file or stream, whatever its format.

use std::{
    fs::File,
    io::{BufReader, Cursor, Read},
    path::Path,
};

use corehum_engine::stream::check_rate;

use crate::{
    Channel, Error, PcmFormat, Quantisation, Result,
    audio::{self, Search},
    decoder::{ByteSource, CHUNK, Decoder, Info, Opened, ReadOptions},
    error::invalid,
    table,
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
    /// Opens a file. Its content decides the format, not its name.
    pub fn open(path: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let file = File::open(path)?;
        let seekable = file.metadata()?.is_file().then(|| file.try_clone()).transpose()?;
        Self::identify(Box::new(file), seekable, options)
    }

    /// Reads any format that [`open`](Self::open) does from a stream, such as standard input.
    pub fn from_reader(reader: impl Read + Send + 'static, options: &ReadOptions) -> Result<Self> {
        Self::identify(Box::new(reader), None, options)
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

    fn new(Opened { info, decoder }: Opened) -> Result<Self> {
        check_rate(info.rate)?;
        Ok(Self { info, decoder: Some(decoder), notes: Vec::new() })
    }

    fn identify(mut stream: ByteSource, seekable: Option<File>, options: &ReadOptions) -> Result<Self> {
        options.rate.map(check_rate).transpose()?;
        let mut magic = Vec::new();
        stream.by_ref().take(12).read_to_end(&mut magic)?;
        let stream: ByteSource = Box::new(BufReader::new(Cursor::new(magic.clone()).chain(stream)));
        let starts_with = |signatures: &[&[u8]]| signatures.iter().any(|signature| magic.starts_with(signature));

        let search = if seekable.is_some() { Search::PastSilence } else { Search::Briefly };
        let opened = if starts_with(&[b"RIFF", b"RIFX", b"RF64", b"BW64"]) {
            audio::wav::open(stream, options.channel.as_ref(), search)?
        } else if starts_with(&[b"fLaC"]) {
            audio::flac::open(stream, options.channel.as_ref(), search)?
        } else if starts_with(&[b"\x93NUMPY"]) {
            return Self::new(table::npy::open(stream, seekable, options)?);
        } else if starts_with(&[b"MATLAB 5.0", b"MATLAB 7.3"]) {
            return Self::new(table::mat::open(stream, options)?);
        } else if magic.is_empty() {
            return Err(Error::NotARecording("the file is empty".into()));
        } else if let Some(format) = foreign_format(&magic) {
            invalid!("this is {format}, which is not read; convert it to WAV, FLAC, CSV or NumPy .npy");
        } else {
            return Self::new(table::text::open(stream, options)?);
        };
        let mut recording = Self::new(opened)?;
        if let Some(rate) = options.rate.filter(|rate| *rate != recording.info.rate) {
            let stated = recording.info.rate;
            recording.notes.push(format!("read at the {stated} Hz that its header states, not at {rate} Hz"));
        }
        Ok(recording)
    }

    /// The rate, channel and quantisation.
    pub fn info(&self) -> &Info {
        &self.info
    }

    /// What the user should be told, such as that the file was cut short. Complete once the last sample is read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Appends the next whole frames and returns the number of samples in them, which is 0 at the end and after an error.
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
        let mut samples = Vec::new();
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

/// Names the formats that users are likely to try, so that the refusal can say what the file is.
fn foreign_format(magic: &[u8]) -> Option<&'static str> {
    Some(match magic {
        [b'I', b'D', b'3', 2..=4, ..] | [0xff, 0xfb | 0xfa | 0xf3 | 0xf2, ..] => "MP3 or other ID3-tagged audio",
        [b'O', b'g', b'g', b'S', ..] => "Ogg audio",
        [0, _, _, _, b'f', b't', b'y', b'p', ..] => "MP4 or M4A",
        [b'F', b'O', b'R', b'M', _, _, _, _, b'A', b'I', b'F', ..] => "AIFF audio",
        [b'P', b'K', 3, 4, ..] => "a ZIP archive (such as .xlsx or .npz)",
        [0xd0, 0xcf, 0x11, 0xe0, ..] => "an Excel .xls workbook",
        [0x1f, 0x8b, ..] => "a gzip archive",
        [0x89, b'H', b'D', b'F', ..] => "HDF5",
        [b'T', b'D', b'S', b'm', ..] => "LabVIEW TDMS",
        _ => return None,
    })
}
