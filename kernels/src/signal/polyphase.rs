//! The arithmetic of changing a signal's rate by `up / down`, with the filter of SciPy's `resample_poly`.

use std::f64::consts::PI;

use crate::simd::{Kernel, Simd, Vector};
use crate::{ALIGNMENT, AlignedFloats, Isa};

/// The filter reaches this many samples, at the lower rate, to each side.
const ZERO_CROSSINGS: usize = 10;
const KAISER_BETA: f64 = 5.0;

/// A Kaiser-windowed sinc that cuts off at the lower Nyquist frequency.
///
/// Output `n` lies `n * down / up` source samples into the signal. Its *phase* is the fraction of that position, in
/// steps of `1 / up`. Each phase has a row of weights, which sums to one so that a DC offset passes unchanged.
#[derive(Debug)]
pub struct Polyphase {
    up: usize,
    down: usize,
    /// For each of the `up` phases, the weights of the source samples from `margin` before the output's position.
    weights: AlignedFloats,
    margin: usize,
    isa: Isa,
}

impl Polyphase {
    /// Designs the filter that gives `up` samples for every `down`.
    pub fn new(isa: Isa, up: usize, down: usize) -> Self {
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
        Self { up, down, weights, margin, isa }
    }

    /// How far the weights reach to either side, in source samples.
    pub fn margin(&self) -> usize {
        self.margin
    }

    /// Computes `outputs`, the first of which has this `phase`.
    ///
    /// `source` holds the samples from the first output's position up to that of the output after the last, with
    /// [`margin`](Self::margin) more on each side.
    pub fn run(&self, source: &[f32], phase: usize, outputs: &mut [f32]) {
        self.isa.dispatch(DotProducts { polyphase: self, source, phase, outputs });
    }
}

struct DotProducts<'a> {
    polyphase: &'a Polyphase,
    source: &'a [f32],
    phase: usize,
    outputs: &'a mut [f32],
}

impl Kernel for DotProducts<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { polyphase: &Polyphase { up, down, ref weights, margin, .. }, source, mut phase, outputs } = self;
        let (weights, taps, whole, fraction) = (&weights[..], 2 * margin, down / up, down % up);
        // The first tap is `margin - 1` before the sample at or before the output, and the span starts at or after it.
        let mut first_tap = usize::from(phase == 0);
        for output in outputs {
            let row = weights[phase * taps..][..taps].as_chunks::<ALIGNMENT>().0;
            let mut sums = [simd.splat(0.0); 2];
            for (weights, samples) in row.iter().zip(source[first_tap..][..taps].as_chunks::<ALIGNMENT>().0) {
                for vector in 0..ALIGNMENT / S::LANES {
                    let (at, sum) = (vector * S::LANES, &mut sums[vector % 2]);
                    *sum = simd.load(&weights[at..]).mul_add(simd.load(&samples[at..]), *sum);
                }
            }
            *output = (sums[0] + sums[1]).sum();
            phase += fraction;
            let carry = usize::from(phase >= up);
            phase -= carry * up;
            first_tap += whole + carry;
        }
    }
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
