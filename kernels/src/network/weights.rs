//! Weights as they are stored.

use std::borrow::Cow;

use half::f16;
use half::slice::HalfFloatSliceExt;

/// Weights in either precision.
#[derive(Clone, Copy, Debug)]
pub enum Weights<'a> {
    /// Single precision.
    F32(&'a [f32]),
    /// Half precision.
    F16(&'a [f16]),
}

impl<'a> Weights<'a> {
    pub(super) fn len(self) -> usize {
        match self {
            Self::F32(weights) => weights.len(),
            Self::F16(weights) => weights.len(),
        }
    }

    /// The weights in single precision.
    pub fn widened(self) -> Cow<'a, [f32]> {
        match self {
            Self::F32(weights) => weights.into(),
            Self::F16(weights) => weights.to_f32_vec().into(),
        }
    }
}
