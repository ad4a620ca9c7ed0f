//! COMTRADE (IEEE C37.111), from protection relays and fault recorders: counts in a `.dat` file that a `.cfg` file
//! scales, or both in one `.cff` file.

use std::{
    fs::File,
    io::{BufRead, BufReader, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use super::{
    array,
    column::Role,
    rate::StatedRate,
    series::{Run, Series},
};
use crate::{
    Encoding, Error, ReadOptions, Result,
    bytes::{Budget, Bytes},
    decoder::Opened,
    encoding::Kind,
    error::invalid,
};

/// Starts each part of a `.cff` file.
const PART: &[u8] = b"--- file type:";
const LONGEST_CONFIGURATION: usize = 1 << 20;

struct Analogue {
    name: String,
    /// The offset and the factor that turn a count into its value.
    scale: Vec<f64>,
}

struct Configuration {
    analogue: Vec<Analogue>,
    digital: u32,
    /// Each rate, with the number of its last sample. A rate of zero leaves it to the stamps.
    rates: Vec<(f64, u64)>,
    /// `ASCII`, `BINARY`, `BINARY32` or `FLOAT32`.
    storage: String,
    /// The seconds in one count of a stamp.
    tick: f64,
}

pub(crate) fn recognises(text: &[u8]) -> bool {
    text.get(..PART.len()).is_some_and(|start| start.eq_ignore_ascii_case(PART))
}

/// Opens the `.cfg` and `.dat` pair that `path` is one of. `None` if it is not.
pub(crate) fn open_pair(path: &Path, options: &ReadOptions) -> Option<Result<Opened>> {
    let extension = path.extension()?.to_ascii_lowercase();
    (extension == "cfg" || extension == "dat").then_some(())?;
    let beside = |extension: &str| -> Option<PathBuf> {
        [extension.to_owned(), extension.to_uppercase()]
            .into_iter()
            .map(|case| path.with_extension(case))
            .find(|path| path.is_file())
    };
    let start =
        |path: &Path| Some(Bytes::of_file(File::open(path).ok()?).ok()?.at(0, LONGEST_CONFIGURATION).ok()?.to_vec());
    let Some(text) =
        beside("cfg").and_then(|path| start(&path)).filter(|text| counts(&String::from_utf8_lossy(text)).is_some())
    else {
        let advice = "this looks like COMTRADE data, whose counts mean nothing without the .cfg file of the same name; \
                      if it is a plain table, rename it to .csv";
        return (path.is_file() && is_ascii_data(&start(path)?)).then(|| Err(Error::Invalid(advice.into())));
    };
    let open = || {
        let Some(data) = beside("dat") else {
            invalid!("this is a COMTRADE .cfg file, but its .dat file is not beside it")
        };
        open_data(&Configuration::parse(&text)?, Bytes::of_file(File::open(data)?)?, 0, options)
    };
    Some(open())
}

/// Opens a `.cff` file.
pub(crate) fn open(mut bytes: Bytes, options: &ReadOptions) -> Result<Opened> {
    let head = bytes.at(0, LONGEST_CONFIGURATION)?;
    let (mut offset, mut text) = (0, Vec::new());
    for (index, line) in head.split_inclusive(|byte| *byte == b'\n').enumerate() {
        offset += line.len() as u64;
        if recognises(line) && line[PART.len()..].trim_ascii_start().to_ascii_uppercase().starts_with(b"DAT") {
            return open_data(&Configuration::parse(&text)?, bytes, offset, options);
        }
        text.extend(line.iter().filter(|_| index > 0));
    }
    invalid!("the COMTRADE file has no DAT part");
}

/// Whether the first rows are a number from 1, a rising stamp and counts.
fn is_ascii_data(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(&text[..text.len().min(1 << 14)]).into_owned();
    let row = |line: &str| {
        line.split(',')
            .map(|cell| cell.trim().parse::<i64>().ok())
            .collect::<Option<Vec<_>>>()
            .filter(|row| row.len() > 2)
    };
    let rows: Vec<Vec<i64>> = text.lines().take(8).map_while(row).collect();
    rows.len() == 8
        && rows.iter().zip(1..).all(|(row, number)| row[0] == number)
        && rows.is_sorted_by(|a, b| a[1] < b[1])
}

/// The numbers of analogue and digital channels, from a second line such as `8,4A,4D`.
fn counts(text: &str) -> Option<(u32, u32)> {
    let mut cells = text.lines().nth(1)?.split(',').skip(1).map(str::trim);
    let mut count = |kind: [char; 2]| cells.next()?.strip_suffix(kind)?.trim().parse().ok();
    Some((count(['A', 'a'])?, count(['D', 'd'])?))
}

impl Configuration {
    fn parse(text: &[u8]) -> Result<Self> {
        let text = String::from_utf8_lossy(text);
        let parse = || {
            let (analogue, digital) = counts(&text)?;
            let mut lines = text.lines().skip(2).map(|line| line.split(',').map(str::trim).collect::<Vec<_>>());
            let channel = |cells: Vec<&str>| {
                let scale = vec![cells.get(6)?.parse().ok()?, cells.get(5)?.parse().ok()?];
                Some(Analogue { name: cells[1].to_owned(), scale })
            };
            let analogue = (0..analogue).map(|_| channel(lines.next()?)).collect::<Option<_>>()?;
            // The mains frequency follows the digital channels.
            let rates: u32 = lines.nth(digital as usize + 1)?[0].parse().ok()?;
            let rate = |cells: Vec<&str>| Some((cells[0].parse().ok()?, cells.get(1)?.parse().ok()?));
            let rates = (0..rates.max(1)).map(|_| rate(lines.next()?)).collect::<Option<_>>()?;
            let has_nanoseconds = lines.next()?.last()?.rsplit('.').next()?.len() == 9;
            let storage = lines.nth(1)?[0].to_uppercase();
            let factor = lines.next().and_then(|cells| cells[0].parse().ok()).unwrap_or(1.0);
            Some(Self { analogue, digital, rates, storage, tick: factor * if has_nanoseconds { 1e-9 } else { 1e-6 } })
        };
        parse().ok_or_else(|| Error::Invalid("the COMTRADE configuration is damaged or was cut short".into()))
    }
}

/// Reads the rows from `offset` on. Each has its number, its stamp, the analogue counts and the digital states.
fn open_data(configuration: &Configuration, bytes: Bytes, offset: u64, options: &ReadOptions) -> Result<Opened> {
    let Configuration { analogue, digital, rates, storage, tick } = configuration;
    array::check_count(analogue.len())?;
    let same = rates.iter().take_while(|(rate, _)| rate.total_cmp(&rates[0].0).is_eq()).count();
    let (rate, promised) = rates[same - 1];
    let notes = Vec::from_iter(
        (same < rates.len()).then(|| format!("the rate changes after sample {promised}, so the recording ends there")),
    );

    let (kind, size, missing) = match &**storage {
        "ASCII" => (Kind::Float, 8, Some(99_999.0)),
        "BINARY" => (Kind::Signed, 2, Some(i16::MIN.into())),
        "BINARY32" => (Kind::Signed, 4, Some(i32::MIN.into())),
        "FLOAT32" => (Kind::Float, 4, None),
        _ => invalid!("COMTRADE data of type {storage:?} is not read"),
    };
    let counts = analogue.len() as u64 * size;
    // Where the stamp is and how it is stored, and the length of a row.
    let (bytes, offset, stamp, stride) = match size {
        8 => (parse_rows(bytes, offset, 1 + analogue.len())?, 0, (Kind::Float, 8), 8 + counts),
        _ => (bytes, offset + 4, (Kind::Unsigned, 4), 8 + counts + 2 * u64::from(*digital).div_ceil(16)),
    };
    let series = |name: &str, (kind, size): (Kind, u64), at: u64, scale: Vec<f64>| {
        let mut series = Series::new(
            name,
            bytes.clone(),
            Encoding::new(kind, size as usize, false)?,
            [Run::new(offset + at, stride, promised)],
        );
        series.scales.push(scale);
        Some(series)
    };
    let rate = StatedRate::exactly(rate);
    let mut all = Vec::new();
    for (Analogue { name, scale }, index) in analogue.iter().zip(0..) {
        let mut signal = series(name, (kind, size), stamp.1 + index * size, scale.clone());
        signal.iter_mut().for_each(|signal| signal.missing = missing);
        all.extend(signal.map(|signal| if rate.is_some() { signal.known_as(Role::Signal, rate) } else { signal }));
    }
    let times = series("time", stamp, 0, vec![0.0, *tick]).filter(|_| rate.is_none());
    all.extend(times.map(|times| times.of_class(Encoding::U32).in_unit("s")));
    array::open(all, notes, options)
}

/// The `width` numbers after the first in each line, as little-endian `f64`s. An empty cell is NaN.
fn parse_rows(mut bytes: Bytes, offset: u64, width: usize) -> Result<Bytes> {
    bytes.seek(SeekFrom::Start(offset))?;
    let (mut reader, mut budget) = (BufReader::with_capacity(1 << 16, bytes), Budget::default());
    let (mut line, mut numbers) = (Vec::new(), Vec::new());
    for row in 1u64.. {
        line.clear();
        reader.by_ref().take(1 << 16).read_until(b'\n', &mut line)?;
        let number = |cell: &[u8]| if cell.is_empty() { Some(f64::NAN) } else { fast_float2::parse(cell).ok() };
        let cells = line.split(|byte| *byte == b',').skip(1).take(width).map(<[u8]>::trim_ascii);
        let before = numbers.len();
        numbers.extend(cells.map_while(number).flat_map(f64::to_le_bytes));
        budget.spend(8 * width as u64)?;
        if numbers.len() < before + 8 * width {
            numbers.truncate(before);
            // The end may be marked with a control character, or torn.
            if reader.fill_buf()?.iter().any(u8::is_ascii_digit) {
                invalid!("row {row} of the COMTRADE data does not hold a number for each channel");
            }
            break;
        }
    }
    Ok(numbers.into())
}
