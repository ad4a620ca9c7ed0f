//! The few operations that ONNX's operators are written in. Each works its result out at once if its inputs are
//! constants, and otherwise calls the graph builder. That is all there is to folding constants and shape arithmetic.

mod arithmetic;
mod arrangement;
mod rearrange;
mod reduce;

pub use arithmetic::broadcast_shape;
pub use arrangement::Arrangement;
use corehum_engine::limits::Limit;
pub use reduce::Reduction;

use super::element::Element;
use super::value::{Numbers, RANK, Source, Value};
use crate::array::size_of_shape;
use crate::error::Error;
use crate::graph::GraphBuilder;

/// The reason for refusing what can be folded, but not run.
pub const ONLY_ON_CONSTANTS: &str = "it is supported only on constants";

const VALUES: Limit = Limit::new("the number of values in an ONNX tensor", 1 << 26);
const FOLDED: Limit = Limit::new("the size in bytes of the weights and of all that is worked out from them", 1 << 30);

pub struct Algebra {
    pub builder: GraphBuilder,
    folded_bytes: usize,
}

impl Algebra {
    pub fn new(builder: GraphBuilder) -> Self {
        Self { builder, folded_bytes: 0 }
    }

    /// Refuses a shape that is too large. The other axes of an empty tensor count too, so no product of them overflows.
    pub fn check_room(&self, shape: &[usize]) -> Result<(), Error> {
        RANK.check(shape.len())?;
        Ok(VALUES.check(shape.iter().fold(1_usize, |size, &length| size.saturating_mul(length.max(1))))?)
    }

    /// Counts the time or memory of `values` floats towards the limit on folding.
    pub fn spend(&mut self, values: usize) -> Result<(), Error> {
        self.folded_bytes = self.folded_bytes.saturating_add(values.saturating_mul(size_of::<f32>()));
        Ok(FOLDED.check(self.folded_bytes)?)
    }

    /// A constant of the first `numbers`, which are not asked for unless there is room for them.
    pub fn known(
        &mut self,
        shape: &[usize],
        element: Element,
        numbers: impl IntoIterator<Item = f64>,
    ) -> Result<Value, Error> {
        self.check_room(shape)?;
        let size = size_of_shape(shape);
        self.spend(if element.fits_f32() { size } else { 2 * size })?;
        let numbers = numbers.into_iter().take(size);
        let numbers = if element.fits_f32() {
            Numbers::Single(Vec::from_iter(numbers.map(|number| number as f32)).into())
        } else {
            Numbers::Double(Vec::from_iter(numbers).into())
        };
        Ok(Value { shape: shape.to_vec(), element, source: Source::Known(numbers) })
    }

    /// A constant of `numbers`, which fill `shape`.
    pub fn floats(&mut self, shape: &[usize], numbers: Vec<f32>) -> Result<Value, Error> {
        self.spend(numbers.len())?;
        let source = Source::Known(Numbers::Single(numbers.into()));
        Ok(Value { shape: shape.to_vec(), element: Element::F32, source })
    }

    /// A constant list of indices or sizes.
    pub fn integers(&mut self, integers: &[i64]) -> Result<Value, Error> {
        self.known(&[integers.len()], Element::I64, integers.iter().map(|&integer| integer as f64))
    }

    /// A constant whose every value is `number`.
    pub fn filled(&mut self, shape: &[usize], element: Element, number: f64) -> Result<Value, Error> {
        self.known(shape, element, std::iter::repeat(number))
    }

    /// 0, 1, 2 and so on along `axis` of `shape`, with length 1 on the other axes.
    pub fn positions(&mut self, shape: &[usize], axis: usize) -> Result<Value, Error> {
        let mut line = vec![1; shape.len()];
        line[axis] = shape[axis];
        self.known(&line, Element::I64, (0..).map(f64::from))
    }
}

/// How far apart the indices of each axis lie in a row-major tensor. An axis of length 1 has 0, so it broadcasts.
fn strides(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).map(|axis| if shape[axis] == 1 { 0 } else { size_of_shape(&shape[axis + 1..]) }).collect()
}

/// The offset of each value of `shape`, in row-major order and without end, if its axes have these `strides`.
fn offsets(shape: &[usize], strides: &[usize]) -> impl Iterator<Item = usize> + use<> {
    let mut wheels: Vec<_> = shape.iter().zip(strides).rev().map(|(&length, &stride)| (0, length, stride)).collect();
    std::iter::successors(Some(0), move |&(mut offset)| {
        for (index, length, stride) in &mut wheels {
            if *index + 1 < *length {
                *index += 1;
                return Some(offset + *stride);
            }
            offset -= std::mem::take(index) * *stride;
        }
        Some(offset)
    })
}

/// The offsets that repeat a tensor of shape `from` to fill `to`.
fn broadcast_offsets(from: &[usize], to: &[usize]) -> impl Iterator<Item = usize> + use<> {
    offsets(to, &[vec![0; to.len() - from.len()], strides(from)].concat())
}
