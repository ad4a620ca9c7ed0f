//! A polyphase resampler with the filter of SciPy's `resample_poly`.

use std::{f64::consts::PI, ops::Range};

use corehum_kernels::{
    ALIGNMENT, AlignedFloats, FlushDenormals, Isa,
    simd::{Kernel, Simd, Vector},
};

use crate::{Error, Result, error::invalid, recording::check_rate};

/// The filter reaches this many samples, at the lower rate, to each side.
const ZERO_CROSSINGS: usize = 10;
const KAISER_BETA: f64 = 5.0;
/// Bounds both terms of the ratio, and with them the size of the filter.
const LARGEST_TERM: usize = 8_192;

/// Changes a signal's rate without delay, through a Kaiser-windowed sinc that cuts off at the lower Nyquist frequency.
///
/// It differs from `scipy.signal.resample_poly` only so that a DC offset passes unchanged: each phase of the filter
/// sums to one, and the signal is continued past its ends at its local mean, not at zero.
#[derive(Debug)]
pub struct Resampler {
    up: usize,
    down: usize,
    /// For each of the `up` phases, the weights of the source samples from `margin` before the output's position.
    weights: AlignedFloats,
    /// How far the weights reach to either side, in source samples.
    margin: usize,
    isa: Isa,
}

impl Resampler {
    /// Designs the filter. Usual rates convert exactly; any other ratio is met within about one part in 8,000.
    pub fn new(source_rate: f64, target_rate: f64) -> Result<Self> {
        check_rate(source_rate)?;
        check_rate(target_rate)?;
        if source_rate.max(target_rate) / source_rate.min(target_rate) > LARGEST_TERM as f64 {
            invalid!(
                "cannot resample from {source_rate} Hz to {target_rate} Hz: they are more than {LARGEST_TERM} times apart"
            );
        }
        let (up, down) = nearest_fraction(target_rate / source_rate);
        let isa = Isa::from_environment().map_err(|error| Error::Invalid(error.to_string()))?;
        if up == down {
            return Ok(Self { up, down, weights: AlignedFloats::zeroed(0), margin: 0, isa });
        }
        let period = up.max(down);
        let taps = (2 * (ZERO_CROSSINGS * period / up + 1)).next_multiple_of(ALIGNMENT);
        let margin = taps / 2;
        let mut weights = AlignedFloats::zeroed(up * taps);
        for (phase, weights) in weights.chunks_exact_mut(taps).enumerate() {
            let distance = |tap: usize| (((tap + 1) * up) as f64 - (margin * up + phase) as f64) / period as f64;
            let row: Vec<f64> = (0..taps).map(|tap| windowed_sinc(distance(tap))).collect();
            let gain: f64 = row.iter().sum();
            weights.iter_mut().zip(row).for_each(|(weight, response)| *weight = (response / gain) as f32);
        }
        Ok(Self { up, down, weights, margin, isa })
    }

    /// How many samples `source_length` samples become.
    pub fn output_length(&self, source_length: u64) -> u64 {
        (source_length * self.up as u64).div_ceil(self.down as u64)
    }

    /// Resamples a whole signal.
    pub fn resample(&self, signal: &[f32]) -> Vec<f32> {
        if self.is_identity() || signal.is_empty() {
            return signal.to_vec();
        }
        let outputs = 0..self.output_length(signal.len() as u64);
        self.filter(&self.excerpt(signal, 0, &outputs).0, outputs)
    }

    pub(super) fn is_identity(&self) -> bool {
        self.up == self.down
    }

    /// The time of an output sample, in seconds.
    pub(super) fn time(&self, output: u64, source_rate: f64) -> f64 {
        output as f64 * self.down as f64 / (self.up as f64 * source_rate)
    }

    /// The source samples that lie within `outputs`.
    pub(super) fn span(&self, outputs: &Range<u64>) -> Range<u64> {
        let source = |output: u64| (output * self.down as u64).div_ceil(self.up as u64);
        source(outputs.start)..source(outputs.end)
    }

    /// How many source samples on each side of a span its outputs depend on.
    pub(super) fn margin(&self) -> u64 {
        self.margin as u64
    }

    /// Copies the span of `outputs` and its margins out of `held`, which starts at source sample `first`.
    ///
    /// Also returns where the span's real samples are in the copy. Margin that is absent or not finite is made up.
    pub(super) fn excerpt(&self, held: &[f32], first: u64, outputs: &Range<u64>) -> (Vec<f32>, Range<usize>) {
        let span = self.span(outputs);
        let (start, length) = ((span.start - first) as usize, (span.end - span.start) as usize);
        let own = &held[start.min(held.len())..held.len().min(start + length)];
        let nearby = &held[start.saturating_sub(self.margin)..held.len().min(start + length + self.margin)];
        let edge = nearby.len().min(2 * self.margin);
        let real = |index: Option<usize>| held.get(index?).copied().filter(|sample| sample.is_finite());

        let mut excerpt = Vec::with_capacity(length + 2 * self.margin);
        let level = mean(&nearby[..edge]);
        excerpt.extend((1..=self.margin).rev().map(|back| real(start.checked_sub(back)).unwrap_or(level)));
        excerpt.extend_from_slice(own);
        let level = mean(&nearby[nearby.len() - edge..]);
        excerpt.extend((own.len()..length + self.margin).map(|ahead| real(Some(start + ahead)).unwrap_or(level)));
        (excerpt, self.margin..self.margin + own.len())
    }

    /// Computes `outputs` from their [`excerpt`](Self::excerpt).
    pub(super) fn filter(&self, excerpt: &[f32], outputs: Range<u64>) -> Vec<f32> {
        let mut samples = vec![0.0; (outputs.end - outputs.start) as usize];
        let phase = (outputs.start * self.down as u64 % self.up as u64) as usize;
        let _mode = FlushDenormals::enable();
        self.isa.dispatch(Filter { resampler: self, excerpt, phase, samples: &mut samples });
        samples
    }
}

/// One dot product for each of `samples`, the first of which has this `phase`.
struct Filter<'a> {
    resampler: &'a Resampler,
    excerpt: &'a [f32],
    phase: usize,
    samples: &'a mut [f32],
}

impl Kernel for Filter<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { resampler: &Resampler { up, down, ref weights, margin, .. }, excerpt, mut phase, samples } = self;
        let (weights, taps, whole, fraction) = (&weights[..], 2 * margin, down / up, down % up);
        // The first tap is `margin - 1` before the sample at or before the output, and the span starts at or after it.
        let mut first_tap = usize::from(phase == 0);
        for sample in samples {
            let row = weights[phase * taps..][..taps].as_chunks::<ALIGNMENT>().0;
            let mut sums = [simd.splat(0.0); 2];
            for (weights, source) in row.iter().zip(excerpt[first_tap..][..taps].as_chunks::<ALIGNMENT>().0) {
                for vector in 0..ALIGNMENT / S::LANES {
                    let (at, sum) = (vector * S::LANES, &mut sums[vector % 2]);
                    *sum = simd.load(&weights[at..]).mul_add(simd.load(&source[at..]), *sum);
                }
            }
            *sample = (sums[0] + sums[1]).sum();
            phase += fraction;
            let carry = usize::from(phase >= up);
            phase -= carry * up;
            first_tap += whole + carry;
        }
    }
}

/// The mean of the samples that are finite.
fn mean(samples: &[f32]) -> f32 {
    let finite = samples.iter().copied().filter(|sample| sample.is_finite());
    (finite.clone().map(f64::from).sum::<f64>() / finite.count().max(1) as f64) as f32
}

/// The filter's response, up to a constant, at `distance` samples of the lower rate from its centre.
fn windowed_sinc(distance: f64) -> f64 {
    let reach = distance / ZERO_CROSSINGS as f64;
    if reach.abs() >= 1.0 || (distance != 0.0 && distance.fract() == 0.0) {
        return 0.0;
    }
    let sinc = if distance == 0.0 { 1.0 } else { (PI * distance).sin() / (PI * distance) };
    sinc * bessel_i0(KAISER_BETA * (1.0 - reach * reach).sqrt())
}

/// The power series, which is exact to 1e-12 up to [`KAISER_BETA`].
fn bessel_i0(x: f64) -> f64 {
    (1..=16).rev().fold(1.0, |sum, k| 1.0 + sum * (x * x / f64::from(4 * k * k)))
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
