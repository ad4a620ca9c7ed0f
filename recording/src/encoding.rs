//! How one sample is stored in bytes.

use std::str::FromStr;

use crate::{Error, Quantisation, Result, error::invalid};

/// The range of `bits`-bit PCM that has been scaled to ±1.
pub fn pcm_quantisation(bits: u32) -> Quantisation {
    Quantisation { full_scale: 1.0, step: 0.5f32.powi(bits as i32 - 1) }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Signed,
    Unsigned,
    Float,
}

/// A binary sample format. It parses from names such as `s16le`, `s24le`, `s32be`, `u8` and `f32le`, and from ALSA's,
/// such as `S16_LE` and `FLOAT_LE`. `s24le` is ALSA's `S24_3LE`, of three bytes; its `S24_LE` takes four.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Encoding {
    kind: Kind,
    bytes: usize,
    /// The low bits of those bytes that hold the number. The others may hold anything.
    bits: u32,
    big_endian: bool,
}

impl Encoding {
    pub(crate) const F64: Self = Self { kind: Kind::Float, bytes: 8, bits: 64, big_endian: false };
    pub(crate) const U32: Self = Self { kind: Kind::Unsigned, bytes: 4, bits: 32, big_endian: false };

    pub(crate) fn new(kind: Kind, bytes: usize, big_endian: bool) -> Option<Self> {
        let exists = if kind == Kind::Float { matches!(bytes, 4 | 8) } else { matches!(bytes, 1..=4 | 8) };
        exists.then_some(Self { kind, bytes, bits: 8 * bytes as u32, big_endian })
    }

    /// The encoding of an array's numbers, which unlike a sound's may be floats of half precision.
    pub(crate) fn of_array(kind: Kind, bytes: usize, big_endian: bool) -> Option<Self> {
        let is_half = (kind, bytes) == (Kind::Float, 2);
        Self::new(kind, bytes, big_endian).or(is_half.then_some(Self { kind, bytes, bits: 16, big_endian }))
    }

    /// The same bytes, of which only the low `bits` hold the number.
    pub(crate) fn in_low_bits(self, bits: u32) -> Self {
        Self { bits, ..self }
    }

    pub(crate) fn kind(self) -> Kind {
        self.kind
    }

    /// The size of one sample.
    pub fn bytes(self) -> usize {
        self.bytes
    }

    /// The quantisation of what [`decode`](Self::decode) gives. Floats have none.
    pub fn quantisation(self) -> Option<Quantisation> {
        (self.kind != Kind::Float).then(|| pcm_quantisation(self.bits))
    }

    /// Appends one channel, counted from 0, of whole interleaved `frames` to `samples`. Integers are scaled to ±1.
    ///
    /// # Panics
    /// If `channel` is not below `channels`.
    pub fn decode(self, frames: &[u8], channel: usize, channels: usize, samples: &mut Vec<f32>) {
        assert!(channel < channels, "channel {channel} of {channels}");
        let half_range = 2f64.powi(self.bits as i32 - 1);
        let (centre, scale) = match self.kind {
            Kind::Signed => (0.0, half_range.recip()),
            Kind::Unsigned => (half_range, half_range.recip()),
            Kind::Float => (0.0, 1.0),
        };
        self.convert(frames, channel * self.bytes, channels * self.bytes, [centre, scale], samples);
    }

    /// Appends the number at the start of every `stride` bytes.
    pub(crate) fn decode_unscaled(self, frames: &[u8], stride: usize, samples: &mut Vec<f32>) {
        self.convert(frames, 0, stride, [0.0, 1.0], samples);
    }

    /// Appends the number at `offset` in every `stride` bytes. The usual types have loops of their own.
    fn convert(self, frames: &[u8], offset: usize, stride: usize, [centre, scale]: [f64; 2], samples: &mut Vec<f32>) {
        let step = scale as f32;
        match (self.kind, self.bytes, self.big_endian) {
            (Kind::Signed, 2, false) => {
                gather(frames, offset, stride, samples, |bytes| f32::from(i16::from_le_bytes(bytes)) * step);
            }
            (Kind::Signed, 3, false) if self.bits == 24 => {
                gather(frames, offset, stride, samples, |[low, middle, high]| {
                    (i32::from_le_bytes([0, low, middle, high]) >> 8) as f32 * step
                })
            }
            (Kind::Signed, 4, false) => {
                let unused = 32 - self.bits;
                gather(frames, offset, stride, samples, |bytes| {
                    (i32::from_le_bytes(bytes) << unused >> unused) as f32 * step
                });
            }
            (Kind::Float, 4, false) => gather(frames, offset, stride, samples, f32::from_le_bytes),
            (Kind::Float, 8, false) => {
                gather(frames, offset, stride, samples, |bytes| f64::from_le_bytes(bytes) as f32)
            }
            _ => samples.extend(
                frames.chunks_exact(stride).map(|frame| ((self.value(&frame[offset..]) - centre) * scale) as f32),
            ),
        }
    }

    /// The number at the start of `bytes`, unscaled.
    #[inline]
    pub(crate) fn value(self, bytes: &[u8]) -> f64 {
        // Floats are the usual case, and have no need of the loop below.
        match (self.kind, self.bytes, self.big_endian) {
            (Kind::Float, 8, false) => return f64::from_le_bytes(bytes.as_chunks().0[0]),
            (Kind::Float, 4, false) => return f32::from_le_bytes(bytes.as_chunks().0[0]).into(),
            _ => {}
        }
        let bytes = &bytes[..self.bytes];
        let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        let bits = if self.big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) };
        let unused = 64 - self.bits;
        match self.kind {
            Kind::Signed => ((bits << unused) as i64 >> unused) as f64,
            Kind::Unsigned => (bits << unused >> unused) as f64,
            Kind::Float if self.bytes == 2 => half::f16::from_bits(bits as u16).into(),
            Kind::Float if self.bytes == 4 => f32::from_bits(bits as u32).into(),
            Kind::Float => f64::from_bits(bits),
        }
    }
}

/// Converts the `N` bytes at `offset` in each frame. Mono has a loop of its own, which vectorises.
fn gather<const N: usize>(
    frames: &[u8],
    offset: usize,
    stride: usize,
    samples: &mut Vec<f32>,
    convert: impl Fn([u8; N]) -> f32,
) {
    if stride == N {
        samples.extend(frames.as_chunks().0.iter().map(|bytes| convert(*bytes)));
    } else {
        samples.extend(frames.chunks_exact(stride).map(|frame| convert(frame[offset..].as_chunks().0[0])));
    }
}

impl FromStr for Encoding {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let parse = |name: &str| {
            let (letter, rest) = name.split_at_checked(1)?;
            let kind = match letter {
                "s" => Kind::Signed,
                "u" => Kind::Unsigned,
                "f" => Kind::Float,
                _ => return None,
            };
            if rest == "8" {
                return Self::new(kind, 1, false);
            }
            let bits: usize = rest.strip_suffix("le").or(rest.strip_suffix("be"))?.parse().ok()?;
            Self::new(kind, bits / 8, rest.ends_with("be")).filter(|_| bits.is_multiple_of(8))
        };
        let lower = name.to_ascii_lowercase();
        let encoding = match lower.split_once('_') {
            None => parse(&lower),
            Some((number @ ("s24" | "u24"), order)) => match order.strip_prefix('3') {
                Some(order) => parse(&format!("{number}{order}")),
                None => parse(&format!("{number}{order}")).map(|packed| Self { bytes: 4, ..packed }),
            },
            Some(("float", order)) => parse(&format!("f32{order}")),
            Some(("float64", order)) => parse(&format!("f64{order}")),
            Some((number, order)) => parse(&format!("{number}{order}")).filter(|_| order.len() == 2),
        };
        match encoding {
            Some(encoding) => Ok(encoding),
            None => invalid!(
                "unknown sample format {name:?}; the usual ones are s16le, s24le, s32le, u8 and f32le, or ALSA's \
                 names, such as S24_LE"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alsa_s_24_bits_take_four_bytes_whatever_the_spare_one_holds() {
        let decode = |name: &str, bytes: &[u8]| {
            let (encoding, mut samples) = (name.parse::<Encoding>().unwrap(), Vec::new());
            assert_eq!(encoding.quantisation(), Some(pcm_quantisation(24)), "{name}");
            encoding.decode(bytes, 0, 1, &mut samples);
            samples
        };
        let expected = [0.5, -0.5, -0.5];
        assert_eq!(decode("S24_LE", &[0, 0, 0x40, 0x77, 0, 0, 0xc0, 0, 0, 0, 0xc0, 0xff]), expected);
        assert_eq!(decode("S24_BE", &[0x77, 0x40, 0, 0, 0, 0xc0, 0, 0, 0xff, 0xc0, 0, 0]), expected);
        assert_eq!(decode("U24_LE", &[0, 0, 0xc0, 0x77, 0, 0, 0x40, 0, 0, 0, 0x40, 0xff]), expected);
        assert_eq!(decode("S24_3LE", &[0, 0, 0x40, 0, 0, 0xc0, 0, 0, 0xc0]), expected);
        for (alsa, own) in [("S24_3LE", "s24le"), ("S16_BE", "s16be"), ("S32_LE", "s32le"), ("FLOAT_LE", "f32le")] {
            assert_eq!(alsa.parse::<Encoding>().unwrap(), own.parse().unwrap());
        }
    }
}
