//! Convolutions and linear layers.

use corehum_engine::format::Constant;
use corehum_engine::operators::{Activation, Convolution, Dense, IntegerConvolution, Operator, Pool, Stencil};
use serde::Deserialize;

use super::frames::Stacking;
use super::normalise::BatchNorm;
use super::pool::pooled;
use super::sliding::{Numbers, PaddingRule, Sliding, image_shape, slid_shape};
use crate::array::{Array, with_axes_reversed};
use crate::described::{DescribedLayer, Reader, keys};
use crate::error::{Error, ensure};
use crate::exact::{Evaluate, Exact};
use crate::graph::{GraphBuilder, NodeId};
use crate::lower::{Border, Int8Weights, Layout, Lower, Lowering, Need, Padding, View};

/// A convolution, with all that can be fused into it. A second input is a residual.
///
/// A linear layer is one whose stencil is a single point.
#[derive(Debug)]
pub struct Conv {
    /// The axis of the channels. The first other axis holds the rows, and the rest the columns.
    pub axis: usize,
    pub stencil: Stencil,
    /// Zeros around the input.
    pub padding: Padding,
    pub groups: usize,
    /// Ordered by tap, input channel within the group, and output channel.
    pub weights: Vec<f32>,
    pub bias: Vec<f32>,
    /// Applied after the bias and the residual.
    pub activation: Activation,
    /// Applied last. A sum covers every row and column.
    pub pool: Option<Pool>,
}

impl Conv {
    /// A linear layer on `axis`, with weights ordered by input, then output.
    pub(super) fn linear(axis: usize, weights: Vec<f32>, bias: Vec<f32>) -> Self {
        let activation = Activation::Identity;
        Self { axis, stencil: Stencil::POINT, padding: [0; 4], groups: 1, weights, bias, activation, pool: None }
    }
}

impl GraphBuilder {
    /// A convolution of one or two axes, as the rank of `weight` says. By default the shapes give the groups.
    ///
    /// The input may have an axis of frames first, each of which is convolved alone.
    pub fn conv(
        &mut self,
        input: NodeId,
        weight: &Array<'_>,
        bias: Option<&Array<'_>>,
        sliding: &Sliding,
        groups: Option<usize>,
    ) -> Result<NodeId, Error> {
        let frame = self.frame_shape(input, weight);
        let (shape, lengths) = (frame.clone().map_or_else(|| image_shape(self, input), Ok)?, weight.shape());
        let [outputs, per_group] = [0, 1].map(|axis| lengths.get(axis).copied().unwrap_or(1));
        let (channels, groups) = (shape[0], groups.unwrap_or(shape[0] / per_group));
        ensure!(
            lengths.len() == shape.len() + 1
                && per_group.checked_mul(groups) == Some(channels)
                && outputs.is_multiple_of(groups),
            "tensor `{}` has shape {lengths:?}; for an input of shape {shape:?}, \
             expected [outputs, {channels} / groups, {}], with outputs a multiple of groups",
            weight.name(),
            if shape.len() == 2 { "taps" } else { "height, width" },
        );
        let (stencil, padding) = sliding.resolve(&lengths[2..], &[1, 1][..shape.len() - 1])?;
        let slid = slid_shape(&shape, outputs, &stencil, padding)?;
        let weights = with_axes_reversed(weight.values(), [outputs, per_group, stencil.area()]);
        let linear = Conv::linear(0, weights, Array::vector_or(bias, outputs, 0.0)?);
        if frame.is_none() {
            return self.push(Conv { stencil, padding, groups, ..linear }, &[input], slid);
        }
        // Each frame starts a whole number of strides after the one before.
        let reach = stencil.reach(0);
        let pitch = (padding[0] + shape[1] + padding[1]).div_ceil(reach.step);
        let margins = [padding[0], pitch * reach.step - padding[0] - shape[1]];
        self.over_frames(input, Stacking { margins, pitch, kept: 0..slid[1] }, |builder, image, is_stacked| {
            let below = reach.extent.saturating_sub(reach.step);
            let padding = if is_stacked { [0, below, padding[2], padding[3]] } else { padding };
            let shape = slid_shape(builder.shape(image), outputs, &stencil, padding)?;
            builder.push(Conv { stencil, padding, groups, ..linear }, &[image], shape)
        })
    }

    /// A linear layer on the last axis, whose `weight` is `[outputs, inputs]`.
    pub fn linear(&mut self, input: NodeId, weight: &Array<'_>, bias: Option<&Array<'_>>) -> Result<NodeId, Error> {
        self.linear_along(input, self.shape(input).len() - 1, weight, bias)
    }

    pub(super) fn linear_along(
        &mut self,
        input: NodeId,
        axis: usize,
        weight: &Array<'_>,
        bias: Option<&Array<'_>>,
    ) -> Result<NodeId, Error> {
        let mut shape = self.shape(input).to_vec();
        let (outputs, weights) = weight.transposed_matrix(shape[axis])?;
        shape[axis] = outputs;
        self.push(Conv::linear(axis, weights, Array::vector_or(bias, outputs, 0.0)?), &[input], shape)
    }
}

pub const READERS: &[(&str, Reader)] = &[("conv", read_conv), ("ghost", read_ghost), ("linear", read_linear)];

fn read_conv(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => {
        stride: Option<Numbers>,
        padding: Option<PaddingRule>,
        dilation: Option<Numbers>,
        groups: Option<usize>,
    });
    let (weight, bias) = (layer.tensor("weight")?, layer.optional_tensor("bias")?);
    builder.conv(layer.input()?, &weight, bias.as_ref(), &Sliding::described(stride, padding, dilation), groups)
}

fn read_linear(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    builder.linear(layer.input()?, &layer.tensor("weight")?, layer.optional_tensor("bias")?.as_ref())
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum GhostActivation {
    Relu,
    None,
}

/// The input, beside a depthwise convolution of it that is normalised and activated.
fn read_ghost(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { eps: Option<f64>, activation: Option<GhostActivation> });
    let (input, weight, bias) = (layer.input()?, layer.tensor("0.weight")?, layer.optional_tensor("0.bias")?);
    let (same, norm) =
        (Sliding { padding: PaddingRule::Same, ..Sliding::default() }, BatchNorm::read(layer, "1.", eps)?);
    let ghost = builder.part("0", |builder| builder.conv(input, &weight, bias.as_ref(), &same, None))?;
    let ghost = builder.part("1", |builder| builder.batch_norm(ghost, &norm, 0))?;
    let ghost = match activation {
        None | Some(GhostActivation::Relu) => builder.activate(ghost, Activation::Relu)?,
        Some(GhostActivation::None) => ghost,
    };
    builder.concatenate(&[input, ghost], 0)
}

impl Lower for Conv {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        let Self { stencil, groups, pool, padding, .. } = *self;
        let roles = lowering.roles(self.axis);
        let is_depthwise = groups > 1 && groups == self.bias.len() && self.weights.len() == groups * stencil.area();
        let need = if is_depthwise { Need::Adjacent } else { Need::Anywhere };
        let input = lowering.read(&lowering.input(0), &roles, need, Border { padding, fill: 0.0 });
        let residual = (lowering.input_count() > 1).then(|| lowering.read_adjacent(&lowering.input(1), &roles));
        let (layout, mut output) = lowering.output(&roles);
        if let Some(Pool::Sum(_)) = pool {
            output = lowering.accumulator(output, stencil.fits(0, input.rows));
        }
        let views: Vec<_> = [&output, &input].into_iter().chain(&residual).collect();
        let operator = self.operator(lowering, &views)?;
        lowering.emit(operator, &views);
        Ok(layout)
    }
}

impl Conv {
    /// The plan's operator for `views`: the output, the input and any residual.
    pub(super) fn operator(&self, lowering: &mut Lowering<'_>, views: &[&View]) -> Result<Operator, Error> {
        let Self { stencil, groups, activation, pool, .. } = *self;
        let (output, input, residual) =
            (views[0].operand(), views[1].operand(), views.get(2).map(|view| view.operand()));
        let has_one_pixel = [views[1].rows, input.width] == [1, 1];
        let (ranges, store) = (lowering.store.ranges(lowering.name(), input.channels.count()), &mut lowering.store);
        let (weights, bias) = (Constant::default(), Constant::default());
        let bare = Convolution { output, input, residual, weights, bias, stencil, groups, activation, pool };
        if let Some(ranges) = ranges.filter(|_| IntegerConvolution::gains(&bare, has_one_pixel)) {
            let Int8Weights { weights, quantisation, shortfalls } =
                store.int8_weights(&self.weights, [groups, self.bias.len()], ranges)?;
            let bias: Vec<_> = self.bias.iter().zip(shortfalls).map(|(bias, shortfall)| bias + shortfall).collect();
            let convolution = Convolution { weights, bias: store.exact(&bias)?, ..bare };
            Ok(IntegerConvolution { convolution, quantisation, has_one_pixel }.into())
        } else if has_one_pixel && groups == 1 && bare.residual.is_none() && pool.is_none() {
            let (weights, bias) = (store.dense_weights(&self.weights, self.bias.len())?, store.exact(&self.bias)?);
            Ok(Dense { output: bare.output, input: bare.input, weights, bias, activation }.into())
        } else {
            Ok(Convolution { weights: store.weights(&self.weights)?, bias: store.exact(&self.bias)?, ..bare }.into())
        }
    }

    /// The naive formula, on `[rows, columns, channels]`.
    pub(super) fn convolved(&self, image: &Exact, residual: Option<&Exact>) -> Exact {
        let (image, stencil, outputs) = (image.padded(self.padding, 0.0), self.stencil, self.bias.len());
        let per_group = image.shape[2] / self.groups;
        let result =
            Exact::from_fn(&[stencil.fits(0, image.shape[0]), stencil.fits(1, image.shape[1]), outputs], |index| {
                let mut sum = f64::from(self.bias[index[2]]) + residual.map_or(0.0, |residual| residual.at(index));
                for tap in 0..stencil.area() {
                    let row = index[0] * stencil.stride[0] + tap / stencil.size[1] * stencil.dilation[0];
                    let column = index[1] * stencil.stride[1] + tap % stencil.size[1] * stencil.dilation[1];
                    let group = (row * image.shape[1] + column) * image.shape[2]
                        + index[2] / (outputs / self.groups) * per_group;
                    for input in 0..per_group {
                        sum += image.values[group + input]
                            * f64::from(self.weights[(tap * per_group + input) * outputs + index[2]]);
                    }
                }
                self.activation.exact(sum)
            });
        match self.pool {
            Some(pool) => pooled(pool, &result),
            None => result,
        }
    }
}

impl Evaluate for Conv {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        let residual = inputs.get(1).map(|residual| residual.to_image(self.axis));
        self.convolved(&inputs[0].to_image(self.axis), residual.as_ref()).into_shape(shape, self.axis)
    }
}
