//! Layers that only move values about.

use super::Builder;
use crate::Error;
use crate::error::ensure;
use crate::graph::{NodeId, Op};

impl Builder<'_, '_> {
    pub(super) fn concatenate(&mut self, inputs: &[NodeId], axis: isize) -> Result<NodeId, Error> {
        let (axis, mut shape) = (self.axis(inputs[0], axis)?, self.shape(inputs[0]).to_vec());
        for &input in &inputs[1..] {
            let (first, part) = (self.shape(inputs[0]), self.shape(input));
            let alike =
                part.len() == first.len() && (0..part.len()).all(|other| other == axis || part[other] == first[other]);
            ensure!(
                alike,
                "its inputs have shapes {first:?} and {part:?}; expected them to differ only on axis {axis}"
            );
            shape[axis] += part[axis];
        }
        if let [only] = inputs { Ok(*only) } else { self.push(Op::Concatenate(axis), inputs, shape) }
    }

    pub(super) fn slice(
        &mut self,
        input: NodeId,
        axis: isize,
        bounds: [Option<isize>; 2],
        step: usize,
    ) -> Result<NodeId, Error> {
        ensure!(step > 0, "`step` is 0; expected a positive number");
        let (axis, mut shape) = (self.axis(input, axis)?, self.shape(input).to_vec());
        let length = shape[axis];
        let index =
            |bound: isize| if bound < 0 { length.saturating_add_signed(bound) } else { length.min(bound as usize) };
        let (start, end) = (bounds[0].map_or(0, index), bounds[1].map_or(length, index));
        shape[axis] = end.saturating_sub(start).div_ceil(step);
        self.push(Op::Slice { axis, start, step: step.min(length) }, &[input], shape)
    }

    pub(super) fn shuffle(&mut self, input: NodeId, groups: usize) -> Result<NodeId, Error> {
        let channels = self.shape(input)[0];
        ensure!(channels.is_multiple_of(groups), "`groups` is {groups}; expected a divisor of its {channels} channels");
        if groups == 1 || groups == channels { Ok(input) } else { self.push_alike(Op::Shuffle(groups), input) }
    }

    pub(super) fn reshape(&mut self, input: NodeId, lengths: &[isize]) -> Result<NodeId, Error> {
        let size: usize = self.shape(input).iter().product();
        let stated = lengths.iter().fold(1_usize, |product, length| product.saturating_mul(length.unsigned_abs()));
        let open = lengths.iter().filter(|&&length| length == -1).count();
        let fits = lengths.iter().all(|&length| length >= -1)
            && (open == 0 && stated == size || open == 1 && size.is_multiple_of(stated));
        ensure!(fits, "`shape` is {lengths:?}; expected one that holds the {size} values of {:?}", self.shape(input));
        let shape = lengths.iter().map(|&length| usize::try_from(length).unwrap_or(size / stated)).collect();
        self.push(Op::Reshape, &[input], shape)
    }

    pub(super) fn transpose(&mut self, input: NodeId, axes: &[isize]) -> Result<NodeId, Error> {
        let order = axes.iter().map(|&axis| self.axis(input, axis)).collect::<Result<Vec<_>, _>>()?;
        let from = self.shape(input);
        let is_permutation = order.len() == from.len() && (0..from.len()).all(|axis| order.contains(&axis));
        ensure!(is_permutation, "`axes` is {axes:?}; expected each axis of {from:?} once");
        let shape = order.iter().map(|&axis| from[axis]).collect();
        self.push(Op::Transpose(order), &[input], shape)
    }
}
