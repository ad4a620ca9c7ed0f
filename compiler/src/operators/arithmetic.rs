//! Constants, and functions of two tensors.

use corehum_engine::operators::elementwise::Combine;
use corehum_engine::operators::{Activation, Elementwise, Load, Operand};

use crate::array::Array;
use crate::described::{DescribedLayer, Reader, keys};
use crate::error::{Error, ensure};
use crate::exact::{Evaluate, Exact};
use crate::graph::{GraphBuilder, NodeId};
use crate::lower::{Axis, Layout, Lower, Lowering, Roles};

/// Values that do not depend on the input.
#[derive(Debug)]
pub struct Constant(pub Vec<f32>);

/// Two broadcast inputs, combined and activated.
#[derive(Debug)]
pub struct Combination {
    pub combine: Combine,
    pub activation: Activation,
}

impl GraphBuilder {
    /// A tensor that does not depend on the input.
    pub fn constant(&mut self, array: &Array<'_>) -> Result<NodeId, Error> {
        self.push(Constant(array.values().to_vec()), &[], array.shape().to_vec())
    }

    /// A constant of one value. An infinity becomes the largest float of its sign.
    pub fn scalar(&mut self, value: f32) -> Result<NodeId, Error> {
        self.constant(&Array::new("scalar", &[1], vec![value.clamp(f32::MIN, f32::MAX)])?)
    }

    /// The sum, broadcast as in NumPy.
    pub fn add(&mut self, left: NodeId, right: NodeId) -> Result<NodeId, Error> {
        self.combine(Combine::Add, left, right)
    }

    /// The product, broadcast as in NumPy.
    pub fn multiply(&mut self, left: NodeId, right: NodeId) -> Result<NodeId, Error> {
        self.combine(Combine::Multiply, left, right)
    }

    /// A function of each pair of values, broadcast as in NumPy.
    pub fn combine(&mut self, combine: Combine, left: NodeId, right: NodeId) -> Result<NodeId, Error> {
        let shape = broadcast_shape(self.shape(left), self.shape(right))?;
        self.push(Combination { combine, activation: Activation::Identity }, &[left, right], shape)
    }

    /// Each value to the power `exponent`.
    pub fn power(&mut self, input: NodeId, exponent: f32) -> Result<NodeId, Error> {
        ensure!(exponent.is_finite(), "its exponent is {exponent}; expected a finite number");
        match exponent {
            1.0 => Ok(input),
            0.5 => self.activate(input, Activation::Sqrt),
            2.0 | 3.0 | 4.0 => self.power(input, exponent - 1.0).and_then(|lower| self.multiply(lower, input)),
            -0.5 | -1.0 | -2.0 => {
                let (one, divisor) = (self.scalar(1.0)?, self.power(input, -exponent)?);
                self.combine(Combine::Divide, one, divisor)
            }
            _ => self.scalar(exponent).and_then(|exponent| self.combine(Combine::Power, input, exponent)),
        }
    }

    /// `if_false` where `condition` is zero, and `if_true` elsewhere. A NaN that is not chosen does no harm.
    pub fn select(&mut self, condition: NodeId, if_true: NodeId, if_false: NodeId) -> Result<NodeId, Error> {
        let zero = self.scalar(0.0)?;
        let opposite = self.combine(Combine::Equal, condition, zero)?;
        let chosen = self.combine(Combine::Mask, if_true, condition)?;
        let rest = self.combine(Combine::Mask, if_false, opposite)?;
        self.add(chosen, rest)
    }
}

/// The shape that both `a` and `b` broadcast to.
pub fn broadcast_shape(a: &[usize], b: &[usize]) -> Result<Vec<usize>, Error> {
    let length = |shape: &[usize], from_end: usize| shape.iter().rev().nth(from_end).copied().unwrap_or(1);
    let pairs = (0..a.len().max(b.len())).rev().map(|from_end| (length(a, from_end), length(b, from_end)));
    ensure!(pairs.clone().all(|(a, b)| a == b || a == 1 || b == 1), "shapes {a:?} and {b:?} do not broadcast");
    Ok(pairs.map(|(a, b)| a.max(b)).collect())
}

pub const READERS: &[(&str, Reader)] = &[
    ("constant", read_constant),
    ("power", read_power),
    ("where", read_where),
    ("add", |builder, layer| read_pair(builder, layer, Combine::Add)),
    ("subtract", |builder, layer| read_pair(builder, layer, Combine::Subtract)),
    ("multiply", |builder, layer| read_pair(builder, layer, Combine::Multiply)),
    ("divide", |builder, layer| read_pair(builder, layer, Combine::Divide)),
    ("maximum", |builder, layer| read_pair(builder, layer, Combine::Maximum)),
    ("minimum", |builder, layer| read_pair(builder, layer, Combine::Minimum)),
    ("less", |builder, layer| read_pair(builder, layer, Combine::Less)),
    ("less_or_equal", |builder, layer| read_pair(builder, layer, Combine::LessOrEqual)),
    ("equal", |builder, layer| read_pair(builder, layer, Combine::Equal)),
];

fn read_pair(builder: &mut GraphBuilder, layer: &DescribedLayer<'_, '_>, combine: Combine) -> Result<NodeId, Error> {
    let [left, right] = layer.fixed_inputs()?;
    builder.combine(combine, left, right)
}

fn read_power(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { exponent: Option<f32> });
    match exponent {
        Some(exponent) => builder.power(layer.input()?, exponent),
        None => read_pair(builder, layer, Combine::Power),
    }
}

fn read_where(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    let [condition, if_true, if_false] = layer.fixed_inputs()?;
    builder.select(condition, if_true, if_false)
}

fn read_constant(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    builder.constant(&layer.tensors.take(&layer.prefix)?)
}

impl Lower for Constant {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        let values = lowering.store.exact(&self.0)?;
        let (layout, output) = lowering.output(&Roles::flat(lowering.shape().len()));
        lowering.emit(Load { output: Operand::dense(1, values.len), values }, &[&output]);
        Ok(layout)
    }
}

impl Lower for Combination {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        let sides = [0, 1].map(|side| lowering.input(side).broadcast(lowering.shape()));
        let larger = &sides[usize::from(sides[1].distinct_values() > sides[0].distinct_values())];
        let axis = lowering.preferred_channels(larger);
        let roles = lowering.roles(axis);
        let [input, other] = sides.map(|mut side| {
            if let Axis::Even { len, stride: 0 } = &mut side.axes[axis] {
                *len = 1;
            }
            lowering.read_adjacent(&side, &roles)
        });
        let (layout, output) = lowering.output(&roles);
        let operator = Elementwise {
            output: output.operand(),
            input: input.operand(),
            other: Some(other.operand()),
            combine: Some(self.combine),
            scale: 1.0,
            shift: 0.0,
            activation: self.activation,
        };
        lowering.emit(operator, &[&output, &input, &other]);
        Ok(layout)
    }
}

impl Evaluate for Constant {
    fn evaluate(&self, _: &[&Exact], shape: &[usize]) -> Exact {
        Exact::new(shape, &self.0)
    }
}

impl Evaluate for Combination {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        Exact::from_fn(shape, |index| {
            self.activation.exact(self.combine.exact(inputs[0].at(index), inputs[1].at(index)))
        })
    }
}
