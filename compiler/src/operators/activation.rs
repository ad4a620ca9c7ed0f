//! Functions of each value alone: scales, shifts and activations.

use corehum_engine::operators::{Activation, Convolution, Elementwise, Stencil};

use crate::array::Array;
use crate::described::{DescribedLayer, Reader, keys};
use crate::error::{Error, ensure};
use crate::exact::{Evaluate, Exact};
use crate::graph::{GraphBuilder, NodeId};
use crate::lower::{Layout, Lower, Lowering};

/// `activation(x * scale + shift)`, as BatchNorm and the plain activations compute it.
#[derive(Debug)]
pub struct Affine {
    /// The axis along which the scale and the shift vary, unless there is only one of each.
    pub axis: usize,
    pub scale: Vec<f32>,
    pub shift: Vec<f32>,
    pub activation: Activation,
}

impl Affine {
    pub fn uniform(scale: f32, shift: f32, activation: Activation) -> Self {
        Self { axis: 0, scale: vec![scale], shift: vec![shift], activation }
    }

    /// Whether every value gets the same scale and shift.
    pub fn is_uniform(&self) -> bool {
        self.scale.len() == 1
    }

    /// The scale and the shift at `index` along the axis.
    pub fn at(&self, index: usize) -> (f32, f32) {
        (self.scale[index % self.scale.len()], self.shift[index % self.shift.len()])
    }
}

impl GraphBuilder {
    /// Applies `activation` to every value.
    pub fn activate(&mut self, input: NodeId, activation: Activation) -> Result<NodeId, Error> {
        if let Activation::Clamp(min, max) = activation {
            require_finite(&[("min", min), ("max", max)])?;
        } else if let Activation::LeakyRelu(slope) = activation {
            require_finite(&[("slope", slope)])?;
        } else if let Activation::Elu(alpha) = activation {
            require_finite(&[("alpha", alpha)])?;
        }
        self.push_alike(Affine::uniform(1.0, 0.0, activation), input)
    }

    /// `input * scale + shift`.
    pub fn affine(&mut self, input: NodeId, scale: f32, shift: f32) -> Result<NodeId, Error> {
        require_finite(&[("scale", scale), ("shift", shift)])?;
        self.push_alike(Affine::uniform(scale, shift, Activation::Identity), input)
    }

    /// A leaky ReLU with one slope for all values, or one for each index of `axis`.
    pub fn prelu(&mut self, input: NodeId, slopes: &Array<'_>, axis: isize) -> Result<NodeId, Error> {
        if let [slope] = *slopes.values() {
            return self.activate(input, Activation::LeakyRelu(slope));
        }
        let axis = self.axis(input, axis)?;
        let scale = slopes.shaped(&[self.shape(input)[axis]])?.to_vec();
        let below = self.activate(input, Activation::Clamp(f32::MIN, 0.0))?;
        let sloped = Affine { axis, shift: vec![0.0; scale.len()], scale, activation: Activation::Identity };
        let (below, above) = (self.push_alike(sloped, below)?, self.activate(input, Activation::Relu)?);
        self.add(above, below)
    }
}

fn require_finite(options: &[(&str, f32)]) -> Result<(), Error> {
    for (key, value) in options {
        ensure!(value.is_finite(), "`{key}` is {value}; expected a finite number");
    }
    Ok(())
}

/// The activations that have no keys are in [`Activation::NAMED`].
pub const READERS: &[(&str, Reader)] = &[
    ("affine", read_affine),
    ("clamp", read_clamp),
    ("elu", read_elu),
    ("identity", |_, layer| layer.input()),
    ("leaky_relu", read_leaky_relu),
    ("prelu", read_prelu),
];

fn read_affine(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { scale: Option<f32>, shift: Option<f32> });
    builder.affine(layer.input()?, scale.unwrap_or(1.0), shift.unwrap_or(0.0))
}

fn read_clamp(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { min: Option<f32>, max: Option<f32> });
    builder.activate(layer.input()?, Activation::Clamp(min.unwrap_or(f32::MIN), max.unwrap_or(f32::MAX)))
}

fn read_elu(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { alpha: Option<f32> });
    builder.activate(layer.input()?, Activation::Elu(alpha.unwrap_or(1.0)))
}

fn read_leaky_relu(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { slope: Option<f32> });
    builder.activate(layer.input()?, Activation::LeakyRelu(slope.unwrap_or(0.01)))
}

fn read_prelu(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { axis: Option<isize> });
    builder.prelu(layer.input()?, &layer.tensor("weight")?, axis.unwrap_or(0))
}

impl Lower for Affine {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        let activation = self.activation;
        if self.is_uniform() {
            let (axis, (scale, shift)) = (lowering.preferred_channels(&lowering.input(0)), self.at(0));
            let operator =
                |output, input| Elementwise { output, input, other: None, combine: None, scale, shift, activation };
            return Ok(lowering.per_pixel(axis, operator));
        }
        let (weights, bias) = (lowering.store.exact(&self.scale)?, lowering.store.exact(&self.shift)?);
        let (stencil, groups) = (Stencil::POINT, self.scale.len());
        let depthwise = |output, input| Convolution {
            output,
            input,
            residual: None,
            weights,
            bias,
            stencil,
            groups,
            activation,
            pool: None,
        };
        Ok(lowering.per_pixel(self.axis, depthwise))
    }
}

impl Evaluate for Affine {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        Exact::from_fn(shape, |index| {
            let (scale, shift) = self.at(index[self.axis]);
            self.activation.exact(inputs[0].at(index) * f64::from(scale) + f64::from(shift))
        })
    }
}
