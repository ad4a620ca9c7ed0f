//! What every format takes and gives.

use std::io::Read;

use crate::{Channel, Quantisation, Result};

/// The most samples that a decoder hands over at once.
pub(crate) const CHUNK: usize = 16_384;

/// The bytes of a file, a pipe or a device.
pub(crate) type ByteSource = Box<dyn Read + Send>;

/// What the user says about a recording.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The channels or columns to read. The default is the first that holds a signal.
    pub channel: Option<Channel>,
    /// The rate, in hertz, of a file that does not state its own.
    pub rate: Option<f64>,
    /// Takes a table's rows as evenly spaced, whatever its times say. The rate is then the header's, or `rate`.
    pub ignore_times: bool,
}

impl ReadOptions {
    /// These options, with the channel that `plan` was learnt on unless they name one.
    #[must_use]
    pub fn for_plan(self, plan: &corehum_engine::Plan) -> Self {
        Self { channel: self.channel.or_else(|| Channel::of(plan)), ..self }
    }
}

/// What is known about a recording before its samples are read.
#[derive(Clone, Debug)]
pub struct Info {
    /// Samples per second, in each channel.
    pub rate: f64,
    /// Which channel is being read, for people: `channel 1 of 2`, `column 2 "Accel (g)"`.
    pub channel: String,
    /// The channel of each value in a frame: its name if that tells it from the others, or else its number.
    pub channels: Vec<Channel>,
    /// Whether there was no other channel to choose.
    pub is_only_channel: bool,
    /// The converter's full scale and step. Float data has neither.
    pub quantisation: Option<Quantisation>,
    /// How many frames to expect, where the file says. It is for showing progress: a damaged file holds fewer.
    pub length: Option<u64>,
}

/// Turns one format into samples.
pub(crate) trait Decoder: Send {
    /// Appends some frames, or none at the end. Anything that the user should be told goes into `notes`.
    fn read(&mut self, samples: &mut Vec<f32>, notes: &mut Vec<String>) -> Result<()>;

    /// The seconds that were lost before the frames that were read last.
    fn gap(&self) -> Option<f64> {
        None
    }
}

/// A recording whose header has been read.
pub(crate) struct Opened {
    pub info: Info,
    pub decoder: Box<dyn Decoder>,
    pub notes: Vec<String>,
}

impl Opened {
    pub fn new(info: Info, decoder: impl Decoder + 'static) -> Self {
        Self { info, decoder: Box::new(decoder), notes: Vec::new() }
    }
}
