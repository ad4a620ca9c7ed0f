//! Where a table's data starts, and what its header says.

use std::collections::BTreeMap;

use super::{
    cell::{Content, is_annotated_number, is_error_value},
    records::Line,
};
use crate::{
    Error, Result,
    table::{rate::StatedRate, units},
};

/// The parts of the start of a table.
pub(super) struct Layout {
    /// The index of the first line of data.
    pub data: usize,
    pub names: Vec<String>,
    pub units: Vec<String>,
    /// How many cells a row of data has, without trailing empty ones.
    pub width: usize,
    pub stated_rate: Option<StatedRate>,
}

impl Layout {
    /// Works the layout out from the shape of the rows, as titles and notes can say anything.
    pub fn find(lines: &[Line], separator: u8) -> Result<Self> {
        let shape =
            usual_shape(lines).ok_or_else(|| Error::NotARecording("the file holds no table of numbers".into()))?;
        let data = first_row(lines, &shape);
        let header = &lines[..data];

        let has_words = |line: &&Line| line.cells.iter().any(|cell| cell.contains(char::is_alphanumeric));
        // Rows of settings such as `Range,10,10` may stand between the headings and the data.
        let is_full = |line: &Line| {
            shape_of(line).get(..shape.len()).is_some_and(|cells| cells.iter().all(|cell| *cell == Content::Text))
        };
        let is_setting = |line: &&Line| shape_of(line).iter().take(shape.len()).any(|cell| cell.is_value());
        let above_settings = &header[..data - header.iter().rev().take_while(is_setting).count()];
        let titles = if above_settings.last().is_some_and(is_full) { above_settings } else { header };
        let mut headings = titles.iter().rev().filter(has_words).map(|line| headings(line, separator, shape.len()));
        let (mut names, above) = (headings.next().unwrap_or_default(), headings.next().unwrap_or_default());
        let mut units = Vec::new();
        let filled = |cells: &[String]| cells.iter().take(shape.len()).filter(|cell| !cell.is_empty()).count();
        if names.iter().take(shape.len()).any(|name| units::is_unit(name)) && filled(&above) >= filled(&names) {
            units = std::mem::replace(&mut names, above);
        }
        // R, and pandas when it prints, leave out the heading of the row numbers.
        if names.len() + 1 == shape.len() && starts_with_row_numbers(&names, &lines[data..]) {
            names.insert(0, String::new());
            units.insert(0, String::new());
        }
        // Rigol oscilloscopes put the interval under a heading of its own.
        let increment = names.iter().position(|name| name == "Increment").and_then(|index| units.get(index));
        let stated_rate = increment
            .and_then(|interval| StatedRate::of_printed_interval(interval, 1.0))
            .or_else(|| header.iter().find_map(|line| units::stated_rate(&line.cells.join(" "))));
        Ok(Self { data, names, units, width: shape.len(), stated_rate })
    }
}

/// Whether `rows` are numbered from 0 or 1 in a first column that the first of `names` does not describe.
fn starts_with_row_numbers(names: &[String], rows: &[Line]) -> bool {
    const COUNTS: &[&str] = &["n", "i", "no", "nr", "id", "index", "row", "sample", "count", "seq", "sequence"];
    let counts_from = |first: usize| rows.iter().take(16).zip(first..).all(|(row, n)| row.cell(0).parse() == Ok(n));
    let is_count = |name: &String| units::words(name).iter().any(|word| COUNTS.contains(&&**word));
    names.first().is_some_and(|name| !name.is_empty() && !is_count(name)) && (counts_from(0) || counts_from(1))
}

fn shape_of(line: &Line) -> Vec<Content> {
    line.cells.iter().map(|cell| Content::of(cell)).collect()
}

/// The commonest sequence of numbers, text and empty cells among the last rows that hold a number.
fn usual_shape(lines: &[Line]) -> Option<Vec<Content>> {
    let mut counts = BTreeMap::new();
    let shapes = lines.iter().rev().take(256).map(shape_of);
    for shape in shapes.filter(|shape| shape.contains(&Content::Number)) {
        *counts.entry(shape).or_insert(0) += 1;
    }
    // Prose has a number here and there.
    let (shape, count) = counts.into_iter().max_by_key(|(_, count)| *count)?;
    (!shape.contains(&Content::Text) || count >= 16).then_some(shape)
}

fn first_row(lines: &[Line], usual: &[Content]) -> usize {
    let last_value = usual.iter().rposition(|content| content.is_value()).unwrap_or(0);
    // Tektronix oscilloscopes keep their settings in empty columns to the left of the first rows.
    let margin = Some(usual.iter().take_while(|content| **content == Content::Empty).count()).filter(|n| *n > 1);
    let fits = |line: &Line| {
        let pairs = || shape_of(line).into_iter().zip(usual).take(last_value + 1).skip(margin.unwrap_or(0));
        pairs().any(|(cell, usual)| cell.is_value() && cell == *usual)
            && pairs().all(|(cell, usual)| cell != Content::Text || *usual == Content::Text)
    };
    let is_heading = |line: &Line| {
        let shape = shape_of(line);
        !shape.iter().any(|cell| cell.is_value())
            && shape.iter().filter(|cell| **cell == Content::Text).count() >= usual.len().min(2)
    };
    let mut first = lines.iter().position(fits).unwrap_or(0);
    // A date, a count or a `key,value` pair in the header can look like data, but the headings still follow it.
    // Unlike a row of `ERR,ERR`, they differ from each other, from the next row and from any earlier headings.
    let starts_data = |index: &usize| {
        let (line, above) = (&lines[*index], &lines[..first]);
        let differs = |other: &Line| line.cells.iter().zip(&other.cells).all(|(a, b)| a != b || a.is_empty());
        is_heading(line)
            && line.cells.iter().any(|cell| cell != line.cell(0))
            && !line.cells.iter().any(|cell| is_error_value(cell) || cell.starts_with("# "))
            && lines.get(index + 1).is_some_and(differs)
            && above.iter().all(|earlier| earlier.cells != line.cells)
    };
    if usual.len() > 1
        && let Some(heading) = (first..lines.len()).take(32).rfind(starts_data)
    {
        first = heading + lines[heading..].iter().position(fits).unwrap_or(0);
    }
    // A bad cell in the first row must be reported like any other, not taken for a heading.
    let is_spoilt =
        |index: &usize| is_spoilt_row(&lines[*index], usual, lines[..*index].last().is_some_and(is_heading));
    if let Some(spoilt) = (0..first).rev().take_while(is_spoilt).last() {
        return spoilt;
    }
    // pandas heads unnamed columns 0, 1, 2.
    let numbered = lines[first].cells.iter().skip_while(|cell| cell.is_empty());
    let is_numbering = numbered.enumerate().all(|(index, cell)| *cell == index.to_string());
    let is_unlike_data = lines[first].cells.len() > 2 || lines[first].cell(0).is_empty() && usual[0].is_value();
    first + usize::from(first == 0 && is_numbering && is_unlike_data)
}

/// Whether `line` is a row of data in which a number is missing or garbled. Under headings, less is enough to say so.
fn is_spoilt_row(line: &Line, usual: &[Content], is_under_headings: bool) -> bool {
    let cells = || line.cells.iter().zip(usual).filter(|(_, usual)| usual.is_value()).map(|(cell, _)| &**cell);
    let has_value = cells().any(|cell| Content::of(cell).is_value());
    let is_garbled = |cell: &str| match has_value {
        true if is_under_headings => cell.contains(char::is_numeric),
        // A whole row such as `0.5 m,1.5 m` names its columns.
        false if cells().count() > 1 => false,
        _ => is_annotated_number(cell),
    };
    let could_be_data = |cell: &str| Content::of(cell) != Content::Text || is_error_value(cell) || is_garbled(cell);
    // Dashes under the headings are a rule, not missing values.
    let is_rule =
        cells().all(|cell| cell.is_empty() || cell.starts_with(['-', '#']) && !cell.contains(char::is_alphanumeric));
    let is_date_line = usual == [Content::Number] && shape_of(line) == [Content::Clock];
    line.cells.len() == usual.len() && !is_rule && !is_date_line && cells().all(could_be_data)
}

/// The cells of a line of the header, one for each column.
fn headings(line: &Line, separator: u8, width: usize) -> Vec<String> {
    let mut cells = line.headings();
    cells[0] = cells[0].trim_start_matches(['#', '%']).trim().to_owned();
    if separator != b' ' {
        return cells;
    }
    cells.retain(|cell| !cell.is_empty());
    if cells.len() > width {
        // `Time (s)` was split at its space.
        let joins = |_: &String, next: &String| next.starts_with(['(', '[']);
        cells = cells.chunk_by(joins).map(|words| words.join(" ")).collect();
    }
    // Past the first, there is no telling which words head which column.
    cells.truncate(if cells.len() > width { 1 } else { width });
    cells
}
