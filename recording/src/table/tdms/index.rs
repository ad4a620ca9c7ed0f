//! A channel's raw data index: what it has in each chunk of a segment.

use super::fields::{Fields, STRING, TIMESTAMP, damaged};
use crate::{Encoding, Result, encoding::Kind};

/// A timestamp is 64 bits of seconds and 64 of fraction. The 32 on each side of the point count in this unit.
pub(super) const TICK: f64 = 1.0 / (1u64 << 32) as f64;

const DAQMX_ANALOGUE: u32 = 0x1269;
const DAQMX_DIGITAL: [u32; 2] = [0x126a, 0x1369];

/// What a channel's values are, if they can be read.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Values {
    pub encoding: Encoding,
    pub is_time: bool,
}

#[derive(Clone)]
pub(super) struct Index {
    pub values: Option<Values>,
    /// How many values a chunk holds.
    pub count: u64,
    /// How many bytes they take, unless DAQmx wrote them.
    pub bytes: u64,
    /// Where the number starts within each value, or within each row of a DAQmx buffer.
    pub offset: u64,
    /// For DAQmx, which of the buffers holds the channel, and the width of each one's rows.
    pub buffers: Option<(usize, Vec<u32>)>,
}

impl Index {
    /// Reads the index that starts with `kind`.
    pub fn read(kind: u32, fields: &mut Fields<'_>) -> Result<Self> {
        let (code, _axes, count) = (fields.u32()?, fields.u32()?, fields.u64()?);
        let plain = Self { values: None, count, bytes: 0, offset: 0, buffers: None };
        if kind == DAQMX_ANALOGUE || DAQMX_DIGITAL.contains(&kind) {
            return plain.with_scalers(kind, fields);
        }
        if code == STRING {
            return Ok(Self { bytes: fields.u64()?, ..plain });
        }
        let ((size, encoding), is_time) = (fields.type_of(code)?, code == TIMESTAMP);
        let encoding = if is_time { Encoding::new(Kind::Unsigned, 8, fields.big_endian) } else { encoding };
        Ok(Self {
            values: encoding.map(|encoding| Values { encoding, is_time }),
            bytes: count.checked_mul(size as u64).ok_or_else(damaged)?,
            offset: if is_time { 4 } else { 0 },
            ..plain
        })
    }

    /// Reads where in DAQmx's buffers the channel is. Digital lines and channels of several parts are not read.
    fn with_scalers(mut self, kind: u32, fields: &mut Fields<'_>) -> Result<Self> {
        let (scalers, mut buffer) = (fields.u32()?, 0);
        for _ in 0..scalers {
            let code = fields.u32()?;
            (buffer, self.offset) = (fields.u32()? as usize, fields.u32()?.into());
            fields.take(if kind == DAQMX_ANALOGUE { 8 } else { 5 })?;
            let encoding = match code {
                0..8 => {
                    Encoding::new([Kind::Unsigned, Kind::Signed][code as usize % 2], 1 << (code / 2), fields.big_endian)
                }
                8 | 9 => Encoding::new(Kind::Float, 4 << (code - 8), fields.big_endian),
                _ => None,
            };
            self.values = encoding
                .filter(|_| scalers == 1 && kind == DAQMX_ANALOGUE)
                .map(|encoding| Values { encoding, is_time: false });
        }
        let widths: Vec<u32> = (0..fields.u32()?).map(|_| fields.u32()).collect::<Result<_>>()?;
        let end = self.offset + self.values.map_or(1, |values| values.encoding.bytes() as u64);
        if widths.len() > 256 || widths.get(buffer).is_none_or(|width| end > u64::from(*width)) {
            return Err(damaged());
        }
        Ok(Self { buffers: Some((buffer, widths)), ..self })
    }
}
