//! Seeded random draws.

use std::ops::Range;

/// A stream of random numbers that depends on its seed alone.
pub struct Dice(fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// An independent stream for each `name`, so that what one part of a signal draws does not change another part.
    pub fn branch(&mut self, name: u64) -> Self {
        Self::new(self.0.u64(..) ^ Self::new(name).0.u64(..))
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.f64() < probability
    }

    /// A whole number. It is drawn as 32 bits, so that it is the same on every platform.
    pub fn count(&mut self, range: Range<u32>) -> usize {
        self.0.u32(range) as usize
    }

    pub fn uniform(&mut self, range: Range<f64>) -> f64 {
        range.start + (range.end - range.start) * self.0.f64()
    }

    /// A value of which every ratio is equally likely, as suits frequencies and durations.
    pub fn ratio(&mut self, range: Range<f64>) -> f64 {
        self.uniform(range.start.ln()..range.end.ln()).exp()
    }

    /// Nearly Gaussian, with unit variance: the sum of four uniform draws is bounded, and needs no logarithm.
    pub fn normal(&mut self) -> f64 {
        let bits = self.0.u64(..);
        let sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
        (sum as f64 / 65_535.0 - 2.0) * 3f64.sqrt()
    }

    /// A factor whose level has the standard deviation `spread_db`.
    pub fn gain(&mut self, spread_db: f64) -> f64 {
        amplitude(spread_db * self.normal())
    }

    /// The wait for the next of some independent events that are `mean` apart.
    pub fn wait(&mut self, mean: f64) -> f64 {
        -mean * (1.0 - self.0.f64()).ln()
    }
}

/// The ratio of amplitudes that a level in decibels stands for.
pub fn amplitude(decibels: f64) -> f64 {
    10f64.powf(decibels / 20.0)
}

/// A smooth random curve over time, of about unit variance.
pub struct Wander {
    knots: Vec<f64>,
    pace: f64,
    offset: f64,
}

impl Wander {
    /// A curve that lasts `seconds`, and takes a new value every `pace` seconds.
    pub fn new(dice: &mut Dice, seconds: f64, pace: f64) -> Self {
        let offset = dice.uniform(0.0..1.0);
        Self { knots: (0..(seconds / pace) as usize + 3).map(|_| dice.normal()).collect(), pace, offset }
    }

    pub fn at(&self, time: f64) -> f64 {
        let place = time / self.pace + self.offset;
        let knot = (place as usize).min(self.knots.len() - 2);
        let part = (place - knot as f64).min(1.0);
        self.knots[knot] + (self.knots[knot + 1] - self.knots[knot]) * part * part * (3.0 - 2.0 * part)
    }
}
