//! matplotlib's colour tables.

use corehum_engine::operators::colour::COLOURS;
use serde::Deserialize;

/// By Nathaniel J. Smith, Stéfan van der Walt and Eric Firing, who dedicated it to the public domain (CC0).
const VIRIDIS: &str = include_str!("viridis.txt");
/// Where each channel's straight segments meet, as (position, value).
const JET: [&[(f64, f64)]; 3] = [
    &[(0.0, 0.0), (0.35, 0.0), (0.66, 1.0), (0.89, 1.0), (1.0, 0.5)],
    &[(0.0, 0.0), (0.125, 0.0), (0.375, 1.0), (0.64, 1.0), (0.91, 0.0), (1.0, 0.0)],
    &[(0.0, 0.5), (0.11, 1.0), (0.34, 1.0), (0.65, 0.0), (1.0, 0.0)],
];

/// One of matplotlib's colour maps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Colours {
    /// From purple through green to yellow, even in lightness.
    #[default]
    Viridis,
    /// From blue through green to red.
    Jet,
    /// From black to white.
    #[serde(alias = "gray")]
    Grey,
}

impl Colours {
    /// A row of `channels` for each of 256 entries. Only grey may have fewer than three.
    pub fn table(self, channels: usize) -> Vec<f32> {
        let positions = (0..COLOURS).map(|entry| entry as f64 / (COLOURS - 1) as f64);
        match self {
            Self::Viridis => VIRIDIS.split_whitespace().flat_map(str::parse).collect(),
            Self::Jet => positions.flat_map(|position| JET.map(|corners| interpolate(corners, position))).collect(),
            Self::Grey => positions.flat_map(|position| std::iter::repeat_n(position as f32, channels)).collect(),
        }
    }
}

fn interpolate(corners: &[(f64, f64)], position: f64) -> f32 {
    let next = corners.partition_point(|corner| corner.0 < position).max(1);
    let ((start, from), (end, to)) = (corners[next - 1], corners[next]);
    (from + (to - from) * (position - start) / (end - start)) as f32
}
