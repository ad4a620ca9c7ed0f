//! One channel of an open input: the one that was named, or else the one that is alive.

use std::io::Read;
use std::sync::{Arc, OnceLock};

use corehum_engine::screening::{Quantisation, Source};
use corehum_engine::{Isa, Status};
use corehum_recording::{Channel, PcmFormat, Recording, Result};

/// The stretch in which channels are compared. An I2S microphone takes a tenth of a second to wake.
const TRIAL_SECONDS: f64 = 0.5;
/// A channel that is 40 dB below another only picks up its neighbour.
const CROSSTALK: f32 = 0.01;

/// The samples of one channel, at the source's own rate.
pub struct Signal {
    recording: Recording,
    /// If it is set, `recording` gives the samples of all channels in turn.
    search: Option<Search>,
    rate: f64,
    /// How many of the recording's notes have been passed on.
    noted: usize,
    /// Whether the user has been told which channel is read.
    introduced: bool,
}

/// The search for the live channel. An I2S microphone fills one of two, and which depends on how a pin is wired.
struct Search {
    channels: usize,
    /// Once it is found it stays, since a channel that dies is a sensor fault.
    live: Arc<OnceLock<usize>>,
    /// Frames that have not been passed on.
    held: Vec<f32>,
}

impl From<Recording> for Signal {
    fn from(recording: Recording) -> Self {
        Self { rate: recording.info().rate, recording, search: None, noted: 0, introduced: false }
    }
}

impl Signal {
    /// Reads `channel` of raw PCM. Without one it reads the first live channel, and keeps its index in `live`.
    pub(crate) fn from_pcm(
        bytes: impl Read + Send + 'static,
        format: PcmFormat,
        channel: Option<&Channel>,
        live: Arc<OnceLock<usize>>,
    ) -> Result<Self> {
        if channel.is_some() || format.channels <= 1 {
            return Recording::from_pcm(bytes, format, channel).map(Self::from);
        }
        let in_turn = PcmFormat { channels: 1, rate: format.rate * format.channels as f64, ..format };
        let search = Some(Search { channels: format.channels, live, held: Vec::new() });
        Ok(Self { search, rate: format.rate, ..Recording::from_pcm(bytes, in_turn, None)?.into() })
    }

    /// Samples in a second.
    pub fn rate(&self) -> f64 {
        self.rate
    }

    /// The converter's range. Float data has none.
    pub fn quantisation(&self) -> Option<Quantisation> {
        self.recording.info().quantisation
    }

    /// Appends what has arrived, waiting for some. It appends nothing at the end.
    pub fn read(&mut self, samples: &mut Vec<f32>) -> Result<()> {
        let (quantisation, before) = (self.quantisation(), samples.len());
        let Some(search) = &mut self.search else { return self.recording.read(samples).map(drop) };
        loop {
            let has_ended = self.recording.read(&mut search.held)? == 0;
            let frames = search.held.len() / search.channels;
            if search.live().is_none() {
                if !has_ended && (frames as f64) < TRIAL_SECONDS * self.rate {
                    continue;
                }
                search.try_channels(frames, quantisation);
            }
            // Until one is alive, the first shows that the sensor is dead.
            samples.extend(search.channel(search.live().unwrap_or(0), frames));
            search.held.drain(..frames * search.channels);
            if has_ended || samples.len() > before {
                return Ok(());
            }
        }
    }

    /// Which channel is read and at what rate, given once, as soon as that is known.
    pub fn take_introduction(&mut self) -> Option<String> {
        let channel = match &self.search {
            _ if self.introduced => return None,
            Some(search) => format!("channel {} of {}", search.live()? + 1, search.channels),
            None => self.recording.info().channel.clone(),
        };
        self.introduced = true;
        Some(format!("reading {channel} at {} Hz", self.rate))
    }

    /// What else the user should be told since the last call, such as that a file was cut short.
    pub fn take_notes(&mut self) -> &[String] {
        let notes = self.recording.notes();
        &notes[std::mem::replace(&mut self.noted, notes.len())..]
    }
}

impl Search {
    fn live(&self) -> Option<usize> {
        // Another device may have been plugged in under the same name.
        self.live.get().map(|&live| live.min(self.channels - 1))
    }

    fn channel(&self, index: usize, frames: usize) -> impl Iterator<Item = f32> {
        self.held.iter().skip(index).step_by(self.channels).take(frames).copied()
    }

    fn try_channels(&self, frames: usize, quantisation: Option<Quantisation>) {
        let loudness = |index| {
            let samples: Vec<_> = self.channel(index, frames).collect();
            let status = Source { samples: &samples, quantisation }.check(Isa::best()).status;
            if matches!(status, Status::Ok | Status::Clipped) { typical_step(&samples) } else { 0.0 }
        };
        let loudness: Vec<_> = (0..self.channels).map(loudness).collect();
        let floor = CROSSTALK * loudness.iter().copied().fold(0.0, f32::max);
        if let Some(index) = loudness.iter().position(|&loudness| loudness > floor) {
            self.live.get_or_init(|| index);
        }
    }
}

/// The mean change from one sample to the next, which neither an offset nor the thump of switching on inflates.
fn typical_step(samples: &[f32]) -> f32 {
    samples.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum::<f32>() / samples.len() as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE: usize = 48_000;

    /// Two seconds of a 24-bit hum of `counts` with an offset, in the top of 32 bits as I2S has it.
    fn hum(counts: f64) -> Vec<i32> {
        let wave = |n: usize| (n as f64 * std::f64::consts::TAU * 100.0 / RATE as f64).sin();
        (0..2 * RATE).map(|n| ((counts * (wave(n) + 3.0)) as i32) << 8).collect()
    }

    fn read(left: &[i32], right: &[i32]) -> (Vec<i32>, Option<String>) {
        let bytes: Vec<_> = left.iter().zip(right).flat_map(|(a, b)| [a, b]).flat_map(|s| s.to_le_bytes()).collect();
        let format = PcmFormat { encoding: "S32_LE".parse().unwrap(), channels: 2, rate: RATE as f64 };
        let mut signal = Signal::from_pcm(std::io::Cursor::new(bytes), format, None, Arc::default()).unwrap();
        let mut samples = Vec::new();
        (0..100).for_each(|_| signal.read(&mut samples).unwrap());
        (samples.iter().map(|sample| (sample * 2f32.powi(31)) as i32).collect(), signal.take_introduction())
    }

    #[test]
    fn the_live_channel_is_read_whole_on_either_side() {
        let (quiet, loud, zeros) = (hum(500.0), hum(500_000.0), vec![0; 2 * RATE]);
        let heard =
            |samples: &[i32], number| (samples.to_vec(), Some(format!("reading channel {number} of 2 at 48000 Hz")));
        assert!(read(&quiet, &zeros) == heard(&quiet, 1));
        assert!(read(&zeros, &quiet) == heard(&quiet, 2));
        assert!(read(&vec![-256; 2 * RATE], &quiet) == heard(&quiet, 2));
        assert!(read(&quiet, &loud) == heard(&loud, 2));
        assert!(read(&hum(50_000.0), &loud) == heard(&hum(50_000.0), 1));
        assert!(read(&zeros, &zeros) == (zeros, None));
    }

    #[test]
    fn a_channel_that_wakes_late_is_found_and_one_that_dies_is_kept() {
        let (hum, zeros) = (hum(50_000.0), vec![0; 2 * RATE]);
        let (late, _) = read(&[&zeros[..], &zeros].concat(), &[&zeros[..], &hum].concat());
        assert!(late.len() == 4 * RATE && late[3 * RATE..] == hum[RATE..]);
        let dying = [&hum[..], &zeros].concat();
        assert!(read(&dying, &[&hum[..], &hum].concat()).0 == dying);
    }
}
