//! ONNX's operators, each written in the operations of the [algebra](super::algebra). `docs/onnx.md` lists them.

mod activation;
mod arithmetic;
mod classical;
mod constant;
mod control;
mod indexing;
mod normalise;
mod product;
mod quantised;
mod recurrent;
mod reduce;
mod resize;
mod sequence;
mod shape;
mod signal;
mod sliding;

pub use control::{Control, Subgraphs};

use super::algebra::Algebra;
use super::call::Call;
use super::file::schema::{Node, is_standard};
use super::value::{Item, Value};
use crate::error::Error;

/// The reason for refusing an operator that is in no table.
pub const UNSUPPORTED: &str = "this operator is not supported";

/// How a node is imported, by what it gives.
#[derive(Clone, Copy)]
pub enum Operator {
    One(fn(&mut Algebra, &Call<'_>) -> Result<Value, Error>),
    Many(fn(&mut Algebra, &Call<'_>) -> Result<Vec<Value>, Error>),
    /// One tensor or sequence.
    Item(fn(&mut Algebra, &Call<'_>) -> Result<Item, Error>),
    /// A function of one number that no plan can compute.
    OnConstants(fn(f64) -> f64),
    Control(Control),
}

type Table = &'static [(&'static str, Operator)];

const STANDARD: &[Table] = &[
    activation::OPERATORS,
    arithmetic::OPERATORS,
    constant::OPERATORS,
    control::OPERATORS,
    indexing::OPERATORS,
    normalise::OPERATORS,
    product::OPERATORS,
    quantised::OPERATORS,
    recurrent::OPERATORS,
    reduce::OPERATORS,
    resize::OPERATORS,
    sequence::OPERATORS,
    shape::OPERATORS,
    signal::OPERATORS,
    sliding::OPERATORS,
];

pub fn find(node: &Node) -> Option<Operator> {
    let tables = match node.domain.as_str() {
        domain if is_standard(domain) => STANDARD,
        "ai.onnx.ml" => &[classical::OPERATORS],
        // ONNX Runtime's quantiser writes its own copies of these for integers of 4 and 16 bits.
        "com.microsoft" if matches!(&*node.op, "QuantizeLinear" | "DequantizeLinear") => &[quantised::OPERATORS],
        _ => &[],
    };
    tables.iter().copied().flatten().find(|(name, _)| *name == node.op).map(|&(_, operator)| operator)
}
