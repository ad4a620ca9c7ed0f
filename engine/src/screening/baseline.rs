//! A detector that was learnt from one machine's healthy signal alone.

use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::format::{Baseline, FrequencyBand};

/// Neighbouring bands whose level has left the baseline in the same direction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MovedBand {
    /// Where the first starts.
    pub low_hz: f32,
    /// Where the last ends.
    pub high_hz: f32,
    /// The largest change among them. Positive is louder.
    pub change_db: f32,
}

/// How loud one harmonic of a hum or one band of a broadband baseline is, beside the nearest healthy state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    /// The harmonic's frequency, or the middle of the band.
    pub hz: f32,
    /// In this window.
    pub level_db: f32,
    /// In that state.
    pub healthy_db: f32,
    /// The noise beside a harmonic. A band has none.
    pub noise_db: Option<f32>,
}

impl Baseline {
    pub(super) fn verify(&self, width: usize) -> Result<(), Error> {
        Error::require(self.bands.len() <= width, "the baseline has more bands than its embedding has values")?;
        let sound = |band: &FrequencyBand| {
            (0.0..band.high_hz).contains(&band.low_hz) && band.high_hz.is_finite() && band.tolerance_db > 0.0
        };
        Error::require(self.bands.iter().all(sound), "a band of the baseline is empty or has no tolerance")
    }
}

/// The bands of one window that moved, lowest first.
#[derive(Clone, Debug, Default)]
pub struct MovedBands<'a> {
    bands: &'a [FrequencyBand],
    levels: &'a [f32],
    healthy: &'a [f32],
    /// The change that counts as a move, in tolerances.
    least: f32,
    next: usize,
}

impl<'a> MovedBands<'a> {
    pub(crate) fn new(bands: &'a [FrequencyBand], levels: &'a [f32], healthy: &'a [f32], abnormal: bool) -> Self {
        let moved = Self { bands, levels, healthy, least: 1.0, next: 0 };
        // Small changes in many bands can add up to `abnormal`. The largest of them is then the best hint.
        let largest = (0..bands.len()).map(|band| moved.tolerances(band)).fold(f32::MIN_POSITIVE, f32::max);
        Self { least: if abnormal { largest.min(1.0) } else { 1.0 }, ..moved }
    }

    fn change(&self, band: usize) -> f32 {
        self.levels[band] - self.healthy[band]
    }

    fn tolerances(&self, band: usize) -> f32 {
        self.change(band).abs() / self.bands[band].tolerance_db
    }
}

impl Iterator for MovedBands<'_> {
    type Item = MovedBand;

    fn next(&mut self) -> Option<MovedBand> {
        let moved = |band: &usize| self.tolerances(*band) >= self.least;
        let first = (self.next..self.bands.len()).find(moved)?;
        let same_way = |band: &usize| moved(band) && self.change(*band) * self.change(first) > 0.0;
        let last = (first..self.bands.len()).take_while(same_way).last().unwrap_or(first);
        let change_db = (first..=last).map(|band| self.change(band)).max_by(|a, b| a.abs().total_cmp(&b.abs()))?;
        self.next = last + 1;
        Some(MovedBand { low_hz: self.bands[first].low_hz, high_hz: self.bands[last].high_hz, change_db })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn moved(levels: [f32; 5], abnormal: bool) -> Vec<[f32; 3]> {
        let bands =
            [0.0, 1.0, 2.0, 3.0, 4.0].map(|low_hz| FrequencyBand { low_hz, high_hz: low_hz + 1.0, tolerance_db: 3.0 });
        let moved = MovedBands::new(&bands, &levels, &[0.0; 5], abnormal);
        moved.map(|band| [band.low_hz, band.high_hz, band.change_db]).collect()
    }

    #[test]
    fn neighbours_merge_only_when_they_move_the_same_way() {
        assert_eq!(moved([4.0, 9.0, -5.0, 1.0, -3.0], true), [[0.0, 2.0, 9.0], [2.0, 3.0, -5.0], [4.0, 5.0, -3.0]]);
    }

    #[test]
    fn an_abnormal_window_always_names_a_band() {
        assert_eq!(moved([1.0, -2.0, 1.0, 1.0, 0.0], true), [[1.0, 2.0, -2.0]]);
        assert!(moved([1.0, -2.0, 1.0, 1.0, 0.0], false).is_empty());
    }
}
