//! Refusing tables in which one signal does not go down one column.

use std::collections::BTreeSet;

use super::{cell, records::Line};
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
/// Channels that merely resemble each other are not. Noise is as rough along the lines as down them, so columns of
/// noise pass for channels only if they have headings, or differ in their level.
pub(super) fn refuse_wrapped(columns: &[Column]) -> Result<()> {
    let rows = columns.iter().map(|column| column.head.len()).min().unwrap_or(0);
    let [first, .., last] = columns else { return Ok(()) };
    if rows < FEWEST_ROWS {
        return Ok(());
    }
    let distance =
        |from: &[f64], to: &[f64]| -> f64 { from.iter().zip(to).take(rows - 1).map(|(a, b)| (a - b).abs()).sum() };
    let down = distance(&first.head, &first.head[1..]);
    let neighbours = columns.windows(2).map(|pair| distance(&pair[0].head, &pair[1].head));
    let along: Vec<f64> = neighbours.chain([distance(&last.head, &first.head[1..])]).collect();
    let is_smoother = along.iter().all(|along| *along < 0.75 * down);
    // About four standard deviations of the ratio of two such sums, but at most a fifth.
    let chance = 5.0 / (rows as f64).sqrt().max(25.0);
    let is_like_down = |column: &Column| (distance(&column.head, &column.head[1..]) - down).abs() < chance * down;
    let is_one_noise = columns.iter().any(|column| column.name.is_empty())
        && columns.iter().all(|column| column.head.len() <= first.head.len() && is_like_down(column))
        && along.iter().all(|other| (other - along[0]).abs() < chance * down && *other < (1.0 + chance) * down);
    if is_smoother || is_one_noise {
        invalid!(
            "the samples seem to run along the lines, {} to a line; save them one to a line, or choose a column with \
             --channel if each is a channel",
            columns.len()
        );
    }
    Ok(())
}

/// Refuses a signal among `columns` whose numbers all come with text, as in `(0.1`, `x:0.1` or `0.1 g`. It holds no
/// plain numbers, and so its neighbour would be read in its place.
pub(super) fn refuse_annotated(columns: &[Column], data: &[Line]) -> Result<()> {
    let Some(rows) = data.get(..FEWEST_ROWS) else { return Ok(()) };
    for column in columns.iter().filter(|column| column.head.is_empty()) {
        let cells = || rows.iter().map(|line| line.cell(column.number - 1));
        let values: Vec<f64> = cells().filter_map(cell::number_within).collect();
        let turns = values.windows(3).filter(|three| (three[1] - three[0]) * (three[2] - three[1]) < 0.0).count();
        if values.len() == rows.len() && turns > 0 {
            invalid!(
                "line {}: {:?} in {column} is not a plain number; remove the text around the numbers, or choose \
                 another column with --channel",
                rows[0].number,
                rows[0].cell(column.number - 1)
            );
        }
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
