//! A signal under construction, and the few kinds of sound that every source is made of.

use std::f64::consts::TAU;
use std::ops::Range;

use crate::dice::{Dice, Wander, amplitude};
use crate::filter::{Filter, Pass};

/// A ring is followed until it has fallen by this many nepers, which is 52 dB.
const RING_DECAYS: f64 = 6.0;

/// Samples at a rate. Whatever would lie outside its time, or above half its rate, is left out.
#[derive(Clone)]
pub struct Track {
    pub rate: f64,
    samples: Vec<f64>,
}

impl Track {
    pub fn new(rate: u32, length: usize) -> Self {
        Self { rate: rate.into(), samples: vec![0.0; length] }
    }

    /// Silence of the same length and rate.
    pub fn blank(&self) -> Self {
        Self { rate: self.rate, samples: vec![0.0; self.samples.len()] }
    }

    pub fn seconds(&self) -> f64 {
        self.samples.len() as f64 / self.rate
    }

    pub fn wander(&self, dice: &mut Dice, pace: f64) -> Wander {
        Wander::new(dice, self.seconds(), pace)
    }

    /// Replaces each sample within `span` by a function of its time and its value.
    pub fn edit(&mut self, span: Range<f64>, mut change: impl FnMut(f64, f64) -> f64) {
        let [first, last] = [span.start, span.end].map(|time| (time * self.rate).ceil() as usize);
        for (at, sample) in self.samples.iter_mut().enumerate().take(last).skip(first) {
            *sample = change(at as f64 / self.rate, *sample);
        }
    }

    pub fn map(mut self, change: impl FnMut(f64, f64) -> f64) -> Self {
        self.edit(0.0..f64::INFINITY, change);
        self
    }

    pub fn filter(self, pass: Pass, hz: f64, q: f64) -> Self {
        let mut filter = Filter::new(pass, hz, q, self.rate);
        self.map(|_, sample| filter.next(sample))
    }

    /// White noise of the same length and rate.
    pub fn noise(&self, dice: &mut Dice) -> Self {
        self.blank().map(|_, _| dice.normal())
    }

    /// Lets the level wander by `spread_db`, every `pace` seconds.
    pub fn swell(self, dice: &mut Dice, spread_db: f64, pace: f64) -> Self {
        let level = self.wander(dice, pace);
        self.map(|time, sample| sample * amplitude(spread_db * level.at(time)))
    }

    /// Adds a resonance that is struck at `start`, and falls by a neper every `decay` seconds.
    pub fn ring(&mut self, start: f64, hz: f64, decay: f64, size: f64) {
        if hz < self.rate / 2.0 {
            self.edit(start..start + RING_DECAYS * decay, |time, sample| {
                sample + size * ((start - time) / decay).exp() * (TAU * hz * (time - start)).sin()
            });
        }
    }

    /// Adds a burst of white noise that starts at `start`, and falls as a ring does.
    pub fn burst(&mut self, dice: &mut Dice, start: f64, decay: f64, size: f64) {
        self.edit(start..start + RING_DECAYS * decay, |time, sample| {
            sample + size * ((start - time) / decay).exp() * dice.normal()
        });
    }

    /// Adds a tone with the complex amplitudes `harmonics`, the fundamental's first.
    ///
    /// `course` gives the pitch in hertz and the overall size at each time within `span`.
    pub fn tone(&mut self, span: Range<f64>, harmonics: &[Phasor], mut course: impl FnMut(f64) -> (f64, f64)) {
        let (rate, mut cycles) = (self.rate, 0.0);
        self.edit(span, |time, sample| {
            let (hz, size) = course(time);
            cycles = (cycles + hz / rate).fract();
            let turn = Phasor::new(1.0, cycles);
            let audible = &harmonics[..harmonics.len().min((0.49 * rate / hz) as usize)];
            let sum = audible.iter().rev().fold(Phasor::default(), |sum, harmonic| sum.plus(*harmonic).times(turn));
            sample + size * sum.real
        });
    }

    /// Adds the echoes of a few walls and of the ground.
    pub fn echo(mut self, dice: &mut Dice, strength: f64) -> Self {
        for _ in 0..4 {
            let (delay, gain) = ((dice.uniform(0.01..0.09) * self.rate) as usize, strength * dice.uniform(0.5..1.0));
            for at in delay..self.samples.len() {
                self.samples[at] += gain * self.samples[at - delay];
            }
        }
        self
    }

    pub fn rms(&self) -> f64 {
        (self.samples.iter().map(|sample| sample * sample).sum::<f64>() / self.samples.len().max(1) as f64).sqrt()
    }

    /// Adds `other` with an RMS of `level_db`, where 0 dB is 1. Silence stays silence.
    pub fn mix(&mut self, other: &Self, level_db: f64) {
        let rms = other.rms();
        if rms > 0.0 {
            let gain = amplitude(level_db) / rms;
            self.samples.iter_mut().zip(&other.samples).for_each(|(sample, other)| *sample += gain * other);
        }
    }

    pub fn scaled(&self, gain: f64) -> Vec<f32> {
        self.samples.iter().map(|sample| (gain * sample) as f32).collect()
    }
}

/// The size and phase of a sinusoid, as a complex number.
#[derive(Clone, Copy, Default)]
pub struct Phasor {
    pub real: f64,
    pub imaginary: f64,
}

impl Phasor {
    pub fn new(size: f64, cycles: f64) -> Self {
        let (sine, cosine) = (TAU * cycles).sin_cos();
        Self { real: size * cosine, imaginary: size * sine }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { real: self.real + other.real, imaginary: self.imaginary + other.imaginary }
    }

    pub fn times(self, other: Self) -> Self {
        Self {
            real: self.real * other.real - self.imaginary * other.imaginary,
            imaginary: self.real * other.imaginary + self.imaginary * other.real,
        }
    }
}

/// `count` harmonics of random phase, whose sizes fall as their order to the power `slope` and scatter by `spread_db`.
pub fn overtones(dice: &mut Dice, count: usize, slope: f64, spread_db: f64) -> Vec<Phasor> {
    let harmonic = |order| Phasor::new((order as f64).powf(-slope) * dice.gain(spread_db), dice.uniform(0.0..1.0));
    (1..=count).map(harmonic).collect()
}
