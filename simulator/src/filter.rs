//! A second-order filter.

use std::f64::consts::PI;

/// What a filter lets through.
#[derive(Clone, Copy)]
pub enum Pass {
    Low,
    Band,
    High,
}

/// A state-variable filter with trapezoidal integrators, which stays stable while it is retuned.
pub struct Filter {
    pass: Pass,
    rate: f64,
    damping: f64,
    step: f64,
    scale: f64,
    state: [f64; 2],
}

impl Filter {
    /// A filter at `hz`. A band has unit gain at its centre, and is `hz / q` wide.
    pub fn new(pass: Pass, hz: f64, q: f64, rate: f64) -> Self {
        let mut filter = Self { pass, rate, damping: 1.0 / q, step: 0.0, scale: 0.0, state: [0.0; 2] };
        filter.tune(hz);
        filter
    }

    /// Moves the filter to `hz`, or as near as the rate allows.
    pub fn tune(&mut self, hz: f64) {
        self.step = (PI * (hz / self.rate).min(0.48)).tan();
        self.scale = 1.0 / (1.0 + self.step * (self.step + self.damping));
    }

    pub fn next(&mut self, input: f64) -> f64 {
        let high = (input - (self.damping + self.step) * self.state[0] - self.state[1]) * self.scale;
        let band = self.step * high + self.state[0];
        let low = self.step * band + self.state[1];
        self.state = [band + self.step * high, low + self.step * band];
        match self.pass {
            Pass::Low => low,
            Pass::Band => self.damping * band,
            Pass::High => high,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gains_are_those_of_the_analogue_filter_at_the_warped_frequency() {
        let (rate, centre, q) = (8_000.0, 700.0, 3.0);
        for hz in [50.0, 700.0, 3_000.0] {
            let ratio = (PI * hz / rate).tan() / (PI * centre / rate).tan();
            let low = 1.0 / (1.0 - ratio * ratio).hypot(ratio / q);
            for (pass, expected) in [(Pass::Low, low), (Pass::Band, low * ratio / q), (Pass::High, low * ratio * ratio)]
            {
                let mut filter = Filter::new(pass, centre, q, rate);
                let output = (0..1_600).map(|at| filter.next((2.0 * PI * hz * f64::from(at) / rate).sin()));
                let power: f64 = output.collect::<Vec<_>>()[800..].iter().map(|value| value * value).sum();
                assert!(((power / 400.0).sqrt() / expected - 1.0).abs() < 1e-6, "{hz} Hz");
            }
        }
    }
}
