//! One window's source samples, copied out of the signal with the margins that resampling needs.

use std::ops::Range;

use super::cutter::Cut;
use super::resampler::Resampler;

/// The channels of one window, one after another, each with its margins.
#[derive(Clone, Debug, Default)]
pub struct Padded {
    values: Vec<f32>,
    /// Values for each channel.
    len: usize,
    /// Where a channel's own samples are among those.
    own: Range<usize>,
    /// The own samples of all channels, where margins lie between them in `values`.
    joined: Vec<f32>,
}

impl Padded {
    /// With room for `channels` of up to `len` values each, so that [`fill`](Self::fill) does not allocate.
    pub fn with_room(channels: usize, len: usize, resampler: &Resampler) -> Self {
        let joined = if channels > 1 && !resampler.is_identity() { channels * len } else { 0 };
        Self { values: Vec::with_capacity(channels * len), joined: Vec::with_capacity(joined), ..Self::default() }
    }

    pub fn fill(&mut self, Cut { resampler, held, span, .. }: &Cut<'_>) {
        self.values.clear();
        self.joined.clear();
        for channel in *held {
            self.own = resampler.pad(channel, span.clone(), &mut self.values);
        }
        self.len = self.values.len() / held.len();
        if held.len() > 1 && self.own.len() < self.len {
            self.values.chunks(self.len).for_each(|channel| self.joined.extend_from_slice(&channel[self.own.clone()]));
        }
    }

    /// The window as the sensor delivered it, one channel after another.
    pub fn source(&self) -> &[f32] {
        if self.joined.is_empty() {
            &self.values[self.own.start..self.values.len() - self.len + self.own.end]
        } else {
            &self.joined
        }
    }

    /// Makes `samples` the `outputs` of each channel in turn.
    pub fn resample(&self, resampler: &Resampler, outputs: &Range<u64>, samples: &mut Vec<f32>) {
        let (channels, window) = (self.values.chunks(self.len), (outputs.end - outputs.start) as usize);
        samples.resize(channels.len() * window, 0.0);
        for (padded, samples) in channels.zip(samples.chunks_mut(window)) {
            resampler.run(padded, outputs.start, samples);
        }
    }
}
