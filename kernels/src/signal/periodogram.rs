//! The mean spectrum of a few long frames, which is fine enough to tell a tone from the noise beside it.

use super::{Conditioning, Level, Spectrum, extremes};
use crate::simd::{Kernel, Simd, Vector};
use crate::{ALIGNMENT, AlignedFloats, Isa};

/// Averages the power spectra of frames that cover a series and overlap by at least half.
pub struct Periodogram {
    isa: Isa,
    spectrum: Spectrum,
    /// Zeros extend it to whole vectors.
    taper: AlignedFloats,
    frame: usize,
    fft: usize,
    magnitude: bool,
}

impl Periodogram {
    /// Each frame loses its mean, is weighed by `taper`, and is extended by zeros to `fft`, a multiple of
    /// [`ALIGNMENT`]. With `magnitude`, a bin holds the root of the mean power.
    pub fn new(isa: Isa, taper: &[f32], fft: usize, magnitude: bool) -> Self {
        assert!((1..=fft).contains(&taper.len()));
        let mut padded = AlignedFloats::zeroed(taper.len().next_multiple_of(ALIGNMENT));
        padded[..taper.len()].copy_from_slice(taper);
        Self { isa, spectrum: Spectrum::new(isa, fft), taper: padded, frame: taper.len(), fft, magnitude }
    }

    /// How many frames of `frame` samples cover a series of `len`, which is at least as long.
    pub fn frames(len: usize, frame: usize) -> usize {
        (2 * (len - frame)).div_ceil(frame) + 1
    }

    /// Floats of scratch that a run needs, starting on a cache line.
    pub fn scratch_len(&self) -> usize {
        3 * self.fft + self.spectrum.scratch_len()
    }

    /// Fills `bins` with the lowest bins of the spectrum of `series`.
    pub fn run(&self, series: &[f32], bins: &mut [f32], scratch: &mut [f32]) {
        let (frame, scratch) = scratch.split_at_mut(self.fft);
        let (parts, scratch) = scratch.split_at_mut(2 * self.fft);
        let (real, imaginary) = parts.split_at_mut(self.fft);
        let (real, imaginary) = (&mut real[..bins.len()], &mut imaginary[..bins.len()]);
        // Squares are taken of values near 1, so a magnitude is right even where its power would not fit in a float.
        let [low, high] = extremes(self.isa, series);
        let span = (high - low).clamp(f32::MIN_POSITIVE, f32::MAX / 4.0);
        let frames = Self::frames(series.len(), self.frame);
        bins.fill(0.0);
        for index in 0..frames {
            let start = ((series.len() - self.frame) as u64 * index as u64 / (frames as u64 - 1).max(1)) as usize;
            Conditioning { level: Level::Mean, pre_emphasis: 0.0 }.apply(
                self.isa,
                &series[start..][..self.frame],
                frame,
            );
            self.isa.dispatch(Weigh { taper: &self.taper, frame });
            self.spectrum.run(frame, span.recip(), [real, imaginary], scratch);
            self.isa.dispatch(AddPower { real, imaginary, share: (frames as f32).recip(), bins });
        }
        if self.magnitude {
            bins.iter_mut().for_each(|bin| *bin = bin.sqrt() * span);
        } else {
            bins.iter_mut().for_each(|bin| *bin = *bin * span * span);
        }
    }
}

struct Weigh<'a> {
    taper: &'a [f32],
    frame: &'a mut [f32],
}

impl Kernel for Weigh<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        for (samples, weights) in self.frame.chunks_exact_mut(S::LANES).zip(self.taper.chunks_exact(S::LANES)) {
            (simd.load(samples) * simd.load(weights)).store(samples);
        }
    }
}

struct AddPower<'a> {
    real: &'a [f32],
    imaginary: &'a [f32],
    share: f32,
    bins: &'a mut [f32],
}

impl Kernel for AddPower<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let parts = self.real.chunks(S::LANES).zip(self.imaginary.chunks(S::LANES));
        for (bins, (real, imaginary)) in self.bins.chunks_mut(S::LANES).zip(parts) {
            let (real, imaginary) = (simd.load_or(real, 0.0), simd.load_or(imaginary, 0.0));
            let power = real.mul_add(real, imaginary * imaginary);
            power.mul_add(simd.splat(self.share), simd.load_or(bins, 0.0)).store(bins);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;

    fn run(kernel: &Periodogram, series: &[f32], bins: usize) -> Vec<f32> {
        let (mut found, mut scratch) = (vec![f32::NAN; bins], AlignedFloats::zeroed(kernel.scratch_len()));
        scratch.fill(f32::NAN);
        kernel.run(series, &mut found, &mut scratch);
        found
    }

    fn naive(series: &[f32], taper: &[f32], starts: &[usize], fft: usize, bin: usize) -> f64 {
        let power = |&start: &usize| {
            let frame = || series[start..][..taper.len()].iter().map(|&sample| f64::from(sample));
            let mean = frame().sum::<f64>() / taper.len() as f64;
            let part = |wave: fn(f64) -> f64| {
                let turn = |n: usize| wave(TAU * (n * bin) as f64 / fft as f64);
                frame().enumerate().map(|(n, sample)| (sample - mean) * f64::from(taper[n]) * turn(n)).sum::<f64>()
            };
            part(f64::cos).powi(2) + part(f64::sin).powi(2)
        };
        starts.iter().map(power).sum::<f64>() / starts.len() as f64
    }

    #[test]
    fn bins_match_a_naive_transform_at_any_scale() {
        let mut random = fastrand::Rng::with_seed(1);
        let cases: [(_, _, _, &[usize]); 4] =
            [(16, 16, 16, &[0]), (37, 37, 80, &[0]), (100, 50, 128, &[0, 25, 50]), (70, 33, 48, &[0, 12, 24, 37])];
        for ((len, frame, fft, starts), isa) in
            cases.into_iter().flat_map(|case| Isa::available().map(move |isa| (case, isa)))
        {
            for (scale, magnitude) in [(1.0, false), (1e-10, false), (1e-28, true), (1e28, true)] {
                let series: Vec<_> = (0..len).map(|_| scale * (3.0 + random.f32())).collect();
                let taper: Vec<_> = (0..frame).map(|_| random.f32()).collect();
                let found = run(&Periodogram::new(isa, &taper, fft, magnitude), &series, fft / 2 - 1);
                for (bin, found) in found.into_iter().enumerate() {
                    let found = f64::from(found).powi(1 + i32::from(magnitude));
                    let error = (found - naive(&series, &taper, starts, fft, bin)) / f64::from(scale).powi(2);
                    assert!(error.abs() < 1e-4, "{isa}, {len} samples of {scale}, bin {bin}: {error}");
                }
            }
        }
    }

    #[test]
    fn a_constant_has_no_spectrum_and_a_nan_spoils_every_bin() {
        for isa in Isa::available() {
            let (kernel, mut series) = (Periodogram::new(isa, &[1.0; 32], 64, true), [2.0; 32]);
            assert_eq!(run(&kernel, &series, 33), [0.0; 33]);
            series[7] = f32::NAN;
            assert!(run(&kernel, &series, 33).iter().all(|bin| bin.is_nan()));
        }
    }
}
