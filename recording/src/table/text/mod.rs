//! Tables in text: CSV, TSV, instrument exports and LabVIEW `.lvm`.
//!
//! The start of the file is parsed on its own to learn the layout, and then the whole is streamed.

mod calendar;
mod cell;
mod date;
mod layout;
mod lvm;
mod order;
mod records;
mod rows;
mod separator;

use std::io::{BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

use self::{
    cell::{Content, Decimal},
    layout::Layout,
    records::{Line, Records},
    rows::{Field, TextRows},
};
use super::{
    column::{self, Column, Role},
    selection,
};
use crate::{
    Error, ReadOptions, Result,
    decoder::{ByteSource, Opened},
    error::invalid,
};

/// How much of a file decides its layout.
const HEAD_BYTES: usize = 1 << 18;

pub(crate) fn open(stream: ByteSource, options: &ReadOptions) -> Result<Opened> {
    open_separated(stream, None, options)
}

/// Reads a table whose `separator` may be known.
pub(super) fn open_separated(stream: ByteSource, separator: Option<u8>, options: &ReadOptions) -> Result<Opened> {
    let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
    let mut head = Vec::new();
    text.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    // A power cut can leave zeros at the end of a text file, but not at its start.
    if head.iter().take(256).any(|byte| *byte == 0) {
        return Err(Error::NotARecording("this is neither a table in text nor a binary format that is read".into()));
    }
    let last_line_end =
        head.iter().rposition(|byte| matches!(byte, b'\n' | b'\r')).filter(|_| head.len() == HEAD_BYTES);
    let whole_lines = &head[..last_line_end.unwrap_or(head.len())];

    let is_lvm = head.starts_with(lvm::SIGNATURE);
    let separator = match separator {
        Some(known) => known,
        None if is_lvm => lvm::separator(whole_lines),
        None => separator::find(whole_lines)?,
    };
    let lines = Line::split(whole_lines, separator)?;
    order::refuse_uff(&lines)?;
    let layout = if is_lvm { lvm::layout(&lines)? } else { Layout::find(&lines, separator)? };
    let (header, data) = lines.split_at(layout.data);
    let data = &data
        [..data.iter().position(|line| is_lvm && lvm::starts_segment(line.cell(0).as_bytes())).unwrap_or(data.len())];
    let Some(first) = data.first() else { invalid!("the table has headings but no rows") };

    let (mut columns, marks): (Vec<_>, Vec<_>) = (0..layout.width).map(|index| describe(index, &layout, data)).unzip();
    column::mark_clock(&mut columns);
    order::refuse_mixed(&columns, data)?;
    if options.channel.is_none() && !is_lvm {
        order::refuse_wrapped(&columns)?;
    }
    let mut selection = selection::select(&columns, options)?;
    if options.channel.is_none() {
        order::refuse_annotated(&columns[..selection.signals[0]], data)?;
    }
    let segment =
        is_lvm.then(|| lvm::Segment::first(header, selection.signals[0], options.ignore_times)).transpose()?;
    if segment.as_ref().is_some_and(|segment| segment.rate.is_none()) {
        // Without timing, LabVIEW's X values only count the rows.
        selection.time = None;
    }
    let usual_mark = marks.iter().flatten().find_map(|mark| *mark).unwrap_or_default();
    let field = |index: usize| match marks[index] {
        Ok(mark) => Ok(Field {
            index,
            mark: mark.unwrap_or(usual_mark),
            is_clock: columns[index].is_clock,
            name: columns[index].to_string(),
            date_index: columns[index].is_clock.then(|| date_column(first, index)).flatten(),
        }),
        Err(cell) => invalid!(
            "line {}: {cell:?} in {} could have a decimal mark or a thousands separator; save the numbers without \
             thousands separators",
            data.iter().find(|line| line.cell(index) == cell).unwrap_or(first).number,
            columns[index]
        ),
    };
    let signals = selection.signals.iter().copied().map(field).collect::<Result<_>>()?;
    let time = selection.time.map(field).transpose()?;
    let stated_rate = segment.as_ref().map_or(layout.stated_rate, |segment| segment.rate);

    let text: ByteSource = Box::new(Cursor::new(head.clone()).chain(text));
    let records = Records::new(BufReader::with_capacity(1 << 16, text), separator)?;
    let widths = if separator == b' ' { layout.width } else { 0 }..=layout.width.max(layout.names.len());
    let rows = TextRows::new(records, header, widths, !columns[0].head.is_empty(), signals, time, segment);
    // The lines take several times the room of their text.
    drop((lines, head));
    super::rows::open(rows, &columns, selection, stated_rate, options)
}

/// The column beside the clock in column `index` that holds its dates, if there is one.
fn date_column(row: &Line, index: usize) -> Option<usize> {
    let holds_date = |cell: &str| Content::of(cell) == Content::Text && date::is_date(cell);
    index.checked_sub(1).into_iter().chain([index + 1]).find(|beside| holds_date(row.cell(*beside)))
}

/// A column's decimal mark if it shows one, or a cell that leaves the mark in doubt.
type Mark<'a> = std::result::Result<Option<Decimal>, &'a str>;

/// A column as its first rows show it.
fn describe<'a>(index: usize, layout: &Layout, data: &'a [Line]) -> (Column, Mark<'a>) {
    let cells = || data.iter().map(move |line| line.cell(index)).filter(|cell| !cell.is_empty());
    let is_clock = cells().next().map(Content::of) == Some(Content::Clock);
    let mark = cell::decimal_mark(cells());
    let value = |text: &str| match is_clock {
        true => cell::clock(text).map(|clock| clock.since_midnight),
        false => cell::number(text.as_bytes(), mark.unwrap_or_default().unwrap_or_default()),
    };
    let mut head: Vec<f64> = cells().filter_map(value).collect();
    // Mostly text, or a few remarks beside the data.
    if 2 * head.len() < cells().count() || 50 * head.len() < data.len() {
        head.clear();
    }
    let heading = |row: &[String]| row.get(index).cloned().unwrap_or_default();
    let (name, unit) = (heading(&layout.names), heading(&layout.units));
    let known_role = (name == lvm::TIME_HEADING).then_some(Role::Time);
    (Column { number: index + 1, name, unit, head, is_clock, known_role, ..Column::default() }, mark)
}
