//! Changing a signal's rate, a window at a time.
//!
//! A window is cut from the source with a margin on each side, and resampled on its own. The result is what
//! resampling the whole signal would give, but windows can go to different threads, and a bad sample stays in the
//! windows that hold it.

use std::ops::Range;

use corehum_kernels::FlushDenormals;
use corehum_kernels::signal::Polyphase;

use crate::{Error, Isa};

/// Bounds both terms of the ratio, and with them the size of the filter.
const LARGEST_TERM: usize = 8_192;

/// Changes a signal's rate without delay, through a Kaiser-windowed sinc that cuts off at the lower Nyquist frequency.
///
/// It differs from `scipy.signal.resample_poly` only so that a DC offset passes unchanged: each phase of the filter
/// sums to one, and the signal is continued past its ends at its local mean, not at zero.
#[derive(Debug)]
pub struct Resampler {
    source_rate: f64,
    /// There are `up` outputs for every `down` source samples.
    up: u64,
    down: u64,
    /// `None` if the rates are the same.
    polyphase: Option<Polyphase>,
}

impl Resampler {
    /// Designs the filter. Usual rates convert exactly; any other ratio is met within about one part in 8,000.
    pub fn new(isa: Isa, source_rate: f64, target_rate: f64) -> Result<Self, Error> {
        check_rate(source_rate)?;
        check_rate(target_rate)?;
        if source_rate.max(target_rate) / source_rate.min(target_rate) > LARGEST_TERM as f64 {
            return Err(Error::RatesTooFarApart { source_rate, target_rate, limit: LARGEST_TERM });
        }
        let (up, down) = nearest_fraction(target_rate / source_rate);
        let polyphase = (up != down).then(|| Polyphase::new(isa, up, down));
        Ok(Self { source_rate, up: up as u64, down: down as u64, polyphase })
    }

    /// How many samples `source_length` samples become.
    pub fn output_length(&self, source_length: u64) -> u64 {
        (source_length * self.up).div_ceil(self.down)
    }

    /// Resamples a whole signal.
    pub fn resample(&self, signal: &[f32]) -> Vec<f32> {
        let length = self.output_length(signal.len() as u64);
        let span = 0..self.source_index(length) as usize;
        let (mut padded, mut outputs) =
            (Vec::with_capacity(span.len() + 2 * self.margin()), vec![0.0; length as usize]);
        self.pad(signal, span, &mut padded);
        self.run(&padded, 0, &mut outputs);
        outputs
    }

    pub(super) fn source_rate(&self) -> f64 {
        self.source_rate
    }

    pub(super) fn is_identity(&self) -> bool {
        self.polyphase.is_none()
    }

    /// The time of an output sample, in seconds.
    pub(super) fn time(&self, output: u64) -> f64 {
        output as f64 * self.down as f64 / (self.up as f64 * self.source_rate)
    }

    /// The first source sample at or after an output sample.
    pub(super) fn source_index(&self, output: u64) -> u64 {
        // A stride may be so long that the next window never comes.
        output.saturating_mul(self.down).div_ceil(self.up)
    }

    /// How many source samples on each side of a window its outputs depend on.
    pub(super) fn margin(&self) -> usize {
        self.polyphase.as_ref().map_or(0, Polyphase::margin)
    }

    /// Appends the `span` of `signal` with its margins to `padded`. Margin that is absent or not finite is made up.
    ///
    /// The span may reach past the signal's end. Returns where its real samples are in what was appended.
    pub(super) fn pad(&self, signal: &[f32], span: Range<usize>, padded: &mut Vec<f32>) -> Range<usize> {
        let (Range { start, end }, margin) = (span, self.margin());
        let own = &signal[start.min(signal.len())..end.min(signal.len())];
        let nearby = &signal[start.saturating_sub(margin)..signal.len().min(end + margin)];
        let edge = nearby.len().min(2 * margin);
        let real = |index: Option<usize>| signal.get(index?).copied().filter(|sample| sample.is_finite());

        let level = mean(&nearby[..edge]);
        padded.extend((1..=margin).rev().map(|back| real(start.checked_sub(back)).unwrap_or(level)));
        padded.extend_from_slice(own);
        let level = mean(&nearby[nearby.len() - edge..]);
        padded.extend((start + own.len()..end + margin).map(|index| real(Some(index)).unwrap_or(level)));
        margin..margin + own.len()
    }

    /// Computes the `outputs` from number `first` on, out of their [padded](Self::pad) span.
    pub(super) fn run(&self, padded: &[f32], first: u64, outputs: &mut [f32]) {
        let _mode = FlushDenormals::enable();
        match &self.polyphase {
            Some(polyphase) => polyphase.run(padded, (first * self.down % self.up) as usize, outputs),
            None => outputs.copy_from_slice(padded),
        }
    }
}

/// Refuses a rate that is not a positive number of hertz.
pub fn check_rate(rate: f64) -> Result<(), Error> {
    if rate.is_finite() && rate > 0.0 { Ok(()) } else { Err(Error::Rate(rate)) }
}

/// The mean of the samples that are finite.
fn mean(samples: &[f32]) -> f32 {
    let finite = samples.iter().copied().filter(|sample| sample.is_finite());
    (finite.clone().map(f64::from).sum::<f64>() / finite.count().max(1) as f64) as f32
}

/// The last convergent of `ratio`'s continued fraction whose terms are within [`LARGEST_TERM`].
fn nearest_fraction(ratio: f64) -> (usize, usize) {
    let (mut previous, mut best, mut rest) = ((0.0, 1.0), (1.0, 0.0), ratio);
    loop {
        // Rounding error must not turn a whole number into the one below it.
        let whole = (rest + 1e-7).floor();
        let next = (whole * best.0 + previous.0, whole * best.1 + previous.1);
        if next.0.max(next.1) > LARGEST_TERM as f64 {
            return (best.0 as usize, best.1 as usize);
        }
        (previous, best, rest) = (best, next, (rest - whole).max(1e-9).recip());
    }
}
