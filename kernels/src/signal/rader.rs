//! Rader's transform of a prime length: ordered by the powers of a generator, its points form a circular convolution.

use num_complex::Complex32;
use rustfft::FftPlanner;

use super::complex::{Complex, as_complex, root_of_unity};
use super::fft::Fft;
use crate::simd::Simd;

pub(super) struct Rader {
    /// Every point but the first, as the powers of a generator.
    order: Vec<usize>,
    fft: Fft,
    /// The spectrum of the roots of unity in that order.
    gains: Vec<[f32; 2]>,
}

impl Rader {
    pub fn new(prime: usize) -> Self {
        let powers = |base: u64| {
            let next =
                move |&power: &usize| Some((power as u64 * base % prime as u64) as usize).filter(|&next| next != 1);
            std::iter::successors(Some(1), next)
        };
        let generator = (2..).find(|&base| powers(base).count() == prime - 1).expect("every prime has a generator");
        let (order, fft) = (powers(generator).collect::<Vec<_>>(), Fft::new(convolution_len(prime)));

        let (len, period) = (fft.len(), prime - 1);
        let mut roots = vec![Complex32::ZERO; len];
        for lag in 0..period {
            for (point, power) in [(lag, (period - lag) % period), ((len - lag) % len, lag)] {
                let [re, im] = root_of_unity(order[power], prime);
                roots[point] = Complex32::new(re, im) / len as f32;
            }
        }
        FftPlanner::new().plan_fft_forward(len).process(&mut roots);
        Self { order, gains: roots.iter().map(|gain| [gain.re, gain.im]).collect(), fft }
    }

    /// Roughly the arithmetic operations in one transform.
    pub fn work(prime: usize) -> u64 {
        3 * Fft::work(convolution_len(prime))
    }

    /// Complex vectors of spare room that a run needs.
    pub fn buffer_len(&self) -> usize {
        2 * self.fft.len()
    }

    /// Transforms the points that lie `stride` apart in `legs`.
    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, legs: &mut [Complex<S::Vector>], stride: usize, spare: &mut [f32]) {
        let Self { order, fft, gains } = self;
        let (forward, backward) = spare.split_at_mut(2 * S::LANES * fft.len());
        forward.fill(0.0);
        let points = as_complex(simd, forward);
        for (&place, &leg) in fft.inputs.iter().zip(order) {
            points[place as usize] = legs[leg * stride];
        }
        fft.run(simd, forward);
        let (spectrum, products) = (as_complex(simd, forward), as_complex(simd, backward));
        for ((&from, &to), gain) in fft.outputs.iter().zip(&fft.inputs).zip(gains) {
            products[to as usize] = spectrum[from as usize].times(Complex::splat(simd, gain));
        }
        // Bin 0 is at place 0, and whatever is added to it is added to every output.
        (products[0], legs[0]) = (products[0] + legs[0], legs[0] + spectrum[0]);
        fft.run(simd, backward);
        // A forward transform read backwards is the inverse, and the outputs come in the inverse order too.
        let points = as_complex(simd, backward);
        legs[stride] = points[0];
        for (&leg, &place) in order[1..].iter().rev().zip(fft.outputs.iter().rev()) {
            legs[leg * stride] = points[place as usize];
        }
    }
}

/// The convolution's own length if that is quick, or else a quick one that is too long to wrap round.
fn convolution_len(prime: usize) -> usize {
    if Fft::quick_len(prime - 1, 1) == prime - 1 { prime - 1 } else { Fft::quick_len(2 * prime - 3, 1) }
}
