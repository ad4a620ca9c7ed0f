//! Refusing tables in which one signal does not go down one column.

use std::collections::BTreeSet;

use super::records::Line;
use crate::{Result, error::invalid, table::column::Column};

/// Fewer rows than this show no pattern.
const FEWEST_ROWS: usize = 64;

/// Refuses a UFF dataset in a file that was not recognised as one, because it was edited or converted.
pub(super) fn refuse_uff(lines: &[Line]) -> Result<()> {
    let is_start = |pair: &[Line]| pair[0].cells == ["-1"] && pair[1].cells == ["58"];
    if lines.windows(2).any(is_start) && lines.iter().rev().take(8).any(|line| line.cells.join(" ").contains(' ')) {
        invalid!("this is UFF58, but with text before its first dataset, or with an unusual encoding or line ending");
    }
    Ok(())
}

/// Refuses one signal that is printed several samples to a line, which a column would give at a fraction of its rate.
///
/// It is much smoother along the lines than down the columns, even from the end of a line to the start of the next.
/// Channels that merely resemble each other are not.
pub(super) fn refuse_wrapped(columns: &[Column]) -> Result<()> {
    let rows = columns.iter().map(|column| column.head.len()).min().unwrap_or(0);
    let [first, .., last] = columns else { return Ok(()) };
    if rows < FEWEST_ROWS {
        return Ok(());
    }
    let distance =
        |from: &[f64], to: &[f64]| -> f64 { from.iter().zip(to).take(rows - 1).map(|(a, b)| (a - b).abs()).sum() };
    let down = distance(&first.head, &first.head[1..]);
    let along = columns.windows(2).map(|pair| distance(&pair[0].head, &pair[1].head));
    if along.chain([distance(&last.head, &first.head[1..])]).all(|along| along < 0.75 * down) {
        invalid!(
            "the samples seem to run along the lines, {} to a line; save them one to a line, or choose a column with \
             --channel if each is a channel",
            columns.len()
        );
    }
    Ok(())
}

/// Refuses rows that several sensors write in turn, each under its own name.
pub(super) fn refuse_mixed(columns: &[Column], data: &[Line]) -> Result<()> {
    const MOST_SENSORS: usize = 16;
    for column in columns.iter().filter(|column| column.head.is_empty() && data.len() >= FEWEST_ROWS) {
        let cells: Vec<&str> = data.iter().take(1_024).map(|line| line.cell(column.number - 1)).collect();
        let names: BTreeSet<&str> = cells.iter().copied().collect();
        let is_name = |name: &&str| name.contains(char::is_alphabetic) && !name.eq_ignore_ascii_case("true");
        let changes = cells.windows(2).filter(|pair| pair[0] != pair[1]).count();
        if names.len() <= MOST_SENSORS && names.iter().all(is_name) && 4 * changes > cells.len() {
            invalid!("{column} shows that the rows come from several sensors in turn, {names:?}; give each a file");
        }
    }
    Ok(())
}
