//! Delimited text as records that know their line.

use std::io::BufRead;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

use crate::{Result, error::invalid};

const LONGEST_RECORD: usize = 1 << 16;
const MOST_CELLS: usize = 1_024;

/// Reads one record at a time into fixed buffers. A space as the separator stands for any run of spaces.
pub(super) struct Records<R> {
    input: R,
    parser: Reader,
    separator: u8,
    text: Vec<u8>,
    ends: Vec<usize>,
    cells: usize,
    /// Whether lines end in a bare carriage return, which the parser does not count.
    bare_returns: bool,
    line_ends: u64,
    line: u64,
    quoted_nothing: bool,
}

impl<R: BufRead> Records<R> {
    pub fn new(mut input: R, separator: u8) -> Result<Self> {
        let start = input.fill_buf()?;
        let bare_returns = start.contains(&b'\r') && !start.contains(&b'\n');
        let parser = ReaderBuilder::new().delimiter(separator).build();
        let (text, ends) = (vec![0; LONGEST_RECORD], vec![0; MOST_CELLS]);
        Ok(Self {
            input,
            parser,
            separator,
            text,
            ends,
            cells: 0,
            bare_returns,
            line_ends: 0,
            line: 0,
            quoted_nothing: false,
        })
    }

    /// Moves to the next record that is not an empty line. Returns `false` at the end.
    pub fn advance(&mut self) -> Result<bool> {
        let line_end = if self.bare_returns { b'\r' } else { b'\n' };
        let mut written = 0;
        (self.cells, self.quoted_nothing) = (0, false);
        loop {
            let input = self.input.fill_buf()?;
            let (result, read, bytes, cells) =
                self.parser.read_record(input, &mut self.text[written..], &mut self.ends[self.cells..]);
            self.line_ends = match self.bare_returns {
                true => self.line_ends + input[..read].iter().filter(|byte| **byte == line_end).count() as u64,
                false => self.parser.line() - 1,
            };
            self.line = self.line_ends + u64::from(input[..read].last() != Some(&line_end));
            self.quoted_nothing |= written + bytes == 0 && input[..read].contains(&b'"');
            self.input.consume(read);
            written += bytes;
            self.cells += cells;
            match result {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::End => return Ok(false),
                ReadRecordResult::Record => break,
                // A power cut can leave a file's last blocks as zeros. They pass as one bad cell after another.
                ReadRecordResult::OutputFull if self.text.ends_with(&[0; 512]) => {
                    self.parser.reset();
                    self.parser.set_line(self.line_ends + 1);
                    (self.ends[0], self.cells) = (written, 1);
                    break;
                }
                ReadRecordResult::OutputFull | ReadRecordResult::OutputEndsFull => invalid!(
                    "line {}: a row has more than {MOST_CELLS} cells or {LONGEST_RECORD} bytes, or an unclosed quote; \
                     samples go down a column, one to a line",
                    self.line
                ),
            }
        }
        if self.separator == b' ' {
            let (mut kept, mut last_end) = (0, 0);
            for index in 0..self.cells {
                if self.ends[index] > last_end {
                    last_end = self.ends[index];
                    self.ends[kept] = last_end;
                    kept += 1;
                }
            }
            self.cells = kept;
        }
        Ok(true)
    }

    /// The line on which the record ends, counted from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// Whether the record is `""` alone.
    pub fn is_quoted_nothing(&self) -> bool {
        self.quoted_nothing && self.cells == 1
    }

    pub fn width(&self) -> usize {
        self.cells
    }

    /// A cell without the space around it. One past the end of the record is empty.
    #[inline]
    pub fn cell(&self, index: usize) -> &[u8] {
        if index >= self.cells {
            return &[];
        }
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.text[start..self.ends[index]].trim_ascii()
    }

    /// The record as text, without trailing empty cells.
    pub fn to_line(&self) -> Line {
        let width = (0..self.cells).rfind(|index| !self.cell(*index).is_empty()).map_or(0, |last| last + 1);
        let text = |index| String::from_utf8_lossy(self.cell(index)).trim().to_owned();
        Line { number: self.line, cells: (0..width).map(text).collect() }
    }
}

/// A record from the start of a file, kept to work out the layout.
pub(super) struct Line {
    pub number: u64,
    pub cells: Vec<String>,
}

impl Line {
    /// The records of `text` that are not blank.
    pub fn split(text: &[u8], separator: u8) -> Result<Vec<Self>> {
        let (mut records, mut lines) = (Records::new(text, separator)?, Vec::new());
        while records.advance()? {
            lines.extend(Some(records.to_line()).filter(|line| !line.cells.is_empty()));
        }
        Ok(lines)
    }

    pub fn cell(&self, index: usize) -> &str {
        self.cells.get(index).map_or("", String::as_str)
    }
}
