//! The numbers of a stored tensor, in whichever of ONNX's encodings they are.

use std::borrow::Cow;
use std::path::Path;

use half::{bf16, f16};

use super::external;
use super::schema::Tensor;
use crate::array::size_of_shape;
use crate::error::{Error, ensure};
use crate::onnx::algebra::Algebra;
use crate::onnx::element::Element;
use crate::onnx::value::{Value, lengths};

/// Reads the tensors of the model at this path, or of one in memory.
#[derive(Clone, Copy)]
pub struct Reader<'a>(pub Option<&'a Path>);

impl Reader<'_> {
    pub fn read(self, algebra: &mut Algebra, tensor: &Tensor) -> Result<Value, Error> {
        let (element, shape) = (Element::from_code(tensor.element.into())?, lengths(&tensor.shape)?);
        algebra.check_room(&shape)?;
        let count = size_of_shape(&shape);
        let len = (count * element.bits() as usize).div_ceil(8);
        let bytes = if tensor.is_external {
            external::read(&tensor.external, len, self.0)?.into()
        } else {
            inline_bytes(tensor, element)
        };
        ensure!(bytes.len() == len, "a tensor of shape {shape:?} has {} bytes; expected {len}", bytes.len());
        if element == Element::F32 {
            return algebra.floats(&shape, bytemuck::pod_collect_to_vec(&bytes));
        }
        algebra.known(&shape, element, (0..count).map(|index| number(&bytes, index, element)))
    }
}

/// The tensor's numbers as raw data has them, even if they are in a list of their own type.
fn inline_bytes(tensor: &Tensor, element: Element) -> Cow<'_, [u8]> {
    let width = element.bits().div_ceil(8) as usize;
    let narrowed = |bits: u64| bits.to_le_bytes().into_iter().take(width);
    match element {
        _ if !tensor.raw.is_empty() => tensor.raw[..].into(),
        Element::F32 => bytemuck::cast_slice(&tensor.floats).into(),
        Element::F64 => bytemuck::cast_slice(&tensor.doubles).into(),
        Element::I64 => bytemuck::cast_slice(&tensor.int64s).into(),
        Element::Unsigned(32..) => tensor.uint64s.iter().copied().flat_map(narrowed).collect(),
        _ => tensor.int32s.iter().flat_map(|&bits| narrowed(bits as u64)).collect(),
    }
}

fn number(bytes: &[u8], index: usize, element: Element) -> f64 {
    let (width, start) = (element.bits(), index * element.bits() as usize);
    let own_bytes = &bytes[start / 8..][..width.div_ceil(8) as usize];
    let word = own_bytes.iter().rev().fold(0_u64, |word, &byte| word << 8 | u64::from(byte));
    // Its bits are at the top, so that shifting them down extends the sign.
    let top = word >> (start % 8) << (64 - width);
    match element {
        Element::F16 => f16::from_bits(word as u16).into(),
        Element::BF16 => bf16::from_bits(word as u16).into(),
        Element::F32 => f32::from_bits(word as u32).into(),
        Element::F64 => f64::from_bits(word),
        Element::Bool => (word != 0).into(),
        Element::Signed(_) => (top.cast_signed() >> (64 - width)) as f64,
        Element::Unsigned(_) => (top >> (64 - width)) as f64,
    }
}
