//! Excel `.xlsx` workbooks, which `calamine` parses. A sheet is read as the text that it shows.

use std::{fmt::Write, io::Cursor};

use calamine::{Data, DataRef, Reader, Xlsx};
use jiff::{SignedDuration, civil::date};

use super::text;
use crate::{
    Error, ReadOptions, Result,
    bytes::{Budget, Bytes},
    decoder::Opened,
    error::invalid,
};

/// A sheet with fewer rows holds notes or a summary.
const FEWEST_ROWS: u32 = 32;

/// A sheet's cells, between tabs and line ends.
#[derive(Default)]
struct Sheet {
    name: String,
    text: String,
    /// Where the last cell is.
    row: u32,
    column: u32,
    widest: u32,
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("the workbook is damaged: {error}"))
}

pub(crate) fn open(bytes: Bytes, options: &ReadOptions) -> Result<Opened> {
    let (mut workbook, mut sheets, mut budget) = (Xlsx::new(bytes).map_err(damaged)?, Vec::new(), Budget::default());
    for name in workbook.sheet_names() {
        // A chart has no cells.
        let Ok(mut cells) = workbook.worksheet_cells_reader(&name) else { continue };
        let mut sheet = Sheet { name, ..Sheet::default() };
        while let Some(cell) = cells.next_cell().map_err(damaged)? {
            if *cell.get_value() != DataRef::Empty {
                sheet.push(cell.get_position(), &cell.get_value().clone().into(), &mut budget)?;
            }
        }
        sheets.push(sheet);
    }
    open_sheet(sheets, options)
}

/// Reads the first long sheet, or the first that has the channel.
fn open_sheet(mut sheets: Vec<Sheet>, options: &ReadOptions) -> Result<Opened> {
    let (count, longest) = (sheets.len(), sheets.iter().map(|sheet| sheet.row).max().unwrap_or(0));
    sheets.retain(|sheet| sheet.row + 1 >= FEWEST_ROWS);
    sheets.sort_by_key(|sheet| sheet.row < longest / 2);
    let mut refusal = None;
    for Sheet { name, mut text, widest, .. } in sheets {
        if widest == 0 {
            // In one column, an empty row is a missing sample.
            text = text.replace("\n\n", "\n\"\"\n");
        }
        match text::open_separated(Box::new(Cursor::new(text)), Some(b'\t'), options) {
            Ok(mut opened) if count > 1 => {
                opened.info.channel += &format!(" of sheet {name:?}");
                return Ok(opened);
            }
            Err(Error::NotARecording(_)) => {}
            Err(error @ Error::Channel(_)) => refusal = refusal.or(Some(error)),
            outcome => return outcome,
        }
    }
    Err(refusal.unwrap_or_else(|| {
        Error::NotARecording(format!("no sheet holds a table of at least {FEWEST_ROWS} rows of numbers"))
    }))
}

impl Sheet {
    fn push(&mut self, (row, column): (u32, u32), value: &Data, budget: &mut Budget) -> Result<()> {
        if (row, column) < (self.row, self.column) {
            invalid!("the workbook is damaged: the cells of sheet {:?} are out of order", self.name);
        }
        let (line_ends, tabs) = (row - self.row, if row > self.row { column } else { column - self.column });
        budget.spend(u64::from(line_ends) + u64::from(tabs))?;
        self.text.extend(std::iter::repeat_n('\n', line_ends as usize).chain(std::iter::repeat_n('\t', tabs as usize)));
        (self.row, self.column, self.widest) = (row, column, self.widest.max(column));
        let before = self.text.len();
        // Writing to a string cannot fail.
        let _ = match value {
            Data::DateTime(days) => {
                let since = SignedDuration::from_micros((days.as_f64() * 86_400e6).round() as i64);
                date(1899, 12, 30).at(0, 0, 0, 0).checked_add(since).map_or(Ok(()), |time| write!(self.text, "{time}"))
            }
            Data::String(text) => self.text.write_str(&text.replace(['\t', '\n', '\r', '"'], " ")),
            value => write!(self.text, "{value}"),
        };
        budget.spend((self.text.len() - before) as u64)
    }
}
