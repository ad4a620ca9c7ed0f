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
    /// The latest source samples. It has room for two windows, so that each sample is moved about once.
    held: Vec<f32>,
    position: Position,
}

#[derive(Default)]
struct Position {
    /// How many source samples came before those that are held.
    dropped: u64,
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
    pub held: &'a [f32],
    /// Its place in `held`. The last window's may reach a little past the end.
    pub span: Range<usize>,
    pub quantisation: Option<Quantisation>,
}

impl Cutter {
    pub fn new(windowing: &Windowing, source_rate: f64) -> Result<Self, Error> {
        let resampler = Arc::new(windowing.resampler(source_rate)?);
        if windowing.window == 0 || windowing.stride == 0 {
            return Err(Error::EmptyWindow);
        }
        limits::SOURCE_SAMPLES.check(resampler.source_index(windowing.window as u64))?;
        let mut cutter =
            Self { windowing: *windowing, resampler, converter: None, held: Vec::new(), position: Position::default() };
        cutter.held.reserve_exact(2 * cutter.padded_len());
        Ok(cutter)
    }

    /// The most source samples that one window depends on.
    pub fn padded_len(&self) -> usize {
        self.resampler.source_index(self.windowing.window as u64) as usize + 2 * self.resampler.margin()
    }

    /// How many source samples have come.
    pub fn received(&self) -> u64 {
        self.position.dropped + self.held.len() as u64
    }

    /// How many samples they make at the plan's rate.
    pub fn available(&self) -> u64 {
        self.resampler.output_length(self.received())
    }

    pub fn reset(&mut self) {
        self.held.clear();
        self.position = Position::default();
    }

    /// Takes what the next window lacks from the front of `chunk`, and gives the window if it is then whole.
    pub fn next<S: Sample>(&mut self, chunk: &mut &[S]) -> Option<Cut<'_>> {
        if !chunk.is_empty() && self.position.latest.0 != S::QUANTISATION {
            self.position.latest = (S::QUANTISATION, self.received());
        }
        let outputs = self.next_outputs();
        let needed = self.resampler.source_index(outputs.end).saturating_add(self.resampler.margin() as u64);
        while self.received() < needed {
            if chunk.is_empty() {
                return None;
            }
            if self.held.len() == self.held.capacity() {
                self.drop_unneeded();
            }
            let room = chunk.len().min(self.held.capacity() - self.held.len());
            let (taken, rest) = chunk.split_at((needed - self.received()).min(room as u64) as usize);
            self.held.extend(taken.iter().map(|sample| sample.to_float()));
            *chunk = rest;
        }
        Some(self.cut(outputs))
    }

    /// The next window of a signal that has ended: one that lacked only its margin, or the tail window.
    pub fn next_at_end(&mut self) -> Option<Cut<'_>> {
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
        let unneeded = (needed_from.saturating_sub(self.position.dropped) as usize).min(self.held.len());
        self.held.drain(..unneeded);
        self.position.dropped += unneeded as u64;
    }
}
