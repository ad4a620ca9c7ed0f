//! Wavelets by their formula. A bank's taps would be as large as a small network's weights, so a plan holds only this.

/// Taps that follow from one another by products, before the formula gives a fresh start free of their rounding.
const STRETCH: usize = 256;

/// `gain · (1 + curvature·t²) · e^(−t²/width) · e^(−i·turn·t)`: the conjugate of a Morlet wavelet or a Mexican hat.
#[derive(Clone, Copy, Debug)]
pub struct Wavelet {
    /// Its value at time zero.
    pub gain: f64,
    /// The weight of the square of time.
    pub curvature: f64,
    /// Twice the variance of its envelope.
    pub width: f64,
    /// Radians in a unit of time.
    pub turn: f64,
    /// Whether the imaginary part is dropped.
    pub real: bool,
}

impl Wavelet {
    /// Its real and imaginary part at `time`.
    pub fn at(&self, time: f64) -> [f64; 2] {
        self.shaped(time, polar(-time * time / self.width, -self.turn * time))
    }

    /// The taps at `scale` for the lags from zero to `reach`. Those at negative lags are their conjugates.
    pub(super) fn half_taps(&self, scale: f64, reach: usize) -> Vec<[f32; 2]> {
        let (step, gain) = (scale.recip(), scale.sqrt().recip());
        let (decay, turn) = (step * step / self.width, self.turn * step);
        let slowing = (-2.0 * decay).exp();
        let mut taps = vec![[0.0; 2]; reach + 1];
        for (stretch, taps) in taps.chunks_mut(STRETCH).enumerate() {
            let mut lag = (stretch * STRETCH) as f64;
            let (mut value, mut ratio) =
                (polar(-decay * lag * lag, -turn * lag), polar(-decay * (2.0 * lag + 1.0), -turn));
            for tap in taps {
                *tap = self.shaped(lag * step, value).map(|part| (part * gain) as f32);
                value = [value[0] * ratio[0] - value[1] * ratio[1], value[0] * ratio[1] + value[1] * ratio[0]];
                (ratio, lag) = (ratio.map(|part| part * slowing), lag + 1.0);
            }
        }
        taps
    }

    fn shaped(&self, time: f64, [re, im]: [f64; 2]) -> [f64; 2] {
        let factor = self.gain * (1.0 + self.curvature * time * time);
        [factor * re, if self.real { 0.0 } else { factor * im }]
    }
}

/// e^(nepers + i·radians).
fn polar(nepers: f64, radians: f64) -> [f64; 2] {
    let (length, (sin, cos)) = (nepers.exp(), radians.sin_cos());
    [length * cos, length * sin]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_products_keep_to_the_formula_over_long_filters() {
        for (curvature, turn, real) in [(0.0, 18.85, false), (0.0, 5.0, true), (-1.0, 0.0, true)] {
            let wavelet = Wavelet { gain: 0.7, curvature, width: 2.0, turn, real };
            for scale in [1e-3, 0.9, 41.0, 3e4] {
                for (lag, tap) in wavelet.half_taps(scale, 3 + 6 * scale as usize).iter().enumerate() {
                    let exact = wavelet.at(lag as f64 / scale);
                    let errors = [0, 1].map(|part| f64::from(tap[part]) * scale.sqrt() - exact[part]);
                    assert!(errors[0].hypot(errors[1]) < 1e-7, "{wavelet:?} at lag {lag} of scale {scale}");
                }
            }
        }
    }
}
