//! From the rows of any table to samples at a known rate.

use std::mem;

use super::{
    collector::Collector,
    column::Column,
    rate::{self, StatedRate},
    selection::Selection,
};
use crate::{
    Error, Info, Quantisation, ReadOptions, Result,
    decoder::{Decoder, Opened},
};

/// How many rows are read ahead to measure the rate.
const LOOKAHEAD: usize = 65_536;

/// The selected columns of a table.
pub(super) trait Rows: Send + 'static {
    /// Passes on some rows. Returns `false` once it has passed on the last, and is then not called again.
    fn read(&mut self, collector: &mut Collector) -> Result<bool>;

    /// The converter's quantisation, given the first values of the signal.
    fn quantisation(&self, first: &[f32]) -> Option<Quantisation>;
}

struct Table<R> {
    rows: R,
    collector: Collector,
    has_more: bool,
    rate: f64,
    /// How many values a row gives.
    width: usize,
    rows_given: u64,
    gap: Option<f64>,
}

/// Reads the start of the selected columns, and settles the rate.
pub(super) fn open(
    mut rows: impl Rows,
    columns: &[Column],
    selection: Selection,
    stated_rate: Option<StatedRate>,
    options: &ReadOptions,
) -> Result<Opened> {
    let (mut collector, mut has_more, width) = (Collector::default(), true, selection.signals.len());
    while has_more && collector.samples.len() < LOOKAHEAD * width {
        has_more = rows.read(&mut collector)?;
    }
    let time = selection.time.map(|index| &columns[index]);
    collector.measure_times(time)?;
    collector.judge_times(!has_more)?;
    let rate = rate::settle(time.zip(collector.timeline()), stated_rate, options.rate).map_err(|error| {
        match (error, &selection.unread_times) {
            (Error::UnknownRate(_), Some(cause)) => {
                Error::UnknownRate(format!("{cause}; pass the rate with --rate HZ"))
            }
            (error, _) => error,
        }
    })?;
    if options.rate.is_none() && collector.timeline().is_none() {
        collector.notes.extend(stated_rate.and_then(StatedRate::caveat));
    }
    collector.notes.extend(selection.note);
    collector.notes.extend(selection.unread_times.map(|cause| cause + ", so the rate and any gaps are not checked"));
    let info = Info {
        rate,
        channel: selection.signals.iter().map(|index| columns[*index].to_string()).collect::<Vec<_>>().join(", "),
        channels: selection.choices,
        is_only_channel: selection.is_only_signal,
        quantisation: rows.quantisation(&collector.samples),
        length: columns[selection.signals[0]].length,
    };
    Ok(Opened::new(info, Table { rows, collector, has_more, rate, width, rows_given: 0, gap: None }))
}

impl<R: Rows> Table<R> {
    /// How many of `held` values may be given: those whose times have been judged, up to the next gap.
    fn ready(&self, held: usize) -> usize {
        let judged = self.collector.timeline().filter(|_| self.has_more).map(|timeline| timeline.judged());
        let ends = [judged, self.collector.gaps.next_after(self.rows_given)].into_iter().flatten();
        ends.map(|end| end.saturating_sub(self.rows_given) as usize * self.width).fold(held, usize::min)
    }

    /// Reads until some of the collector's values after the first `start` are ready, or there are no more.
    fn fill(&mut self, start: usize) -> Result<()> {
        while self.has_more && self.ready(self.collector.samples.len() - start) == 0 {
            self.has_more = self.rows.read(&mut self.collector)?;
            self.collector.judge_times(!self.has_more)?;
        }
        Ok(())
    }
}

impl<R: Rows> Decoder for Table<R> {
    fn read(&mut self, samples: &mut Vec<f32>, notes: &mut Vec<String>) -> Result<()> {
        // The rows go straight into the caller's list, and what is not ready comes back.
        let start = samples.len();
        samples.append(&mut self.collector.samples);
        mem::swap(samples, &mut self.collector.samples);
        let filled = self.fill(start);
        mem::swap(samples, &mut self.collector.samples);
        filled.inspect_err(|_| samples.truncate(start))?;
        let ready = self.ready(samples.len() - start);
        self.collector.samples.extend(samples.drain(start + ready..));

        notes.append(&mut self.collector.notes);
        if ready == 0 {
            notes.extend(self.collector.gaps.summary());
        } else {
            self.gap = self.collector.gaps.pass(self.rows_given, self.rate, notes);
            self.rows_given += (ready / self.width) as u64;
        }
        Ok(())
    }

    fn gap(&self) -> Option<f64> {
        self.gap
    }
}
