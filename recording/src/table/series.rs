//! One column of binary numbers, wherever its file keeps them.

use std::io;

use super::{column::Role, place::Place, rate::StatedRate, timeline::Stamp};
use crate::{Encoding, Quantisation, Result, bytes::Bytes, encoding::Kind, error::invalid};

/// A matrix with more channels than this is a stack of examples or a spectrogram, not one recording.
const MOST_CHANNELS: u64 = 64;
/// The most bytes in a record with named fields.
pub(super) const LONGEST_RECORD: u64 = 1_024;
/// The most bytes that are asked for at once.
const LONGEST_READ: u64 = 1 << 20;

/// Evenly spaced values, in blocks that are evenly spaced in their turn.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub offset: u64,
    /// The distance between values.
    pub stride: u64,
    /// How many values there are in all.
    pub length: u64,
    /// How many values a block has, and the distance between blocks.
    pub block: (u64, u64),
}

impl Run {
    /// One block.
    pub fn new(offset: u64, stride: u64, length: u64) -> Self {
        Self { offset, stride, length, block: (u64::MAX, 0) }
    }
}

#[derive(Clone)]
pub(super) struct Series {
    pub name: String,
    pub unit: String,
    pub bytes: Bytes,
    pub encoding: Encoding,
    /// Each run, after the number of values before it.
    runs: Vec<(u64, Run)>,
    /// The polynomials that turn a stored number into its value, one after another. The lowest power is first.
    pub scales: Vec<Vec<f64>>,
    /// The stored number that stands for a missing value.
    pub missing: Option<f64>,
    /// The type of the values, which a file may store in a smaller one.
    class: Encoding,
    pub rate: Option<StatedRate>,
    /// What the format says that it is.
    pub role: Option<Role>,
}

impl Series {
    pub fn new(name: &str, bytes: Bytes, encoding: Encoding, runs: impl IntoIterator<Item = Run>) -> Self {
        let numbered =
            |before: &mut u64, run: Run| Some((std::mem::replace(before, before.saturating_add(run.length)), run));
        Self {
            name: name.to_owned(),
            unit: String::new(),
            bytes,
            encoding,
            runs: runs.into_iter().filter(|run| run.length > 0).scan(0, numbered).collect(),
            scales: Vec::new(),
            missing: None,
            class: encoding,
            rate: None,
            role: None,
        }
    }

    /// Numbers that were parsed from text, as little-endian `f64`s in rows of `width`.
    pub fn of_parsed(name: &str, rows: &Bytes, column: usize, width: usize) -> Self {
        let stride = 8 * width as u64;
        Self::new(name, rows.clone(), Encoding::F64, [Run::new(8 * column as u64, stride, rows.len() / stride)])
    }

    /// Splits a vector or matrix that starts at `offset` into channels. Time runs along the longer axis.
    ///
    /// `shape` has the axis whose values are adjacent first.
    pub fn of_matrix(name: &str, bytes: &Bytes, encoding: Encoding, offset: u64, shape: &[u64]) -> Result<Vec<Self>> {
        let size = encoding.bytes() as u64;
        let axes: Vec<u64> = shape.iter().copied().filter(|length| *length != 1).collect();
        let (length, channels, stride, spacing) = match axes[..] {
            [length] => (length, 1, size, 0),
            [inner, outer] if inner >= outer => (inner, outer, size, inner.saturating_mul(size)),
            [inner, outer] => (outer, inner, inner.saturating_mul(size), size),
            _ => invalid!("an array with {} axes is not a recording; save samples, or samples by channels", axes.len()),
        };
        if channels > MOST_CHANNELS {
            invalid!(
                "a matrix of {length} by {channels} is not a recording, which has at most {MOST_CHANNELS} channels"
            );
        }
        let series = |channel: u64| {
            let name =
                if channels == 1 || name.is_empty() { name.to_owned() } else { format!("{name}:{}", channel + 1) };
            let run = Run::new(offset.saturating_add(channel.saturating_mul(spacing)), stride, length);
            Self::new(&name, bytes.clone(), encoding, [run])
        };
        Ok((0..channels).map(series).collect())
    }

    pub fn known_as(self, role: Role, rate: Option<StatedRate>) -> Self {
        Self { role: Some(role), rate, ..self }
    }

    pub fn in_unit(self, unit: &str) -> Self {
        Self { unit: unit.to_owned(), ..self }
    }

    pub fn of_class(self, class: Encoding) -> Self {
        Self { class, ..self }
    }

    /// How many values the file promises.
    pub fn len(&self) -> u64 {
        self.runs.last().map_or(0, |(before, run)| before.saturating_add(run.length))
    }

    /// Calls `take` with the bytes and the stride of `count` values from `first` on: fewer at the end, or if the file
    /// was cut short.
    fn visit(&mut self, first: u64, count: usize, mut take: impl FnMut(&[u8], usize)) -> io::Result<()> {
        let (mut row, end, size) = (first, self.len().min(first + count as u64), self.encoding.bytes());
        while row < end {
            let (before, run) = self.runs[self.runs.partition_point(|(before, _)| *before <= row) - 1];
            let (block, within) = ((row - before) / run.block.0, (row - before) % run.block.0);
            let count = (end - row).min(before.saturating_add(run.length) - row).min(run.block.0 - within);
            let count = count.min(LONGEST_READ.div_ceil(run.stride));
            let skipped = block.saturating_mul(run.block.1).saturating_add(within.saturating_mul(run.stride));
            // The file may end with the last value, before the rest of its stride.
            let (stride, wanted) = (run.stride as usize, ((count - 1) * run.stride) as usize + size);
            let bytes = self.bytes.at(run.offset.saturating_add(skipped), wanted)?;
            let (whole, rest) = bytes.split_at(bytes.len() / stride * stride);
            take(whole, stride);
            take(rest.get(..size).unwrap_or_default(), size);
            if bytes.len() < wanted {
                break;
            }
            row += count;
        }
        Ok(())
    }

    /// Calls `take` with each of `count` values from `first` on, or as many as there are.
    pub fn for_each(&mut self, first: u64, count: usize, mut take: impl FnMut(f64)) -> io::Result<()> {
        let (encoding, missing, scales) = (self.encoding, self.missing, self.scales.clone());
        let scale = |x: f64, terms: &Vec<f64>| terms.iter().rfold(0.0, |sum, term| sum * x + term);
        self.visit(first, count, |bytes, stride| {
            let values = bytes.chunks_exact(stride).map(|cell| encoding.value(cell));
            if missing.is_none() && scales.is_empty() {
                return values.for_each(&mut take);
            }
            for stored in values {
                take(if missing == Some(stored) { f64::NAN } else { scales.iter().fold(stored, scale) });
            }
        })
    }

    /// Appends `count` values from `first` on, or as many as there are.
    pub fn append(&mut self, first: u64, count: usize, samples: &mut Vec<f32>) -> io::Result<()> {
        if !self.scales.is_empty() || self.missing.is_some() {
            return self.for_each(first, count, |value| samples.push(value as f32));
        }
        let encoding = self.encoding;
        self.visit(first, count, |bytes, stride| encoding.decode_unscaled(bytes, stride, samples))
    }

    /// What makes each value of a time column a stamp, with the step to which its type rounded it.
    pub fn stamper(&self) -> impl Fn(f64, Place) -> Stamp + use<> {
        let count: f64 = self.scales.iter().map(|terms| terms.get(1).map_or(1.0, |slope| slope.abs())).product();
        let (share, least) = match (self.class.kind(), self.class.bytes()) {
            (Kind::Float, 2) => (half::f16::EPSILON.into(), 0.0),
            (Kind::Float, 4) => (f32::EPSILON.into(), 0.0),
            (Kind::Float, _) => (f64::EPSILON, 0.0),
            _ => (f64::EPSILON, count),
        };
        move |value, place| Stamp { value, rounding: f64::max(value.abs() * share, least), restart: false, place }
    }

    /// Integers keep their values: a wide type says nothing about the converter that filled it.
    pub fn quantisation(&self) -> Option<Quantisation> {
        let bits = 8 * self.class.bytes() as i32;
        match self.class.kind() {
            _ if !self.scales.is_empty() => None,
            Kind::Signed => Some(Quantisation { full_scale: 2f32.powi(bits - 1), step: 1.0 }),
            Kind::Unsigned => Some(Quantisation { full_scale: 2f32.powi(bits), step: 1.0 }),
            Kind::Float => None,
        }
    }
}
