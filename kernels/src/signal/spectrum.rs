//! The spectrum of one long signal, by rustfft.
//!
//! [`Fft`](super::Fft) is quicker only when each lane has a signal of its own. rustfft picks its own instructions.

use std::sync::Arc;

use num_complex::Complex32;
use realfft::{RealFftPlanner, RealToComplex};

use crate::simd::{Kernel, Simd};
use crate::{ALIGNMENT, Isa};

/// The discrete Fourier transform of real signals of one length.
pub struct Spectrum {
    isa: Isa,
    fft: Arc<dyn RealToComplex<f32>>,
}

impl Spectrum {
    /// For `len` samples, a multiple of [`ALIGNMENT`].
    pub fn new(isa: Isa, len: usize) -> Self {
        assert!(len > 0 && len.is_multiple_of(ALIGNMENT));
        Self { isa, fft: RealFftPlanner::new().plan_fft_forward(len) }
    }

    pub(super) fn len(&self) -> usize {
        self.fft.len()
    }

    /// Floats of scratch that a run needs, starting on a cache line.
    pub fn scratch_len(&self) -> usize {
        self.fft.len() + self.bins_len() + 2 * self.fft.get_scratch_len()
    }

    /// Writes the real and imaginary parts of the spectrum of `gain · signal`, for as many bins as `parts` hold, up to
    /// the middle one.
    pub fn run(&self, signal: &[f32], gain: f32, parts: [&mut [f32]; 2], scratch: &mut [f32]) {
        self.isa.dispatch(Run { spectrum: self, signal, gain, parts, scratch });
    }

    /// The bins of `signal` up to the middle one. It spoils the signal, and needs that much less `scratch` than a run.
    pub(super) fn lower_half<'a>(&self, signal: &mut [f32], scratch: &'a mut [f32]) -> &'a [[f32; 2]] {
        let scratch: &mut [Complex32] = bytemuck::cast_slice_mut(&mut scratch[..self.scratch_len() - self.len()]);
        let (bins, rest) = scratch.split_at_mut(self.bins_len() / 2);
        let bins = &mut bins[..=self.len() / 2];
        self.fft.process_with_scratch(signal, bins, rest).expect("the buffers were cut to its lengths");
        bytemuck::cast_slice(bins)
    }

    /// Floats for the bins up to the middle, in whole cache lines.
    fn bins_len(&self) -> usize {
        self.fft.len() + ALIGNMENT
    }
}

/// A kernel only so that the compiler vectorises its copies with the widest instructions.
struct Run<'a> {
    spectrum: &'a Spectrum,
    signal: &'a [f32],
    gain: f32,
    parts: [&'a mut [f32]; 2],
    scratch: &'a mut [f32],
}

impl Kernel for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        let Self { spectrum, signal, gain, parts: [re, im], scratch } = self;
        let (scaled, rest) = scratch.split_at_mut(spectrum.len());
        for (scaled, sample) in scaled.iter_mut().zip(&signal[..spectrum.len()]) {
            *scaled = sample * gain;
        }
        for ((re, im), bin) in re.iter_mut().zip(im).zip(spectrum.lower_half(scaled, rest)) {
            [*re, *im] = *bin;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::complex::root_of_unity;
    use super::*;
    use crate::AlignedFloats;

    #[test]
    fn any_number_of_bins_matches_the_definition() {
        let mut random = fastrand::Rng::with_seed(1);
        for (len, bins) in [(16, 9), (16, 3), (64, 33), (80, 41), (16 * 23, 150)] {
            let signal: Vec<_> = (0..len).map(|_| random.f32() - 0.5).collect();
            let exact = |bin: usize, part: usize| -> f32 {
                (0..len).map(|point| 2.0 * signal[point] * root_of_unity(bin * point, len)[part]).sum()
            };
            for isa in Isa::available() {
                let spectrum = Spectrum::new(isa, len);
                let [mut re, mut im, mut scratch] = [bins, bins, spectrum.scratch_len()].map(AlignedFloats::zeroed);
                spectrum.run(&signal, 2.0, [&mut re, &mut im], &mut scratch);
                for bin in 0..bins {
                    let error = (re[bin] - exact(bin, 0)).hypot(im[bin] - exact(bin, 1));
                    assert!(error < 2e-6 * (len as f32).sqrt(), "{isa}, bin {bin} of {len}: {error}");
                }
            }
        }
    }
}
