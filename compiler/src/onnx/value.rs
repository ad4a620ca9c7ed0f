//! An ONNX tensor while it is imported: either its numbers are known, or a node of the graph computes them.

use std::borrow::Cow;
use std::rc::Rc;

use corehum_engine::limits::Limit;

use super::element::Element;
use crate::array::size_of_shape;
use crate::error::{Error, ensure};
use crate::graph::NodeId;

pub const RANK: Limit = Limit::new("the number of axes in an ONNX tensor", 16);
const LISTED: Limit = Limit::new("the number of indices or sizes in a tensor", 1 << 22);

#[derive(Clone)]
pub struct Value {
    /// As ONNX has it, with any batch axis.
    pub shape: Vec<usize>,
    pub element: Element,
    pub source: Source,
}

#[derive(Clone)]
pub enum Source {
    Known(Numbers),
    /// A node has the value's long axes, which are those longer than 1, in this `order`, among any axes of length 1.
    ///
    /// So transposing and squeezing add no node, and do not part the layers that should be fused.
    Computed {
        node: NodeId,
        order: Vec<usize>,
    },
}

/// Numbers in row-major order. Weights stay single, and indices need the double's 53 bits.
#[derive(Clone)]
pub enum Numbers {
    Single(Rc<Vec<f32>>),
    Double(Rc<Vec<f64>>),
}

/// What a name in a graph stands for.
#[derive(Clone)]
pub enum Item {
    Tensor(Value),
    Sequence(Rc<[Value]>),
}

impl Item {
    /// How many numbers it has, if it is a constant tensor.
    pub fn known_size(&self) -> usize {
        match self {
            Self::Tensor(value) if value.numbers().is_some() => value.size(),
            _ => 0,
        }
    }
}

impl Numbers {
    pub fn at(&self, index: usize) -> f64 {
        match self {
            Self::Single(numbers) => numbers[index].into(),
            Self::Double(numbers) => numbers[index],
        }
    }

    pub fn floats(&self) -> Cow<'_, [f32]> {
        match self {
            Self::Single(numbers) => numbers[..].into(),
            Self::Double(numbers) => numbers.iter().map(|&number| number as f32).collect(),
        }
    }
}

impl Value {
    pub fn scalar(number: f64) -> Self {
        Self { shape: Vec::new(), element: Element::F32, source: Source::Known(Numbers::Double(vec![number].into())) }
    }

    pub fn with_element(&self, element: Element) -> Self {
        Self { element, ..self.clone() }
    }

    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    pub fn size(&self) -> usize {
        size_of_shape(&self.shape)
    }

    /// Its shape, which must have `N` axes.
    pub fn lengths<const N: usize>(&self) -> Result<[usize; N], Error> {
        let wrong = |_| Error::new(format_args!("an input has shape {:?}; expected {N} axes", self.shape));
        self.shape[..].try_into().map_err(wrong)
    }

    /// An axis that may count from the end.
    pub fn axis(&self, axis: i64) -> Result<usize, Error> {
        position(axis, self.rank())
    }

    pub fn numbers(&self) -> Option<&Numbers> {
        match &self.source {
            Source::Known(numbers) => Some(numbers),
            Source::Computed { .. } => None,
        }
    }

    /// Its numbers, which must not depend on the model's input.
    pub fn constant(&self) -> Result<&Numbers, Error> {
        self.numbers().ok_or_else(|| Error::new("it needs a constant where it has a value that depends on the input"))
    }

    /// Its number, if it is a constant of one.
    pub fn single(&self) -> Option<f64> {
        self.numbers().filter(|_| self.size() == 1).map(|numbers| numbers.at(0))
    }

    /// Like [`Self::single`], where nothing else will do.
    pub fn number(&self) -> Result<f64, Error> {
        self.constant()?;
        self.single().ok_or_else(|| Error::new(format_args!("an input has shape {:?}; expected one value", self.shape)))
    }

    /// Its constant indices or sizes.
    pub fn integers(&self) -> Result<Vec<i64>, Error> {
        let numbers = self.constant()?;
        LISTED.check(self.size())?;
        Ok((0..self.size()).map(|index| numbers.at(index) as i64).collect())
    }

    /// Whether it is a constant that holds nothing but `number`.
    pub fn is_all(&self, number: f64) -> bool {
        self.numbers().is_some_and(|numbers| (0..self.size()).all(|index| numbers.at(index) == number))
    }
}

/// The axes of `shape` that are longer than 1.
pub fn long_axes(shape: &[usize]) -> Vec<usize> {
    (0..shape.len()).filter(|&axis| shape[axis] > 1).collect()
}

/// An axis or an index among `count`, which may count from the end.
pub fn position(index: i64, count: usize) -> Result<usize, Error> {
    let count = count as i64;
    ensure!((-count..count).contains(&index), "it has the axis or index {index}, where there are only {count}");
    Ok(index.rem_euclid(count) as usize)
}

/// A length or a count that a file states. None is so large that a sum or product of two overflows.
pub fn length(stated: i64) -> Result<usize, Error> {
    ensure!((0..=i32::MAX.into()).contains(&stated), "it has the size {stated}; expected 0 to {}", i32::MAX);
    Ok(stated as usize)
}

/// A shape that a file states.
pub fn lengths(stated: &[i64]) -> Result<Vec<usize>, Error> {
    RANK.check(stated.len())?;
    stated.iter().copied().map(length).collect()
}
