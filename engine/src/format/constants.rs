//! The binary part of a plan: weights and tables.

use std::borrow::Cow;

use corehum_kernels::network::Weights;
use half::f16;
use serde::{Deserialize, Serialize};

use crate::Error;

/// How a constant's values are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// Four bytes each.
    #[default]
    F32,
    /// Two bytes each.
    F16,
}

/// A run of values among a plan's [`Constants`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Constant {
    /// Where it starts, in 4-byte words.
    pub offset: usize,
    /// How many values it has.
    pub len: usize,
    /// How they are stored.
    pub precision: Precision,
}

impl Constant {
    /// Bytes that its values take.
    pub fn bytes(self) -> usize {
        self.len.saturating_mul(if self.precision == Precision::F32 { 4 } else { 2 })
    }
}

/// The values of all of a plan's constants.
#[derive(Clone, Default)]
pub struct Constants(pub(super) Vec<u32>);

impl Constants {
    /// Stores `values` in single precision.
    pub fn push(&mut self, values: &[f32]) -> Constant {
        let offset = self.0.len();
        self.0.extend_from_slice(bytemuck::cast_slice(values));
        Constant { offset, len: values.len(), precision: Precision::F32 }
    }

    /// Stores `values` in half precision.
    pub fn push_f16(&mut self, values: &[f16]) -> Constant {
        let offset = self.0.len();
        self.0.resize(offset + values.len().div_ceil(2), 0);
        bytemuck::cast_slice_mut(&mut self.0[offset..])[..values.len()].copy_from_slice(values);
        Constant { offset, len: values.len(), precision: Precision::F16 }
    }

    /// Bytes in all the constants.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.0[..])
    }

    /// The values of `constant` as they are stored, once they prove to be in bounds and finite.
    pub fn weights(&self, constant: Constant) -> Result<Weights<'_>, Error> {
        let words = self.0.get(constant.offset..).and_then(|rest| rest.get(..constant.bytes().div_ceil(4)));
        let words = words.ok_or_else(|| Error::Invalid("a constant lies outside the file".into()))?;
        // Folds without an early exit, which lets them vectorise.
        let (weights, finite) = match constant.precision {
            Precision::F32 => {
                let values: &[f32] = bytemuck::cast_slice(words);
                (Weights::F32(values), values.iter().fold(true, |finite, value| finite & value.is_finite()))
            }
            Precision::F16 => {
                let values: &[f16] = &bytemuck::cast_slice(words)[..constant.len];
                (Weights::F16(values), values.iter().fold(true, |finite, value| finite & value.is_finite()))
            }
        };
        Error::require(finite, "a constant holds NaN or infinity")?;
        Ok(weights)
    }

    /// The values of `constant` in single precision, once they prove to be in bounds and finite.
    pub fn floats(&self, constant: Constant) -> Result<Cow<'_, [f32]>, Error> {
        self.weights(constant).map(Weights::widened)
    }
}

impl std::fmt::Debug for Constants {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Constants({} bytes)", self.bytes())
    }
}
