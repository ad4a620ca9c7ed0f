//! The spectrum of one long signal, computed in all lanes.
//!
//! Lane p takes every `LANES`-th sample from p on, which is how the samples already lie in memory. After one FFT of
//! those, a twiddle factor and a transposition, an FFT of `LANES` points finishes `LANES` bins at a time.

use super::complex::{Complex, as_complex, root_of_unity};
use super::fft::Fft;
use super::square::zeros;
use crate::AlignedFloats;
use crate::simd::{Simd, Vector};

pub(super) struct Spectrum {
    along: Fft,
    across: Fft,
    /// A complex vector for each bin of `along`.
    twiddles: AlignedFloats,
}

impl Spectrum {
    /// For `len` samples, a multiple of `lanes`.
    pub fn new(len: usize, lanes: usize) -> Self {
        let mut twiddles = AlignedFloats::zeroed(2 * len);
        for (bin, vectors) in twiddles.chunks_exact_mut(2 * lanes).enumerate() {
            for lane in 0..lanes {
                [vectors[lane], vectors[lanes + lane]] = root_of_unity(bin * lane, len);
            }
        }
        Self { along: Fft::new(len / lanes), across: Fft::new(lanes), twiddles }
    }

    pub fn scratch_len(&self) -> usize {
        2 * (self.along.buffer_len + self.across.buffer_len) * self.across.len()
    }

    /// Writes the real and imaginary parts of the spectrum of `gain · signal`.
    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, signal: &[f32], gain: f32, [re, im]: [&mut [f32]; 2], scratch: &mut [f32]) {
        let (across, along) = scratch.split_at_mut(2 * self.across.buffer_len * S::LANES);
        let points = as_complex(simd, along);
        for (&place, samples) in self.along.inputs.iter().zip(signal.chunks_exact(S::LANES)) {
            points[place as usize] = Complex { re: simd.load(samples) * simd.splat(gain), im: simd.splat(0.0) };
        }
        self.along.run(simd, along);
        let bins = self.along.outputs.chunks(S::LANES).zip(self.twiddles.chunks(2 * S::LANES * S::LANES));
        for (index, (places, twiddles)) in bins.enumerate() {
            let (points, mut reals, mut imaginaries) = (as_complex(simd, along), zeros(simd), zeros(simd));
            for (row, (&place, twiddle)) in places.iter().zip(twiddles.chunks_exact(2 * S::LANES)).enumerate() {
                let twiddle = Complex { re: simd.load(twiddle), im: simd.load(&twiddle[S::LANES..]) };
                Complex { re: reals[row], im: imaginaries[row] } = points[place as usize].times(twiddle);
            }
            S::Vector::transpose(&mut reals);
            S::Vector::transpose(&mut imaginaries);
            let points = as_complex(simd, across);
            for (row, &place) in self.across.inputs[..S::LANES].iter().enumerate() {
                points[place as usize] = Complex { re: reals[row], im: imaginaries[row] };
            }
            self.across.run(simd, across);
            let points = as_complex(simd, across);
            for (row, &place) in self.across.outputs.iter().enumerate() {
                let first = row * self.along.len() + index * S::LANES;
                points[place as usize].re.store(&mut re[first..][..places.len()]);
                points[place as usize].im.store(&mut im[first..][..places.len()]);
            }
        }
    }
}
