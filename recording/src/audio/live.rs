//! Telling the channels that hold a signal from those that are dead.

use corehum_engine::{Isa, Status, screening::Source};

use crate::Quantisation;

/// A channel that is 40 dB below another only picks up its neighbour.
const CROSSTALK: f32 = 0.01;

/// The positions, from 0, of the channels of interleaved `frames` that hold a signal.
///
/// Such a channel passes the sensor check, or only clips, and is less than 40 dB below the loudest.
pub fn live_channels(frames: &[f32], channels: usize, quantisation: Option<Quantisation>) -> Vec<usize> {
    let loudness = |index: usize| {
        let samples: Vec<f32> = frames.chunks_exact(channels).map(|frame| frame[index]).collect();
        let status = Source { samples: &samples, quantisation }.check(Isa::best()).status;
        if matches!(status, Status::Ok | Status::Clipped) { typical_step(&samples) } else { 0.0 }
    };
    let loudness: Vec<f32> = (0..channels).map(loudness).collect();
    let floor = CROSSTALK * loudness.iter().copied().fold(0.0, f32::max);
    (0..channels).filter(|index| loudness[*index] > floor).collect()
}

/// The mean change from one sample to the next, which neither an offset nor the thump of switching on inflates.
fn typical_step(samples: &[f32]) -> f32 {
    samples.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum::<f32>() / samples.len() as f32
}
