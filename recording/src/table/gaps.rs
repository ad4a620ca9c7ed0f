//! The places where a table lost rows.

use std::collections::BTreeMap;

use super::place::Place;

/// How many gaps get a note of their own.
const LISTED: u64 = 3;

/// The gaps that the reader has not reached yet, and the sum of those that it has.
#[derive(Default)]
pub(super) struct Gaps {
    /// By the row, from 0, that follows the gap: how many rows were lost, and where.
    ahead: BTreeMap<u64, (f64, Place)>,
    passed: u64,
    seconds: f64,
}

impl Gaps {
    /// Records that `lost` rows are missing before `row`. If it is negative, so many are repeated.
    pub fn insert(&mut self, row: u64, lost: f64, place: Place) {
        self.ahead.insert(row, (lost.round(), place));
    }

    /// The first row after `row` that follows a gap.
    pub fn next_after(&self, row: u64) -> Option<u64> {
        self.ahead.range(row + 1..).next().map(|(row, _)| *row)
    }

    /// The seconds that were lost just before `row`, if there is a gap there.
    ///
    /// A single sample is only noted. Phones drop one so often that few windows would be left.
    pub fn pass(&mut self, row: u64, rate: f64, notes: &mut Vec<String>) -> Option<f64> {
        let (lost, place) = self.ahead.remove(&row)?;
        let seconds = lost.max(0.0) / rate;
        (self.passed, self.seconds) = (self.passed + 1, self.seconds + seconds);
        if self.passed <= LISTED {
            notes.push(match lost {
                1.0 => format!("{place}: 1 sample was lost"),
                -1.0 => format!("{place}: 1 time is repeated"),
                ..=0.0 => format!("{place}: the times overlap, and no window spans this place"),
                _ => format!(
                    "{place}: there is a gap: {lost} samples ({} s) were lost, and no window spans it",
                    seconds as f32
                ),
            });
        }
        (lost.abs() != 1.0).then_some(seconds)
    }

    /// The note for a table with more gaps than were listed.
    pub fn summary(&self) -> Option<String> {
        (self.passed > LISTED).then(|| {
            format!(
                "samples were lost or repeated in {} places, and {} s are missing in all",
                self.passed, self.seconds as f32
            )
        })
    }
}
