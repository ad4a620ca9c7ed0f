//! Reading the chosen ones among columns of binary numbers.

use super::{
    collector::Collector,
    column::{self, Column},
    place::Place,
    rows::{self, Rows},
    selection,
    series::Series,
};
use crate::{
    Error, Quantisation, ReadOptions, Result,
    decoder::{CHUNK, Opened},
    error::invalid,
    frames::interleave,
};

/// The most columns that a file may hold.
pub(super) const MOST_COLUMNS: usize = 1_024;

struct ArrayRows {
    signals: Vec<Series>,
    time: Option<Series>,
    rows_read: u64,
    notes: Vec<String>,
}

/// Reads what `options` choose among `series`. The `notes` are the format's own.
pub(super) fn open(series: Vec<Series>, notes: Vec<String>, options: &ReadOptions) -> Result<Opened> {
    check_count(series.len())?;
    let mut columns = Vec::new();
    for (index, series) in series.iter().enumerate() {
        let mut head = Vec::with_capacity(series.len().min(CHUNK as u64) as usize);
        series.clone().for_each(0, CHUNK, |value| head.push(value))?;
        let (name, unit, length) = (series.name.clone(), series.unit.clone(), Some(series.len()));
        columns.push(Column {
            number: index + 1,
            name,
            unit,
            head,
            length,
            known_role: series.role,
            ..Column::default()
        });
    }
    if columns.iter().all(|column| column.head.is_empty()) {
        invalid!("the file holds no samples");
    }
    column::mark_clock(&mut columns);
    let selection = selection::select(&columns, options)?;
    let (first, rate) = (selection.signals[0], series[selection.signals[0]].rate);
    let hertz = |index: usize| series[index].rate.map(|rate| rate.hertz);
    if let Some(other) = selection.signals.iter().find(|other| hertz(**other) != hertz(first)) {
        return Err(Error::Channel(format!("{} and {} differ in rate", columns[first], columns[*other])));
    }
    let signals = selection.signals.iter().map(|index| series[*index].clone()).collect();
    let rows = ArrayRows { signals, time: selection.time.map(|index| series[index].clone()), rows_read: 0, notes };
    drop(series);
    rows::open(rows, &columns, selection, rate, options)
}

/// Refuses a file with too many columns.
pub(super) fn check_count(columns: usize) -> Result<()> {
    if columns > MOST_COLUMNS {
        invalid!("a file may hold at most {MOST_COLUMNS} channels");
    }
    Ok(())
}

impl Rows for ArrayRows {
    fn read(&mut self, collector: &mut Collector) -> Result<bool> {
        let Self { signals, time, rows_read, notes } = self;
        collector.notes.append(notes);
        let count = collector.extend(*rows_read, signals.len(), |frames| {
            interleave(signals.len(), frames, |place, samples| Ok(signals[place].append(*rows_read, CHUNK, samples)?))
        })?;
        if let Some(time) = time {
            let (stamp, mut row) = (time.stamper(), *rows_read);
            time.for_each(*rows_read, count, |value| {
                row += 1;
                collector.push_time(stamp(value, Place::Row(row)));
            })?;
        }
        *rows_read += count as u64;
        let promised = signals[0].len();
        if count < CHUNK && *rows_read < promised {
            collector.notes.push(format!("the file was cut short: it holds {rows_read} of {promised} samples"));
        }
        Ok(count == CHUNK)
    }

    fn quantisation(&self, _: &[f32]) -> Option<Quantisation> {
        let first = self.signals[0].quantisation();
        first.filter(|_| self.signals.iter().all(|signal| signal.quantisation() == first))
    }
}
