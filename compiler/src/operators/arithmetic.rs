//! Constants, and the sum or product of two tensors.

use corehum_engine::operators::elementwise::Combine;
use corehum_engine::operators::{Activation, Elementwise, Load, Operand};

use crate::array::Array;
use crate::described::{DescribedLayer, Reader};
use crate::error::{Error, ensure};
use crate::exact::{Evaluate, Exact};
use crate::graph::{GraphBuilder, NodeId};
use crate::lower::{Axis, Layout, Lower, Lowering, Roles};

#[derive(Debug)]
struct Constant(Vec<f32>);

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

    /// The sum, broadcast as in NumPy.
    pub fn add(&mut self, left: NodeId, right: NodeId) -> Result<NodeId, Error> {
        self.combine(Combine::Add, [left, right])
    }

    /// The product, broadcast as in NumPy.
    pub fn multiply(&mut self, left: NodeId, right: NodeId) -> Result<NodeId, Error> {
        self.combine(Combine::Multiply, [left, right])
    }

    fn combine(&mut self, combine: Combine, inputs: [NodeId; 2]) -> Result<NodeId, Error> {
        let [a, b] = inputs.map(|input| self.shape(input));
        let length = |shape: &[usize], from_end: usize| shape.iter().rev().nth(from_end).copied().unwrap_or(1);
        let pairs = (0..a.len().max(b.len())).rev().map(|from_end| (length(a, from_end), length(b, from_end)));
        ensure!(pairs.clone().all(|(a, b)| a == b || a == 1 || b == 1), "shapes {a:?} and {b:?} do not broadcast");
        let shape = pairs.map(|(a, b)| a.max(b)).collect();
        self.push(Combination { combine, activation: Activation::Identity }, &inputs, shape)
    }
}

pub const READERS: &[(&str, Reader)] = &[
    ("add", |builder, layer| builder.combine(Combine::Add, layer.fixed_inputs()?)),
    ("constant", read_constant),
    ("multiply", |builder, layer| builder.combine(Combine::Multiply, layer.fixed_inputs()?)),
];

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
        let mut sides = [0, 1].map(|side| lowering.input(side).broadcast(lowering.shape()));
        sides.sort_by_key(|side| std::cmp::Reverse(side.distinct_values()));
        let [larger, mut smaller] = sides;
        let axis = lowering.preferred_channels(&larger);
        if let Axis::Even { len, stride: 0 } = &mut smaller.axes[axis] {
            *len = 1;
        }
        let roles = lowering.roles(axis);
        let (input, other) = (lowering.read_adjacent(&larger, &roles), lowering.read_adjacent(&smaller, &roles));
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
            let (a, b) = (inputs[0].at(index), inputs[1].at(index));
            self.activation.exact(match self.combine {
                Combine::Add => a + b,
                Combine::Multiply => a * b,
            })
        })
    }
}
