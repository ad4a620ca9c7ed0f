//! The binary part of a plan: weights and tables.

use std::borrow::Cow;
use std::io::{self, Read};
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use corehum_kernels::Isa;
use corehum_kernels::network::Weights;
use corehum_kernels::signal::extremes;
use half::f16;
use half::slice::HalfFloatSliceExt;
use serde::{Deserialize, Serialize};

use crate::error::Error;

/// The type of a constant's or an operand's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Element {
    /// A single-precision float.
    #[default]
    F32,
    /// A half-precision float.
    F16,
    /// An integer of eight bits, which only an int8 layer's weights are.
    I8,
}

impl Element {
    /// Bytes in one value.
    pub fn bytes(self) -> usize {
        match self {
            Self::F32 => size_of::<f32>(),
            Self::F16 => size_of::<f16>(),
            Self::I8 => size_of::<i8>(),
        }
    }
}

/// A run of values among a plan's [`Constants`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Constant {
    /// Where it starts, in 4-byte words.
    pub offset: usize,
    /// How many values it has.
    pub len: usize,
    /// Their type.
    pub element: Element,
}

impl Constant {
    /// Bytes that its values take.
    pub fn bytes(self) -> usize {
        self.len.saturating_mul(self.element.bytes())
    }

    pub(crate) fn require_len(self, len: usize) -> Result<(), Error> {
        Error::require(self.len == len, "it has the wrong number of weights")
    }
}

/// The values of all of a plan's constants. Each starts on a cache line, and a clone shares them.
#[derive(Clone, Default)]
pub struct Constants(Arc<Vec<Line>>);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u32; 16]);

impl Constants {
    /// Stores `values` in single precision.
    pub fn push(&mut self, values: &[f32]) -> Constant {
        self.push_pieces(Element::F32, values.len(), [values])
    }

    /// Stores `pieces` one after another as `element`s. Panics if they have more than `len` values.
    pub fn push_pieces<'a>(
        &mut self,
        element: Element,
        len: usize,
        pieces: impl IntoIterator<Item = &'a [f32]>,
    ) -> Constant {
        let constant = Constant { offset: self.bytes() / size_of::<u32>(), len, element };
        let mut rest = grow(Arc::make_mut(&mut self.0), constant.bytes());
        for piece in pieces {
            let target = rest.split_off_mut(..piece.len() * element.bytes()).expect("the pieces fit the constant");
            match element {
                Element::F32 => target.copy_from_slice(bytemuck::cast_slice(piece)),
                Element::F16 => bytemuck::cast_slice_mut::<_, f16>(target).convert_from_f32_slice(piece),
                Element::I8 => target.iter_mut().zip(piece).for_each(|(byte, &value)| *byte = value as i8 as u8),
            }
        }
        constant
    }

    /// Makes room for `bytes` more, so that growing does not hold two copies at once.
    pub fn reserve(&mut self, bytes: usize) {
        Arc::make_mut(&mut self.0).reserve_exact(bytes.div_ceil(size_of::<Line>()));
    }

    /// Reads `bytes` bytes piece by piece, so that a false length takes no more memory than the file has.
    pub(crate) fn read(mut source: impl Read, bytes: usize, checksum: &mut crc32fast::Hasher) -> io::Result<Self> {
        const PIECE: usize = 1 << 18;
        let mut lines = Vec::with_capacity(bytes.div_ceil(size_of::<Line>()));
        for start in (0..bytes).step_by(PIECE) {
            let piece = grow(&mut lines, PIECE.min(bytes - start));
            source.read_exact(piece)?;
            checksum.update(piece);
        }
        Ok(Self(Arc::new(lines)))
    }

    /// Bytes in all the constants.
    pub fn bytes(&self) -> usize {
        self.as_bytes().len()
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    fn bytes_of(&self, constant: Constant) -> Option<&[u8]> {
        self.as_bytes().get(constant.offset.checked_mul(size_of::<u32>())?..)?.get(..constant.bytes())
    }

    /// The values of `constant` as they are stored, if they are floats and in bounds.
    pub(crate) fn stored(&self, constant: Constant) -> Option<Weights<'_>> {
        match constant.element {
            Element::F32 => Some(Weights::F32(bytemuck::cast_slice(self.bytes_of(constant)?))),
            Element::F16 => Some(Weights::F16(bytemuck::cast_slice(self.bytes_of(constant)?))),
            Element::I8 => None,
        }
    }

    /// The values of `constant`, once they prove to be integers and in bounds.
    pub(crate) fn integers(&self, constant: Constant) -> Result<&[i8], Error> {
        Error::require(constant.element == Element::I8, "a constant should hold integers")?;
        self.bytes_of(constant).map(bytemuck::cast_slice).ok_or_else(outside)
    }

    /// The values of `constant` as they are stored, once they prove to be in bounds and finite.
    pub(crate) fn weights(&self, constant: Constant) -> Result<Weights<'_>, Error> {
        Error::require(constant.element != Element::I8, "a constant should hold floats")?;
        let weights = self.stored(constant).ok_or_else(outside)?;
        let finite = match weights {
            Weights::F32(values) => values.is_empty() || !extremes(Isa::best(), values)[0].is_nan(),
            Weights::F16(values) => values.iter().all(|value| value.is_finite()),
        };
        Error::require(finite, "a constant holds NaN or infinity")?;
        Ok(weights)
    }

    /// The values of `constant` in single precision, once they prove to be in bounds and finite.
    pub fn floats(&self, constant: Constant) -> Result<Cow<'_, [f32]>, Error> {
        self.weights(constant).map(Weights::widened)
    }
}

fn outside() -> Error {
    Error::Invalid("a constant lies outside the file".into())
}

/// Adds zeroed lines for `bytes` more bytes, and returns those bytes.
fn grow(lines: &mut Vec<Line>, bytes: usize) -> &mut [u8] {
    let start = lines.len();
    lines.resize(start + bytes.div_ceil(size_of::<Line>()), Line::zeroed());
    &mut bytemuck::cast_slice_mut(&mut lines[start..])[..bytes]
}

impl std::fmt::Debug for Constants {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Constants({} bytes)", self.bytes())
    }
}
