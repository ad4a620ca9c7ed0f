//! Normalisation along an axis.

use corehum_engine::operators::{self, Activation};

use super::activation::Affine;
use crate::array::Array;
use crate::described::{DescribedLayer, Reader, keys};
use crate::error::{Error, ensure};
use crate::exact::{Evaluate, Exact};
use crate::graph::{GraphBuilder, NodeId};
use crate::lower::{Layout, Lower, Lowering};

/// PyTorch's default.
pub const EPS: f64 = 1e-5;

/// The softmax along this axis.
#[derive(Debug)]
pub struct Softmax(pub usize);

/// A mean of zero and a variance of one along the last axis, with this added to the variance.
#[derive(Debug)]
pub struct Standardise(pub f32);

/// What a batch normalisation has learnt. Each array has one value for each channel.
#[derive(Clone, Debug)]
pub struct BatchNorm<'a> {
    /// The running mean.
    pub mean: Array<'a>,
    /// The running variance.
    pub variance: Array<'a>,
    /// Multiplies the normalised values.
    pub weight: Option<Array<'a>>,
    /// Is added last.
    pub bias: Option<Array<'a>>,
    /// Is added to the variance.
    pub eps: f64,
}

impl GraphBuilder {
    /// Normalises with fixed statistics, whose channels lie along `axis`.
    pub fn batch_norm(&mut self, input: NodeId, norm: &BatchNorm<'_>, axis: isize) -> Result<NodeId, Error> {
        let axis = self.axis(input, axis)?;
        let channels = self.shape(input)[axis];
        let (mean, variance) = (norm.mean.shaped(&[channels])?, norm.variance.shaped(&[channels])?);
        let mut scale = Array::vector_or(norm.weight.as_ref(), channels, 1.0)?;
        let mut shift = Array::vector_or(norm.bias.as_ref(), channels, 0.0)?;
        for channel in 0..channels {
            let (spread, name) = (f64::from(variance[channel]) + norm.eps, norm.variance.name());
            ensure!(spread > 0.0, "tensor `{name}` plus `eps` is {spread} at index {channel}; expected more than 0");
            let factor = f64::from(scale[channel]) / spread.sqrt();
            scale[channel] = factor as f32;
            shift[channel] = (f64::from(shift[channel]) - factor * f64::from(mean[channel])) as f32;
        }
        self.push_alike(Affine { axis, scale, shift, activation: Activation::Identity }, input)
    }

    /// Normalises the values of the last `axes` axes by their own statistics. `weight` and `bias` have their shape.
    pub fn layer_norm(
        &mut self,
        input: NodeId,
        axes: usize,
        weight: Option<&Array<'_>>,
        bias: Option<&Array<'_>>,
        eps: f32,
    ) -> Result<NodeId, Error> {
        let shape = self.shape(input).to_vec();
        ensure!((1..=shape.len()).contains(&axes), "`axes` is {axes}; expected from 1 to those of its input {shape:?}");
        check_eps(eps)?;
        let (outer, inner) = shape.split_at(shape.len() - axes);
        let channels = inner.iter().product();
        let learnt = |array: Option<&Array<'_>>, default| {
            array.map_or(Ok(vec![default; channels]), |array| array.shaped(inner).map(Vec::from))
        };
        let affine = Affine {
            axis: outer.len(),
            scale: learnt(weight, 1.0)?,
            shift: learnt(bias, 0.0)?,
            activation: Activation::Identity,
        };

        let rows = self.reshape_to(input, [outer, &[channels]].concat())?;
        let mut rows = self.push_alike(Standardise(eps), rows)?;
        if weight.is_some() || bias.is_some() {
            rows = self.push_alike(affine, rows)?;
        }
        self.reshape_to(rows, shape)
    }

    /// The softmax along `axis`.
    pub fn softmax(&mut self, input: NodeId, axis: isize) -> Result<NodeId, Error> {
        self.push_alike(Softmax(self.axis(input, axis)?), input)
    }
}

pub fn check_eps(eps: f32) -> Result<(), Error> {
    ensure!((0.0..f32::INFINITY).contains(&eps), "`eps` is {eps}; expected a finite number that is not negative");
    Ok(())
}

pub const READERS: &[(&str, Reader)] =
    &[("batch_norm", read_batch_norm), ("layer_norm", read_layer_norm), ("softmax", read_softmax)];

impl<'file> BatchNorm<'file> {
    /// Reads the tensors whose names, after the layer's prefix, start with `part`.
    pub(super) fn read(layer: &mut DescribedLayer<'_, 'file>, part: &str, eps: Option<f64>) -> Result<Self, Error> {
        Ok(Self {
            mean: layer.tensor(&format!("{part}running_mean"))?,
            variance: layer.tensor(&format!("{part}running_var"))?,
            weight: layer.optional_tensor(&format!("{part}weight"))?,
            bias: layer.optional_tensor(&format!("{part}bias"))?,
            eps: eps.unwrap_or(EPS),
        })
    }
}

fn read_batch_norm(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { eps: Option<f64>, axis: Option<isize> });
    builder.batch_norm(layer.input()?, &BatchNorm::read(layer, "", eps)?, axis.unwrap_or(0))
}

fn read_layer_norm(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { eps: Option<f64>, axes: Option<usize> });
    let (weight, bias) = (layer.optional_tensor("weight")?, layer.optional_tensor("bias")?);
    let axes = axes.or(weight.as_ref().map(|weight| weight.shape().len())).unwrap_or(1);
    builder.layer_norm(layer.input()?, axes, weight.as_ref(), bias.as_ref(), eps.unwrap_or(EPS) as f32)
}

fn read_softmax(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { axis: Option<isize> });
    builder.softmax(layer.input()?, axis.unwrap_or(-1))
}

impl Lower for Softmax {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        Ok(lowering.per_pixel(self.0, |output, input| operators::Softmax { output, input }))
    }
}

impl Evaluate for Softmax {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        Exact::from_fn(shape, |index| {
            let ratio = |other| (inputs[0].along(index, self.0, other) - inputs[0].at(index)).exp();
            1.0 / (0..shape[self.0]).map(ratio).sum::<f64>()
        })
    }
}

impl Lower for Standardise {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        let last = lowering.shape().len() - 1;
        Ok(lowering.per_pixel(last, |output, input| operators::Standardise { output, input, epsilon: self.0 }))
    }
}

impl Evaluate for Standardise {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        let standardised = |row: &[f64]| {
            let mean = row.iter().sum::<f64>() / row.len() as f64;
            let variance = row.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / row.len() as f64;
            Vec::from_iter(row.iter().map(|value| (value - mean) / (variance + f64::from(self.0)).sqrt()))
        };
        Exact {
            shape: shape.to_vec(),
            values: inputs[0].values.chunks(shape[shape.len() - 1]).flat_map(standardised).collect(),
        }
    }
}
