//! ONNX's types of number. A plan computes all of them as f32, and a truth value as 0 or 1.

use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    F16,
    BF16,
    F32,
    F64,
    Bool,
    /// An integer of this many bits.
    Signed(u32),
    Unsigned(u32),
}

impl Element {
    pub const I64: Self = Self::Signed(64);
    /// The code of text, which is no number.
    pub const TEXT: i32 = 8;

    /// The type with this `TensorProto.DataType`.
    pub fn from_code(code: i64) -> Result<Self, Error> {
        let unsupported = |what: &str| Err(Error::new(format_args!("tensors of {what} are not supported")));
        Ok(match code {
            1 => Self::F32,
            2 => Self::Unsigned(8),
            3 => Self::Signed(8),
            4 => Self::Unsigned(16),
            5 => Self::Signed(16),
            6 => Self::Signed(32),
            7 => Self::I64,
            8 => return unsupported("text"),
            9 => Self::Bool,
            10 => Self::F16,
            11 => Self::F64,
            12 => Self::Unsigned(32),
            13 => Self::Unsigned(64),
            14 | 15 => return unsupported("complex numbers"),
            16 => Self::BF16,
            17..=20 | 23 | 24 => return unsupported("4-bit and 8-bit floats"),
            21 => Self::Unsigned(4),
            22 => Self::Signed(4),
            _ => return unsupported(&format!("type {code}")),
        })
    }

    /// The bits that one takes in a file.
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 8,
            Self::F16 | Self::BF16 => 16,
            Self::F32 => 32,
            Self::F64 => 64,
            Self::Signed(bits) | Self::Unsigned(bits) => bits,
        }
    }

    /// The lowest and the highest value, if it is an integer.
    pub fn range(self) -> Option<[f64; 2]> {
        let count = f64::from(self.bits()).exp2();
        match self {
            Self::Signed(_) => Some([-count / 2.0, count / 2.0 - 1.0]),
            Self::Unsigned(_) => Some([0.0, count - 1.0]),
            _ => None,
        }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Signed(_) | Self::Unsigned(_))
    }

    /// Whether ordinary arithmetic can pass the end of its range, where ONNX starts again at the other end.
    pub fn wraps_around(self) -> bool {
        matches!(self, Self::Signed(..32) | Self::Unsigned(_))
    }

    /// Whether f32 holds every value of it.
    pub fn fits_f32(self) -> bool {
        self == Self::F32 || self.bits() <= 16
    }

    /// `number`, as a cast to this type leaves it.
    pub fn cast(self, number: f64) -> f64 {
        match self {
            Self::Bool => (number != 0.0).into(),
            Self::Signed(64) | Self::Unsigned(64) => number.trunc(),
            Self::Signed(bits) => ((number as i64) << (64 - bits) >> (64 - bits)) as f64,
            Self::Unsigned(bits) => (number as i64).rem_euclid(1 << bits) as f64,
            Self::F16 => half::f16::from_f64(number).into(),
            Self::BF16 => half::bf16::from_f64(number).into(),
            Self::F32 | Self::F64 => number,
        }
    }
}
