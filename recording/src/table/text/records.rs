//! Delimited text as records that know their line.

use std::{io::BufRead, ops::Range};

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};
use memchr::memchr3;
use smol_str::SmolStr;

use crate::{Result, error::invalid};

const LONGEST_RECORD: usize = 1 << 16;
const MOST_CELLS: usize = 1_024;

/// Reads one record at a time into fixed buffers. A space as the separator stands for any run of spaces.
pub(super) struct Records<R> {
    input: R,
    parser: Reader,
    separator: u8,
    text: Vec<u8>,
    /// Where in `text` each cell lies.
    cells: Vec<Range<usize>>,
    /// Where the parser says that the cells end.
    ends: Vec<usize>,
    /// The byte by which lines are counted.
    line_end: u8,
    line_ends: u64,
    line: u64,
    quoted_nothing: bool,
}

impl<R: BufRead> Records<R> {
    pub fn new(mut input: R, separator: u8) -> Result<Self> {
        let start = input.fill_buf()?;
        let line_end = if start.contains(&b'\r') && !start.contains(&b'\n') { b'\r' } else { b'\n' };
        let parser = ReaderBuilder::new().delimiter(separator).build();
        let (text, ends) = (vec![0; LONGEST_RECORD], vec![0; MOST_CELLS]);
        Ok(Self {
            input,
            parser,
            separator,
            text,
            ends,
            cells: Vec::new(),
            line_end,
            line_ends: 0,
            line: 0,
            quoted_nothing: false,
        })
    }

    /// Moves to the next record that is not an empty line. Returns `false` at the end.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        self.quoted_nothing = false;
        self.cells.clear();
        if !self.split_plain_line()? && !self.parse_record()? {
            return Ok(false);
        }
        if self.separator == b' ' {
            self.cells.retain(|cell| !cell.is_empty());
        }
        Ok(true)
    }

    /// Takes the next line if it is short, has no quotes, and lies whole in the buffer. Nearly all lines do, and the
    /// parser takes twice as long over them.
    #[inline]
    fn split_plain_line(&mut self) -> Result<bool> {
        let input = self.input.fill_buf()?;
        let (breaks, line) = input.split_at(input.iter().take_while(|byte| matches!(byte, b'\n' | b'\r')).count());
        let (line, mut start) = (&line[..line.len().min(MOST_CELLS)], 0);
        let end = loop {
            // A quote counts only at the start of a cell.
            let rest = Some(&line[start..]).filter(|rest| rest.first() != Some(&b'"'));
            let Some(length) = rest.and_then(|rest| memchr3(self.separator, b'\n', b'\r', rest)) else {
                self.cells.clear();
                return Ok(false);
            };
            let end = start + length;
            self.cells.push(start..end);
            if line[end] != self.separator {
                break end;
            }
            start = end + 1;
        };
        self.text[..end].copy_from_slice(&line[..end]);
        self.line_ends += count(breaks, self.line_end);
        self.line = self.line_ends + 1;
        let read = breaks.len() + end;
        self.input.consume(read);
        Ok(true)
    }

    /// Takes the next record, whatever its form. Returns `false` at the end.
    fn parse_record(&mut self) -> Result<bool> {
        let mut written = 0;
        loop {
            let input = self.input.fill_buf()?;
            let (result, read, bytes, cells) =
                self.parser.read_record(input, &mut self.text[written..], &mut self.ends[self.cells.len()..]);
            self.line_ends += count(&input[..read], self.line_end);
            self.line = self.line_ends + u64::from(input[..read].last() != Some(&self.line_end));
            self.quoted_nothing |= written + bytes == 0 && input[..read].contains(&b'"');
            self.input.consume(read);
            written += bytes;
            for end in &self.ends[self.cells.len()..][..cells] {
                self.cells.push(self.cells.last().map_or(0, |last| last.end)..*end);
            }
            match result {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::End => return Ok(false),
                ReadRecordResult::Record => return Ok(true),
                // A power cut can leave a file's last blocks as zeros. They pass as one bad cell after another.
                ReadRecordResult::OutputFull if self.text.ends_with(&[0; 512]) => {
                    self.parser.reset();
                    self.cells.clear();
                    self.cells.push(0..written);
                    return Ok(true);
                }
                ReadRecordResult::OutputFull | ReadRecordResult::OutputEndsFull => invalid!(
                    "line {}: a row has more than {MOST_CELLS} cells or {LONGEST_RECORD} bytes, or an unclosed quote; \
                     samples go down a column, one to a line",
                    self.line
                ),
            }
        }
    }

    /// The line on which the record ends, counted from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// Whether the record is `""` alone.
    pub fn is_quoted_nothing(&self) -> bool {
        self.quoted_nothing && self.cells.len() == 1
    }

    pub fn width(&self) -> usize {
        self.cells.len()
    }

    /// A cell without the space around it. One past the end of the record is empty.
    #[inline]
    pub fn cell(&self, index: usize) -> &[u8] {
        self.cells.get(index).map_or(&[], |cell| self.text[cell.clone()].trim_ascii())
    }

    /// The record as text, without trailing empty cells.
    pub fn to_line(&self) -> Line {
        let width = (0..self.width()).rfind(|index| !self.cell(*index).is_empty()).map_or(0, |last| last + 1);
        // Checking is quicker than converting, and nearly all text is sound.
        let text = |index| match str::from_utf8(self.cell(index)) {
            Ok(text) => text.trim().into(),
            Err(_) => String::from_utf8_lossy(self.cell(index)).trim().into(),
        };
        Line { number: self.line, cells: (0..width).map(text).collect() }
    }
}

#[inline]
fn count(bytes: &[u8], wanted: u8) -> u64 {
    bytes.iter().filter(|byte| **byte == wanted).count() as u64
}

/// A record from the start of a file, kept to work out the layout.
pub(super) struct Line {
    pub number: u64,
    /// Short strings need no allocation, and the start of a file has tens of thousands.
    pub cells: Vec<SmolStr>,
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

    pub fn headings(&self) -> Vec<String> {
        self.cells.iter().map(SmolStr::to_string).collect()
    }

    #[inline]
    pub fn cell(&self, index: usize) -> &str {
        self.cells.get(index).map_or("", SmolStr::as_str)
    }
}
