//! Checking that a time or index column advances evenly.

use super::{column::Column, place::Place};
use crate::{Result, error::invalid};

/// The pace is compared over stretches of this many rows, which shows a change too small to see from row to row.
const STRETCH: u64 = 1_024;

/// One value of a time column.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    pub value: f64,
    /// The step to which the value was rounded when it was stored.
    pub rounding: f64,
    /// Whether a block starts here whose times count from a new origin.
    pub restart: bool,
}

pub(super) struct Timeline {
    name: String,
    /// The usual distance between rows.
    typical_step: f64,
    last: Stamp,
    rows: u64,
    elapsed: f64,
    /// The largest difference between any step and the usual one.
    jitter: f64,
    stretch_start: f64,
    first_stretch: f64,
}

impl Timeline {
    /// Checks the first `stamps` of `column`. Gives `None` if they never advance, and so say nothing.
    pub fn measure(column: &Column, stamps: &[(Stamp, Place)]) -> Result<Option<Self>> {
        let [(first, _), .., (last, _)] = stamps else { return Ok(None) };
        // A median, so that a gap is blamed on its own row; over several rows if rounding hides a single step.
        let mut typical_step = 0.0;
        for lag in [1, 64, stamps.len() / 2].into_iter().filter(|lag| *lag <= stamps.len() / 2) {
            let pairs = stamps.iter().zip(&stamps[lag..]);
            let mut steps: Vec<f64> = pairs.map(|(from, to)| to.0.value - from.0.value).collect();
            let middle = (steps.len() - 1) / 2;
            let median = *steps.select_nth_unstable_by(middle, f64::total_cmp).1;
            typical_step = median / lag as f64;
            if median.abs() > 8.0 * last.rounding {
                break;
            }
        }
        if typical_step < 0.0 {
            invalid!("{column} runs backwards; sort the rows from earliest to latest");
        }
        if typical_step == 0.0 {
            return Ok(None);
        }
        let mut timeline = Self {
            name: column.to_string(),
            typical_step,
            last: *first,
            rows: 0,
            elapsed: 0.0,
            jitter: 0.0,
            stretch_start: 0.0,
            first_stretch: 0.0,
        };
        stamps[1..].iter().try_for_each(|(stamp, place)| timeline.check(*stamp, *place))?;
        Ok(Some(timeline))
    }

    /// The mean step so far, and the share of it by which it may be off.
    pub fn step(&self) -> (f64, f64) {
        (self.elapsed / self.rows as f64, 2.0 * self.jitter / self.elapsed.abs())
    }

    /// Takes the next row's time, and refuses a gap, a repeat or a change of pace.
    #[inline]
    pub fn check(&mut self, stamp: Stamp, place: Place) -> Result<()> {
        let Self { name, typical_step, last, .. } = &*self;
        let step = if stamp.restart { *typical_step } else { stamp.value - last.value };
        // Rounding moves a step by less than one unit of the last digit, so a whole unit is a missing row.
        let tolerance = (0.5 * typical_step).max(stamp.rounding - 0.01 * typical_step.min(stamp.rounding));
        let error = (step - typical_step).abs();
        if error > tolerance || error.is_nan() {
            let fault = if step > *typical_step { "there is a gap" } else { "the rows are not evenly spaced" };
            invalid!(
                "{place}: {fault}: {name} goes from {} to {}, where its usual step is {}",
                last.value,
                stamp.value,
                *typical_step as f32
            );
        }
        (self.last, self.jitter) = (stamp, self.jitter.max(error));
        self.elapsed += step;
        self.rows += 1;
        if self.rows.is_multiple_of(STRETCH) {
            let stretch = self.elapsed - std::mem::replace(&mut self.stretch_start, self.elapsed);
            if self.rows == STRETCH {
                self.first_stretch = stretch;
            } else if (stretch - self.first_stretch).abs() > 0.02 * stretch + 2.0 * stamp.rounding {
                invalid!("{place}: the spacing of {} changes within the last {STRETCH} rows", self.name);
            }
        }
        Ok(())
    }
}
