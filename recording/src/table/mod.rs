//! Recordings that are columns of numbers: text, LabVIEW, NumPy and MATLAB files.
//!
//! Each format describes its [`Column`]s and hands over [`Rows`]. Choosing the signal, finding the rate and checking
//! for gaps are the same for all.

mod array;
mod column;
pub(crate) mod mat;
pub(crate) mod npy;
mod rate;
pub(crate) mod text;
mod timeline;
mod units;

use std::fmt;

use self::{
    column::{Column, Selection},
    timeline::{Stamp, Timeline},
};
use crate::{
    Info, Quantisation, ReadOptions, Recording, Result,
    recording::{CHUNK, Source},
};

/// How many rows are read ahead to measure the rate.
const LOOKAHEAD: usize = 65_536;

/// Where in its file a row is, counted from 1.
#[derive(Clone, Copy)]
enum Place {
    Line(u64),
    Row(u64),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            Self::Row(number) => write!(f, "row {number}"),
        }
    }
}

/// The selected columns of one row.
struct Row {
    value: f64,
    time: Option<Stamp>,
    place: Place,
}

trait Rows: Send + 'static {
    fn next(&mut self, notes: &mut Vec<String>) -> Result<Option<Row>>;

    /// The converter's quantisation, given the first values of the signal.
    fn quantisation(&self, first: &[f32]) -> Option<Quantisation>;
}

struct Table<R> {
    rows: R,
    ahead: Vec<f32>,
    timeline: Option<Timeline>,
    ended: bool,
    saw_non_finite: bool,
}

/// Reads the start of the selected columns, and settles the rate.
fn open(
    rows: impl Rows,
    columns: &[Column],
    selection: Selection,
    stated_rate: Option<f64>,
    options: &ReadOptions,
) -> Result<Recording> {
    let mut table = Table { rows, ahead: Vec::new(), timeline: None, ended: false, saw_non_finite: false };
    let (mut notes, mut stamps) = (Vec::new(), Vec::new());
    while table.ahead.len() < LOOKAHEAD
        && let Some(row) = table.next_row(&mut notes)?
    {
        table.ahead.push(row.value as f32);
        stamps.extend(row.time.map(|stamp| (stamp, row.place)));
    }
    let time_column = selection.time.map(|index| &columns[index]);
    table.timeline = time_column.map(|column| Timeline::measure(column, &stamps)).transpose()?.flatten();

    let signal = &columns[selection.signal];
    let info = Info {
        rate: rate::settle(time_column.zip(table.timeline.as_ref()), stated_rate, options.rate)?,
        channel: signal.to_string(),
        is_only_channel: selection.is_only_signal,
        quantisation: table.rows.quantisation(&table.ahead),
        length: signal.length,
    };
    let mut recording = Recording::new(info, table)?;
    recording.notes = notes;
    Ok(recording)
}

impl<R: Rows> Table<R> {
    #[inline(always)]
    fn next_row(&mut self, notes: &mut Vec<String>) -> Result<Option<Row>> {
        let row = if self.ended { None } else { self.rows.next(notes)? };
        self.ended = row.is_none();
        let Some(row) = row else { return Ok(None) };
        if let Some((timeline, stamp)) = self.timeline.as_mut().zip(row.time) {
            timeline.check(stamp, row.place)?;
        }
        if !(row.value as f32).is_finite() && !std::mem::replace(&mut self.saw_non_finite, true) {
            notes.push(format!("{} holds {:e}; windows with such values get no diagnosis", row.place, row.value));
        }
        Ok(Some(row))
    }
}

impl<R: Rows> Source for Table<R> {
    fn read(&mut self, samples: &mut Vec<f32>, notes: &mut Vec<String>) -> Result<()> {
        let full = samples.len() + CHUNK;
        samples.append(&mut self.ahead);
        while samples.len() < full
            && let Some(row) = self.next_row(notes)?
        {
            samples.push(row.value as f32);
        }
        Ok(())
    }
}
