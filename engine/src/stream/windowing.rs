//! The windows that a model wants.

use super::resampler::{Resampler, check_rate};
use crate::{Error, Isa, Plan};

/// The rate, length and spacing of windows.
#[derive(Clone, Copy, Debug)]
pub struct Windowing {
    /// The plan's rate, in hertz.
    pub rate: f64,
    /// The length of a window, in samples at the plan's rate.
    pub window: usize,
    /// Channels in a window.
    pub channels: usize,
    /// The distance between the starts of windows, in samples at the plan's rate.
    pub stride: usize,
    /// The top of the band that the model listens to, in hertz.
    pub highest_frequency: f64,
    /// Whether what is left at the end gets one more window, which ends where the signal does.
    pub tail: bool,
    /// The kernels that resample.
    pub isa: Isa,
}

impl Windowing {
    /// Windows of one channel that follow each other without overlap, and a tail window.
    pub fn new(rate: f64, window: usize, highest_frequency: f64) -> Self {
        Self { rate, window, channels: 1, stride: window, highest_frequency, tail: true, isa: Isa::best() }
    }

    /// The windows that `plan` takes, as [`new`](Self::new) spaces them. Fails for a model that takes tensors.
    pub fn of(plan: &Plan) -> Result<Self, Error> {
        let front_end = plan.program().front_end.as_ref().ok_or(Error::NoFrontEnd)?;
        let windowing = Self::new(front_end.rate.into(), front_end.window, front_end.highest_frequency.into());
        Ok(Self { channels: front_end.channels, isa: plan.isa(), ..windowing })
    }

    /// Sets the stride in seconds. `None` leaves it as it is.
    pub fn with_stride(self, seconds: Option<f64>) -> Result<Self, Error> {
        let Some(seconds) = seconds else { return Ok(self) };
        let stride = (seconds * self.rate).round();
        if !(1.0..=f64::from(u32::MAX)).contains(&stride) {
            let (shortest, longest) = (self.rate.recip(), (f64::from(u32::MAX) / self.rate).floor());
            return Err(Error::Stride { seconds, shortest, longest });
        }
        Ok(Self { stride: stride as usize, ..self })
    }

    /// Leaves out the tail window, so that at the default stride no sample counts twice.
    pub fn whole_windows(self) -> Self {
        Self { tail: false, ..self }
    }

    /// The length of a window in seconds.
    pub fn window_seconds(&self) -> f64 {
        self.window as f64 / self.rate
    }

    /// The resampler from `source_rate`. A rate below the plan's is refused if it cannot hold the model's band.
    pub fn resampler(&self, source_rate: f64) -> Result<Resampler, Error> {
        // A rate that was worked out from rounded times may fall just short.
        const SLACK: f64 = 1.002;
        check_rate(source_rate)?;
        if source_rate * SLACK < self.rate.min(2.0 * self.highest_frequency) {
            return Err(Error::RateTooLow { rate: source_rate, highest_frequency: self.highest_frequency });
        }
        Resampler::new(self.isa, source_rate, self.rate)
    }
}
