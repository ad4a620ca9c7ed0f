//! The figures that transformer engineers read from a window's spectrum.

use std::f64::consts::TAU;
use std::str::FromStr;

use corehum_kernels::signal::Periodogram;
use corehum_kernels::{AlignedFloats, FlushDenormals, Isa};
use serde::{Deserialize, Serialize};

use crate::error::Error;

/// Harmonics of the mains are counted up to here.
const HIGHEST_HARMONIC_HZ: f32 = 2_000.0;
/// How far the mains may be from its nominal frequency.
const MAINS_DRIFT: f32 = 0.004;
/// The spectrum is averaged over frames of at least this length, if the window allows.
const FRAME_SECONDS: f32 = 0.25;
/// Bins on each side of a tone that a Hann window spreads it over.
const MAIN_LOBE: f32 = 2.0;

/// The frequency of the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub enum Mains {
    /// 50 Hz.
    Hz50,
    /// 60 Hz.
    Hz60,
}

impl From<Mains> for u32 {
    fn from(mains: Mains) -> Self {
        if mains == Mains::Hz50 { 50 } else { 60 }
    }
}

impl TryFrom<u32> for Mains {
    type Error = &'static str;

    fn try_from(hertz: u32) -> Result<Self, Self::Error> {
        [Self::Hz50, Self::Hz60].into_iter().find(|&mains| u32::from(mains) == hertz).ok_or("the mains is 50 or 60 Hz")
    }
}

impl FromStr for Mains {
    type Err = &'static str;

    fn from_str(hertz: &str) -> Result<Self, Self::Err> {
        Self::try_from(hertz.parse().unwrap_or(0))
    }
}

/// One window's figures, all taken after its mean is removed. The powers of several channels are added up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Indicators {
    /// The RMS in decibels, where 0 is an RMS of 1: full scale for PCM, and the data's own unit otherwise.
    pub level_db: f32,
    /// The mains frequency that the next two refer to.
    pub mains_hz: Mains,
    /// The share of the energy at twice the mains frequency, where a healthy core hums. From 0 to 1.
    pub twice_mains_share: f32,
    /// The energy at odd multiples of the mains frequency over that at even ones, up to 2 kHz.
    pub odd_even_ratio: f32,
    /// The frequency of the spectrum's highest peak.
    pub peak_hz: f32,
}

/// Measures [`Indicators`]. It stands apart from a [`Session`](crate::Session), so a diagnosis never pays for it.
///
/// Making one allocates; measuring does not.
pub struct Meter {
    rate: f32,
    window: usize,
    channels: usize,
    mains: Option<Mains>,
    /// Samples in a frame.
    frame: usize,
    periodogram: Periodogram,
    scratch: AlignedFloats,
    /// The spectrum of one channel.
    magnitudes: Vec<f32>,
    /// The mean spectrum, scaled to sum to 1.
    shares: Vec<f32>,
}

impl Meter {
    pub(crate) fn for_signal(isa: Isa, rate: f32, window: usize, channels: usize, mains: Option<Mains>) -> Self {
        let size = (((rate * FRAME_SECONDS) as usize).min(window).clamp(64, 1 << 16)).next_power_of_two();
        let frame = size.min(window);
        let taper: Vec<_> =
            (0..frame).map(|n| (0.5 - 0.5 * (TAU * (n as f64 + 0.5) / frame as f64).cos()) as f32).collect();
        let periodogram = Periodogram::new(isa, &taper, size, true);
        let (scratch, shares) = (AlignedFloats::zeroed(periodogram.scratch_len()), vec![0.0; size / 2 + 1]);
        Self { rate, window, channels, mains, frame, periodogram, scratch, magnitudes: shares.clone(), shares }
    }

    /// The figures for one window at the plan's rate, or `None` if it is constant or not finite.
    pub fn measure(&mut self, samples: &[f32]) -> Result<Option<Indicators>, Error> {
        Error::require_length("samples in a window", self.window * self.channels, samples.len())?;
        let _mode = FlushDenormals::enable();
        let power = |channel: &[f32]| {
            let mean = average(channel, |sample| sample);
            average(channel, |sample| (sample - mean).powi(2))
        };
        let rms = samples.chunks(self.window).map(power).sum::<f64>().sqrt();
        if !((rms as f32).is_normal() && self.find_shares(samples, rms as f32)) {
            return Ok(None);
        }
        // Every sixth even harmonic of 50 Hz is one of 60 Hz too, so only the first four tell the two apart.
        let hum = |mains| [2, 4, 6, 8].into_iter().map(|harmonic| self.share(mains, harmonic)).sum::<f32>();
        let mains = self.mains.unwrap_or(if hum(Mains::Hz60) > hum(Mains::Hz50) { Mains::Hz60 } else { Mains::Hz50 });
        let pairs = (HIGHEST_HARMONIC_HZ.min(self.rate / 2.0) as u32) / (2 * u32::from(mains));
        let total = |offset| (1..=pairs).map(|pair| self.share(mains, 2 * pair - offset)).sum::<f32>();
        Ok(Some(Indicators {
            level_db: 20.0 * rms.log10() as f32,
            mains_hz: mains,
            twice_mains_share: self.share(mains, 2).min(1.0),
            odd_even_ratio: total(1) / total(0).max(1e-12),
            peak_hz: self.peak_hz(),
        }))
    }

    /// The hertz and the decibels of each multiple of the mains, in the window that has just given `found`.
    pub fn harmonics(&self, found: Indicators) -> impl Iterator<Item = (f32, f32)> {
        let mains_hz = u32::from(found.mains_hz);
        (1..=HIGHEST_HARMONIC_HZ.min(self.rate / 2.0) as u32 / mains_hz).map(move |harmonic| {
            ((harmonic * mains_hz) as f32, found.level_db + 10.0 * self.share(found.mains_hz, harmonic).log10())
        })
    }

    /// False if the spectrum overflows.
    fn find_shares(&mut self, samples: &[f32], rms: f32) -> bool {
        self.shares.fill(0.0);
        for channel in samples.chunks(self.window) {
            self.periodogram.run(channel, &mut self.magnitudes, &mut self.scratch);
            let bins = self.shares.iter_mut().zip(&self.magnitudes);
            bins.for_each(|(share, magnitude)| *share += (magnitude / rms).powi(2));
        }
        // Every other bin stands for its mirror image too.
        let nyquist = self.shares.len() - 1;
        [0, nyquist].into_iter().for_each(|bin| self.shares[bin] /= 2.0);
        let total: f32 = self.shares.iter().sum();
        self.shares.iter_mut().for_each(|share| *share /= total);
        total.is_normal()
    }

    fn bin_hz(&self) -> f32 {
        self.rate / (2 * (self.shares.len() - 1)) as f32
    }

    fn share(&self, mains: Mains, harmonic: u32) -> f32 {
        let mains = u32::from(mains) as f32;
        let centre = mains * harmonic as f32;
        let reach = (MAIN_LOBE * self.rate / self.frame as f32 + MAINS_DRIFT * centre).min(mains / 2.0);
        let [first, end] = [centre - reach, centre + reach].map(|hertz| (hertz / self.bin_hz()).ceil() as usize);
        self.shares.iter().take(end).skip(first).fold(0.0, |total, share| total + share)
    }

    /// The top of a parabola through the logarithms of the highest bin and its neighbours.
    fn peak_hz(&self) -> f32 {
        let shares = &self.shares;
        let peak = (1..shares.len()).fold(1, |peak, bin| if shares[bin] > shares[peak] { bin } else { peak });
        let Some(&[before, top, after]) = shares.get(peak - 1..peak + 2) else { return self.rate / 2.0 };
        let offset = 0.5 * (before / after).ln() / (before * after / (top * top)).ln();
        (peak as f32 + if offset.abs() <= 0.5 { offset } else { 0.0 }) * self.bin_hz()
    }
}

/// The mean of `term` over `samples`, in double precision and in separate sums so that the loop vectorises.
fn average(samples: &[f32], term: impl Fn(f64) -> f64) -> f64 {
    let mut sums = [0.0; 8];
    let mut add = |chunk: &[f32]| sums.iter_mut().zip(chunk).for_each(|(sum, &sample)| *sum += term(sample.into()));
    let (chunks, rest) = samples.as_chunks::<8>();
    chunks.iter().for_each(|chunk| add(chunk));
    add(rest);
    sums.iter().sum::<f64>() / samples.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn measure(rate: f32, window: usize, mains: Option<Mains>, tones: &[(f64, f64)]) -> Option<Indicators> {
        let sample = |time: f64| tones.iter().map(|(hertz, peak)| peak * (TAU * hertz * time + 1.0).sin()).sum::<f64>();
        let samples: Vec<_> = (0..window).map(|n| sample(n as f64 / f64::from(rate)) as f32).collect();
        Meter::for_signal(Isa::best(), rate, window, 1, mains).measure(&samples).unwrap()
    }

    #[test]
    fn a_drifting_hum_on_an_offset_gives_its_textbook_figures() {
        for (rate, window) in [(16_000.0, 64_000), (8_000.0, 1_280), (44_100.0, 30_001)] {
            for (mains, hertz) in [(Mains::Hz50, 50.1), (Mains::Hz60, 59.9)] {
                for scale in [1e-20, 1.0, 1e25] {
                    let tones = [(0.0, 3.0), (2.0, 0.4), (3.0, 0.1), (4.0, 0.2), (21.0, 0.2), (44.5, 0.3)];
                    let tones = tones.map(|(harmonic, peak)| (harmonic * hertz, peak * scale));
                    let found = measure(rate, window, None, &tones).unwrap();
                    let expected_level = 10.0 * (0.34 / 2.0 * scale * scale).log10() as f32;
                    assert_eq!(found.mains_hz, mains);
                    assert!((found.level_db - expected_level).abs() < 0.1, "{found:?}");
                    assert!((found.twice_mains_share - 0.16 / 0.34).abs() < 0.005, "{found:?}");
                    assert!((found.odd_even_ratio - 0.05 / 0.2).abs() < 0.005, "{found:?}");
                    assert!((found.peak_hz - 2.0 * hertz as f32).abs() < 0.2, "{found:?}");
                }
            }
        }
    }

    #[test]
    fn the_powers_of_channels_add_up_without_their_offsets() {
        let channel = |offset: f64, hertz: f64, peak: f64| {
            (0..8_000).map(move |n| (offset + peak * (TAU * hertz * f64::from(n) / 8_000.0).sin()) as f32)
        };
        let samples: Vec<_> = channel(0.0, 150.0, 0.3).chain(channel(9.81, 100.0, 0.4)).collect();
        let mut meter = Meter::for_signal(Isa::best(), 8_000.0, 8_000, 2, None);
        let found = meter.measure(&samples).unwrap().unwrap();
        let (hertz, level_db) = meter.harmonics(found).nth(2).unwrap();
        assert!(hertz == 150.0 && (level_db - 10.0 * 0.045_f32.log10()).abs() < 0.05, "{hertz} Hz: {level_db} dB");
        assert!((found.level_db - 10.0 * 0.125_f32.log10()).abs() < 0.01, "{found:?}");
        assert!((found.twice_mains_share - 0.16 / 0.25).abs() < 0.005, "{found:?}");
    }

    #[test]
    fn a_stated_mains_is_kept() {
        let found = measure(16_000.0, 16_000, Some(Mains::Hz60), &[(100.0, 1.0)]).unwrap();
        assert!(found.mains_hz == Mains::Hz60 && found.twice_mains_share < 1e-3, "{found:?}");
    }

    #[test]
    fn a_constant_or_non_finite_window_has_no_figures_and_a_tiny_one_finite_figures() {
        assert_eq!(measure(8_000.0, 1_280, None, &[(0.0, 0.7)]), None);
        assert_eq!(measure(8_000.0, 1_280, None, &[(100.0, f64::INFINITY)]), None);
        for window in 2..70 {
            let found = measure(90.0, window, None, &[(7.0, 1.0)]).unwrap();
            assert!((found.twice_mains_share + found.odd_even_ratio + found.peak_hz).is_finite(), "{found:?}");
        }
    }
}
