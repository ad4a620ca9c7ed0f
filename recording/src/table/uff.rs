//! The Universal File Format's dataset 58, in text and in binary (58b). Each dataset of time data is a channel.

use std::io::{BufRead, BufReader, Read, Seek};

use super::{
    array,
    column::Role,
    rate::StatedRate,
    series::{Run, Series},
    units::seconds_in,
};
use crate::{
    Encoding, Error, ReadOptions, Result,
    bytes::{Budget, Bytes},
    decoder::Opened,
    encoding::Kind,
    error::invalid,
};

/// Stands on a line of its own before and after each dataset.
const DELIMITER: &[u8] = b"-1";
const LONGEST_LINE: u64 = 4_096;

/// Whether `text` starts with the delimiter and a dataset's number, and is not just a column of whole numbers.
pub(crate) fn recognises(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    let mut lines = text.lines().map(str::trim);
    let is_dataset =
        |line: &str| line.split(' ').next().is_some_and(|word| word.trim_end_matches('b').parse::<u16>().is_ok());
    lines.next().map(str::as_bytes) == Some(DELIMITER)
        && lines.find(|line| line.as_bytes() != DELIMITER).is_some_and(is_dataset)
        && lines.take(3).any(|line| line.parse::<f64>().is_err() && line != "-")
}

struct Lines {
    reader: BufReader<Bytes>,
    line: Vec<u8>,
    budget: Budget,
}

/// What the eleven lines before a dataset's values say.
struct Header {
    title: String,
    /// The name, number and direction of the point that was measured.
    point: String,
    is_time_data: bool,
    /// The size of a value in binary.
    size: usize,
    count: u64,
    /// Whether each value follows its own time.
    has_times: bool,
    rate: Option<StatedRate>,
    time_unit: String,
}

pub(crate) fn open(bytes: Bytes, options: &ReadOptions) -> Result<Opened> {
    let mut lines =
        Lines { reader: BufReader::with_capacity(1 << 16, bytes), line: Vec::new(), budget: Budget::default() };
    let (mut datasets, mut notes, mut has_others) = (Vec::new(), Vec::new(), false);
    let mut follows_delimiter = false;
    while lines.advance()? {
        let first_line = String::from_utf8_lossy(&lines.line).into_owned();
        let words: Vec<&str> = first_line.split_whitespace().collect();
        if std::mem::replace(&mut follows_delimiter, lines.is_delimiter()) && matches!(words[..], ["58"] | ["58b", ..])
        {
            let header = lines.header()?;
            let series = match words[..] {
                [_] if header.is_time_data => lines.text_values(&header, &mut notes)?,
                [_] => Vec::new(),
                _ => lines.binary_values(&header, &words)?,
            };
            has_others |= !header.is_time_data;
            datasets.extend(header.is_time_data.then_some((header, series)));
            array::check_count(datasets.len())?;
        }
    }
    if datasets.is_empty() {
        invalid!(
            "the UFF file holds {}",
            if has_others { "spectra or other functions, but no time data" } else { "no dataset 58" }
        );
    }
    let mut all = Vec::new();
    for (Header { title, point, rate, time_unit, has_times, .. }, series) in &datasets {
        let is_unique = !["", "NONE"].contains(&&**title)
            && datasets.iter().filter(|(other, _)| other.title == *title).count() == 1;
        let mut series = series.clone();
        let Some(mut signal) = series.pop() else { continue };
        signal.name.clone_from(if is_unique { title } else { point });
        all.extend(series.pop().map(|times| times.known_as(Role::Time, None).in_unit(time_unit)));
        all.push(if *has_times { signal } else { signal.known_as(Role::Signal, *rate) });
    }
    array::open(all, notes, options)
}

impl Lines {
    fn advance(&mut self) -> Result<bool> {
        self.line.clear();
        Ok(self.reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut self.line)? > 0)
    }

    fn is_delimiter(&self) -> bool {
        self.line.trim_ascii() == DELIMITER
    }

    fn header(&mut self) -> Result<Header> {
        const TIME_RESPONSE: &str = "1";
        const TIME_AXIS: &str = "17";
        let mut records = Vec::new();
        for _ in 0..11 {
            self.advance()?;
            records.push(String::from_utf8_lossy(&self.line).into_owned());
        }
        let field = |record: usize, from: usize, to: usize| -> String {
            records[record].chars().take(to).skip(from).collect::<String>().trim().to_owned()
        };
        let damaged = || Error::Invalid("the header of a UFF dataset 58 is damaged or was cut short".into());
        let [kind, count, spacing, _, interval, ..] = records[6].split_whitespace().collect::<Vec<_>>()[..] else {
            return Err(damaged());
        };
        let (function, axis) = (field(5, 0, 5), field(7, 0, 10));
        let time_unit =
            Some(field(7, 47, 67).to_lowercase()).filter(|unit| seconds_in(unit).is_some()).unwrap_or("s".into());
        let direction = field(5, 51, 55).parse::<i8>().ok().and_then(|direction| {
            let axis = ["X", "Y", "Z", "RX", "RY", "RZ"].get(usize::from(direction.unsigned_abs()).checked_sub(1)?)?;
            Some(format!("{}{axis}", if direction < 0 { '-' } else { '+' }))
        });
        let point = format!(
            "{} {}{}",
            field(5, 31, 41).trim_start_matches("NONE"),
            field(5, 41, 51),
            direction.unwrap_or_default()
        );
        Ok(Header {
            title: records[0].trim().to_owned(),
            point: point.trim().to_owned(),
            is_time_data: ["2", "4"].contains(&kind)
                && (function == TIME_RESPONSE || function == "0" && axis == TIME_AXIS),
            size: if kind == "2" { 4 } else { 8 },
            count: count.parse().map_err(|_| damaged())?,
            has_times: spacing == "0",
            rate: seconds_in(&time_unit)
                .and_then(|unit| StatedRate::of_printed_interval(&interval.replace('D', "E"), unit)),
            time_unit,
        })
    }

    /// The dataset's times if it has them, and then its values.
    fn text_values(&mut self, header: &Header, notes: &mut Vec<String>) -> Result<Vec<Series>> {
        let (width, mut numbers) = (1 + usize::from(header.has_times), Vec::new());
        while self.advance()? && !self.is_delimiter() {
            // Fortran writes a double's exponent with a D, and a negative number may touch the one before.
            self.line.iter_mut().for_each(|byte| *byte = if *byte == b'D' { b'E' } else { *byte });
            let (mut rest, before) = (self.line.trim_ascii(), numbers.len());
            while !rest.is_empty() && self.line.ends_with(b"\n") {
                let Ok((value, used)) = fast_float2::parse_partial::<f64, _>(rest) else {
                    invalid!(
                        "UFF dataset {:?} holds {:?}, which is not a number",
                        header.title,
                        String::from_utf8_lossy(&rest[..rest.len().min(20)])
                    );
                };
                numbers.extend(value.to_le_bytes());
                rest = rest[used..].trim_ascii_start();
            }
            self.budget.spend((numbers.len() - before) as u64)?;
        }
        // Some writers fill the last line with zeros.
        let (held, promised) = ((numbers.len() / (8 * width)) as u64, header.count);
        if held > promised.saturating_add(5) {
            invalid!("UFF dataset {:?} holds {held} samples, but its header says {promised}", header.title);
        } else if held < promised {
            notes.push(format!("dataset {:?} was cut short: it holds {held} of {promised} samples", header.title));
        }
        numbers.truncate(8 * width * held.min(promised) as usize);
        let rows = Bytes::from(numbers);
        Ok((0..width).map(|column| Series::of_parsed("", &rows, column, width)).collect())
    }

    /// The same for binary values, whose order and size are among the `words` of the dataset's first line.
    fn binary_values(&mut self, header: &Header, words: &[&str]) -> Result<Vec<Series>> {
        const IEEE: &str = "2";
        let ([_, order, IEEE, _, _, ..], Some(Ok(length))) = (words, words.get(4).map(|length| length.parse::<u32>()))
        else {
            invalid!("the binary UFF dataset is damaged, or holds VAX or IBM numbers, which are not read");
        };
        let (start, size) = (self.reader.stream_position()?, header.size as u64);
        // The times are in single precision, though some writers match them to the values.
        let time_size = if !header.has_times {
            0
        } else if header.count.checked_mul(16) == Some(length.into()) {
            8
        } else {
            4
        };
        let length = if header.is_time_data { header.count.saturating_mul(time_size + size) } else { length.into() };
        self.reader.seek_relative(length.min(self.reader.get_ref().len()) as i64)?;
        let series = |offset: u64, size: u64| {
            let encoding = Encoding::new(Kind::Float, size as usize, *order == "2")?;
            let run = Run::new(start + offset, time_size + header.size as u64, header.count);
            Some(Series::new("", self.reader.get_ref().clone(), encoding, [run]))
        };
        Ok(series(0, time_size).into_iter().chain(series(time_size, size)).collect())
    }
}
