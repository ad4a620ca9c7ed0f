//! Gathering a table's rows: its signal's values are kept, and their times checked.

use corehum_kernels::{Isa, signal::extremes};

use super::{
    column::Column,
    gaps::Gaps,
    place::Place,
    timeline::{Stamp, Timeline},
};
use crate::Result;

#[derive(Default)]
pub(super) struct Collector {
    pub samples: Vec<f32>,
    pub notes: Vec<String>,
    pub gaps: Gaps,
    times: Times,
    saw_non_finite: bool,
}

enum Times {
    /// Held until there are enough to measure their pace.
    Early(Vec<Stamp>),
    Measured(Option<Timeline>),
}

impl Default for Times {
    fn default() -> Self {
        Self::Early(Vec::new())
    }
}

impl Collector {
    #[inline]
    pub fn push(&mut self, value: f64, place: Place) {
        if !(value as f32).is_finite() {
            self.note_non_finite(value, place);
        }
        self.samples.push(value as f32);
    }

    /// Takes the frames of `width` values that `append` adds, which follow `rows_before` rows. Returns their number.
    pub fn extend(
        &mut self,
        rows_before: u64,
        width: usize,
        append: impl FnOnce(&mut Vec<f32>) -> Result<()>,
    ) -> Result<usize> {
        let before = self.samples.len();
        append(&mut self.samples)?;
        let added = &self.samples[before..];
        if !added.is_empty()
            && extremes(Isa::best(), added)[0].is_nan()
            && let Some(index) = added.iter().position(|value| !value.is_finite())
        {
            self.note_non_finite(added[index].into(), Place::Row(rows_before + (index / width) as u64 + 1));
        }
        Ok((self.samples.len() - before) / width)
    }

    #[inline]
    pub fn push_time(&mut self, stamp: Stamp) {
        match &mut self.times {
            Times::Early(stamps) => stamps.push(stamp),
            Times::Measured(Some(timeline)) => timeline.push(stamp),
            Times::Measured(None) => {}
        }
    }

    /// Measures the pace of the times so far, which all later ones must keep.
    pub fn measure_times(&mut self, column: Option<&Column>) -> Result<()> {
        if let (Times::Early(stamps), Some(column)) = (std::mem::take(&mut self.times), column) {
            self.times = Times::Measured(Timeline::measure(column, stamps)?);
        }
        Ok(())
    }

    /// Looks for gaps among the times that have come.
    pub fn judge_times(&mut self, has_ended: bool) -> Result<()> {
        match &mut self.times {
            Times::Measured(Some(timeline)) => timeline.judge(has_ended, &mut self.gaps),
            _ => Ok(()),
        }
    }

    pub fn timeline(&self) -> Option<&Timeline> {
        if let Times::Measured(timeline) = &self.times { timeline.as_ref() } else { None }
    }

    #[cold]
    fn note_non_finite(&mut self, value: f64, place: Place) {
        if !std::mem::replace(&mut self.saw_non_finite, true) {
            self.notes.push(format!("{place} holds {value:e}; windows with such values get no diagnosis"));
        }
    }
}
