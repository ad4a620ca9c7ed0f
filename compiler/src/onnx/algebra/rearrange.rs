//! Operations that only move values about.

use std::ops::Range;

use super::{Algebra, broadcast_offsets, broadcast_shape, offsets, strides};
use crate::array::size_of_shape;
use crate::error::{Error, ensure};
use crate::onnx::value::{Source, Value, long_axes, position};
use crate::operators::PadMode;

impl Algebra {
    pub fn reshape(&mut self, value: &Value, shape: &[usize]) -> Result<Value, Error> {
        self.check_room(shape)?;
        ensure!(size_of_shape(shape) == value.size(), "shape {:?} cannot become {shape:?}", value.shape);
        let Source::Computed { node, order } = &value.source else {
            return Ok(Value { shape: shape.to_vec(), ..value.clone() });
        };
        let (from, to) = (long_axes(&value.shape), long_axes(shape));
        let lengths: Vec<_> = to.iter().map(|&axis| shape[axis]).collect();
        if from.iter().map(|&axis| &value.shape[axis]).eq(&lengths) {
            let order = order.iter().map(|axis| to[from.partition_point(|earlier| earlier < axis)]).collect();
            return Ok(Value { shape: shape.to_vec(), source: Source::Computed { node: *node, order }, ..*value });
        }
        Ok(Self::row_major_value(self.row_major_node(value, &lengths)?, shape, value.element))
    }

    /// `value` with axes of length 1 in front, so that it has at least `rank`.
    pub fn with_rank(&mut self, value: &Value, rank: usize) -> Result<Value, Error> {
        self.reshape(value, &[&vec![1; rank.saturating_sub(value.rank())], &value.shape[..]].concat())
    }

    /// `value` with other `lengths` in place of `axes`.
    pub fn reshape_axes(&mut self, value: &Value, axes: Range<usize>, lengths: &[usize]) -> Result<Value, Error> {
        self.reshape(value, &[&value.shape[..axes.start], lengths, &value.shape[axes.end..]].concat())
    }

    /// A list with one number for each index of `axis`, shaped to broadcast against `against`.
    pub fn laid_along(&mut self, list: &Value, axis: usize, against: &Value) -> Result<Value, Error> {
        let mut shape = vec![1; against.rank()];
        shape[axis] = list.size();
        self.reshape(list, &shape)
    }

    pub fn transpose(&mut self, value: &Value, axes: &[usize]) -> Result<Value, Error> {
        let is_permutation = axes.len() == value.rank() && (0..axes.len()).all(|axis| axes.contains(&axis));
        ensure!(is_permutation, "it orders the axes as {axes:?}; expected each axis of {:?} once", value.shape);
        let permuted = |per_axis: &[usize]| Vec::from_iter(axes.iter().map(|&axis| per_axis[axis]));
        let shape = permuted(&value.shape);
        match &value.source {
            Source::Computed { node, order } => {
                let order = order.iter().filter_map(|old| axes.iter().position(|axis| axis == old)).collect();
                Ok(Value { shape, source: Source::Computed { node: *node, order }, ..*value })
            }
            _ if axes.iter().filter(|&&axis| value.shape[axis] > 1).is_sorted() => self.reshape(value, &shape),
            _ => self.picked(value, &shape, offsets(&shape, &permuted(&strides(&value.shape)))),
        }
    }

    /// `value` with two of its axes exchanged.
    pub fn swap_axes(&mut self, value: &Value, [first, second]: [i64; 2]) -> Result<Value, Error> {
        let mut axes: Vec<_> = (0..value.rank()).collect();
        axes.swap(value.axis(first)?, value.axis(second)?);
        self.transpose(value, &axes)
    }

    /// `value`, repeated to the shape that it and `shape` broadcast to.
    pub fn expand(&mut self, value: &Value, shape: &[usize]) -> Result<Value, Error> {
        let shape = broadcast_shape(&value.shape, shape)?;
        self.check_room(&shape)?;
        let value = self.with_rank(value, shape.len())?;
        if value.shape == shape {
            return Ok(value);
        } else if value.numbers().is_some() || shape.contains(&0) {
            return self.picked(&value, &shape, broadcast_offsets(&value.shape, &shape));
        }
        let arrangement = self.shared_arrangement(std::slice::from_ref(&value), &shape);
        self.arranged(&value, &arrangement, |builder, node| builder.broadcast(node, &arrangement.pick(&shape, 1)))
    }

    /// Every `step`-th index of `axis` within `range`.
    pub fn slice(&mut self, value: &Value, axis: usize, range: Range<usize>, step: usize) -> Result<Value, Error> {
        ensure!(range.end <= value.shape[axis], "an input has shape {:?}, which is too short", value.shape);
        if range == (0..value.shape[axis]) && step == 1 {
            Ok(value.clone())
        } else if value.numbers().is_some() || range.is_empty() {
            self.take(value, axis, &Vec::from_iter(range.step_by(step)))
        } else {
            let bounds = [range.start, range.end].map(|bound| Some(bound as isize));
            self.along(value, axis, |builder, node, axis| builder.slice(node, axis, bounds, step))
        }
    }

    /// One index of `axis`, without that axis.
    pub fn index(&mut self, value: &Value, axis: usize, index: usize) -> Result<Value, Error> {
        let slice = self.slice(value, axis, index..index + 1, 1)?;
        self.reshape_axes(&slice, axis..axis + 1, &[])
    }

    /// These `indices` of `axis`, which lie within it.
    pub fn take(&mut self, value: &Value, axis: usize, indices: &[usize]) -> Result<Value, Error> {
        let (mut shape, length) = (value.shape.clone(), value.shape[axis]);
        shape[axis] = indices.len();
        self.spend(indices.len())?;
        if value.numbers().is_none() && !indices.is_empty() {
            let indices: Vec<_> = indices.iter().map(|&index| index as isize).collect();
            return self.along(value, axis, |builder, node, axis| builder.gather(node, axis, &indices));
        }
        let [outer, inner] = [&shape[..axis], &shape[axis + 1..]].map(size_of_shape);
        let starts = (0..outer).flat_map(|outer| indices.iter().map(move |index| (outer * length + index) * inner));
        self.picked(value, &shape, starts.flat_map(|start| start..start + inner))
    }

    pub fn concatenate(&mut self, parts: &[Value], axis: i64) -> Result<Value, Error> {
        let first = parts.first().ok_or_else(|| Error::new("it has no inputs"))?;
        let (axis, mut shape) = (first.axis(axis)?, first.shape.clone());
        let parts: Vec<_> = parts.iter().filter(|part| part.size() > 0).cloned().collect();
        shape.clone_from(&parts.first().unwrap_or(first).shape);
        let others = |shape: &[usize]| [shape.get(..axis), shape.get(axis + 1..)].map(|lengths| lengths.map(Vec::from));
        for part in &parts {
            let is_alike = part.rank() == first.rank() && others(&part.shape) == others(&shape);
            ensure!(is_alike, "shapes {:?} and {:?} differ on more than axis {axis}", first.shape, part.shape);
        }
        if parts.len() < 2 {
            return Ok(parts.first().unwrap_or(first).clone());
        }
        shape[axis] = parts.iter().map(|part| part.shape[axis]).sum();
        if let Some(numbers) = parts.iter().map(Value::numbers).collect::<Option<Vec<_>>>() {
            let (numbers, rows) = (&numbers, size_of_shape(&shape[..axis]));
            let widths: &Vec<_> = &parts.iter().map(|part| part.size() / rows).collect();
            let row = |row: usize| {
                let pieces = numbers.iter().zip(widths);
                pieces.flat_map(move |(numbers, width)| (row * width..(row + 1) * width).map(|at| numbers.at(at)))
            };
            return self.known(&shape, first.element, (0..rows).flat_map(row));
        }
        let mut arrangement = self.shared_arrangement(&parts, &shape);
        let nodes = parts.iter().map(|part| self.node(part, &arrangement)).collect::<Result<Vec<_>, _>>()?;
        let whole = self.builder.concatenate(&nodes, arrangement.include(axis))?;
        Ok(self.value(whole, &arrangement, first))
    }

    /// `parts`, one after another along a new `axis`.
    pub fn stack(&mut self, parts: &[Value], axis: i64) -> Result<Value, Error> {
        let with_axis = |part: &Value| {
            let axis = position(axis, part.rank() + 1)?;
            self.reshape_axes(part, axis..axis, &[1])
        };
        let parts = parts.iter().map(with_axis).collect::<Result<Vec<_>, _>>()?;
        self.concatenate(&parts, axis)
    }

    /// Adds `margins` before and after each axis. A negative margin cuts, and `fill` serves [`PadMode::Constant`].
    pub fn pad(&mut self, value: &Value, margins: &[[i32; 2]], mode: PadMode, fill: f64) -> Result<Value, Error> {
        let padded_axes = (0..margins.len()).filter(|&axis| margins[axis] != [0, 0]);
        let only_adds = margins.as_flattened().iter().all(|&margin| margin >= 0);
        let is_folded = only_adds && mode == PadMode::Constant && (value.numbers().is_some() || fill.is_infinite());
        if is_folded || padded_axes.clone().count() == 0 {
            return padded_axes.into_iter().try_fold(value.clone(), |value, axis| {
                let [before, after] = margins[axis].map(|width| {
                    let shape = [&value.shape[..axis], &[width as usize], &value.shape[axis + 1..]].concat();
                    self.filled(&shape, value.element, fill)
                });
                self.concatenate(&[before?, value, after?], axis as i64)
            });
        }
        let mut arrangement = self.arrangement(value);
        padded_axes.for_each(|axis| _ = arrangement.include(axis));
        let (margins, fill) = (arrangement.pick(margins, [0, 0]), (fill as f32).clamp(f32::MIN, f32::MAX));
        self.arranged(value, &arrangement, |builder, node| builder.pad(node, &margins, mode, fill))
    }

    /// The constant of `shape` that has the numbers of `value` at `offsets`. If it is empty, `value` may be computed.
    fn picked(&mut self, value: &Value, shape: &[usize], offsets: impl Iterator<Item = usize>) -> Result<Value, Error> {
        if shape.contains(&0) {
            return self.known(shape, value.element, []);
        }
        let numbers = value.constant()?;
        self.known(shape, value.element, offsets.map(|offset| numbers.at(offset)))
    }
}
