//! Plain tables with aligned columns.

use std::fmt;

use unicode_width::UnicodeWidthStr;

use crate::words::printable;

/// Rows of text. The first `text_columns` are aligned left and the rest, which hold numbers, right.
pub struct Table {
    text_columns: usize,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(text_columns: usize) -> Self {
        Self { text_columns, rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl fmt::Display>) -> &mut Self {
        self.rows.push(cells.into_iter().map(printable).collect());
        self
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let widest = |column: usize| self.rows.iter().filter_map(|row| Some(row.get(column)?.width())).max();
        let widths: Vec<usize> = (0..columns).filter_map(widest).collect();
        for row in &self.rows {
            let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
                let padding = " ".repeat(width - cell.width());
                if column < self.text_columns { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
            });
            writeln!(f, "{}", cells.collect::<Vec<_>>().join("  ").trim_end())?;
        }
        Ok(())
    }
}
