//! Layers that have tensors.

use corehum_engine::Isa;
use corehum_engine::format::Activation;
use corehum_kernels::signal::transpose;

use super::Builder;
use super::windows::Sliding;
use crate::Error;
use crate::description::GhostActivation;
use crate::error::ensure;
use crate::graph::{Affine, Conv, Lstm, NodeId, Op};

impl Builder<'_, '_> {
    fn tensor(&self, suffix: &str) -> String {
        if self.prefix.is_empty() { suffix.to_owned() } else { format!("{}.{suffix}", self.prefix) }
    }

    pub(super) fn constant(&mut self) -> Result<NodeId, Error> {
        let array = self.tensors.take(&self.prefix)?;
        self.push(Op::Constant(array.values), &[], array.shape)
    }

    pub(super) fn conv(&mut self, input: NodeId, sliding: Sliding<'_>, groups: Option<usize>) -> Result<NodeId, Error> {
        let (name, shape) = (self.tensor("weight"), self.image_shape(input)?);
        let (weight, channels) = (self.tensors.take(&name)?, shape[0]);
        let (outputs, per_group) =
            (weight.shape.first().copied().unwrap_or(1), weight.shape.get(1).copied().unwrap_or(1));
        let groups = groups.unwrap_or(channels / per_group);
        ensure!(
            weight.shape.len() == shape.len() + 1
                && per_group.checked_mul(groups) == Some(channels)
                && outputs.is_multiple_of(groups),
            "tensor `{name}` has shape {:?}; for an input of shape {shape:?}, expected [outputs, {channels} / groups, {}], with outputs a multiple of groups",
            weight.shape,
            if shape.len() == 2 { "taps" } else { "height, width" },
        );
        let (window, padding) = sliding.resolve(&weight.shape[2..], &[1, 1][..shape.len() - 1])?;
        let shape = super::windows::slid_shape(&shape, outputs, &window, padding)?;

        // From PyTorch's order, which is output, input, tap.
        let mut weights = Vec::with_capacity(weight.values.len());
        for tap in 0..window.area() {
            for input in 0..per_group {
                weights.extend(weight.values[input * window.area() + tap..].iter().step_by(per_group * window.area()));
            }
        }
        let bias = self.tensors.take_or(&self.tensor("bias"), outputs, 0.0)?;
        self.push(Op::Conv(Conv { window, padding, groups, ..Conv::linear(0, weights, bias) }), &[input], shape)
    }

    pub(super) fn ghost(
        &mut self,
        input: NodeId,
        eps: Option<f64>,
        activation: Option<GhostActivation>,
    ) -> Result<NodeId, Error> {
        let (conv, norm) = (self.tensor("0"), self.tensor("1"));
        let name = self.name.clone();
        (self.name, self.prefix) = (format!("{name}.0"), conv);
        let mut ghost = self.conv(input, Sliding::SAME, None)?;
        (self.name, self.prefix) = (format!("{name}.1"), norm);
        ghost = self.batch_norm(ghost, eps, 0)?;
        self.name = name;
        if activation != Some(GhostActivation::None) {
            ghost = self.activate(ghost, Activation::Relu)?;
        }
        self.concatenate(&[input, ghost], 0)
    }

    pub(super) fn linear(&mut self, input: NodeId) -> Result<NodeId, Error> {
        let mut shape = self.shape(input).to_vec();
        let axis = shape.len() - 1;
        let (outputs, weights) = self.matrix("weight", shape[axis])?;
        let bias = self.tensors.take_or(&self.tensor("bias"), outputs, 0.0)?;
        shape[axis] = outputs;
        self.push(Op::Conv(Conv::linear(axis, weights, bias)), &[input], shape)
    }

    /// The rows of a matrix of `columns` columns, and its transpose.
    fn matrix(&mut self, suffix: &str, columns: usize) -> Result<(usize, Vec<f32>), Error> {
        let name = self.tensor(suffix);
        let matrix = self.tensors.take(&name)?;
        ensure!(
            matrix.shape.len() == 2 && matrix.shape[1] == columns,
            "tensor `{name}` has shape {:?}; expected [outputs, {columns}]",
            matrix.shape
        );
        Ok((matrix.shape[0], transposed(&matrix.values, columns)))
    }

    pub(super) fn batch_norm(&mut self, input: NodeId, eps: Option<f64>, axis: isize) -> Result<NodeId, Error> {
        let (axis, eps) = (self.axis(input, axis)?, eps.unwrap_or(1e-5));
        let channels = self.shape(input)[axis];
        let mean = self.tensors.take_shaped(&self.tensor("running_mean"), &[channels])?;
        let variance = self.tensors.take_shaped(&self.tensor("running_var"), &[channels])?;
        let mut scale = self.tensors.take_or(&self.tensor("weight"), channels, 1.0)?;
        let mut shift = self.tensors.take_or(&self.tensor("bias"), channels, 0.0)?;
        for channel in 0..channels {
            let spread = f64::from(variance[channel]) + eps;
            ensure!(
                spread > 0.0,
                "tensor `{}` plus `eps` is {spread} at index {channel}; expected more than 0",
                self.tensor("running_var")
            );
            let factor = f64::from(scale[channel]) / spread.sqrt();
            scale[channel] = factor as f32;
            shift[channel] = (f64::from(shift[channel]) - factor * f64::from(mean[channel])) as f32;
        }
        self.push_alike(Op::Affine(Affine { axis, scale, shift, activation: Activation::Identity }), input)
    }

    pub(super) fn lstm(&mut self, mut input: NodeId, final_state: bool) -> Result<NodeId, Error> {
        ensure!(self.shape(input).len() == 2, "its input has shape {:?}; expected [time, features]", self.shape(input));
        let layers =
            (1..).find(|layer| !self.tensors.contains(&self.tensor(&format!("weight_ih_l{layer}")))).unwrap_or(1);
        let both_ways = self.tensors.contains(&self.tensor("weight_ih_l0_reverse"));
        for layer in 0..layers {
            let final_state = final_state && layer + 1 == layers;
            let mut directions = vec![self.lstm_direction(input, &format!("l{layer}"), final_state)?];
            if both_ways {
                directions.push(self.lstm_direction(input, &format!("l{layer}_reverse"), final_state)?);
            }
            input = self.concatenate(&directions, -1)?;
        }
        Ok(input)
    }

    fn lstm_direction(&mut self, input: NodeId, suffix: &str, final_state: bool) -> Result<NodeId, Error> {
        let [time, features] = [self.shape(input)[0], self.shape(input)[1]];
        let (gates, weights) = self.matrix(&format!("weight_ih_{suffix}"), features)?;
        let name = self.tensor(&format!("weight_ih_{suffix}"));
        ensure!(gates.is_multiple_of(4), "tensor `{name}` has {gates} rows; expected four for each hidden unit");
        let hidden = gates / 4;
        let recurrent = self.tensors.take_shaped(&self.tensor(&format!("weight_hh_{suffix}")), &[gates, hidden])?;

        // A model has all of its biases or none.
        let mut bias = vec![0.0; gates];
        if ["bias_ih_l0", "bias_hh_l0"].iter().any(|name| self.tensors.contains(&self.tensor(name))) {
            for kind in ["bias_ih", "bias_hh"] {
                let part = self.tensors.take_shaped(&self.tensor(&format!("{kind}_{suffix}")), &[gates])?;
                bias.iter_mut().zip(part).for_each(|(sum, part)| *sum += part);
            }
        }
        let reverse = suffix.ends_with("_reverse");
        let lstm =
            Lstm { projection: Conv::linear(1, weights, bias), recurrent: transposed(&recurrent, hidden), reverse };
        let id = self.push(Op::Lstm(lstm), &[input], if final_state { vec![hidden] } else { vec![time, hidden] })?;
        self.graph.nodes[id].name = format!("{}.{suffix}", self.name);
        Ok(id)
    }
}

fn transposed(matrix: &[f32], columns: usize) -> Vec<f32> {
    let mut transposed = vec![0.0; matrix.len()];
    transpose(Isa::best(), matrix, columns, &mut transposed);
    transposed
}
