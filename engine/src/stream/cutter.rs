//! Where each window lies in the source, and the source samples that are still needed.

use std::ops::Range;
use std::sync::Arc;

use super::resampler::Resampler;
use super::sample::Sample;
use super::windowing::Windowing;
use crate::screening::Quantisation;
use crate::{Error, limits};

/// Cuts a signal that arrives in chunks into windows, in memory of a fixed size.
pub struct Cutter {
    pub windowing: Windowing,
    pub resampler: Arc<Resampler>,
    /// What the caller says of the converter, which overrides what the samples' type does.
    pub converter: Option<Quantisation>,
    /// The latest source samples of each channel. The first ones are a sample ahead while a frame is incomplete.
    held: Vec<Vec<f32>>,
    /// The most samples of a channel that are held: two windows, so that each sample is moved about once.
    room: usize,
    position: Position,
}

#[derive(Default)]
struct Position {
    /// How many frames came before those that are held.
    dropped: u64,
    /// The channel of the next sample.
    channel: usize,
    /// Where the next window starts, at the plan's rate.
    next: u64,
    /// Where the last window ended, at the plan's rate.
    covered: u64,
    /// The quantisation of the latest samples, and where the run of samples that share it began.
    latest: (Option<Quantisation>, u64),
}

/// One window, among the samples that a [`Cutter`] holds.
pub struct Cut<'a> {
    pub resampler: &'a Arc<Resampler>,
    /// The window's place in the resampled signal.
    pub outputs: Range<u64>,
    pub held: &'a [Vec<f32>],
    /// Its place in each channel of `held`. The last window's may reach a little past the end.
    pub span: Range<usize>,
    pub quantisation: Option<Quantisation>,
}

impl Cutter {
    pub fn new(windowing: &Windowing, source_rate: f64) -> Result<Self, Error> {
        let resampler = Arc::new(windowing.resampler(source_rate)?);
        if windowing.window == 0 || windowing.stride == 0 || windowing.channels == 0 {
            return Err(Error::EmptyWindow);
        }
        let (channels, frames) = (windowing.channels, resampler.source_index(windowing.window as u64));
        limits::CHANNELS.check(channels)?;
        limits::SOURCE_SAMPLES.check(frames.saturating_mul(channels as u64))?;
        let room = 2 * (frames as usize + 2 * resampler.margin());
        let held = (0..channels).map(|_| Vec::with_capacity(room)).collect();
        Ok(Self { windowing: *windowing, resampler, converter: None, held, room, position: Position::default() })
    }

    /// The most source samples of a channel that one window depends on.
    pub fn padded_len(&self) -> usize {
        self.room / 2
    }

    /// How many whole frames have come.
    pub fn received(&self) -> u64 {
        self.position.dropped + self.frames_held() as u64
    }

    fn frames_held(&self) -> usize {
        self.held.last().map_or(0, Vec::len)
    }

    /// How many samples they make at the plan's rate.
    pub fn available(&self) -> u64 {
        self.resampler.output_length(self.received())
    }

    pub fn reset(&mut self) {
        self.held.iter_mut().for_each(Vec::clear);
        self.position = Position::default();
    }

    /// Takes what the next window lacks from the front of `chunk`, and gives the window if it is then whole.
    pub fn next<S: Sample>(&mut self, chunk: &mut &[S]) -> Option<Cut<'_>> {
        if !chunk.is_empty() && self.position.latest.0 != S::QUANTISATION {
            self.position.latest = (S::QUANTISATION, self.held[0].len() as u64 + self.position.dropped);
        }
        let outputs = self.next_outputs();
        let needed = self.resampler.source_index(outputs.end).saturating_add(self.resampler.margin() as u64);
        while self.received() < needed {
            if chunk.is_empty() {
                return None;
            }
            if self.frames_held() == self.room {
                self.drop_unneeded();
            }
            let frames = (needed - self.received()).min((self.room - self.frames_held()) as u64) as usize;
            let (taken, rest) = chunk.split_at(chunk.len().min(frames * self.held.len() - self.position.channel));
            self.take(taken);
            *chunk = rest;
        }
        Some(self.cut(outputs))
    }

    /// Deals interleaved `samples` out to their channels.
    fn take(&mut self, samples: &[impl Sample]) {
        // Without a stride the copy vectorises.
        if let [only] = &mut self.held[..] {
            return only.extend(samples.iter().map(|sample| sample.to_float()));
        }
        let (count, next) = (self.held.len(), self.position.channel);
        for (channel, held) in self.held.iter_mut().enumerate() {
            let own = samples.iter().skip((channel + count - next) % count).step_by(count);
            held.extend(own.map(|sample| sample.to_float()));
        }
        self.position.channel = (next + samples.len()) % count;
    }

    /// The next window of a signal that has ended: one that lacked only its margin, or the tail window.
    ///
    /// A last frame that is incomplete is dropped.
    pub fn next_at_end(&mut self) -> Option<Cut<'_>> {
        let frames = self.frames_held();
        self.held.iter_mut().for_each(|held| held.truncate(frames));
        self.position.channel = 0;
        let (mut outputs, available) = (self.next_outputs(), self.available());
        if outputs.end > available {
            (self.windowing.tail && self.position.covered < available).then_some(())?;
            outputs = available.checked_sub(self.windowing.window as u64)?..available;
        }
        Some(self.cut(outputs))
    }

    fn next_outputs(&self) -> Range<u64> {
        self.position.next..self.position.next.saturating_add(self.windowing.window as u64)
    }

    fn cut(&mut self, outputs: Range<u64>) -> Cut<'_> {
        self.position.next = self.position.next.saturating_add(self.windowing.stride as u64);
        self.position.covered = outputs.end;
        let [start, end] = [outputs.start, outputs.end].map(|output| self.resampler.source_index(output));
        let Position { dropped, latest: (quantisation, since), .. } = self.position;
        Cut {
            resampler: &self.resampler,
            outputs,
            held: &self.held,
            span: (start - dropped) as usize..(end - dropped) as usize,
            quantisation: self.converter.or(quantisation.filter(|_| since <= start)),
        }
    }

    /// Keeps what the next window needs, and what a tail window would if the signal ended here.
    ///
    /// Neither starts more than [`padded_len`](Self::padded_len) samples back, so this frees at least half the room.
    fn drop_unneeded(&mut self) {
        let tail = self.available().saturating_sub(self.windowing.window as u64);
        let earliest = self.resampler.source_index(self.position.next.min(tail));
        let needed_from = earliest.saturating_sub(self.resampler.margin() as u64);
        let unneeded = (needed_from.saturating_sub(self.position.dropped) as usize).min(self.frames_held());
        self.held.iter_mut().for_each(|held| drop(held.drain(..unneeded)));
        self.position.dropped += unneeded as u64;
    }
}
