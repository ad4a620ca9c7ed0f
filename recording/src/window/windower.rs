//! Chunks of any size in, windows out.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use corehum_engine::{Diagnosis, Session, screening::Source};

use super::{Framing, Resampler};
use crate::{Error, Quantisation, Result, error::invalid};

/// The most source samples that one window may span.
const LONGEST_SPAN: u64 = 1 << 24;

/// One window of a signal. It owns its samples, so it can go to another thread.
#[derive(Clone, Debug)]
pub struct Window {
    start: f64,
    outputs: Range<u64>,
    excerpt: Vec<f32>,
    own: Range<usize>,
    resampled: OnceLock<Vec<f32>>,
    quantisation: Option<Quantisation>,
    resampler: Arc<Resampler>,
}

impl Window {
    /// When the window starts, in seconds from the first sample.
    pub fn start(&self) -> f64 {
        self.start
    }

    /// The window's samples at the source's rate, for the sensor check.
    pub fn source(&self) -> &[f32] {
        &self.excerpt[self.own.clone()]
    }

    /// The window's samples at the plan's rate. The first call does the resampling, on the caller's thread.
    pub fn samples(&self) -> &[f32] {
        if self.resampler.is_identity() {
            return self.source();
        }
        self.resampled.get_or_init(|| self.resampler.filter(&self.excerpt, self.outputs.clone()))
    }

    /// Diagnoses the window, and checks the sensor on the samples as it delivered them.
    pub fn diagnose<'a, Memory: AsMut<[f32]>>(
        &self,
        session: &'a mut Session<Memory>,
    ) -> std::result::Result<Diagnosis<'a>, corehum_engine::Error> {
        session.diagnose_from(self.samples(), Source { samples: self.source(), quantisation: self.quantisation })
    }
}

/// Cuts a signal that arrives in chunks into windows. The chunks' sizes never change the result.
///
/// After each [`push`](Self::push), call [`pop`](Self::pop) until it gives `None`; memory then stays at about one
/// window and one chunk.
#[derive(Debug)]
pub struct Windower {
    framing: Framing,
    source_rate: f64,
    quantisation: Option<Quantisation>,
    resampler: Arc<Resampler>,
    /// The latest source samples.
    held: Vec<f32>,
    /// How many source samples came before `held`.
    dropped: u64,
    /// Where the next window starts, at the plan's rate.
    next: u64,
    /// Where the last window ended, at the plan's rate.
    covered: u64,
    finished: bool,
}

impl Windower {
    /// Prepares for a source at `source_rate` hertz, or refuses a rate that is too low for the model.
    ///
    /// `quantisation` goes with each window to the sensor check. Float data has none.
    pub fn new(source_rate: f64, quantisation: Option<Quantisation>, framing: &Framing) -> Result<Self> {
        framing.check_source_rate(source_rate)?;
        if framing.window == 0 || framing.stride == 0 {
            invalid!("the window and the stride must each be at least one sample");
        }
        let resampler = Arc::new(Resampler::new(source_rate, framing.rate)?);
        if resampler.span(&(0..framing.window as u64)).end > LONGEST_SPAN {
            invalid!(
                "at {source_rate} Hz a window of {} s spans more than {LONGEST_SPAN} samples; record at a lower rate",
                framing.window_seconds()
            );
        }
        let framing = *framing;
        Ok(Self {
            framing,
            source_rate,
            quantisation,
            resampler,
            held: Vec::new(),
            dropped: 0,
            next: 0,
            covered: 0,
            finished: false,
        })
    }

    /// Takes the next samples, at the source's rate.
    pub fn push(&mut self, chunk: &[f32]) {
        self.drop_unneeded();
        self.held.extend_from_slice(chunk);
    }

    /// The next window, if all of it has arrived.
    pub fn pop(&mut self) -> Option<Window> {
        let length = self.framing.window as u64;
        let available = self.resampler.output_length(self.received());
        let mut outputs = self.next..self.next + length;
        if !self.finished {
            (self.resampler.span(&outputs).end + self.resampler.margin() <= self.received()).then_some(())?;
        } else if outputs.end > available {
            (self.framing.tail && self.covered < available).then_some(())?;
            outputs = available.checked_sub(length)?..available;
        }
        self.next += self.framing.stride as u64;
        self.covered = outputs.end;
        let (excerpt, own) = self.resampler.excerpt(&self.held, self.dropped, &outputs);
        let start = self.resampler.time(outputs.start, self.source_rate);
        Some(Window {
            start,
            outputs,
            excerpt,
            own,
            resampled: OnceLock::new(),
            quantisation: self.quantisation,
            resampler: Arc::clone(&self.resampler),
        })
    }

    /// Marks the end of the signal, after which [`pop`](Self::pop) gives the last windows.
    ///
    /// Fails if the whole signal was shorter than one window.
    pub fn finish(&mut self) -> Result<()> {
        self.finished = true;
        let samples = self.received();
        if self.resampler.output_length(samples) < self.framing.window as u64 {
            let window_seconds = self.framing.window_seconds();
            return Err(Error::TooShort { samples, rate: self.source_rate, window_seconds });
        }
        Ok(())
    }

    /// Forgets everything pushed so far, so that no window spans a gap. Times start again from zero.
    pub fn reset(&mut self) {
        self.held.clear();
        (self.dropped, self.next, self.covered, self.finished) = (0, 0, 0, false);
    }

    /// How many source samples were pushed since the start or the last reset.
    pub fn received(&self) -> u64 {
        self.dropped + self.held.len() as u64
    }

    /// Keeps what the next window needs, and what a tail window would if the signal ended here.
    fn drop_unneeded(&mut self) {
        let tail = self.resampler.output_length(self.received()).saturating_sub(self.framing.window as u64);
        let earliest = self.next.min(tail);
        let needed_from = self.resampler.span(&(earliest..earliest)).start.saturating_sub(self.resampler.margin());
        let unneeded = (needed_from.saturating_sub(self.dropped) as usize).min(self.held.len());
        // Waiting until half can go means that each sample is moved about once.
        if unneeded > self.held.len() / 2 {
            self.held.drain(..unneeded);
            self.dropped += unneeded as u64;
        }
    }
}
