//! The headers of LabVIEW measurement files: one for the file, and one for each segment of data.

use super::{
    calendar::Calendar,
    cell::{self, Clock},
    layout::Layout,
    records::Line,
};
use crate::{Result, error::invalid, table::rate::StatedRate};

pub(super) const SIGNATURE: &[u8] = b"LabVIEW Measurement";
/// Heads each time column, and so starts the last line of a segment's header.
pub(super) const TIME_HEADING: &str = "X_Value";
/// The most lines in the header of a segment after the first.
pub(super) const LONGEST_SEGMENT_HEADER: usize = 1_000;

pub(super) fn separator(head: &[u8]) -> u8 {
    head.split(|byte| *byte == b'\n')
        .find_map(|line| line.strip_prefix(b"Separator")?.first().copied())
        .unwrap_or(b'\t')
}

pub(super) fn layout(lines: &[Line]) -> Result<Layout> {
    let Some(headings) = lines.iter().position(|line| line.cell(0) == TIME_HEADING) else {
        invalid!("the LabVIEW file has no {TIME_HEADING} line, so it holds no data");
    };
    let names = lines[headings].headings();
    let units = names.iter().map(|name| if name == TIME_HEADING { "s".into() } else { String::new() }).collect();
    Ok(Layout { data: headings + 1, width: names.len(), names, units, stated_rate: None })
}

/// Whether a line with this first cell opens a header, as a row of data starts with a number or nothing.
pub(super) fn starts_segment(first_cell: &[u8]) -> bool {
    first_cell.first().is_some_and(|byte| byte.is_ascii_alphabetic() || *byte == b'*')
}

pub(super) fn is_data(line: &Line) -> bool {
    let is_number = |cell: &str| cell::Content::of(cell) == cell::Content::Number;
    !starts_segment(line.cell(0).as_bytes()) && line.cells.iter().any(|cell| is_number(cell))
}

/// What a segment's header says about one channel.
pub(super) struct Segment {
    /// The index of the channel's field in each line of the header.
    field: usize,
    pub rate: Option<StatedRate>,
    /// When the segment starts: by the clock, and by its own first X value.
    starts: [Option<f64>; 2],
    calendar: Calendar,
    ignores_times: bool,
}

impl Segment {
    /// Reads the first segment's header for the data in column `field`.
    pub fn first(header: &[Line], field: usize, ignores_times: bool) -> Result<Self> {
        Self::read(header, field, Calendar::default(), ignores_times)
    }

    fn read(header: &[Line], field: usize, mut calendar: Calendar, ignores_times: bool) -> Result<Self> {
        let value = |key: &str| header.iter().rfind(|line| line.cell(0) == key).map_or("", |line| line.cell(field));
        let dimension = value("X_Dimension");
        if !["", "Time"].contains(&dimension) {
            invalid!("the LabVIEW file holds values against {dimension:?}, not against time");
        }
        // LabVIEW writes an interval of 1 when it was given samples without timing.
        let rate = StatedRate::of_printed_interval(value("Delta_X"), 1.0).filter(|rate| rate.hertz != 1.0);
        let clock = cell::clock(value("Time")).map(|clock| Clock { date: value("Date"), ..clock });
        let starts = [clock.map(|clock| calendar.seconds(clock)), value("X0").replace(',', ".").parse().ok()];
        Ok(Self { field, rate, starts, calendar, ignores_times })
    }

    /// Moves on to the segment that `header` opens, after `rows` rows. If it does not follow on, this gives how many
    /// rows were lost.
    pub fn follow(&mut self, header: &[Line], rows: u64) -> Result<Option<f64>> {
        let next = Self::read(header, self.field, self.calendar.clone(), self.ignores_times)?;
        if next.rate != self.rate {
            invalid!("line {}: this segment has another rate than the one before", header[0].number);
        }
        let last = std::mem::replace(self, next);
        let Some(StatedRate { hertz, doubt }) = last.rate.filter(|_| !last.ignores_times) else { return Ok(None) };
        let expected = rows as f64 / hertz;
        let advances = last.starts.iter().zip(self.starts).filter_map(|(from, to)| Some(to? - (*from)?));
        let misses = advances.filter(|advance| *advance != 0.0).map(|advance| advance - expected);
        // Clocks are stamped to a millisecond at best.
        let miss = misses.min_by(|a, b| a.abs().total_cmp(&b.abs()));
        Ok(miss.filter(|miss| miss.abs() > doubt.max(0.002) * expected + 1e-3).map(|miss| miss * hertz))
    }
}
