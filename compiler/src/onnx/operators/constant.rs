//! Operators whose result is known while compiling.

use super::Operator::One;
use super::Table;
use crate::error::{Error, ensure};
use crate::onnx::algebra::Algebra;
use crate::onnx::call::Call;
use crate::onnx::element::Element;
use crate::onnx::value::{Value, lengths};

pub const OPERATORS: Table = &[
    ("Constant", One(constant)),
    ("ConstantOfShape", One(constant_of_shape)),
    ("EyeLike", One(eye_like)),
    ("Range", One(range)),
    ("Shape", One(shape)),
    ("Size", One(|algebra, call| algebra.filled(&[], Element::I64, call.input(0)?.size() as f64))),
];

fn stored(algebra: &mut Algebra, call: &Call<'_>) -> Result<Option<Value>, Error> {
    let tensor = call.attribute("value").and_then(|attribute| attribute.tensor.as_deref());
    tensor.map(|tensor| call.reader.read(algebra, tensor)).transpose()
}

fn constant(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let name = call.attributes.first().map_or("value", |&(name, ..)| name);
    let attribute = call.required(name)?;
    match name {
        "value_float" => algebra.filled(&[], Element::F32, attribute.float.into()),
        "value_floats" => algebra.floats(&[attribute.floats.len()], attribute.floats.clone()),
        "value_int" => algebra.filled(&[], Element::I64, attribute.integer as f64),
        "value_ints" => algebra.integers(&attribute.integers),
        _ => stored(algebra, call)?.ok_or_else(|| Error::new(format_args!("its attribute `{name}` is not supported"))),
    }
}

fn constant_of_shape(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let fill = stored(algebra, call)?.unwrap_or(Value::scalar(0.0));
    algebra.filled(&lengths(&call.input(0)?.integers()?)?, fill.element, fill.number()?)
}

fn eye_like(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (like, diagonal) = (call.input(0)?, call.integer("k", 0));
    let [rows, columns] = like.lengths()?;
    let element = call.attribute("dtype").map_or(Ok(like.element), |dtype| Element::from_code(dtype.integer))?;
    let is_one = |at: usize| (at % columns) as i64 - (at / columns) as i64 == diagonal;
    algebra.known(&[rows, columns], element, (0..).map(|at| is_one(at).into()))
}

fn range(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    call.ignore(&["stash_type"]);
    let [start, limit, step] = call.first()?.map(Value::number);
    let (start, limit, step) = (start?, limit?, step?);
    ensure!(step != 0.0, "its step is 0");
    let count = ((limit - start) / step).ceil() as usize;
    algebra.known(&[count], call.input(0)?.element, (0..count).map(|index| start + index as f64 * step))
}

fn shape(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (shape, rank) = (&call.input(0)?.shape, call.input(0)?.rank() as i64);
    let bound = |bound: i64| (if bound < 0 { bound + rank } else { bound }).clamp(0, rank) as usize;
    let lengths = shape.get(bound(call.integer("start", 0))..bound(call.integer("end", rank))).unwrap_or_default();
    algebra.known(&[lengths.len()], Element::I64, lengths.iter().map(|&length| length as f64))
}
