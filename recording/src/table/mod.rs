//! Recordings that are columns of numbers: text, LabVIEW, NumPy and MATLAB files.
//!
//! Each format describes its [`Column`]s and hands over [`Rows`]. Choosing the signal, finding the rate and checking
//! for gaps are the same for all.

mod array;
mod collector;
mod column;
pub(crate) mod mat;
pub(crate) mod npy;
mod precision;
mod rate;
pub(crate) mod text;
mod timeline;
mod units;

use self::{
    collector::Collector,
    column::{Column, Selection},
};
use crate::{Info, Quantisation, ReadOptions, Recording, Result, recording::Source};

/// How many rows are read ahead to measure the rate.
const LOOKAHEAD: usize = 65_536;

/// The selected columns of a table.
trait Rows: Send + 'static {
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
fn open(
    mut rows: impl Rows,
    columns: &[Column],
    selection: Selection,
    stated_rate: Option<f64>,
    options: &ReadOptions,
) -> Result<Recording> {
    let (mut collector, mut has_more) = (Collector::default(), true);
    while has_more && collector.samples.len() < LOOKAHEAD {
        has_more = rows.read(&mut collector)?;
    }
    let (signal, time) = (&columns[selection.signal], selection.time.map(|index| &columns[index]));
    let timeline = time.map(|column| collector.measure_times(column)).transpose()?.flatten();
    let info = Info {
        rate: rate::settle(time.zip(timeline), stated_rate, options.rate)?,
        channel: signal.to_string(),
        is_only_channel: selection.is_only_signal,
        quantisation: rows.quantisation(&collector.samples),
        length: signal.length,
    };
    Recording::new(info, Table { rows, collector, has_more })
}

impl<R: Rows> Source for Table<R> {
    fn read(&mut self, samples: &mut Vec<f32>, notes: &mut Vec<String>) -> Result<()> {
        if self.has_more && self.collector.samples.is_empty() {
            self.has_more = self.rows.read(&mut self.collector)?;
        }
        samples.append(&mut self.collector.samples);
        notes.append(&mut self.collector.notes);
        Ok(())
    }
}
