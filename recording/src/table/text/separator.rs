//! Finding what separates the cells of a table.

use super::{cell::Content, records::Line};
use crate::{Result, error::invalid};

/// In order of preference where several fit equally.
const SEPARATORS: [u8; 5] = [b'\t', b';', b'|', b',', b' '];
/// Separates nothing, so that each line is one cell.
const ONE_COLUMN: u8 = 0x1f;
const SAMPLE_LINES: usize = 256;

/// The separator that leaves the most digits in cells that are numbers, in the last lines of `head`.
pub(super) fn find(head: &[u8]) -> Result<u8> {
    let starts = (0..head.len()).rev().filter(|index| matches!(head[*index], b'\n' | b'\r'));
    let sample = &head[starts.clone().nth(SAMPLE_LINES).unwrap_or(0)..];
    let score = |separator: u8| -> usize {
        let cells = Line::split(sample, separator).unwrap_or_default().into_iter().flat_map(|line| line.cells);
        let values = cells.filter(|cell| Content::of(cell).is_value());
        values.map(|cell| cell.bytes().filter(u8::is_ascii_digit).count()).sum()
    };
    // One that is in only a few lines belongs to a title or a footer.
    let lines = sample.split(|byte| matches!(byte, b'\n' | b'\r')).filter(|line| line.iter().any(u8::is_ascii_digit));
    let is_common =
        |separator: &u8| 2 * lines.clone().filter(|line| line.contains(separator)).count() >= lines.clone().count();
    let candidates = SEPARATORS.into_iter().filter(is_common).chain([ONE_COLUMN]);
    match candidates.rev().max_by_key(|separator| score(*separator)) {
        Some(b',') if has_decimal_marks(&Line::split(sample, b',').unwrap_or_default()) => Ok(b','),
        Some(b',') => comma_or_decimal_comma(&Line::split(head, b',')?),
        best => Ok(best.unwrap_or(ONE_COLUMN)),
    }
}

fn is_numbers(line: &&Line) -> bool {
    line.cells.iter().all(|cell| Content::of(cell) == Content::Number)
}

/// Whether numbers in the later half of `lines`, which is past any header, still hold a mark after the split.
fn has_decimal_marks(lines: &[Line]) -> bool {
    let rows: Vec<&Line> = lines.iter().filter(is_numbers).collect();
    rows[rows.len() / 2..].iter().flat_map(|row| &row.cells).any(|cell| cell.contains(['.', ',']))
}

/// Decides whether lines such as `12,345` hold two integers or one number with a decimal comma.
fn comma_or_decimal_comma(lines: &[Line]) -> Result<u8> {
    let rows: Vec<&Line> = lines.iter().filter(is_numbers).collect();
    let Some(example) = rows.iter().rfind(|row| row.cells.len() > 1) else { return Ok(b',') };
    let later_half = &rows[rows.len() / 2..];
    if has_decimal_marks(lines) {
        return Ok(b',');
    }
    // No writer prints the integers `-0` or `012`, unless it pads them all, and no fraction has a sign.
    let is_padded = |cell: &str| cell.len() > 1 && cell.starts_with('0');
    let splits_numbers =
        later_half.iter().any(|row| row.cells.iter().any(|cell| cell == "-0") || is_padded(row.cell(1)))
            && !later_half.iter().any(|row| is_padded(row.cell(0)) || row.cell(1).starts_with(['-', '+']));
    let heading = lines.iter().take_while(|line| !is_numbers(line)).last().map(|line| line.cells.len());
    let (number, text) = (example.number, example.cells.join(","));
    if later_half.iter().any(|row| row.cells.len() > 2) {
        if splits_numbers && heading.is_none_or(|width| width < example.cells.len()) {
            invalid!(
                "line {number}: in {text:?} commas are both separators and decimal marks; save with semicolons or tabs"
            );
        }
        return Ok(b',');
    }
    let firsts: Vec<f64> = later_half.iter().filter_map(|row| row.cell(0).parse().ok()).collect();
    let counts_up = firsts.is_sorted() && firsts.first() < firsts.last();
    if counts_up || later_half.iter().any(|row| row.cell(1).starts_with(['-', '+'])) {
        Ok(b',')
    } else if splits_numbers {
        Ok(ONE_COLUMN)
    } else if heading == Some(2) {
        Ok(b',')
    } else {
        invalid!(
            "line {number}: {text:?} could be two integers or one number with a decimal comma; give each column a \
             heading, or use a decimal point"
        )
    }
}
