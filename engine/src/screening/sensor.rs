//! Whether the sensor behind a window works.

use std::time::Duration;

use corehum_kernels::signal::extremes;

use crate::{Isa, Plan, Status};

/// A window is judged in this many parts, so that a click does not pass a dead sensor for a live one.
const PARTS: usize = 8;
/// The most that a dead sensor's output spans, in counts. Two counts RMS of noise span about sixteen.
const DEAD_COUNTS: f32 = 20.0;
/// The steps of 16-bit and 24-bit converters, whose samples often travel as floats or in wider integers.
const COMMON_STEPS: [f32; 2] = [1.0 / 32_768.0, 1.0 / 8_388_608.0];
/// The share of samples at full scale from which a window gets no label.
const CLIPPED_SHARE: f32 = 0.25;
/// Fewer samples than this at full scale are a normalised peak, not clipping.
const CLIPPING_SAMPLES: usize = 3;
/// The shortest wait that counts as a stall, since pipes and drivers deliver in bursts.
const SHORTEST_STALL: Duration = Duration::from_secs(5);

/// A window as the sensor delivered it, before any resampling.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// The samples.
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
    /// Whether some samples are at full scale.
    pub clipping: bool,
}

impl<'a> Source<'a> {
    /// Float data, which has neither a full scale nor a step.
    pub fn floats(samples: &'a [f32]) -> Self {
        Self { samples, quantisation: None }
    }

    /// Checks the sensor alone, as every diagnosis does first.
    pub fn check(self, isa: Isa) -> SensorCheck {
        let rail = self.quantisation.map_or(f32::INFINITY, Quantisation::rail);
        let parts = self.samples.chunks(self.samples.len().div_ceil(PARTS).max(1));
        let (count, mut silent, mut stuck, mut at_rail) = (parts.len(), 0, 0, 0);
        for part in parts {
            let [low, high] = extremes(isa, part);
            if low.is_nan() {
                return SensorCheck { status: Status::NonFinite, clipping: false };
            }
            if low == high && high != 0.0 {
                stuck += 1;
            } else if self.is_dead(part, high - low) {
                silent += 1;
            }
            if high.max(-low) >= rail {
                at_rail += part.iter().filter(|sample| sample.abs() >= rail).count();
            }
        }
        let status = if 2 * (silent + stuck) >= count {
            if stuck > silent { Status::Stuck } else { Status::Silent }
        } else if at_rail as f32 >= CLIPPED_SHARE * self.samples.len() as f32 {
            Status::Clipped
        } else {
            Status::Ok
        };
        SensorCheck { status, clipping: at_rail >= CLIPPING_SAMPLES }
    }

    /// Whether `part` spans only a few counts. Floats of any size are alive, unless they are a converter's counts.
    fn is_dead(self, part: &[f32], span: f32) -> bool {
        let few_counts = |step: f32| span <= DEAD_COUNTS * step;
        let whole_counts = |step: f32| part.iter().all(|sample| (sample / step).fract() == 0.0);
        span < f32::MIN_POSITIVE
            || self.quantisation.is_some_and(|quantisation| few_counts(quantisation.step))
            || COMMON_STEPS.into_iter().any(|step| few_counts(step) && whole_counts(step))
    }
}

impl Quantisation {
    /// The top count, or that of a 16-bit converter if these samples are wider.
    fn rail(self) -> f32 {
        self.full_scale - self.step.max(self.full_scale * COMMON_STEPS[0])
    }
}

impl Plan {
    /// How long a live source may deliver nothing before it is [`Status::Stalled`]: two windows, and at least 5 s.
    pub fn stall_timeout(&self) -> Duration {
        let window = self.window().zip(self.rate());
        let seconds = window.map_or(0.0, |(window, rate)| window as f64 / f64::from(rate.max(1)));
        Duration::try_from_secs_f64(2.0 * seconds).unwrap_or(Duration::MAX).max(SHORTEST_STALL)
    }

    /// The status of a live source that has delivered nothing for `waited`.
    pub fn check_arrival(&self, waited: Duration) -> Status {
        if waited >= self.stall_timeout() { Status::Stalled } else { Status::Ok }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const COUNT: f32 = COMMON_STEPS[0];
    const PCM_16: Option<Quantisation> = Some(Quantisation { full_scale: 1.0, step: COUNT });
    const PCM_32: Option<Quantisation> = Some(Quantisation { full_scale: 1.0, step: COUNT / 65_536.0 });

    /// A tone as a 16-bit converter gives it, with its offset and amplitude in counts.
    fn tone(offset: f32, amplitude: f32) -> Vec<f32> {
        let counts = (0..4_000).map(|n| (offset + amplitude * (n as f32 * 0.37).sin()).round());
        counts.map(|count| count.clamp(-32_768.0, 32_767.0) * COUNT).collect()
    }

    #[track_caller]
    fn expect(samples: &[f32], quantisation: Option<Quantisation>, status: Status, clipping: bool) {
        for isa in Isa::available() {
            assert_eq!(Source { samples, quantisation }.check(isa), SensorCheck { status, clipping }, "{isa}");
        }
    }

    #[test]
    fn a_dead_microphone_is_silent_in_any_container_and_a_quiet_one_is_not() {
        for quantisation in [PCM_16, PCM_32, None] {
            for offset in [0.0, -900.0] {
                expect(&tone(offset, 3.0), quantisation, Status::Silent, false);
                expect(&tone(offset, 29.0), quantisation, Status::Ok, false);
            }
            expect(&tone(0.0, 0.0), quantisation, Status::Silent, false);
            expect(&tone(-1.0, 0.0), quantisation, Status::Stuck, false);
        }
        expect(&tone(32_767.0, 0.0), PCM_16, Status::Stuck, true);
        expect(&[], None, Status::Silent, false);
    }

    #[test]
    fn neither_a_click_nor_a_live_start_hides_a_dead_sensor() {
        let mut samples = tone(0.0, 2.0);
        samples[3_000] = 0.9;
        samples[..1_400].copy_from_slice(&tone(0.0, 5_000.0)[..1_400]);
        expect(&samples, PCM_16, Status::Silent, false);
    }

    #[test]
    fn floats_may_have_any_size() {
        for scale in [1e-12, 1e-5, 7.0, 1e30] {
            let samples: Vec<_> = (0..4_000).map(|n| scale * (n as f32 * 0.37).sin()).collect();
            expect(&samples, None, Status::Ok, false);
        }
    }

    #[test]
    fn mild_clipping_is_a_flag_and_heavy_clipping_a_status() {
        for quantisation in [PCM_16, PCM_32] {
            expect(&tone(0.0, 32_000.0), quantisation, Status::Ok, false);
            expect(&tone(0.0, 33_400.0), quantisation, Status::Ok, true);
            expect(&tone(0.0, 50_000.0), quantisation, Status::Clipped, true);
            expect(&tone(30_000.0, 9_000.0), quantisation, Status::Clipped, true);
        }
    }

    #[test]
    fn one_bad_sample_outranks_every_other_state() {
        let mut samples = tone(0.0, 0.0);
        samples[3_999] = f32::NAN;
        expect(&samples, None, Status::NonFinite, false);
    }
}
