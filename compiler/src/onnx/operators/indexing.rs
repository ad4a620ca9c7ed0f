//! Operators that take or replace some of a tensor's values.

use corehum_engine::operators::elementwise::Combine;

use super::Operator::{Many, One};
use super::Table;
use super::shape::axes_among;
use crate::array::size_of_shape;
use crate::error::{Error, ensure};
use crate::onnx::algebra::Algebra;
use crate::onnx::call::Call;
use crate::onnx::element::Element;
use crate::onnx::value::{Value, length, position};

pub const OPERATORS: Table = &[
    ("Gather", One(|algebra, call| gather(algebra, call.input(0)?, call.axis(0)?, call.input(1)?))),
    ("GatherElements", One(gather_elements)),
    ("GatherND", One(gather_blocks)),
    ("ReverseSequence", One(reverse_sequence)),
    ("ScatterND", One(scatter_blocks)),
    ("Slice", One(slice)),
    ("Split", Many(split)),
    ("Trilu", One(triangle)),
];

pub fn gather(algebra: &mut Algebra, data: &Value, axis: usize, indices: &Value) -> Result<Value, Error> {
    let taken = if indices.numbers().is_some() {
        algebra.take(data, axis, &positions(indices, data.shape[axis])?)?
    } else {
        look_up(algebra, data, axis, indices)?
    };
    algebra.reshape_axes(&taken, axis..axis + 1, &indices.shape)
}

/// Indices that depend on the input choose by a product with rows of one 1 each, since a plan's addresses are fixed.
fn look_up(algebra: &mut Algebra, data: &Value, axis: usize, indices: &Value) -> Result<Value, Error> {
    let (length, indices) = (data.shape[axis], algebra.reshape(indices, &[1, indices.size()])?);
    let forwards = algebra.positions(&[length, 1], 0)?;
    let backwards = algebra.affine(&forwards, 1.0, -(length as f64))?;
    let [first, second] = [forwards, backwards].map(|names| algebra.combine(Combine::Equal, &indices, &names));
    let choices = algebra.add(&first?, &second?)?;
    let last = algebra.swap_axes(data, [axis as i64, -1])?;
    let chosen = algebra.matmul(&last, &choices)?;
    algebra.swap_axes(&chosen, [axis as i64, -1])
}

fn positions(indices: &Value, length: usize) -> Result<Vec<usize>, Error> {
    indices.integers()?.into_iter().map(|index| position(index, length)).collect()
}

fn gather_elements(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let ([data, indices], axis) = (call.first()?, call.axis(0)?);
    let fits = |other: usize| other == axis || indices.shape[other] <= data.shape[other];
    ensure!(indices.rank() == data.rank() && (0..data.rank()).all(fits), "its indices do not suit its data's shape");
    let offset = |(mut rest, chosen): (usize, usize)| {
        let (mut offset, mut stride) = (0, 1);
        for other in (0..data.rank()).rev() {
            offset += stride * if other == axis { chosen } else { rest % indices.shape[other] };
            (rest, stride) = (rest / indices.shape[other], stride * data.shape[other]);
        }
        offset
    };
    let offsets: Vec<_> = positions(indices, data.shape[axis])?.into_iter().enumerate().map(offset).collect();
    let flat = algebra.reshape(data, &[data.size()])?;
    let taken = algebra.take(&flat, 0, &offsets)?;
    algebra.reshape(&taken, &indices.shape)
}

/// `data` with the axes that `indices` address as one, and the position along it that each row of `indices` names.
fn blocks(algebra: &mut Algebra, call: &Call<'_>, batch_rank: usize) -> Result<(Value, Vec<usize>), Error> {
    let [data, indices] = call.first()?;
    let depth = indices.shape[indices.axis(-1)?];
    let fits = depth > 0 && batch_rank < indices.rank() && batch_rank + depth <= data.rank();
    ensure!(
        fits && data.shape[..batch_rank] == indices.shape[..batch_rank],
        "its indices do not suit its data's shape"
    );
    let (addressed, rows_a_batch) =
        (&data.shape[..batch_rank + depth], size_of_shape(&indices.shape[batch_rank..]) / depth);
    let block = |(row, index): (usize, &[i64])| {
        let mut steps = index.iter().zip(&addressed[batch_rank..]);
        steps.try_fold(row / rows_a_batch, |block, (&index, &length)| Ok(block * length + position(index, length)?))
    };
    let blocks = indices.integers()?.chunks(depth).enumerate().map(block).collect::<Result<_, Error>>()?;
    Ok((algebra.reshape_axes(data, 0..addressed.len(), &[size_of_shape(addressed)])?, blocks))
}

fn gather_blocks(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let ((data, blocks), indices) = (blocks(algebra, call, length(call.integer("batch_dims", 0))?)?, call.input(1)?);
    let taken = algebra.take(&data, 0, &blocks)?;
    algebra.reshape_axes(&taken, 0..1, &indices.shape[..indices.rank() - 1])
}

/// Each block comes from the data or from the updates, so this is a gather from both.
fn scatter_blocks(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    call.choice("reduction", &[("none", ())])?;
    let (data, blocks) = blocks(algebra, call, 0)?;
    let updates = algebra.reshape(call.input(2)?, &[&[blocks.len()], &data.shape[1..]].concat())?;
    let mut sources: Vec<_> = (0..data.shape[0]).collect();
    (data.shape[0]..).zip(blocks).for_each(|(update, block)| sources[block] = update);
    let both = algebra.concatenate(&[data, updates], 0)?;
    let scattered = algebra.take(&both, 0, &sources)?;
    algebra.reshape(&scattered, &call.input(0)?.shape)
}

fn reverse_sequence(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let [x, lengths] = call.first()?;
    let (batch_axis, time_axis) = (x.axis(call.integer("batch_axis", 1))?, x.axis(call.integer("time_axis", 0))?);
    ensure!(lengths.size() == x.shape[batch_axis], "it has {} lengths; expected one for each sequence", lengths.size());
    let mut sequences = Vec::new();
    for (index, length) in positions(lengths, x.shape[time_axis] + 1)?.into_iter().enumerate() {
        let sequence = algebra.slice(x, batch_axis, index..index + 1, 1)?;
        let order: Vec<_> = (0..length).rev().chain(length..sequence.shape[time_axis]).collect();
        sequences.push(algebra.take(&sequence, time_axis, &order[..sequence.shape[time_axis]])?);
    }
    algebra.concatenate(&sequences, batch_axis as i64)
}

fn slice(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let mut x = call.input(0)?.clone();
    let (starts, ends) = (call.list("starts", 1)?.unwrap_or_default(), call.list("ends", 2)?.unwrap_or_default());
    let axes = axes_among(&call.list("axes", 3)?.unwrap_or_else(|| (0..starts.len() as i64).collect()), x.rank())?;
    let steps = call.list("steps", 4)?.unwrap_or_else(|| vec![1; axes.len()]);
    let is_whole = [starts.len(), ends.len(), steps.len()] == [axes.len(); 3] && !steps.contains(&0);
    ensure!(is_whole, "expected a start, an end and a step other than 0 for each of {} axes", axes.len());
    for (index, axis) in axes.into_iter().enumerate() {
        let (length, step) = (x.shape[axis] as i64, steps[index].unsigned_abs() as usize);
        let [start, end] = [starts[index], ends[index]].map(|bound| if bound < 0 { bound + length } else { bound });
        let within = |bound: i64| bound.clamp(0, length) as usize;
        x = if steps[index] > 0 {
            algebra.slice(&x, axis, within(start)..within(end), step)?
        } else {
            let range = within(end.saturating_add(1))..within(start.max(0).saturating_add(1));
            algebra.take(&x, axis, &Vec::from_iter(range.rev().step_by(step)))?
        };
    }
    Ok(x)
}

/// `x` cut along `axis` into parts of these `lengths`.
pub fn split_into(algebra: &mut Algebra, x: &Value, axis: usize, lengths: &[i64]) -> Result<Vec<Value>, Error> {
    let mut end = 0;
    let part = |&stated: &i64| {
        let start = end;
        end += length(stated)?;
        algebra.slice(x, axis, start..end, 1)
    };
    lengths.iter().map(part).collect()
}

fn split(algebra: &mut Algebra, call: &Call<'_>) -> Result<Vec<Value>, Error> {
    let (x, axis, count) = (call.input(0)?, call.axis(0)?, call.node.outputs.len());
    let (whole, longest) = (x.shape[axis], x.shape[axis].div_ceil(call.count("num_outputs", count as i64)?));
    let even = || (0..count).map(|part| whole.saturating_sub(part * longest).min(longest) as i64).collect();
    split_into(algebra, x, axis, &call.list("split", 1)?.unwrap_or_else(even))
}

/// A matrix that is true where the column less the row is at least `diagonal`, or else at most that.
pub fn triangle_mask(algebra: &mut Algebra, shape: [usize; 2], diagonal: i64, is_upper: bool) -> Result<Value, Error> {
    let is_kept = |at: usize| {
        let offset = (at % shape[1]) as i64 - (at / shape[1]) as i64;
        if is_upper { offset >= diagonal } else { offset <= diagonal }
    };
    algebra.known(&shape, Element::Bool, (0..).map(|at| is_kept(at).into()))
}

fn triangle(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (x, diagonal) = (call.input(0)?, call.optional(1)?.map_or(Ok(0.0), Value::number)?);
    let shape = [x.shape[x.axis(-2)?], x.shape[x.axis(-1)?]];
    let mask = triangle_mask(algebra, shape, diagonal as i64, call.flag("upper", true))?;
    algebra.select(&mask, x, &Value::scalar(0.0).with_element(x.element))
}
