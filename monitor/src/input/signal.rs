//! The channels of an open input that were named, or else the first that is alive.

use std::io::Read;
use std::sync::{Arc, OnceLock};

use corehum_recording::{Channel, PcmFormat, Quantisation, ReadOptions, Recording, Result, live_channels};

/// The stretch in which channels are compared. An I2S microphone takes a tenth of a second to wake.
const TRIAL_SECONDS: f64 = 0.5;

/// The index of the channel that was found alive. It outlasts each opening, so that a sensor which dies is a fault, and
/// is not replaced by its neighbour.
pub(super) type LiveChannel = Arc<OnceLock<usize>>;

/// The frames of an input, at the source's own rate.
pub struct Signal {
    recording: Recording,
    /// If it is set, `recording` gives the frames of all channels.
    search: Option<Search>,
    /// The channel that the recording has picked by itself, until it has shown a signal.
    unproven: Option<(usize, LiveChannel)>,
    /// How many of the recording's notes have been passed on.
    noted: usize,
    /// Whether the user has been told which channel is read.
    introduced: bool,
}

/// The search for the live channel. An I2S microphone fills one of two, and which depends on how a pin is wired.
struct Search {
    channels: usize,
    live: LiveChannel,
    /// Frames that have not been passed on.
    held: Vec<f32>,
}

impl From<Recording> for Signal {
    fn from(recording: Recording) -> Self {
        Self { recording, search: None, unproven: None, noted: 0, introduced: false }
    }
}

impl Signal {
    /// Reads `channel` of raw PCM. Without one it reads the first live channel, and keeps its index in `live`.
    pub(crate) fn from_pcm(
        bytes: impl Read + Send + 'static,
        format: PcmFormat,
        channel: Option<&Channel>,
        live: LiveChannel,
    ) -> Result<Self> {
        if channel.is_some() || format.channels <= 1 {
            return Recording::from_pcm(bytes, format, channel).map(Self::from);
        }
        let search = Some(Search { channels: format.channels, live, held: Vec::new() });
        Ok(Self { search, ..Recording::from_pcm(bytes, format, Some(&Channel::All))?.into() })
    }

    /// Has `open` read data that describes itself. Without a channel in `options`, it reads `live` or else sets it.
    pub(super) fn with_header(
        options: &ReadOptions,
        live: &LiveChannel,
        open: impl FnOnce(&ReadOptions) -> Result<Recording>,
    ) -> Result<Self> {
        let found = live.get().map(|index| Channel::Learnt(Channel::Number(index.saturating_add(1)).into()));
        let options = ReadOptions { channel: options.channel.clone().or(found), ..options.clone() };
        let recording = open(&options)?;
        let is_picked = options.channel.is_none() && !recording.info().is_only_channel;
        let unproven = match recording.info().channels[..] {
            [Channel::Number(number @ 1..)] if is_picked => Some((number - 1, live.clone())),
            _ => None,
        };
        Ok(Self { unproven, ..recording.into() })
    }

    /// Frames in a second.
    pub fn rate(&self) -> f64 {
        self.recording.info().rate
    }

    /// The values in a frame.
    pub fn channels(&self) -> usize {
        if self.search.is_some() { 1 } else { self.recording.info().channels.len() }
    }

    /// The seconds that a recording's time stamps skip before the frames that were read last.
    pub fn gap(&self) -> Option<f64> {
        self.recording.gap()
    }

    /// The converter's range. Float data has none.
    pub fn quantisation(&self) -> Option<Quantisation> {
        self.recording.info().quantisation
    }

    /// Appends what has arrived, waiting for some. It appends nothing at the end.
    pub fn read(&mut self, samples: &mut Vec<f32>) -> Result<()> {
        let (quantisation, rate, before) = (self.quantisation(), self.rate(), samples.len());
        let Some(search) = &mut self.search else {
            self.recording.read(samples)?;
            let is_alive = || samples.len() > before && !live_channels(&samples[before..], 1, quantisation).is_empty();
            if let Some((index, live)) = self.unproven.take_if(|_| is_alive()) {
                live.get_or_init(|| index);
            }
            return Ok(());
        };
        loop {
            let has_ended = self.recording.read(&mut search.held)? == 0;
            let frames = search.held.len() / search.channels;
            if search.live().is_none() {
                if !has_ended && (frames as f64) < TRIAL_SECONDS * rate {
                    continue;
                }
                if let Some(&first) = live_channels(&search.held, search.channels, quantisation).first() {
                    search.live.get_or_init(|| first);
                }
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
        Some(format!("reading {channel} at {} Hz", self.rate()))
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
