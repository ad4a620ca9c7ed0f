//! Operators that only move values about. All but a concatenation just rewrite addresses, and so cost nothing.

use std::ops::Range;

use crate::array::size_of_shape;
use crate::described::{DescribedLayer, Reader, keys};
use crate::error::{Error, ensure};
use crate::exact::{Evaluate, Exact};
use crate::graph::{GraphBuilder, NodeId};
use crate::lower::{Layout, Lower, Lowering, Roles};

/// The inputs, joined along this axis.
#[derive(Debug)]
pub struct Concatenate(pub usize);

/// Evenly spaced indices of one axis, as many as the node's shape says.
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    pub axis: usize,
    pub start: usize,
    pub step: usize,
}

/// The first axis, viewed as this many groups and transposed.
#[derive(Debug)]
struct Shuffle(usize);

/// The same values in the node's shape.
#[derive(Debug)]
pub struct Reshape;

/// The input's axes in this order.
#[derive(Debug)]
pub struct Transpose(pub Vec<usize>);

/// The input, repeated to fill the node's shape.
#[derive(Debug)]
struct Broadcast;

impl GraphBuilder {
    /// Joins `inputs` along `axis`.
    pub fn concatenate(&mut self, inputs: &[NodeId], axis: isize) -> Result<NodeId, Error> {
        let (&first, rest) = inputs.split_first().ok_or_else(|| Error::new("it has no inputs"))?;
        let (axis, mut shape) = (self.axis(first, axis)?, self.shape(first).to_vec());
        for &input in rest {
            let (first, part) = (self.shape(first), self.shape(input));
            let alike =
                part.len() == first.len() && (0..part.len()).all(|other| other == axis || part[other] == first[other]);
            ensure!(
                alike,
                "its inputs have shapes {first:?} and {part:?}; expected them to differ only on axis {axis}"
            );
            shape[axis] += part[axis];
        }
        if rest.is_empty() { Ok(first) } else { self.push(Concatenate(axis), inputs, shape) }
    }

    /// Every `step`-th index of `axis` between two bounds, as in Python.
    pub fn slice(
        &mut self,
        input: NodeId,
        axis: isize,
        bounds: [Option<isize>; 2],
        step: usize,
    ) -> Result<NodeId, Error> {
        ensure!(step > 0, "`step` is 0; expected a positive number");
        let axis = self.axis(input, axis)?;
        let length = self.shape(input)[axis];
        let index =
            |bound: isize| if bound < 0 { length.saturating_add_signed(bound) } else { length.min(bound as usize) };
        self.slice_range(input, axis, bounds[0].map_or(0, index)..bounds[1].map_or(length, index), step.min(length))
    }

    pub(super) fn slice_range(
        &mut self,
        input: NodeId,
        axis: usize,
        range: Range<usize>,
        step: usize,
    ) -> Result<NodeId, Error> {
        let mut shape = self.shape(input).to_vec();
        shape[axis] = range.len().div_ceil(step);
        if shape == self.shape(input) {
            Ok(input)
        } else {
            self.push(Slice { axis, start: range.start, step }, &[input], shape)
        }
    }

    /// Views the first axis as `groups` groups, and transposes them.
    pub fn shuffle(&mut self, input: NodeId, groups: usize) -> Result<NodeId, Error> {
        let channels = self.shape(input)[0];
        ensure!(channels.is_multiple_of(groups), "`groups` is {groups}; expected a divisor of its {channels} channels");
        if groups == 1 || groups == channels { Ok(input) } else { self.push_alike(Shuffle(groups), input) }
    }

    /// The same values with other `lengths`, one of which may be −1.
    pub fn reshape(&mut self, input: NodeId, lengths: &[isize]) -> Result<NodeId, Error> {
        let size = size_of_shape(self.shape(input));
        let stated = lengths.iter().fold(1_usize, |product, length| product.saturating_mul(length.unsigned_abs()));
        let open = lengths.iter().filter(|&&length| length == -1).count();
        let fits = lengths.iter().all(|&length| length >= -1)
            && (open == 0 && stated == size || open == 1 && size.is_multiple_of(stated));
        ensure!(fits, "`shape` is {lengths:?}; expected one that holds the {size} values of {:?}", self.shape(input));
        self.reshape_to(input, lengths.iter().map(|&length| usize::try_from(length).unwrap_or(size / stated)).collect())
    }

    pub(super) fn reshape_to(&mut self, input: NodeId, shape: Vec<usize>) -> Result<NodeId, Error> {
        self.push(Reshape, &[input], shape)
    }

    /// The same values with their axes in the order of `axes`.
    pub fn transpose(&mut self, input: NodeId, axes: &[isize]) -> Result<NodeId, Error> {
        let order = axes.iter().map(|&axis| self.axis(input, axis)).collect::<Result<Vec<_>, _>>()?;
        let from = self.shape(input);
        let is_permutation = order.len() == from.len() && (0..from.len()).all(|axis| order.contains(&axis));
        ensure!(is_permutation, "`axes` is {axes:?}; expected each axis of {from:?} once");
        let shape = order.iter().map(|&axis| from[axis]).collect();
        self.push(Transpose(order), &[input], shape)
    }

    /// Repeats the input to fill `shape`, as NumPy broadcasts.
    pub fn broadcast(&mut self, input: NodeId, shape: &[usize]) -> Result<NodeId, Error> {
        let from = self.shape(input);
        let fits = from.len() <= shape.len()
            && from.iter().rev().zip(shape.iter().rev()).all(|(&from, &to)| from == to || from == 1);
        ensure!(fits, "its input of shape {from:?} does not broadcast to {shape:?}");
        self.push(Broadcast, &[input], shape.to_vec())
    }
}

pub const READERS: &[(&str, Reader)] = &[
    ("broadcast", read_broadcast),
    ("concatenate", read_concatenate),
    ("flatten", |builder, layer| builder.reshape(layer.input()?, &[-1])),
    ("reshape", read_reshape),
    ("shuffle", read_shuffle),
    ("slice", read_slice),
    ("transpose", read_transpose),
];

fn read_broadcast(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { shape: Vec<usize> });
    builder.broadcast(layer.input()?, &shape)
}

fn read_concatenate(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { axis: Option<isize> });
    builder.concatenate(&layer.inputs, axis.unwrap_or(0))
}

fn read_reshape(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { shape: Vec<isize> });
    builder.reshape(layer.input()?, &shape)
}

fn read_shuffle(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { groups: usize });
    builder.shuffle(layer.input()?, groups)
}

fn read_slice(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { axis: Option<isize>, start: Option<isize>, end: Option<isize>, step: Option<usize> });
    builder.slice(layer.input()?, axis.unwrap_or(0), [start, end], step.unwrap_or(1))
}

fn read_transpose(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { axes: Vec<isize> });
    builder.transpose(layer.input()?, &axes)
}

impl Lower for Concatenate {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        let (axis, rank) = (self.0, lowering.shape().len());
        let parts: Vec<_> = (0..lowering.input_count()).map(|index| lowering.input(index)).collect();
        // The longest part keeps its channels where they are, so that it is not transposed.
        let longest = parts.iter().rev().max_by_key(|part| part.axes[axis].len());
        let channels = longest.map_or(axis, |part| lowering.preferred_channels(part));
        let roles = if channels == axis || rank <= 3 {
            lowering.roles(channels)
        } else {
            Roles([vec![axis], (0..rank).filter(|other| ![axis, channels].contains(other)).collect(), vec![channels]])
        };
        let ((layout, whole), mut start) = (lowering.output(&roles), 0);
        for part in &parts {
            let len = part.axes[axis].len();
            if channels == axis {
                lowering.place_part(part, &roles, &whole, start);
            } else {
                lowering.copy_into(part, &roles, &lowering.fresh_view(&layout.sliced(axis, start, 1, len), &roles));
            }
            start += len;
        }
        Ok(layout)
    }
}

impl Evaluate for Concatenate {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        let axis = self.0;
        let sources: Vec<_> = inputs.iter().flat_map(|part| (0..part.shape[axis]).map(move |at| (part, at))).collect();
        Exact::from_fn(shape, |index| sources[index[axis]].0.along(index, axis, sources[index[axis]].1))
    }
}

impl Lower for Slice {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        Ok(lowering.input(0).sliced(self.axis, self.start, self.step, lowering.shape()[self.axis]))
    }
}

impl Evaluate for Slice {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        Exact::from_fn(shape, |index| inputs[0].along(index, self.axis, self.start + index[self.axis] * self.step))
    }
}

impl Lower for Shuffle {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        let (groups, channels) = (self.0, lowering.shape()[0]);
        Ok(lowering
            .input(0)
            .pick(0, (0..channels).map(|channel| channel % groups * (channels / groups) + channel / groups)))
    }
}

impl Evaluate for Shuffle {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        let grouped =
            Exact { shape: [&[self.0, shape[0] / self.0], &shape[1..]].concat(), values: inputs[0].values.clone() };
        let order: Vec<_> = [1, 0].into_iter().chain(2..=shape.len()).collect();
        Exact { shape: shape.to_vec(), ..grouped.transposed(&order) }
    }
}

impl Lower for Reshape {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        let (input, shape) = (lowering.input(0), lowering.shape());
        let reshaped = input.reshaped(shape).or_else(|| lowering.without_gaps(input).reshaped(shape));
        Ok(reshaped.expect("a tensor without gaps takes any shape"))
    }
}

impl Evaluate for Reshape {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        Exact { shape: shape.to_vec(), values: inputs[0].values.clone() }
    }
}

impl Lower for Transpose {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        Ok(lowering.input(0).transposed(&self.0))
    }
}

impl Evaluate for Transpose {
    fn evaluate(&self, inputs: &[&Exact], _: &[usize]) -> Exact {
        inputs[0].transposed(&self.0)
    }
}

impl Lower for Broadcast {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        Ok(lowering.input(0).broadcast(lowering.shape()))
    }
}

impl Evaluate for Broadcast {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        Exact::from_fn(shape, |index| inputs[0].at(index))
    }
}
