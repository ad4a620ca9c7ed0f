//! Reductions, and what is made of them.

use corehum_engine::operators::Activation;
use corehum_engine::operators::elementwise::Combine;

use super::Operator::One;
use super::Table;
use super::activation::{ABS, truncate};
use super::indexing::triangle_mask;
use super::shape::{axes_among, without_axes};
use crate::error::Error;
use crate::onnx::algebra::{Algebra, Reduction};
use crate::onnx::call::Call;
use crate::onnx::element::Element;
use crate::onnx::value::Value;

macro_rules! over_axes {
    (Reduction::$kind:ident) => {
        over_axes!(|algebra, x, axes| algebra.reduce(Reduction::$kind, x, axes))
    };
    ($reduce:expr) => {
        One(|algebra, call| over_axes(algebra, call, $reduce))
    };
}

pub const OPERATORS: Table = &[
    ("ArgMax", One(|algebra, call| extreme_index(algebra, call, Reduction::Max))),
    ("ArgMin", One(|algebra, call| extreme_index(algebra, call, Reduction::Min))),
    ("CumSum", One(running_sum)),
    ("GlobalAveragePool", One(|algebra, call| over_pixels(algebra, call.input(0)?, Reduction::Mean))),
    ("GlobalMaxPool", One(|algebra, call| over_pixels(algebra, call.input(0)?, Reduction::Max))),
    ("ReduceL1", over_axes!(sum_of_magnitudes)),
    ("ReduceL2", over_axes!(euclidean_norm)),
    ("ReduceLogSum", over_axes!(log_sum)),
    ("ReduceLogSumExp", over_axes!(log_sum_exp)),
    ("ReduceMax", over_axes!(Reduction::Max)),
    ("ReduceMean", over_axes!(Reduction::Mean)),
    ("ReduceMin", over_axes!(Reduction::Min)),
    ("ReduceProd", over_axes!(Reduction::Product)),
    ("ReduceSum", over_axes!(Reduction::Sum)),
    ("ReduceSumSquare", over_axes!(sum_of_squares)),
];

/// Shrinks these axes to length 1.
pub type Reduce = fn(&mut Algebra, &Value, &[usize]) -> Result<Value, Error>;

fn over_axes(algebra: &mut Algebra, call: &Call<'_>, reduce: Reduce) -> Result<Value, Error> {
    let (x, none_means_all) = (call.input(0)?, !call.flag("noop_with_empty_axes", false));
    let mut axes = axes_among(&call.list("axes", 1)?.unwrap_or_default(), x.rank())?;
    if axes.is_empty() && none_means_all {
        axes.extend(0..x.rank());
    }
    let mut reduced = reduce(algebra, x, &axes)?;
    if x.element.is_integer() && ["ReduceMean", "ReduceL2"].contains(&&*call.node.op) {
        reduced = truncate(algebra, &reduced)?;
    }
    if call.flag("keepdims", true) { Ok(reduced) } else { without_axes(algebra, &reduced, &axes) }
}

fn over_pixels(algebra: &mut Algebra, x: &Value, reduction: Reduction) -> Result<Value, Error> {
    algebra.reduce(reduction, x, &Vec::from_iter(2..x.rank()))
}

pub fn sum_of_magnitudes(algebra: &mut Algebra, x: &Value, axes: &[usize]) -> Result<Value, Error> {
    let magnitudes = algebra.activate(x, ABS)?;
    algebra.reduce(Reduction::Sum, &magnitudes, axes)
}

fn sum_of_squares(algebra: &mut Algebra, x: &Value, axes: &[usize]) -> Result<Value, Error> {
    let squares = algebra.multiply(x, x)?;
    algebra.reduce(Reduction::Sum, &squares, axes)
}

pub fn euclidean_norm(algebra: &mut Algebra, x: &Value, axes: &[usize]) -> Result<Value, Error> {
    let sum = sum_of_squares(algebra, x, axes)?;
    algebra.activate(&sum, Activation::Sqrt)
}

fn log_sum(algebra: &mut Algebra, x: &Value, axes: &[usize]) -> Result<Value, Error> {
    let sum = algebra.reduce(Reduction::Sum, x, axes)?;
    algebra.activate(&sum, Activation::Log)
}

fn log_sum_exp(algebra: &mut Algebra, x: &Value, axes: &[usize]) -> Result<Value, Error> {
    let largest = algebra.reduce(Reduction::Max, x, axes)?;
    let lowered = algebra.subtract(x, &largest)?;
    let powers = algebra.activate(&lowered, Activation::Exp)?;
    let log = log_sum(algebra, &powers, axes)?;
    algebra.add(&log, &largest)
}

fn extreme_index(algebra: &mut Algebra, call: &Call<'_>, extreme: Reduction) -> Result<Value, Error> {
    let axis = call.axis(0)?;
    let index = index_of(algebra, call.input(0)?, axis, extreme, call.flag("select_last_index", false))?;
    if call.flag("keepdims", true) { Ok(index) } else { without_axes(algebra, &index, &[axis]) }
}

/// The first or the last index along `axis` that holds its `extreme`.
pub fn index_of(algebra: &mut Algebra, x: &Value, axis: usize, extreme: Reduction, last: bool) -> Result<Value, Error> {
    let best = algebra.reduce(extreme, x, &[axis])?;
    let (is_best, positions) = (algebra.combine(Combine::Equal, x, &best)?, algebra.positions(&x.shape, axis)?);
    let (pick, loser) = if last { (Reduction::Max, -1.0) } else { (Reduction::Min, x.shape[axis] as f64) };
    let candidates = algebra.select(&is_best, &positions, &Value::scalar(loser))?;
    Ok(algebra.reduce(pick, &candidates, &[axis])?.with_element(Element::I64))
}

fn running_sum(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (x, axis) = (call.input(0)?, call.input(1)?.number()? as i64);
    let (length, is_reversed) = (x.shape[x.axis(axis)?], call.flag("reverse", false));
    let diagonal = i64::from(call.flag("exclusive", false)) * if is_reversed { -1 } else { 1 };
    let terms = triangle_mask(algebra, [length, length], diagonal, !is_reversed)?;
    let last = algebra.swap_axes(x, [axis, -1])?;
    let sums = algebra.matmul(&last, &terms)?;
    algebra.swap_axes(&sums, [axis, -1])
}
