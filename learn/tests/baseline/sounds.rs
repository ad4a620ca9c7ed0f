//! Made-up sounds. Levels are in decibels against the hum.

use std::f64::consts::TAU;

const HUM_RMS: f64 = 0.01;

/// Makes sounds of one length. Each has other random parts than the last.
pub struct Studio {
    pub rate: u32,
    pub mains: f64,
    pub seconds: usize,
    random: fastrand::Rng,
}

pub fn mix(parts: &[&[f32]]) -> Vec<f32> {
    (0..parts[0].len()).map(|index| parts.iter().map(|part| part[index]).sum()).collect()
}

fn rms(db: f64) -> f64 {
    HUM_RMS * 10_f64.powf(db / 20.0)
}

impl Studio {
    pub fn new(rate: u32, mains: f64, seconds: usize) -> Self {
        Self { rate, mains, seconds, random: fastrand::Rng::with_seed(u64::from(rate) + mains as u64) }
    }

    fn record(&mut self, mut sample: impl FnMut(f64, f64) -> f64) -> Vec<f32> {
        let times = (0..self.seconds * self.rate as usize).map(|index| index as f64 / f64::from(self.rate));
        times.map(|time| sample(time, 12_f64.sqrt() * (self.random.f64() - 0.5)) as f32).collect()
    }

    /// Up to twelve harmonics of a mains that is a little off, each raised by `rise_db`, over a quiet floor.
    pub fn changed_hum(&mut self, rise_db: impl Fn(u32) -> f64) -> Vec<f32> {
        let mains = self.mains + 0.3 * (self.random.f64() - 0.5);
        let count = 12.min((0.45 * f64::from(self.rate) / mains) as u32);
        let level = |harmonic: u32| -2.0 - f64::from(harmonic + 20 * (harmonic % 2)) + rise_db(harmonic);
        let peaks: Vec<_> = (1..=count).map(|harmonic| 2_f64.sqrt() * rms(level(harmonic))).collect();
        self.record(|time, noise| {
            // Each harmonic's sine follows from the two below it.
            let (turn, (mut before, mut now)) = (2.0 * (TAU * mains * time).cos(), (0.0, (TAU * mains * time).sin()));
            peaks.iter().fold(rms(-35.0) * noise, |sum, peak| {
                (before, now) = (now, turn * now - before);
                sum + peak * before
            })
        })
    }

    pub fn hum(&mut self) -> Vec<f32> {
        self.changed_hum(|_| 0.0)
    }

    /// The even harmonics from the fourth on are raised.
    pub fn loose_hum(&mut self, rise_db: f64) -> Vec<f32> {
        self.changed_hum(|harmonic| if harmonic % 2 == 0 && harmonic > 2 { rise_db } else { 0.0 })
    }

    pub fn rain(&mut self, db: f64) -> Vec<f32> {
        self.record(|_, noise| rms(db) * noise)
    }

    /// Noise that comes in bursts, `hertz` times a second.
    pub fn bursts(&mut self, hertz: f64, db: f64) -> Vec<f32> {
        self.record(|time, noise| if (time * hertz).fract() < 0.25 { 2.0 * rms(db) * noise } else { 0.0 })
    }

    pub fn tone(&mut self, hertz: f64, db: f64) -> Vec<f32> {
        self.record(|time, _| 2_f64.sqrt() * rms(db) * (TAU * hertz * time).sin())
    }

    /// Syllables of a buzz whose pitch glides across the hum's harmonics, with pauses and a changing loudness.
    pub fn voice(&mut self, db: f64) -> Vec<f32> {
        self.record(|time, noise| {
            let cycles = 130.0 * time + 6.0 * (5.0 * time).sin();
            let loudness = (11.0 * time).sin().max(0.0) * (1.0 + (1.3 * time).sin()).powi(2);
            rms(db) * (3.0 * loudness * (cycles.fract() - 0.5) + 0.01 * noise)
        })
    }
}
