//! From the rows of any table to samples at a known rate.

use super::{
    collector::Collector,
    column::{self, Column, Selection},
    rate,
};
use crate::{
    Info, Quantisation, ReadOptions, Result,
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
}

/// Reads the start of the selected columns, and settles the rate.
pub(super) fn open(
    mut rows: impl Rows,
    columns: &[Column],
    selection: Selection,
    stated_rate: Option<f64>,
    options: &ReadOptions,
) -> Result<Opened> {
    let (mut collector, mut has_more) = (Collector::default(), true);
    while has_more && collector.samples.len() < LOOKAHEAD * selection.signals.len() {
        has_more = rows.read(&mut collector)?;
    }
    let (signal, time) = (&columns[selection.signals[0]], selection.time.map(|index| &columns[index]));
    let timeline = time.map(|column| collector.measure_times(column)).transpose()?.flatten();
    let info = Info {
        rate: rate::settle(time.zip(timeline), stated_rate, options.rate)?,
        channel: selection.signals.iter().map(|index| columns[*index].to_string()).collect::<Vec<_>>().join(", "),
        channels: selection.signals.iter().map(|index| column::choice_of(columns, *index)).collect(),
        is_only_channel: selection.is_only_signal,
        quantisation: rows.quantisation(&collector.samples),
        length: signal.length,
    };
    Ok(Opened::new(info, Table { rows, collector, has_more }))
}

impl<R: Rows> Decoder for Table<R> {
    fn read(&mut self, samples: &mut Vec<f32>, notes: &mut Vec<String>) -> Result<()> {
        if self.has_more && self.collector.samples.is_empty() {
            self.has_more = self.rows.read(&mut self.collector)?;
        }
        samples.append(&mut self.collector.samples);
        notes.append(&mut self.collector.notes);
        Ok(())
    }
}
