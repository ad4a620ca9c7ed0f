//! Operators that reshape, reorder, repeat, join and pad.

use super::Operator::{Item, One};
use super::Table;
use crate::array::size_of_shape;
use crate::error::{Error, ensure};
use crate::onnx::algebra::Algebra;
use crate::onnx::call::Call;
use crate::onnx::value::{RANK, Value, length, lengths, position};
use crate::operators::PadMode;

pub const OPERATORS: Table = &[
    ("Concat", One(|algebra, call| algebra.concatenate(&call.rest(0)?, call.required("axis")?.integer))),
    ("DepthToSpace", One(depth_to_space)),
    ("Dropout", One(dropout)),
    ("Expand", One(|algebra, call| algebra.expand(call.input(0)?, &lengths(&call.input(1)?.integers()?)?))),
    ("Flatten", One(flatten)),
    ("Identity", Item(|_, call| call.inputs.first().cloned().flatten().ok_or_else(|| Error::new("it has no input")))),
    ("Pad", One(pad)),
    ("Reshape", One(reshape)),
    ("SpaceToDepth", One(space_to_depth)),
    ("Squeeze", One(squeeze)),
    ("Tile", One(tile)),
    ("Transpose", One(transpose)),
    ("Unsqueeze", One(unsqueeze)),
];

/// The `stated` axes among `rank`.
pub fn axes_among(stated: &[i64], rank: usize) -> Result<Vec<usize>, Error> {
    RANK.check(stated.len())?;
    stated.iter().map(|&axis| position(axis, rank)).collect()
}

/// `value` without `axes`, which have length 1.
pub fn without_axes(algebra: &mut Algebra, value: &Value, axes: &[usize]) -> Result<Value, Error> {
    let kept = (0..value.rank()).filter(|axis| !axes.contains(axis));
    algebra.reshape(value, &Vec::from_iter(kept.map(|axis| value.shape[axis])))
}

/// `value` as a matrix whose columns are the axes from `axis` on.
pub fn as_matrix(algebra: &mut Algebra, value: &Value, axis: usize) -> Result<Value, Error> {
    algebra.reshape(value, &[&value.shape[..axis], &value.shape[axis..]].map(size_of_shape))
}

fn dropout(_: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    call.ignore(&["ratio", "seed"]);
    let drops_nothing = call.optional(2)?.is_none_or(|is_training| is_training.is_all(0.0));
    ensure!(drops_nothing, "it is in training mode; export the model for inference");
    call.input(0).cloned()
}

fn flatten(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (x, axis) = (call.input(0)?, call.integer("axis", 1));
    as_matrix(algebra, x, if axis == x.rank() as i64 { x.rank() } else { x.axis(axis)? })
}

fn reshape(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (x, stated, copies_zeros) = (call.input(0)?, call.input(1)?.integers()?, !call.flag("allowzero", false));
    let resolved = |(axis, &stated): (usize, &i64)| match stated {
        -1 => Ok(1),
        0 if copies_zeros => Ok(x.shape[x.axis(axis as i64)?]),
        _ => length(stated),
    };
    let mut shape = stated.iter().enumerate().map(resolved).collect::<Result<Vec<_>, _>>()?;
    if let Some(open) = stated.iter().position(|&length| length == -1) {
        shape[open] = x.size() / size_of_shape(&shape).max(1);
    }
    algebra.reshape(x, &shape)
}

fn squeeze(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let x = call.input(0)?;
    let axes = match call.list("axes", 1)?.filter(|axes| !axes.is_empty()) {
        Some(axes) => axes_among(&axes, x.rank())?,
        None => (0..x.rank()).filter(|&axis| x.shape[axis] == 1).collect(),
    };
    without_axes(algebra, x, &axes)
}

fn unsqueeze(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (x, stated) = (call.input(0)?, call.list("axes", 1)?.unwrap_or_default());
    let (rank, mut old) = (x.rank() + stated.len(), x.shape.iter().copied());
    let axes = axes_among(&stated, rank)?;
    let shape = (0..rank).filter_map(|axis| if axes.contains(&axis) { Some(1) } else { old.next() });
    algebra.reshape(x, &Vec::from_iter(shape))
}

fn transpose(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let x = call.input(0)?;
    let axes = call.integers("perm").map_or(Ok((0..x.rank()).rev().collect()), |axes| axes_among(axes, x.rank()))?;
    algebra.transpose(x, &axes)
}

fn tile(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (mut tiled, counts) = (call.input(0)?.clone(), lengths(&call.input(1)?.integers()?)?);
    ensure!(counts.len() == tiled.rank(), "it has {} counts; expected one for each axis", counts.len());
    for (axis, count) in counts.into_iter().enumerate().filter(|&(_, count)| count != 1) {
        let once = algebra.reshape_axes(&tiled, axis..axis, &[1])?;
        let repeated = algebra.expand(&once, &[&tiled.shape[..axis], &[count], &tiled.shape[axis..]].concat())?;
        tiled = algebra.reshape_axes(&repeated, axis..axis + 2, &[count * tiled.shape[axis]])?;
    }
    Ok(tiled)
}

fn pad(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let modes = [
        ("constant", PadMode::Constant),
        ("reflect", PadMode::Reflect),
        ("edge", PadMode::Replicate),
        ("wrap", PadMode::Circular),
    ];
    let (x, mode, pads) = (call.input(0)?, call.choice("mode", &modes)?, call.list("pads", 1)?.unwrap_or_default());
    let fill = call.scalar("value", 2)?.map_or(Ok(0.0), |fill| fill.number())?;
    let axes = call.list("axes", 3)?.map_or(Ok((0..x.rank()).collect()), |axes| axes_among(&axes, x.rank()))?;
    ensure!(pads.len() == 2 * axes.len(), "it has {} pads; expected two for each of {} axes", pads.len(), axes.len());
    let mut margins = vec![[0, 0]; x.rank()];
    for (index, &pad) in pads.iter().enumerate() {
        length(pad.saturating_abs())?;
        margins[axes[index % axes.len()]][index / axes.len()] = pad as i32;
    }
    algebra.pad(x, &margins, mode, fill)
}

/// Whether a block's pixels, rather than the channels, vary fastest along the depth.
fn has_pixels_last(call: &Call<'_>) -> Result<bool, Error> {
    call.choice("mode", &[("DCR", false), ("CRD", true)])
}

fn depth_to_space(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (x, block) = (call.input(0)?, call.count("blocksize", 0)?);
    let [frames, depth, rows, columns] = x.lengths()?;
    let channels = depth / (block * block);
    let (parts, order) = match has_pixels_last(call)? {
        true => ([channels, block, block], [0, 1, 4, 2, 5, 3]),
        false => ([block, block, channels], [0, 3, 4, 1, 5, 2]),
    };
    let split = algebra.reshape_axes(x, 1..2, &parts)?;
    let moved = algebra.transpose(&split, &order)?;
    algebra.reshape(&moved, &[frames, channels, rows * block, columns * block])
}

fn space_to_depth(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (x, block) = (call.input(0)?, call.count("blocksize", 0)?);
    let [frames, channels, rows, columns] = x.lengths()?;
    let split = algebra.reshape_axes(x, 2..4, &[rows / block, block, columns / block, block])?;
    let moved =
        algebra.transpose(&split, if has_pixels_last(call)? { &[0, 1, 3, 5, 2, 4] } else { &[0, 3, 5, 1, 2, 4] })?;
    algebra.reshape(&moved, &[frames, channels * block * block, rows / block, columns / block])
}
