//! Whether the sensor behind a window works.

mod counts;
mod hiss;
mod slip;
#[cfg(test)]
mod tests;

use corehum_kernels::Isa;
use corehum_kernels::signal::extremes;

use self::counts::DEAD_COUNTS;
use crate::limits::CHANNELS;
use crate::status::Status;

/// A window is judged in this many parts, so that a click does not pass a dead sensor for a live one.
const PARTS: usize = 8;
/// Nothing is measured in a unit that makes a signal span less than this.
const NOTHING: f32 = 1e-36;
/// Pickup from the mains is faint if it spans less than this.
const FAINT: f32 = 0.1;
/// The steps of 16-bit and 24-bit converters, whose samples often travel as floats or in wider integers.
const COMMON_STEPS: [f32; 2] = [1.0 / 32_768.0, 1.0 / 8_388_608.0];
/// The share of samples at full scale from which a window gets no label.
const CLIPPED_SHARE: f32 = 0.25;
/// Fewer samples than this at full scale are a normalised peak, not clipping.
const CLIPPING_SAMPLES: usize = 3;

/// A window as the sensor delivered it, before any resampling.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// The samples. Several channels lie one after another.
    pub samples: &'a [f32],
    /// The converter's range, for integer data.
    pub quantisation: Option<Quantisation>,
}

/// The range of an integer converter, in the units of the samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantisation {
    /// The magnitude at which it clips.
    pub full_scale: f32,
    /// One count.
    pub step: f32,
}

/// What the sensor check found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SensorCheck {
    /// [`Status::Ok`] or a sensor state.
    pub status: Status,
    /// Whether some samples are at the converter's rail.
    pub clipping: bool,
}

impl<'a> Source<'a> {
    /// Float data, which states neither a full scale nor a step.
    pub fn floats(samples: &'a [f32]) -> Self {
        Self { samples, quantisation: None }
    }

    /// Each of its `count` channels.
    pub fn channels(self, count: usize) -> impl Iterator<Item = Self> {
        let len = self.samples.len() / count.max(1);
        (0..count).map(move |channel| Self { samples: &self.samples[channel * len..][..len], ..self })
    }

    /// Checks each of `count` channels as [`check_at`](Self::check_at) does, but in the light of the others.
    ///
    /// A level with hiss is no fault beside a channel that works: it is what a quiet axis reads under gravity.
    pub fn check_each(self, count: usize, isa: Isa, rate: f32) -> impl Iterator<Item = SensorCheck> {
        let mut checks = [None; CHANNELS.most as usize];
        for (check, channel) in checks.iter_mut().zip(self.channels(count)) {
            *check = Some(channel.examine(isa, rate));
        }
        let one_works = checks.iter().flatten().any(|(check, _)| check.status == Status::Ok);
        checks.into_iter().flatten().map(move |(check, is_level_with_hiss)| {
            if is_level_with_hiss && one_works { SensorCheck { status: Status::Ok, ..check } } else { check }
        })
    }

    /// The first fault that [`check_each`](Self::check_each) finds.
    ///
    /// One that is not finite goes before any other. If there are several channels, the fault's comes with it.
    pub fn check_channels(self, count: usize, isa: Isa, rate: f32) -> (SensorCheck, Option<usize>) {
        let (mut whole, mut faulty) = (SensorCheck { status: Status::Ok, clipping: false }, None);
        for (index, SensorCheck { status, clipping }) in self.check_each(count, isa, rate).enumerate() {
            whole.clipping |= clipping;
            if status != whole.status && (whole.status == Status::Ok || status == Status::NonFinite) {
                (whole.status, faulty) = (status, Some(index));
            }
        }
        (whole, faulty.filter(|_| count > 1))
    }

    /// Checks the sensor alone. A diagnosis knows the rate too, so it makes [`check_at`](Self::check_at).
    pub fn check(self, isa: Isa) -> SensorCheck {
        self.check_at(isa, 0.0)
    }

    /// Checks a sensor that gives `rate` samples a second, as every diagnosis does first.
    pub fn check_at(self, isa: Isa, rate: f32) -> SensorCheck {
        self.examine(isa, rate).0
    }

    /// The check of one channel, and whether it is stuck only in that it is a level with hiss.
    fn examine(self, isa: Isa, rate: f32) -> (SensorCheck, bool) {
        let parts = self.samples.chunks(self.samples.len().div_ceil(PARTS).max(1));
        let (count, mut silent, mut stuck) = (parts.len(), 0, 0);
        let (mut lowest, mut highest) = (Extreme::new(f32::INFINITY), Extreme::new(f32::NEG_INFINITY));
        for part in parts {
            let [low, high] = extremes(isa, part);
            if low.is_nan() {
                return (SensorCheck { status: Status::NonFinite, clipping: false }, false);
            }
            if low == high && high != 0.0 {
                stuck += 1;
            } else if self.is_dead(part, high - low) {
                silent += 1;
            }
            lowest.meet(low, low < lowest.value, part);
            highest.meet(high, high > highest.value, part);
        }
        let (low, high) = (lowest.value, highest.value);
        let has_slipped = match self.quantisation {
            // Counts that a table holds as numbers never were a stream of bytes.
            Some(Quantisation { full_scale, .. }) if full_scale > 1.0 => false,
            Some(Quantisation { step, .. }) => slip::integers_have_slipped(self.samples, step, [low, high]),
            None => slip::floats_have_slipped(self.samples),
        };
        if has_slipped {
            return (SensorCheck { status: Status::Garbled, clipping: false }, false);
        }
        let at_full_scale = self.count_at_full_scale(high.max(-low));
        if 2 * (silent + stuck) >= count {
            let status = if stuck > silent { Status::Stuck } else { Status::Silent };
            return (SensorCheck { status, clipping: at_full_scale >= CLIPPING_SAMPLES }, false);
        }
        let at_rail = at_full_scale.max(lowest.count_at_rail(self.samples) + highest.count_at_rail(self.samples));
        let status = if at_rail as f32 >= CLIPPED_SHARE * self.samples.len() as f32 {
            Status::Clipped
        } else if hiss::is_level_with_hiss(self.samples, [low, high]) {
            Status::Stuck
        } else if high - low < FAINT && hiss::is_pickup(self.samples, rate) {
            Status::Silent
        } else {
            Status::Ok
        };
        (SensorCheck { status, clipping: at_rail >= CLIPPING_SAMPLES }, status == Status::Stuck)
    }

    /// Whether `part` spans only a few counts. Floats of any size are alive, unless they are a converter's counts.
    fn is_dead(self, part: &[f32], span: f32) -> bool {
        let few_counts = |step: f32| span <= DEAD_COUNTS as f32 * step;
        let whole_counts = |step: f32| part.iter().all(|sample| (sample / step).fract() == 0.0);
        span < NOTHING
            || self.quantisation.is_some_and(|quantisation| few_counts(quantisation.step))
            || COMMON_STEPS.into_iter().any(|step| few_counts(step) && whole_counts(step))
            || counts::has_few_counts(part)
    }

    fn count_at_full_scale(self, peak: f32) -> usize {
        let rail = self.quantisation.map(Quantisation::rail).filter(|&rail| peak >= rail);
        rail.map_or(0, |rail| self.samples.iter().filter(|sample| sample.abs() >= rail).count())
    }
}

/// A window's lowest or highest value so far.
struct Extreme<'a> {
    value: f32,
    /// The only part that reaches it, unless several do.
    only_in: Option<&'a [f32]>,
}

impl<'a> Extreme<'a> {
    fn new(value: f32) -> Self {
        Self { value, only_in: None }
    }

    fn meet(&mut self, value: f32, is_further: bool, part: &'a [f32]) {
        if is_further {
            *self = Self { value, only_in: Some(part) };
        } else if value == self.value {
            self.only_in = None;
        }
    }

    fn count_at_rail(&self, window: &[f32]) -> usize {
        counts::count_at_rail(self.only_in.unwrap_or(window), self.value)
    }
}

impl Quantisation {
    /// The top count, or that of a 16-bit converter if these samples are wider.
    fn rail(self) -> f32 {
        self.full_scale - self.step.max(self.full_scale * COMMON_STEPS[0])
    }
}
