//! Choosing among the channels of a sound.

use super::live_channels;
use crate::{
    Channel, Info, Quantisation, Result,
    decoder::{Decoder, Opened},
};

/// The stretch in which channels are compared. An I2S microphone takes a tenth of a second to wake.
const TRIAL_SECONDS: f64 = 0.5;
/// The most values that are held while all channels are silent.
const LONGEST_SEARCH: usize = 1 << 22;

/// What a sound's header says.
#[derive(Clone, Copy)]
pub(super) struct Header {
    pub rate: f64,
    pub channels: usize,
    pub quantisation: Option<Quantisation>,
    pub length: Option<u64>,
}

/// A sound in any format.
pub(super) trait Track: Send + 'static {
    /// Appends some frames of the `picked` channels, or none at the end.
    fn read(&mut self, picked: &[usize], samples: &mut Vec<f32>, notes: &mut Vec<String>) -> Result<()>;
}

/// How far to read ahead for the channels that hold a signal.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Search {
    /// Not at all: every channel counts.
    Never,
    /// One trial, because the source may be live.
    Briefly,
    /// Past the silence that a file may start with.
    PastSilence,
}

struct Picked<T> {
    track: T,
    picked: Vec<usize>,
    /// What the search read.
    held: Vec<f32>,
    notes: Vec<String>,
    has_ended: bool,
}

pub(super) fn open(track: impl Track, header: Header, choice: Option<&Channel>, search: Search) -> Result<Opened> {
    let Header { rate, channels, quantisation, length } = header;
    let picked = Channel::indices(choice, channels)?;
    let mut decoder = Picked { track, picked, held: Vec::new(), notes: Vec::new(), has_ended: false };
    if channels > 1 && search != Search::Never && choice.is_none_or(Channel::is_all) {
        decoder.pick_live(header, search)?;
    }
    let (channel, channels, is_only_channel) = describe(&decoder.picked, channels);
    Ok(Opened::new(Info { rate, channel, channels, is_only_channel, quantisation, length }, decoder))
}

/// The `picked` channels among `count` for people, as choices, and whether there was no other.
pub(crate) fn describe(picked: &[usize], count: usize) -> (String, Vec<Channel>, bool) {
    (
        format!("{} of {count}", name(picked)),
        picked.iter().map(|index| Channel::Number(index + 1)).collect(),
        count == 1,
    )
}

/// Appends the `picked` ones among the `channels` of each of `frames`.
pub(super) fn pick(frames: &[f32], channels: usize, picked: &[usize], samples: &mut Vec<f32>) {
    match picked {
        _ if picked.iter().copied().eq(0..channels) => samples.extend_from_slice(frames),
        [only] => samples.extend(frames.chunks_exact(channels).map(|frame| frame[*only])),
        _ => samples.extend(frames.chunks_exact(channels).flat_map(|frame| picked.iter().map(|at| frame[*at]))),
    }
}

fn name(indices: &[usize]) -> String {
    let numbers: Vec<String> = indices.iter().map(|index| (index + 1).to_string()).collect();
    format!("channel{} {}", if indices.len() == 1 { "" } else { "s" }, numbers.join(", "))
}

impl<T: Track> Picked<T> {
    /// Picks as many channels as before, at most, from the first that hold a signal. If none does, they stay.
    fn pick_live(&mut self, Header { rate, channels, quantisation, .. }: Header, search: Search) -> Result<()> {
        let all: Vec<usize> = (0..channels).collect();
        let trial = ((TRIAL_SECONDS * rate) as usize).clamp(1, LONGEST_SEARCH / channels) * channels;
        let (mut frames, mut live, mut tried) = (Vec::new(), Vec::new(), 0);
        while live.is_empty() && tried < if search == Search::Briefly { trial } else { LONGEST_SEARCH } {
            while !self.has_ended && frames.len() < tried + trial {
                let before = frames.len();
                self.track.read(&all, &mut frames, &mut self.notes)?;
                self.has_ended = frames.len() == before;
            }
            if tried >= frames.len() {
                break;
            }
            live = live_channels(&frames[tried..frames.len().min(tried + trial)], channels, quantisation);
            tried += trial;
        }
        if !live.is_empty() {
            live.truncate(self.picked.len());
            let dead: Vec<usize> = self.picked.iter().copied().filter(|index| !live.contains(index)).collect();
            if !dead.is_empty() {
                self.notes.push(format!("there is no signal on {}; reading {}", name(&dead), name(&live)));
            }
            self.picked = live;
        }
        pick(&frames, channels, &self.picked, &mut self.held);
        Ok(())
    }
}

impl<T: Track> Decoder for Picked<T> {
    fn read(&mut self, samples: &mut Vec<f32>, notes: &mut Vec<String>) -> Result<()> {
        notes.append(&mut self.notes);
        if self.held.is_empty() && !self.has_ended {
            return self.track.read(&self.picked, samples, notes);
        }
        samples.append(&mut std::mem::take(&mut self.held));
        Ok(())
    }
}
