//! Streaming the selected columns of a table in text.

use std::{io::BufReader, ops::RangeInclusive};

use smol_str::SmolStr;

use super::{
    calendar::Calendar,
    cell::{self, Content, Decimal},
    lvm::{self, Segment},
    records::{Line, Records},
};
use crate::{
    Error, Quantisation, Result,
    decoder::{ByteSource, CHUNK},
    error::invalid,
    table::{
        collector::Collector,
        place::Place,
        precision::{Digits, Precision},
        rows::Rows,
        timeline::Stamp,
    },
};

/// How to read one column.
pub(super) struct Field {
    pub index: usize,
    pub mark: Decimal,
    pub is_clock: bool,
    pub name: String,
    /// For a clock, the column that holds its dates if they stand apart.
    pub date_index: Option<usize>,
}

pub(super) struct TextRows {
    records: Records<BufReader<ByteSource>>,
    /// The last line of the header.
    header_end: u64,
    /// The lines of the header, which a logger may repeat.
    header: Vec<Vec<SmolStr>>,
    /// How many cells a row may have.
    widths: RangeInclusive<usize>,
    /// Whether rows start with a value, so that one like `Mean,0.1` is not data.
    starts_with_value: bool,
    signals: Vec<Field>,
    /// The signals' values in the current record.
    frame: Vec<f64>,
    time: Option<Field>,
    time_precision: Precision,
    calendar: Calendar,
    /// For a LabVIEW file, the segment being read.
    segment: Option<Segment>,
    rows_in_segment: u64,
    rows_before_segment: u64,
}

impl TextRows {
    pub fn new(
        records: Records<BufReader<ByteSource>>,
        header: &[Line],
        widths: RangeInclusive<usize>,
        starts_with_value: bool,
        signals: Vec<Field>,
        time: Option<Field>,
        segment: Option<Segment>,
    ) -> Self {
        let header_end = header.last().map_or(0, |line| line.number);
        let header = header.iter().rev().take(64).map(|line| line.cells.clone()).collect();
        Self {
            records,
            header_end,
            header,
            widths,
            starts_with_value,
            frame: vec![0.0; signals.len()],
            signals,
            time,
            time_precision: Precision::default(),
            calendar: Calendar::default(),
            segment,
            rows_in_segment: 0,
            rows_before_segment: 0,
        }
    }

    /// Hands the current record to `collector`, or says what is wrong with it.
    #[inline]
    fn collect(&mut self, collector: &mut Collector) -> std::result::Result<(), String> {
        let records = &self.records;
        let complain = |field: &Field| match records.cell(field.index) {
            [] => format!("{} is empty", field.name),
            text => {
                let text: String = String::from_utf8_lossy(text).chars().take(40).collect();
                format!("{text:?} in {} is not a {}", field.name, if field.is_clock { "time" } else { "number" })
            }
        };
        for (value, signal) in self.frame.iter_mut().zip(&self.signals) {
            *value = cell::number(records.cell(signal.index), signal.mark).ok_or_else(|| complain(signal))?;
        }
        // A surplus number means that two lines ran together or a comma strayed in. Surplus text is a remark.
        let is_number = |index| cell::number(records.cell(index), self.signals[0].mark).is_some();
        if records.width() < *self.widths.start() || (*self.widths.end()..records.width()).any(is_number) {
            return Err(format!("the row has {} cells, where the others have {}", records.width(), self.widths.end()));
        }
        let mut time = None;
        if let Some(field) = &self.time {
            let text = records.cell(field.index);
            let parsed = match field.is_clock {
                true => str::from_utf8(text).ok().and_then(cell::clock).map(|mut clock| {
                    let date = field.date_index.and_then(|index| str::from_utf8(records.cell(index)).ok());
                    clock.date = date.unwrap_or(clock.date);
                    (self.calendar.seconds(clock), Digits::of(clock.seconds.as_bytes()))
                }),
                false => cell::number_and_digits(text, field.mark),
            };
            let (value, digits) = parsed.filter(|time| time.0.is_finite()).ok_or_else(|| complain(field))?;
            let rounding = self.time_precision.rounding_of(digits).max(value.abs() * f64::EPSILON);
            time = Some((value, rounding));
        }
        if self.starts_with_value && records.cell(0).first().is_some_and(|byte| !byte.is_ascii_digit() && *byte != b'-')
        {
            let first = String::from_utf8_lossy(records.cell(0));
            if Content::of(&first) == Content::Text {
                return Err("the row starts with text, where the others have a number".into());
            }
        }
        let place = Place::Line(records.line());
        if let Some((value, rounding)) = time {
            collector.push_time(Stamp { value, rounding, restart: self.rows_in_segment == 0 && value == 0.0, place });
        }
        self.frame.iter().for_each(|value| collector.push(*value, place));
        self.rows_in_segment += 1;
        Ok(())
    }

    /// Whether a line that is not data can be left out without losing a sample.
    fn is_harmless(&self, line: &Line) -> bool {
        let first = line.cell(0);
        let is_comment = first.starts_with('#') && !cell::is_error_value(first);
        // pandas writes a missing value in a table of one column as `""`, which is not a blank line.
        let is_blank = line.cells.is_empty() && !self.records.is_quoted_nothing();
        is_blank || is_comment || self.time.is_some() && self.header.contains(&line.cells)
    }

    /// Reads the LabVIEW header that starts with the current record.
    fn next_segment(&mut self, collector: &mut Collector) -> Result<()> {
        let mut header = vec![self.records.to_line()];
        while header.last().is_some_and(|line| ![lvm::TIME_HEADING, "***End_Special***"].contains(&line.cell(0))) {
            let is_special = header[0].cell(0) == "***Start_Special***";
            if header.len() > lvm::LONGEST_SEGMENT_HEADER || !is_special && header.last().is_some_and(lvm::is_data) {
                invalid!("line {}: this is neither data nor the whole header of a segment", header[0].number);
            }
            if !self.records.advance()? {
                return Ok(());
            }
            header.push(self.records.to_line());
        }
        if let Some(segment) = self.segment.as_mut().filter(|_| header.iter().any(|line| line.cell(0) == "Delta_X")) {
            let rows = std::mem::take(&mut self.rows_in_segment);
            self.rows_before_segment += rows;
            if let Some(lost) = segment.follow(&header, rows)? {
                collector.gaps.insert(self.rows_before_segment, lost, Place::Line(header[0].number));
            }
        }
        Ok(())
    }
}

impl Rows for TextRows {
    fn read(&mut self, collector: &mut Collector) -> Result<bool> {
        let full = collector.samples.len() + CHUNK * self.signals.len();
        // A bad line is a fault if data follows it, and otherwise a footer or the place where the writer stopped.
        let mut fault = None;
        while self.records.advance()? {
            if self.records.line() <= self.header_end {
                continue;
            }
            if self.segment.is_some() && lvm::starts_segment(self.records.cell(0)) {
                self.next_segment(collector)?;
                continue;
            }
            match self.collect(collector) {
                Ok(()) => {
                    if let Some(fault) = fault {
                        return Err(Error::Invalid(fault));
                    }
                    if collector.samples.len() == full {
                        return Ok(true);
                    }
                }
                Err(problem) if fault.is_none() && !self.is_harmless(&self.records.to_line()) => {
                    fault = Some(format!("line {}: {problem}", self.records.line()));
                }
                Err(_) => {}
            }
        }
        collector.notes.extend(fault.map(|fault| format!("{fault}; no samples follow, so the recording ends there")));
        Ok(false)
    }

    /// A column of integers holds a converter's counts, whose range the file does not give.
    fn quantisation(&self, first: &[f32]) -> Option<Quantisation> {
        let varies = first.iter().any(|value| *value != first[0]);
        (varies && first.iter().all(|value| value.fract() == 0.0))
            .then_some(Quantisation { full_scale: f32::MAX, step: 1.0 })
    }
}
