//! Columns of binary numbers, as NumPy and MATLAB store them.

use std::io::{self, Read, Seek, SeekFrom};

use super::{
    collector::Collector,
    column::{self, Column},
    place::Place,
    rate::StatedRate,
    rows::{self, Rows},
    selection,
    timeline::Stamp,
};
use crate::{
    Encoding, Quantisation, ReadOptions, Result,
    decoder::{CHUNK, Opened},
    encoding::Kind,
    error::invalid,
    frames::interleave,
};

/// A matrix with more channels than this is a stack of examples or a spectrogram, not one recording.
const MOST_CHANNELS: u64 = 64;
/// The most bytes that a format which cannot be streamed may hold.
pub(super) const LARGEST_IN_MEMORY: u64 = 256 << 20;

/// Where one column's values are.
#[derive(Clone)]
pub(super) struct Series {
    pub name: String,
    pub encoding: Encoding,
    pub offset: u64,
    pub stride: u64,
    pub length: u64,
}

impl Series {
    /// Splits a vector or matrix that starts at `offset` into channels. Time runs along the longer axis.
    ///
    /// `shape` has the axis whose values are adjacent first.
    pub fn of_matrix(name: &str, encoding: Encoding, offset: u64, shape: &[u64]) -> Result<Vec<Self>> {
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
        let series = |channel: u64| Self {
            name: if channels == 1 || name.is_empty() { name.to_owned() } else { format!("{name}:{}", channel + 1) },
            encoding,
            offset: offset.saturating_add(channel.saturating_mul(spacing)),
            stride,
            length,
        };
        Ok((0..channels).map(series).collect())
    }

    /// Fills `block` with the bytes of a chunk of values from `first` on: fewer at the end, or if the file was cut
    /// short.
    fn read(&self, bytes: &mut (impl Read + Seek), first: u64, block: &mut Vec<u8>) -> io::Result<()> {
        let count = (CHUNK as u64).min(self.length - first);
        block.clear();
        block.reserve((count * self.stride) as usize);
        bytes.seek(SeekFrom::Start(self.offset.saturating_add(first * self.stride).min(1 << 42)))?;
        bytes.take(count * self.stride).read_to_end(block)?;
        // The file may end with the last value, before the rest of its stride.
        let (stride, spare) = (self.stride as usize, self.stride as usize - self.encoding.bytes());
        block.resize((block.len() + spare) / stride * stride, 0);
        Ok(())
    }

    fn values(&self, block: &[u8]) -> impl Iterator<Item = f64> {
        block.chunks_exact(self.stride as usize).map(|cell| self.encoding.value(cell))
    }

    /// A value of a time column, with the step to which its type rounded it.
    fn stamp(&self, value: f64, place: Place) -> Stamp {
        let rounding = match (self.encoding.kind(), self.encoding.bytes()) {
            (Kind::Float, 4) => value.abs() * f64::from(f32::EPSILON),
            (Kind::Float, _) => value.abs() * f64::EPSILON,
            _ => 1.0,
        };
        Stamp { value, rounding, restart: false, place }
    }
}

struct ArrayRows<B> {
    bytes: B,
    signals: Vec<Series>,
    time: Option<Series>,
    block: Vec<u8>,
    rows_read: u64,
}

pub(super) fn open(
    mut bytes: impl Read + Seek + Send + 'static,
    series: Vec<Series>,
    stated_rate: Option<StatedRate>,
    options: &ReadOptions,
) -> Result<Opened> {
    let (mut columns, mut block) = (Vec::new(), Vec::new());
    for (index, series) in series.iter().enumerate() {
        series.read(&mut bytes, 0, &mut block)?;
        let head = series.values(&block).collect();
        let (name, length) = (series.name.clone(), Some(series.length));
        columns.push(Column { number: index + 1, name, head, length, ..Column::default() });
    }
    if columns.iter().all(|column| column.head.is_empty()) {
        invalid!("the file holds no samples");
    }
    column::mark_clock(&mut columns);
    let selection = selection::select(&columns, options)?;
    let signals = selection.signals.iter().map(|index| series[*index].clone()).collect();
    let time = selection.time.map(|index| series[index].clone());
    let rows = ArrayRows { bytes, signals, time, block, rows_read: 0 };
    rows::open(rows, &columns, selection, stated_rate, options)
}

impl<B: Read + Seek + Send + 'static> Rows for ArrayRows<B> {
    fn read(&mut self, collector: &mut Collector) -> Result<bool> {
        let Self { bytes, signals, time, block, rows_read } = self;
        let count = collector.extend(*rows_read, signals.len(), |frames| {
            interleave(signals.len(), frames, |place, samples| {
                let signal = &signals[place];
                signal.read(bytes, *rows_read, block)?;
                signal.encoding.decode_unscaled(block, signal.stride as usize, samples);
                Ok(())
            })
        })?;
        let signal = &signals[0];
        if let Some(time) = time {
            time.read(bytes, *rows_read, block)?;
            for (value, row) in time.values(block).take(count).zip(*rows_read + 1..) {
                collector.push_time(time.stamp(value, Place::Row(row)));
            }
        }
        *rows_read += count as u64;
        if count < CHUNK && *rows_read < signal.length {
            collector.notes.push(format!("the file was cut short: it holds {rows_read} of {} samples", signal.length));
        }
        Ok(count == CHUNK)
    }

    /// Integers keep their values: a wide type says nothing about the converter that filled it.
    fn quantisation(&self, _: &[f32]) -> Option<Quantisation> {
        let encoding = self.signals[0].encoding;
        let bits = 8 * encoding.bytes() as i32;
        match encoding.kind() {
            _ if self.signals.iter().any(|signal| signal.encoding != encoding) => None,
            Kind::Signed => Some(Quantisation { full_scale: 2f32.powi(bits - 1), step: 1.0 }),
            Kind::Unsigned => Some(Quantisation { full_scale: 2f32.powi(bits), step: 1.0 }),
            Kind::Float => None,
        }
    }
}

/// Reads a whole stream, up to [`LARGEST_IN_MEMORY`].
pub(super) fn read_limited(stream: impl Read, what: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(LARGEST_IN_MEMORY).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == LARGEST_IN_MEMORY {
        invalid!("{what} may hold less than {} MiB; WAV, FLAC and .npy files have no limit", LARGEST_IN_MEMORY >> 20);
    }
    Ok(bytes)
}
