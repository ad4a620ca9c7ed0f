//! Tapers.

use std::f64::consts::TAU;

use serde::Deserialize;

/// The weights that a frame is multiplied by.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Taper {
    /// A raised cosine that falls to zero.
    #[default]
    Hann,
    /// A raised cosine that falls to 0.08.
    Hamming,
    /// Three cosines, with lower side lobes.
    Blackman,
    /// All ones.
    Rectangular,
    /// LightDD's: half a Hamming taper, then a quarter of a cosine.
    HammingCosine,
}

impl Taper {
    pub(super) fn weights(self, length: usize, symmetric: bool) -> Vec<f64> {
        let period = (length - usize::from(symmetric)) as f64;
        let cosines = |[a, b, c]: [f64; 3], turn: f64| a - b * (TAU * turn).cos() + c * (2.0 * TAU * turn).cos();
        // The Hamming-cosine taper rises over five sixths of the frame, and falls along a quarter of a cosine.
        let rise = ((5 * length + 3) / 6) as f64;
        let fall = length as f64 - rise;
        let weight = |n: f64| match self {
            _ if length == 1 => 1.0,
            Self::Hann => cosines([0.5, 0.5, 0.0], n / period),
            Self::Hamming => cosines([0.54, 0.46, 0.0], n / period),
            Self::Blackman => cosines([0.42, 0.5, 0.08], n / period),
            Self::Rectangular => 1.0,
            Self::HammingCosine if n < rise => cosines([0.54, 0.46, 0.0], n / (2.0 * rise - 1.0)),
            Self::HammingCosine => (TAU * (n - rise) / (4.0 * fall - 1.0)).cos(),
        };
        (0..length).map(|n| weight(n as f64)).collect()
    }
}
