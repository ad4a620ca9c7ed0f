//! Following a time or index column, and telling its jitter from its gaps.
//!
//! A stamp that is merely late is followed by others that catch up. After a gap they never do.

use super::{
    column::Column,
    gaps::Gaps,
    pace::{quantile, usual_step},
    place::Place,
};
use crate::{Result, error::invalid};

/// The pace is compared over stretches of this many rows, which shows a change too small to see from row to row.
const STRETCH: u64 = 1_024;
/// More odd stamps than this in a stretch are a clock that cannot be trusted.
const MOST_ODD: u64 = 16;
/// Stamps that shift by less than this share of a step have only slipped: no sample fits in between.
const SLIP: f64 = 0.7;
/// How many rows before an odd stamp show where it should have been.
const HISTORY: usize = 16;
/// The fewest and the most rows that stamps are given to catch up.
const PATIENCE: (f64, f64) = (32.0, 16_384.0);

/// The way out that every refusal of a time column offers.
pub(super) const IGNORE_TIMES: &str = "if the rows were sampled evenly, pass --ignore-times with --rate HZ";

/// One value of a time column.
#[derive(Clone, Copy)]
pub(super) struct Stamp {
    pub value: f64,
    /// The step to which the value was rounded when it was stored.
    pub rounding: f64,
    /// Whether a block starts here whose times count from a new origin.
    pub restart: bool,
    pub place: Place,
}

#[derive(Clone, Default)]
pub(super) struct Timeline {
    name: String,
    /// The value at which the column starts again from zero.
    period: Option<f64>,
    /// The usual distance between rows.
    step: f64,
    /// How far three steps in four are from the usual one, at most.
    spread: f64,
    /// The stamps from row `first_row` on.
    stamps: Vec<Stamp>,
    first_row: u64,
    /// How many rows have been judged.
    judged: u64,
    /// The row that follows the last gap.
    unbroken_from: u64,
    /// Rows before this one are catching up with an odd stamp.
    settled_from: u64,
    /// The time and the number of the steps that were not gaps.
    elapsed: f64,
    steps: u64,
    /// The largest error in such a step.
    jitter: f64,
    gaps: u64,
    odd_stamps: u64,
    /// The elapsed time and the gaps when the stretch began.
    stretch_start: (f64, u64),
    first_stretch: f64,
}

/// What became of a stamp that was out of step.
enum Verdict {
    /// The stamps are in step again from this row on.
    CaughtUp(u64),
    /// All that follow are off by this much.
    Shifted(f64),
}

impl Timeline {
    /// Learns the pace from the first `stamps` of `column`. Gives `None` if they never advance, and so say nothing.
    pub fn measure(column: &Column, mut stamps: Vec<Stamp>) -> Result<Option<Self>> {
        if stamps.len() < 2 {
            return Ok(None);
        }
        if column.counts_rows() {
            stamps.iter_mut().for_each(|stamp| stamp.rounding = 0.0);
        }
        let step = usual_step(&stamps);
        if step < 0.0 {
            invalid!("{column} runs backwards; sort the rows from earliest to latest");
        }
        if step == 0.0 {
            return Ok(None);
        }
        let mut timeline =
            Self { name: column.to_string(), period: column.period, step, stamps, judged: 1, ..Self::default() };
        timeline.measure_spread();
        if timeline.spread > 1e-3 * step {
            // A median of uneven steps is only near their mean, which a first pass finds.
            let mut trial = Self { stamps: std::mem::take(&mut timeline.stamps), ..timeline.clone() };
            let is_sound = trial.follow(true, &mut Gaps::default()).is_ok() && trial.elapsed > 0.0;
            let mean = trial.step().0;
            timeline.stamps = trial.stamps;
            if is_sound {
                timeline.step = mean;
                timeline.measure_spread();
            }
        }
        Ok(Some(timeline))
    }

    fn measure_spread(&mut self) {
        let mut errors: Vec<f64> = (1..self.stamps.len()).map(|index| self.error(index).abs()).collect();
        self.spread = quantile(&mut errors, 0.75);
    }

    /// The mean step so far, and the share of it by which it may be off.
    pub fn step(&self) -> (f64, f64) {
        // Only the ends of each unbroken run count, and a rare late stamp is unlikely to be one of them.
        let rounding = self.stamps.last().map_or(0.0, |stamp| stamp.rounding);
        let doubt = 2.0 * self.jitter.min(rounding.max(self.step).max(3.0 * self.spread));
        (self.elapsed / self.steps as f64, doubt * (1.0 + self.gaps as f64).sqrt() / self.elapsed.abs())
    }

    /// Whether so many stamps are out of step that they may hide lost rows, as when rows are stamped on arrival.
    pub fn is_erratic(&self) -> bool {
        self.odd_stamps > MOST_ODD.max(self.judged * MOST_ODD / STRETCH)
    }

    /// How many rows have been judged. The later ones wait for more stamps.
    pub fn judged(&self) -> u64 {
        self.judged
    }

    #[inline]
    pub fn push(&mut self, stamp: Stamp) {
        self.stamps.push(stamp);
    }

    /// Judges the stamps so far, and records the `gaps`. Refuses times that go back, or that change their pace.
    pub fn judge(&mut self, has_ended: bool, gaps: &mut Gaps) -> Result<()> {
        self.follow(has_ended, gaps)?;
        let done = ((self.judged - self.first_row) as usize).saturating_sub(HISTORY + 1);
        self.stamps.drain(..done);
        self.first_row += done as u64;
        Ok(())
    }

    /// The same, but keeps the stamps that it has judged.
    fn follow(&mut self, has_ended: bool, gaps: &mut Gaps) -> Result<()> {
        for index in (self.judged - self.first_row) as usize..self.stamps.len() {
            let (error, Stamp { rounding, place, .. }) = (self.error(index), self.stamps[index]);
            // Rounding moves a step by less than one unit of the last digit, so a whole unit is a missing row.
            let tolerance = (SLIP * self.step).max(3.0 * self.spread).max(rounding - 0.01 * self.step.min(rounding));
            if !error.is_finite() {
                invalid!("{place}: {} holds {}", self.name, self.stamps[index].value);
            }
            let mut is_gap = false;
            if error.abs() > tolerance && self.judged >= self.settled_from {
                match self.verdict(index, tolerance, has_ended) {
                    None => break,
                    Some(Verdict::CaughtUp(row)) => (self.settled_from, self.odd_stamps) = (row, self.odd_stamps + 1),
                    Some(Verdict::Shifted(shift)) => {
                        self.record_gap(index, shift, tolerance, gaps)?;
                        is_gap = true;
                    }
                }
            }
            if !is_gap {
                self.elapsed += self.step + error;
                (self.steps, self.jitter) = (self.steps + 1, self.jitter.max(error.abs()));
                if self.steps.is_multiple_of(STRETCH) {
                    self.end_stretch(rounding, place)?;
                }
            }
            self.judged += 1;
        }
        Ok(())
    }

    /// By how much the step to the stamp at `index` exceeds the usual one.
    #[inline]
    fn error(&self, index: usize) -> f64 {
        let (stamp, last) = (&self.stamps[index], &self.stamps[index - 1]);
        let rise = stamp.value - last.value;
        match self.period {
            _ if stamp.restart => 0.0,
            Some(period) if rise < -0.5 * period => rise + period - self.step,
            _ => rise - self.step,
        }
    }

    /// Follows the stamps after the odd one at `index`. `None` if there are too few yet to tell.
    #[cold]
    fn verdict(&self, index: usize, tolerance: f64, has_ended: bool) -> Option<Verdict> {
        let in_step_from = self.unbroken_from.max(self.settled_from.saturating_sub(1)).saturating_sub(self.first_row);
        let earliest = (in_step_from as usize).max(index.saturating_sub(HISTORY));
        let mut offsets = vec![self.error(index)];
        for before in (earliest + 1..index).rev() {
            offsets.push(offsets[offsets.len() - 1] + self.error(before));
        }
        let (sign, size) = (offsets[0].signum(), offsets[0].abs());
        let mut offset = quantile(&mut offsets, 0.5);
        let end = index + (PATIENCE.0 + 4.0 * size / self.step).min(PATIENCE.1) as usize;
        let caught_up = |index: usize| Verdict::CaughtUp(self.first_row + index as u64);
        let (mut shift, mut nearest) = (f64::INFINITY, index);
        for at in index..end.min(self.stamps.len()) {
            offset += if at > index { self.error(at) } else { 0.0 };
            if sign * offset <= tolerance {
                // A stamp that overshoots is odd in its turn.
                return Some(caught_up(at + usize::from(sign * offset >= -tolerance)));
            }
            if sign * offset < shift {
                (shift, nearest) = (sign * offset, at);
            }
        }
        // Over a long way, the clock's own drift leaves a little.
        let verdict = if shift < 0.05 * size { caught_up(nearest + 1) } else { Verdict::Shifted(sign * shift) };
        (has_ended || end <= self.stamps.len()).then_some(verdict)
    }

    fn record_gap(&mut self, index: usize, shift: f64, tolerance: f64, gaps: &mut Gaps) -> Result<()> {
        let (name, last, Stamp { value, place, .. }) = (&self.name, self.stamps[index - 1].value, self.stamps[index]);
        if shift < -self.step - tolerance {
            invalid!(
                "{place}: the rows are not evenly spaced: {name} goes back from {last} to {value}; {IGNORE_TIMES}"
            );
        }
        (self.gaps, self.unbroken_from) = (self.gaps + 1, self.judged);
        if self.gaps - self.stretch_start.1 > 2 * MOST_ODD {
            invalid!(
                "{place}: the rows are not evenly spaced: {name} keeps leaving its usual step of {}, here from {last} \
                 to {value}; {IGNORE_TIMES}",
                self.step as f32
            );
        }
        gaps.insert(self.judged, if shift > 0.0 { (shift / self.step).max(1.0) } else { -1.0 }, place);
        Ok(())
    }

    fn end_stretch(&mut self, rounding: f64, place: Place) -> Result<()> {
        let stretch = self.elapsed - std::mem::replace(&mut self.stretch_start, (self.elapsed, self.gaps)).0;
        if self.steps == STRETCH {
            self.first_stretch = stretch;
        } else if (stretch - self.first_stretch).abs() > 0.02 * stretch + 2.0 * rounding.max(self.jitter) {
            invalid!("{place}: the spacing of {} changes within the last {STRETCH} rows; {IGNORE_TIMES}", self.name);
        }
        Ok(())
    }
}
