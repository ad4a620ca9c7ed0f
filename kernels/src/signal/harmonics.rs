//! The level of each multiple of a fundamental in a spectrum, and that of the noise beside it.

use std::f32::consts::{LN_2, LOG10_E};
use std::ops::RangeInclusive;

use super::{Logarithm, extremes};
use crate::Isa;

/// How far the fundamental may be from its nominal frequency. Public grids stay within 1%.
const DRIFT: f32 = 0.01;
/// From one fundamental that is tried to the next, the last harmonic moves by this much of a bin.
const STEP: f32 = 0.25;
/// The noise next to a line is read this many cells from it. Nearer lies the line's own Hann lobe.
const BESIDE: RangeInclusive<f32> = 3.0..=8.0;
/// Noise alone reaches this many times its mean power. Lines below that only break ties in finding the fundamental.
const CHANCE: f32 = 8.0;
/// The least power that is told apart, as a share of the largest bin's.
const DEPTH: f32 = 1e-14;
const DECIBELS: f32 = 10.0 * LOG10_E;

/// Follows a fundamental that drifts about a known frequency, and measures its harmonics.
#[derive(Clone, Copy, Debug)]
pub struct Harmonics {
    /// The nominal fundamental, in bins. It is at least [`Self::FEWEST_CELLS`] cells.
    pub spacing: f32,
    /// The bins in a cell, which is the inverse of a frame's duration. Levels are true to 0.1 dB from 2 on.
    pub cell: f32,
    /// How many harmonics, from the fundamental on.
    pub count: usize,
    /// Whether the bins hold magnitudes rather than powers.
    pub magnitude: bool,
}

impl Harmonics {
    /// Harmonics that are closer than this many cells have no noise between them to measure.
    pub const FEWEST_CELLS: f32 = 8.0;

    /// The bins that the spectrum must have.
    pub fn bins(&self) -> usize {
        ((self.count as f32 * (1.0 + DRIFT) + 0.5) * self.spacing) as usize + 3
    }

    /// Floats of scratch that a run needs.
    pub fn scratch_len(&self) -> usize {
        self.bins() + self.count + (2 * self.half_spacing() + 1).max(self.count)
    }

    /// The fundamentals that are tried on each side of the nominal one.
    pub fn steps(&self) -> usize {
        (DRIFT * self.spacing * self.count as f32 / STEP) as usize
    }

    /// Writes the level of each harmonic to `lines`, with that of the noise beside it, in decibels.
    pub fn run(&self, isa: Isa, spectrum: &[f32], lines: &mut [[f32; 2]], scratch: &mut [f32]) {
        // Bins are held as fourth roots of their power, in which a Hann lobe is all but a parabola.
        let (roots, spare) = scratch.split_at_mut(self.bins());
        let (noises, spare) = spare.split_at_mut(self.count);
        let spectrum = &spectrum[..roots.len()];
        let peak = extremes(isa, spectrum)[1].clamp(f32::MIN_POSITIVE, f32::MAX / 4.0);
        let gain = peak.recip();
        roots.iter_mut().zip(spectrum).for_each(|(root, bin)| *root = (bin * gain).sqrt());
        if !self.magnitude {
            roots.iter_mut().for_each(|root| *root = root.sqrt());
        }
        for (harmonic, noise) in (1..).zip(&mut *noises) {
            *noise = self.median_noise(roots, harmonic, spare);
        }
        let fundamental = self.follow(isa, roots, noises, &mut spare[..self.count]);
        for (harmonic, (line, noise)) in (1..).zip(lines.iter_mut().zip(noises)) {
            let place = fundamental * harmonic as f32;
            *line = [crest(roots, place), noise.max(self.noise_beside(roots, place))];
        }
        let (values, peak_db) =
            (lines.as_flattened_mut(), DECIBELS * peak.ln() * if self.magnitude { 2.0 } else { 1.0 });
        Logarithm { offset: 0.0, floor: DEPTH, scale: DECIBELS }.apply(isa, values);
        values.iter_mut().for_each(|value| *value += peak_db);
    }

    fn half_spacing(&self) -> usize {
        (self.spacing / 2.0) as usize
    }

    /// The noise around a harmonic, which no single tone can raise. The median of noise's power is ln 2 of its mean.
    fn median_noise(&self, roots: &[f32], harmonic: usize, spare: &mut [f32]) -> f32 {
        let (half, centre) = (self.half_spacing(), (harmonic as f32 * self.spacing).round() as usize);
        let around = &mut spare[..=2 * half];
        around.copy_from_slice(&roots[centre - half..=centre + half]);
        (around.select_nth_unstable_by(half, f32::total_cmp).1.powi(4) / LN_2).max(DEPTH)
    }

    /// The noise close to a line, which a voice or an engine that passes over it raises.
    fn noise_beside(&self, roots: &[f32], place: f32) -> f32 {
        let [near, far] = [BESIDE.start(), BESIDE.end()].map(|cells| (cells * self.cell) as usize);
        let centre = place.round() as usize;
        let offsets = near + 1..=far.min(self.half_spacing());
        let count = 2 * offsets.clone().count();
        offsets.map(|offset| roots[centre - offset].powi(4) + roots[centre + offset].powi(4)).sum::<f32>()
            / count as f32
    }

    /// The fundamental, in bins, whose harmonics stand furthest above the noise.
    ///
    /// They are summed in decibels, so that one loud tone from elsewhere cannot outvote the rest.
    fn follow(&self, isa: Isa, roots: &[f32], noises: &[f32], ratios: &mut [f32]) -> f32 {
        let (steps, step) = (self.steps() as isize, STEP / self.count as f32);
        let (mut best, mut most) = (self.spacing, f32::MIN);
        for fundamental in (-steps..=steps).map(|index| self.spacing + index as f32 * step) {
            for (harmonic, (ratio, noise)) in (1..).zip(ratios.iter_mut().zip(noises)) {
                let above = crest(roots, fundamental * harmonic as f32) / noise;
                *ratio = above.max(CHANCE + 0.1 * above);
            }
            Logarithm { offset: 0.0, floor: 1.0, scale: 1.0 }.apply(isa, ratios);
            let total: f32 = ratios.iter().sum();
            if total > most {
                (best, most) = (fundamental, total);
            }
        }
        best
    }
}

/// The power at `place`, on a parabola through the three nearest roots.
fn crest(roots: &[f32], place: f32) -> f32 {
    let bin = (place + 0.5) as usize;
    let offset = place - bin as f32;
    let [before, at, after] = [roots[bin - 1], roots[bin], roots[bin + 1]];
    (at + offset * (after - before) / 2.0 + offset * offset * (before + after - 2.0 * at) / 2.0).powi(4)
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;
    use crate::AlignedFloats;
    use crate::signal::Periodogram;

    const RATE: usize = 2_000;
    const FFT: usize = 4_096;

    /// The levels and noises of 12 harmonics of 50 Hz, in a second of tones (hertz, RMS in dB) and white noise.
    fn measure(isa: Isa, tones: &[(f64, f64)], noise_rms: f64, magnitude: bool) -> [Vec<f32>; 2] {
        let mut random = fastrand::Rng::with_seed(1);
        let tone =
            |n: f64, &(hertz, db): &(f64, f64)| (2.0 * 10_f64.powf(db / 10.0)).sqrt() * (TAU * hertz * n + hertz).sin();
        let mut noise = || noise_rms * 12_f64.sqrt() * (random.f64() - 0.5);
        let sample = |n| (tones.iter().map(|each| tone(n as f64 / RATE as f64, each)).sum::<f64>() + noise()) as f32;
        let samples: Vec<_> = (0..RATE).map(sample).collect();
        let hann = |n| ((1.0 - (TAU * n as f64 / RATE as f64).cos()) * 2_f64.sqrt() / RATE as f64) as f32;
        let periodogram = Periodogram::new(isa, &(0..RATE).map(hann).collect::<Vec<_>>(), FFT, magnitude);

        let cell = FFT as f32 / RATE as f32;
        let kernel = Harmonics { spacing: 50.0 * cell, cell, count: 12, magnitude };
        let (mut spectrum, mut lines) = (vec![0.0; kernel.bins()], [[0.0; 2]; 12]);
        periodogram.run(&samples, &mut spectrum, &mut AlignedFloats::zeroed(periodogram.scratch_len()));
        kernel.run(isa, &spectrum, &mut lines, &mut vec![f32::NAN; kernel.scratch_len()]);
        [0, 1].map(|part| lines.iter().map(|line| line[part]).collect())
    }

    #[test]
    fn levels_are_those_of_the_tones_wherever_the_mains_is() {
        let level = |harmonic: usize| -3.0 * harmonic as f64 - 15.0 * (harmonic % 2) as f64;
        for (isa, magnitude) in Isa::available().flat_map(|isa| [(isa, false), (isa, true)]) {
            for mains in [49.52, 49.87, 50.0, 50.03, 50.31, 50.48] {
                let tones: Vec<_> = (1..=12).map(|harmonic| (mains * harmonic as f64, level(harmonic))).collect();
                let [levels, _] = measure(isa, &tones, 1e-5, magnitude);
                for (harmonic, found) in (1..).zip(levels) {
                    assert!((f64::from(found) - level(harmonic)).abs() < 0.1, "{isa}: {harmonic} x {mains}: {found}");
                }
            }
        }
    }

    #[test]
    fn harmonics_that_are_only_noise_do_not_pull_the_fundamental() {
        for mains in (0..20).map(|step| 49.8 + 0.02 * f64::from(step)) {
            let [levels, _] = measure(Isa::best(), &[(2.0 * mains, -10.0)], 0.01, false);
            assert!((levels[1] + 10.0).abs() < 0.1, "{mains}: {}", levels[1]);
        }
    }

    #[test]
    fn noise_has_its_textbook_level_and_a_louder_tone_nearby_counts_as_noise() {
        // A Hann bin takes in 1.5 Hz of the 1,000.
        let expected = 10.0 * (0.01_f32 * 1.5 / 1_000.0).log10();
        let hum = [2.0, 4.0, 6.0, 8.0].map(|harmonic| (50.2 * harmonic, -20.0));
        let [levels, noises] = measure(Isa::best(), &[&hum[..], &[(496.0, 0.0)]].concat(), 0.1, false);
        let mean = noises[..8].iter().sum::<f32>() / 8.0;
        assert!((0.0..2.0).contains(&(mean - expected)), "{mean} is not {expected}");
        assert!([1, 3, 5, 7].iter().all(|&index| (levels[index] + 20.0).abs() < 1.0), "{levels:?}");
        assert!(noises[9] > levels[9] + 10.0, "{levels:?} in {noises:?}");
    }

    #[test]
    fn any_spectrum_is_safe_and_a_nan_is_passed_on() {
        for (spacing, cell, count) in [(8.0, 1.0, 1), (8.9, 1.1, 200), (102.4, 2.048, 40), (1_000.5, 3.9, 3)] {
            let kernel = Harmonics { spacing, cell, count, magnitude: false };
            for slope in [0.0, 1.0, -1.0, f32::NAN] {
                let spectrum: Vec<_> = (0..kernel.bins()).map(|bin| slope * (bin as f32).powi(4)).collect();
                let mut lines = vec![[0.0; 2]; count];
                kernel.run(Isa::best(), &spectrum, &mut lines, &mut vec![0.0; kernel.scratch_len()]);
                assert!(slope < 0.0 || lines.as_flattened().iter().all(|value| value.is_nan() == slope.is_nan()));
            }
        }
    }
}
