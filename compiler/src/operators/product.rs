//! Products of matrices, and attention.

use corehum_engine::operators;

use super::arithmetic::{Constant, broadcast_shape};
use super::conv::Conv;
use crate::array::with_axes_reversed;
use crate::described::{DescribedLayer, Reader, keys};
use crate::error::{Error, ensure};
use crate::exact::{Evaluate, Exact};
use crate::graph::{GraphBuilder, NodeId};
use crate::lower::{Layout, Lower, Lowering, Roles, View};

/// The product of the matrices on the last two axes of two inputs, whose other axes broadcast.
#[derive(Debug)]
pub struct MatMul;

/// `softmax(scale × queries × keys) × values`, of three inputs. The keys are transposed, as a product needs them.
#[derive(Debug)]
pub struct Attention {
    pub scale: f32,
}

impl GraphBuilder {
    /// The matrix product, as in NumPy: the axes before the last two broadcast, and either side may be a vector.
    pub fn matmul(&mut self, left: NodeId, right: NodeId) -> Result<NodeId, Error> {
        let [a, b] = [left, right].map(|input| self.shape(input).to_vec());
        let depth = a[a.len() - 1];
        ensure!(depth == b[b.len().saturating_sub(2)], "matrices of shapes {a:?} and {b:?} cannot be multiplied");
        if let [_] = b[..] {
            let column = self.reshape_to(right, vec![depth, 1])?;
            let product = self.matmul(left, column)?;
            return self.reshape_to(product, a[..a.len() - 1].to_vec());
        }
        let (stack, columns) = (&b[..b.len() - 2], b[b.len() - 1]);
        if let (Some(Constant(weights)), []) = (self.op(right), stack) {
            let linear = Conv::linear(a.len() - 1, weights.clone(), vec![0.0; columns]);
            return self.push(linear, &[left], [&a[..a.len() - 1], &[columns]].concat());
        } else if let [_] = a[..] {
            let row = self.reshape_to(left, vec![1, depth])?;
            let product = self.matmul(row, right)?;
            return self.reshape_to(product, [stack, &[columns]].concat());
        }
        let rows = a[a.len() - 2];
        let shape = [&broadcast_shape(&a[..a.len() - 2], stack)?[..], &[rows, columns]].concat();
        if let (Some(Constant(weights)), 2) = (self.op(left), a.len()) {
            let linear = Conv::linear(stack.len(), with_axes_reversed(weights, [rows, depth, 1]), vec![0.0; rows]);
            return self.push(linear, &[right], shape);
        }
        self.push(MatMul, &[left, right], shape)
    }

    /// `softmax(scale × query × keyᵀ + mask) × value`, on tensors that end in `[tokens, features]`.
    pub fn attention(
        &mut self,
        query: NodeId,
        key: NodeId,
        value: NodeId,
        mask: Option<NodeId>,
        scale: f32,
    ) -> Result<NodeId, Error> {
        let mut order = Vec::from_iter(0..self.shape(key).len() as isize);
        order.swap(self.axis(key, -2)?, self.axis(key, -1)?);
        let turned = self.transpose(key, &order)?;
        let scores = self.matmul(query, turned)?;
        let scores = self.affine(scores, scale, 0.0)?;
        let scores = mask.map_or(Ok(scores), |mask| self.add(scores, mask))?;
        let weights = self.softmax(scores, -1)?;
        self.matmul(weights, value)
    }
}

pub const READERS: &[(&str, Reader)] = &[("attention", read_attention), ("matmul", read_matmul)];

fn read_attention(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { scale: Option<f32> });
    let mask = (layer.inputs.len() == 4).then(|| layer.inputs.remove(3));
    let [query, key, value] = layer.fixed_inputs()?;
    let features = builder.shape(query)[builder.axis(query, -1)?];
    builder.attention(query, key, value, mask, scale.unwrap_or((features as f32).sqrt().recip()))
}

fn read_matmul(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    let [left, right] = layer.fixed_inputs()?;
    builder.matmul(left, right)
}

/// `shape` without the axes of length 1 that precede its matrices.
pub fn matrix_shape(shape: &[usize]) -> &[usize] {
    let ones = shape.iter().take_while(|&&length| length == 1).count();
    &shape[ones.min(shape.len().saturating_sub(2))..]
}

/// The shape of an input's matrices, once there is one for each of a result's of `shape`.
fn stacked(input: &[usize], shape: &[usize]) -> Vec<usize> {
    [&shape[..shape.len() - 2], &input[input.len() - 2..]].concat()
}

/// A matrix for each row.
fn matrix_roles(rank: usize) -> Roles {
    Roles([(0..rank - 2).collect(), vec![rank - 2], vec![rank - 1]])
}

/// An input as one matrix for each of the result's, or as the transposes of those.
fn read_matrices(lowering: &mut Lowering<'_>, index: usize, transposed: bool) -> View {
    let (input, mut roles) = (lowering.input(index), matrix_roles(lowering.shape().len()));
    let shape = input.shape();
    let trimmed = Layout { axes: input.axes[shape.len() - matrix_shape(&shape).len()..].to_vec(), ..input };
    if transposed {
        roles.0.swap(1, 2);
    }
    lowering.read_adjacent(&trimmed.broadcast(&stacked(&shape, lowering.shape())), &roles)
}

impl Lower for MatMul {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        let [left, right] = [0, 1].map(|index| read_matrices(lowering, index, false));
        let (layout, output) = lowering.output(&matrix_roles(lowering.shape().len()));
        let operator = operators::Product { output: output.operand(), input: left.operand(), other: right.operand() };
        lowering.emit(operator, &[&output, &left, &right]);
        Ok(layout)
    }
}

impl Lower for Attention {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        let [queries, keys, values] = [0, 1, 2].map(|index| read_matrices(lowering, index, index == 1));
        // A token's heads lie side by side, as the layer that joins them wants.
        let (roles, mut by_token) = (matrix_roles(lowering.shape().len()), matrix_roles(lowering.shape().len()));
        by_token.0.swap(0, 1);
        let (layout, _) = lowering.output(&by_token);
        let output = lowering.fresh_view(&layout, &roles);
        let operator = operators::Attention {
            output: output.operand(),
            queries: queries.operand(),
            keys: keys.operand(),
            values: values.operand(),
            scale: self.scale,
        };
        lowering.emit(operator, &[&output, &queries, &keys, &values]);
        Ok(layout)
    }
}

impl Evaluate for MatMul {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        let depth = inputs[0].shape[inputs[0].shape.len() - 1];
        let [left, right] = [inputs[0], inputs[1]].map(|input| {
            let trimmed = Exact { shape: matrix_shape(&input.shape).to_vec(), values: input.values.clone() };
            Exact::from_fn(&stacked(&input.shape, shape), |index| trimmed.at(index)).values
        });
        let [rows, columns] = [2, 1].map(|from_end| shape[shape.len() - from_end]);
        let value = |at: usize| {
            let (row, column) = (&left[at / columns * depth..], at / columns / rows * depth * columns + at % columns);
            (0..depth).map(|term| row[term] * right[column + term * columns]).sum()
        };
        Exact { shape: shape.to_vec(), values: (0..shape.iter().product()).map(value).collect() }
    }
}

impl Evaluate for Attention {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        let keys = inputs[1].shape[inputs[1].shape.len() - 1];
        let mut weights = MatMul.evaluate(inputs, &[&shape[..shape.len() - 1], &[keys]].concat());
        for row in weights.values.chunks_mut(keys) {
            let peak = row.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            row.iter_mut().for_each(|score| *score = ((*score - peak) * f64::from(self.scale)).exp());
            let total: f64 = row.iter().sum();
            row.iter_mut().for_each(|weight| *weight /= total);
        }
        MatMul.evaluate(&[&weights, inputs[2]], shape)
    }
}
