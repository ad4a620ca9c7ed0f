//! Edge Impulse's data acquisition format, in JSON.

use std::{
    fmt,
    io::{Cursor, Read},
};

use serde::{
    Deserialize, Deserializer,
    de::{self, DeserializeSeed, IgnoredAny, SeqAccess, Visitor},
};

use super::{array, column::Role, rate::StatedRate, series::Series, text};
use crate::{
    Error, ReadOptions, Result,
    bytes::{Budget, Bytes},
    decoder::{ByteSource, Opened},
    error::invalid,
};

#[derive(Deserialize)]
struct Sample {
    payload: Payload,
}

#[derive(Deserialize)]
struct Payload {
    interval_ms: f64,
    sensors: Vec<Sensor>,
    values: Values,
}

#[derive(Deserialize)]
struct Sensor {
    name: String,
}

/// Rows of numbers, or bare numbers if there is one sensor.
#[derive(Default)]
struct Values {
    /// Every number, as a little-endian `f64`.
    numbers: Vec<u8>,
    width: Option<usize>,
}

/// Reads a stream that starts as JSON does. It may still be a table under a line of JSON, or under a `[section]`.
pub(crate) fn open(mut stream: ByteSource, options: &ReadOptions) -> Result<Opened> {
    let mut head = Vec::new();
    stream.by_ref().take(1 << 16).read_to_end(&mut head)?;
    if head.starts_with(b"\xef\xbb\xbf") {
        head.drain(..3);
    }
    let mut values = serde_json::Deserializer::from_slice(&head).into_iter::<IgnoredAny>();
    let is_json = match values.next() {
        Some(Err(error)) => error.is_eof(),
        _ => head[values.byte_offset()..].trim_ascii_start().first().is_none_or(|byte| b"{[".contains(byte)),
    };
    let is_sample =
        [&b"\"payload\""[..], b"\"interval_ms\""].iter().all(|key| head.windows(key.len()).any(|text| text == *key));
    let stream = Cursor::new(head).chain(stream);
    if !is_sample {
        return match is_json {
            true => Err(Error::NotARecording("this is JSON, but not a sample in Edge Impulse's format".into())),
            false => text::open(Box::new(stream), options),
        };
    }
    let Sample { payload: Payload { interval_ms, sensors, values } } =
        serde_json::from_slice(&Budget::default().read(stream, 0)?)
            .map_err(|error| Error::Invalid(format!("the Edge Impulse sample is damaged: {error}")))?;
    let Some(width) = values.width.filter(|width| *width > 0) else { invalid!("the file holds no samples") };
    if width != sensors.len() {
        invalid!("the Edge Impulse sample names {} sensors, but its rows hold {width} values", sensors.len());
    }
    array::check_count(width)?;
    let (rows, rate) = (Bytes::from(values.numbers), StatedRate::of_interval(interval_ms / 1e3));
    let series = |(index, sensor): (usize, &Sensor)| {
        Series::of_parsed(&sensor.name, &rows, index, width).known_as(Role::Signal, rate)
    };
    array::open(sensors.iter().enumerate().map(series).collect(), Vec::new(), options)
}

impl<'de> Deserialize<'de> for Values {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        let mut values = Self::default();
        Append { values: &mut values, depth: 0 }.deserialize(deserializer)?;
        Ok(values)
    }
}

/// Appends the numbers of the list of rows, of a row, or of a single number, without a list of its own for each row.
struct Append<'a> {
    values: &'a mut Values,
    depth: u8,
}

impl<'de> DeserializeSeed<'de> for Append<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> std::result::Result<(), D::Error> {
        let before = self.values.numbers.len();
        deserializer.deserialize_any(Append { values: self.values, ..self })?;
        let width = (self.values.numbers.len() - before) / 8;
        if self.depth == 1 && *self.values.width.get_or_insert(width) != width {
            return Err(de::Error::custom("the rows differ in length"));
        }
        Ok(())
    }
}

impl<'de> Visitor<'de> for Append<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("numbers")
    }

    fn visit_f64<E>(self, value: f64) -> std::result::Result<(), E> {
        self.values.numbers.extend(value.to_le_bytes());
        Ok(())
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> std::result::Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> std::result::Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> std::result::Result<(), A::Error> {
        while list.next_element_seed(Append { values: self.values, depth: self.depth + 1 })?.is_some() {}
        Ok(())
    }
}
