//! Arithmetic on each value, and products of matrices.

use corehum_engine::operators::Activation;
use corehum_engine::operators::elementwise::Combine;

use super::{Algebra, Arrangement, ONLY_ON_CONSTANTS, broadcast_offsets};
use crate::array::size_of_shape;
use crate::error::{Error, ensure};
use crate::graph::{GraphBuilder, NodeId};
use crate::onnx::element::Element;
use crate::onnx::value::{Value, long_axes};

/// The shape that two shapes broadcast to, as in NumPy.
pub fn broadcast_shape(left: &[usize], right: &[usize]) -> Result<Vec<usize>, Error> {
    let length =
        |from_end: usize| match [left, right].map(|shape| shape.iter().rev().nth(from_end).copied().unwrap_or(1)) {
            [1, length] | [length, 1] => Ok(length),
            [first, second] if first == second => Ok(first),
            _ => Err(Error::new(format_args!("shapes {left:?} and {right:?} do not broadcast"))),
        };
    (0..left.len().max(right.len())).rev().map(length).collect()
}

impl Algebra {
    pub fn activate(&mut self, value: &Value, activation: Activation) -> Result<Value, Error> {
        self.elementwise(
            [value],
            value.element,
            |[x]| activation.exact(x),
            |builder, [x]| builder.activate(x, activation),
        )
    }

    /// `value * scale + shift`.
    pub fn affine(&mut self, value: &Value, scale: f64, shift: f64) -> Result<Value, Error> {
        if (scale, shift) == (1.0, 0.0) {
            return Ok(value.clone());
        }
        let build = |builder: &mut GraphBuilder, [x]: [NodeId; 1]| builder.affine(x, scale as f32, shift as f32);
        self.elementwise([value], value.element, |[x]| x * scale + shift, build)
    }

    /// The result has the type of `left`, unless it is a truth value.
    pub fn combine(&mut self, combine: Combine, left: &Value, right: &Value) -> Result<Value, Error> {
        let compares = matches!(combine, Combine::Less | Combine::LessOrEqual | Combine::Equal);
        let element = if compares { Element::Bool } else { left.element };
        let build = |builder: &mut GraphBuilder, [a, b]: [NodeId; 2]| builder.combine(combine, a, b);
        self.elementwise([left, right], element, |[a, b]| combine.exact(a, b), build)
    }

    pub fn add(&mut self, left: &Value, right: &Value) -> Result<Value, Error> {
        self.combine(Combine::Add, left, right)
    }

    pub fn subtract(&mut self, left: &Value, right: &Value) -> Result<Value, Error> {
        self.combine(Combine::Subtract, left, right)
    }

    pub fn multiply(&mut self, left: &Value, right: &Value) -> Result<Value, Error> {
        self.combine(Combine::Multiply, left, right)
    }

    pub fn divide(&mut self, left: &Value, right: &Value) -> Result<Value, Error> {
        self.combine(Combine::Divide, left, right)
    }

    pub fn power(&mut self, value: &Value, exponent: f64) -> Result<Value, Error> {
        self.elementwise(
            [value],
            value.element,
            |[x]| x.powf(exponent),
            |builder, [x]| builder.power(x, exponent as f32),
        )
    }

    pub fn select(&mut self, condition: &Value, if_true: &Value, if_false: &Value) -> Result<Value, Error> {
        for (truth, chosen, other) in [(1.0, if_true, if_false), (0.0, if_false, if_true)] {
            if condition.is_all(truth) {
                return self.expand(chosen, &broadcast_shape(&condition.shape, &other.shape)?);
            }
        }
        let fold = |[condition, yes, no]: [f64; 3]| if condition == 0.0 { no } else { yes };
        let build = |builder: &mut GraphBuilder, [condition, yes, no]: [NodeId; 3]| builder.select(condition, yes, no);
        self.elementwise([condition, if_true, if_false], if_true.element, fold, build)
    }

    /// A function of the broadcast `inputs` that no plan can compute, so they must be constants.
    pub fn fold<const N: usize>(
        &mut self,
        inputs: [&Value; N],
        fold: impl Fn([f64; N]) -> f64,
    ) -> Result<Value, Error> {
        let refuse = |_: &mut GraphBuilder, _| Err(Error::new(ONLY_ON_CONSTANTS));
        self.elementwise(inputs, inputs[0].element, fold, refuse)
    }

    /// A function of the broadcast `inputs`: `fold` if all are constants, and otherwise what `build` makes.
    pub fn elementwise<const N: usize>(
        &mut self,
        inputs: [&Value; N],
        element: Element,
        fold: impl Fn([f64; N]) -> f64,
        build: impl FnOnce(&mut GraphBuilder, [NodeId; N]) -> Result<NodeId, Error>,
    ) -> Result<Value, Error> {
        let shape = inputs.iter().try_fold(Vec::new(), |shape, input| broadcast_shape(&shape, &input.shape))?;
        if shape.contains(&0) {
            return self.known(&shape, element, []);
        } else if let Some(numbers) = inputs.iter().map(|input| input.numbers()).collect::<Option<Vec<_>>>() {
            let mut offsets = inputs.map(|input| broadcast_offsets(&input.shape, &shape));
            let next = || fold(std::array::from_fn(|side| numbers[side].at(offsets[side].next().unwrap_or(0))));
            return self.known(&shape, element, std::iter::repeat_with(next));
        }
        let inputs = inputs.iter().map(|input| self.with_rank(input, shape.len())).collect::<Result<Vec<_>, _>>()?;
        let (arrangement, mut nodes) = (self.shared_arrangement(&inputs, &shape), [0; N]);
        for (node, input) in nodes.iter_mut().zip(&inputs) {
            *node = self.node(input, &arrangement)?;
        }
        let node = build(&mut self.builder, nodes)?;
        Ok(self.value(node, &arrangement, &inputs[0].with_element(element)))
    }

    /// The product of matrices, as in NumPy.
    pub fn matmul(&mut self, left: &Value, right: &Value) -> Result<Value, Error> {
        let mismatch =
            || Error::new(format_args!("shapes {:?} and {:?} cannot be multiplied", left.shape, right.shape));
        match [left.rank(), right.rank()] {
            [0, _] | [_, 0] => return Err(mismatch()),
            [_, 1] => {
                let column = self.reshape_axes(right, 1..1, &[1])?;
                let product = self.matmul(left, &column)?;
                return self.index(&product, product.rank() - 1, 0);
            }
            [1, _] => {
                let row = self.with_rank(left, 2)?;
                let product = self.matmul(&row, right)?;
                return self.index(&product, product.rank() - 2, 0);
            }
            _ => {}
        }
        let batch_rank = left.rank().max(right.rank()) - 2;
        let sides = [self.with_rank(left, batch_rank + 2)?, self.with_rank(right, batch_rank + 2)?];
        let [(left_batch, left_matrix), (right_batch, right_matrix)] =
            sides.each_ref().map(|side| side.shape.split_at(batch_rank));
        let (rows, depth, columns) = (left_matrix[0], left_matrix[1], right_matrix[1]);
        ensure!(depth == right_matrix[0], "{}", mismatch());
        let batch = broadcast_shape(left_batch, right_batch)?;

        if let [Some(left_numbers), Some(right_numbers)] = sides.each_ref().map(Value::numbers) {
            let shape = [&batch[..], &[rows, columns]].concat();
            self.spend(size_of_shape(&shape).saturating_mul(depth))?;
            let matrix = |(left, right): (usize, usize)| {
                (0..rows * columns).map(move |at| {
                    let (row, column) = ((left * rows + at / columns) * depth, right * depth * columns + at % columns);
                    (0..depth).map(|step| left_numbers.at(row + step) * right_numbers.at(column + step * columns)).sum()
                })
            };
            let pairs = broadcast_offsets(left_batch, &batch).zip(broadcast_offsets(right_batch, &batch));
            return self.known(&shape, left.element, pairs.flat_map(matrix));
        }
        let arrangement = Arrangement::of(long_axes(&batch).into_iter().chain([batch_rank, batch_rank + 1]));
        // One matrix for the whole batch is a linear layer's weight.
        let [left_node, right_node] = sides.each_ref().map(|side| match side.shape.split_at(batch_rank) {
            (batch, matrix) if size_of_shape(batch) == 1 => self.row_major_node(side, matrix),
            _ => self.node(side, &arrangement),
        });
        let product = self.builder.matmul(left_node?, right_node?)?;
        Ok(self.value(product, &arrangement, &sides[0]))
    }
}
