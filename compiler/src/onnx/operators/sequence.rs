//! Lists of tensors, which PyTorch's exporter makes for `split` and `unbind`. They exist only while compiling.

use super::Operator::{self, One};
use super::Table;
use super::indexing::split_into;
use crate::error::{Error, ensure};
use crate::onnx::algebra::Algebra;
use crate::onnx::call::Call;
use crate::onnx::element::Element;
use crate::onnx::value::{Item, Value, position};

/// What listing a tensor costs, in floats.
const ENTRY: usize = 64;

pub const OPERATORS: Table = &[
    ("ConcatFromSequence", One(join)),
    ("SequenceAt", One(at)),
    ("SequenceConstruct", Operator::Item(|_, call| Ok(Item::Sequence(call.rest(0)?.into())))),
    ("SequenceEmpty", Operator::Item(empty)),
    ("SequenceInsert", Operator::Item(insert)),
    ("SequenceLength", One(|algebra, call| algebra.filled(&[], Element::I64, call.sequence(0)?.len() as f64))),
    ("SplitToSequence", Operator::Item(split)),
];

fn join(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (parts, axis) = (call.sequence(0)?, call.required("axis")?.integer);
    algebra.spend(ENTRY * parts.len())?;
    if call.flag("new_axis", false) { algebra.stack(parts, axis) } else { algebra.concatenate(parts, axis) }
}

fn at(_: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let sequence = call.sequence(0)?;
    Ok(sequence[position(call.input(1)?.number()? as i64, sequence.len())?].clone())
}

fn empty(_: &mut Algebra, call: &Call<'_>) -> Result<Item, Error> {
    call.ignore(&["dtype"]);
    Ok(Item::Sequence([].into()))
}

fn insert(algebra: &mut Algebra, call: &Call<'_>) -> Result<Item, Error> {
    let (mut sequence, end) = (call.sequence(0)?.to_vec(), call.sequence(0)?.len());
    algebra.spend(ENTRY * end)?;
    let place = call.optional(2)?.map_or(Ok(end as f64), Value::number)? as i64;
    sequence.insert(if place == end as i64 { end } else { position(place, end)? }, call.input(1)?.clone());
    Ok(Item::Sequence(sequence.into()))
}

fn split(algebra: &mut Algebra, call: &Call<'_>) -> Result<Item, Error> {
    let (x, axis, keeps_axis) = (call.input(0)?, call.axis(0)?, call.flag("keepdims", true));
    let (whole, stated) = (x.shape[axis], call.optional(1)?);
    let parts = match stated {
        Some(lengths) if lengths.rank() > 0 => {
            algebra.spend(ENTRY * lengths.size())?;
            split_into(algebra, x, axis, &lengths.integers()?)?
        }
        _ => {
            let step = stated.map_or(Ok(1.0), Value::number)? as usize;
            ensure!(step > 0, "it splits into parts of length 0");
            algebra.spend(ENTRY * (whole / step))?;
            let part = |start: usize| match stated {
                None if !keeps_axis => algebra.index(x, axis, start),
                _ => algebra.slice(x, axis, start..start + step.min(whole - start), 1),
            };
            (0..whole).step_by(step).map(part).collect::<Result<_, _>>()?
        }
    };
    Ok(Item::Sequence(parts.into()))
}
