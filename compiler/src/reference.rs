//! A naive evaluator in double precision: the oracle for every pass and every kernel.
//!
//! Each operator is the textbook formula for one output value. Nothing here shares code with lowering or the kernels.

use corehum_engine::format::{Activation, Combine, Pool};

use crate::graph::{Conv, Graph, Lstm, Node, Op, Padding, image_size};

#[derive(Clone)]
struct Array {
    shape: Vec<usize>,
    values: Vec<f64>,
}

impl Array {
    fn new(shape: &[usize], values: &[f32]) -> Self {
        Self { shape: shape.to_vec(), values: values.iter().map(|&value| value.into()).collect() }
    }

    fn from_fn(shape: &[usize], value: impl Fn(&[usize]) -> f64) -> Self {
        Self { shape: shape.to_vec(), values: indices(shape).map(|index| value(&index)).collect() }
    }

    /// The value at `index`, broadcasting as NumPy does.
    fn at(&self, index: &[usize]) -> f64 {
        let index = &index[index.len() - self.shape.len()..];
        self.values[index.iter().zip(&self.shape).fold(0, |flat, (&index, &length)| flat * length + index % length)]
    }

    /// The value at `index` with `axis` replaced by `position`.
    fn along(&self, index: &[usize], axis: usize, position: usize) -> f64 {
        let mut index = index.to_vec();
        index[axis] = position;
        self.at(&index)
    }

    fn transposed(&self, order: &[usize]) -> Self {
        let shape: Vec<_> = order.iter().map(|&axis| self.shape[axis]).collect();
        Self::from_fn(&shape, |index| {
            let mut source = vec![0; order.len()];
            order.iter().zip(index).for_each(|(&axis, &index)| source[axis] = index);
            self.at(&source)
        })
    }

    /// As `[rows, columns, channels]`.
    fn to_image(&self, axis: usize) -> Self {
        let order: Vec<_> = (0..self.shape.len()).filter(|&other| other != axis).chain([axis]).collect();
        Self { shape: image_size(&self.shape, axis).to_vec(), ..self.transposed(&order) }
    }

    /// The inverse of [`Self::to_image`].
    fn into_shape(self, shape: &[usize], axis: usize) -> Self {
        let mut channels_last = shape.to_vec();
        channels_last[axis..].rotate_left(1);
        let mut order: Vec<_> = (0..shape.len()).collect();
        order[axis..].rotate_right(1);
        Self { shape: channels_last, ..self }.transposed(&order)
    }

    fn padded(&self, [top, bottom, left, right]: Padding, fill: f64) -> Self {
        let [rows, width, channels] = [self.shape[0], self.shape[1], self.shape[2]];
        Self::from_fn(&[top + rows + bottom, left + width + right, channels], |index| {
            let inside = (top..top + rows).contains(&index[0]) && (left..left + width).contains(&index[1]);
            if inside { self.at(&[index[0] - top, index[1] - left, index[2]]) } else { fill }
        })
    }
}

fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (0..shape.iter().product()).map(move |mut flat: usize| {
        let mut index = shape.to_vec();
        for position in index.iter_mut().rev() {
            (*position, flat) = (flat % *position, flat / *position);
        }
        index
    })
}

/// The values of `graph`'s outputs, given those of its inputs in order.
pub fn evaluate(graph: &Graph, inputs: &[impl AsRef<[f32]>]) -> Vec<Vec<f64>> {
    let (mut given, mut values) = (inputs.iter(), Vec::<Array>::new());
    for node in &graph.nodes {
        let value = match &node.op {
            Op::Input => Array::new(&node.shape, given.next().expect("a value for every input").as_ref()),
            _ => compute(node, &node.inputs.iter().map(|&id| &values[id]).collect::<Vec<_>>()),
        };
        values.push(value);
    }
    graph.outputs.iter().map(|&(_, id)| values[id].values.clone()).collect()
}

fn compute(node: &Node, inputs: &[&Array]) -> Array {
    let shape = &node.shape[..];
    match &node.op {
        Op::Input => unreachable!("inputs are given"),
        Op::Constant(values) => Array::new(shape, values),
        Op::Conv(conv) => {
            let residual = inputs.get(1).map(|residual| residual.to_image(conv.axis));
            convolve(conv, &inputs[0].to_image(conv.axis), residual.as_ref()).into_shape(shape, conv.axis)
        }
        Op::Pool(kind, padding) => {
            let fill = if matches!(kind, Pool::Max(_)) { f32::MIN.into() } else { 0.0 };
            pool(*kind, &inputs[0].to_image(0).padded(*padding, fill)).into_shape(shape, 0)
        }
        Op::Mean(_) => {
            let block: Vec<_> = inputs[0].shape.iter().zip(shape).map(|(from, to)| from / to).collect();
            Array::from_fn(shape, |index| {
                let within =
                    |step: Vec<usize>| inputs[0].at(&index.iter().zip(step).map(|(a, b)| a + b).collect::<Vec<_>>());
                indices(&block).map(within).sum::<f64>() / block.iter().product::<usize>() as f64
            })
        }
        Op::Affine(affine) => Array::from_fn(shape, |index| {
            let (scale, shift) = affine.at(index[affine.axis]);
            activate(affine.activation, inputs[0].at(index) * f64::from(scale) + f64::from(shift))
        }),
        Op::Combine(combine, activation) => Array::from_fn(shape, |index| {
            let (a, b) = (inputs[0].at(index), inputs[1].at(index));
            activate(*activation, if *combine == Combine::Add { a + b } else { a * b })
        }),
        &Op::Softmax(axis) => Array::from_fn(shape, |index| {
            let ratio = |other| (inputs[0].along(index, axis, other) - inputs[0].at(index)).exp();
            1.0 / (0..shape[axis]).map(ratio).sum::<f64>()
        }),
        Op::Lstm(lstm) => Array { shape: shape.to_vec(), values: recur(lstm, inputs[0], shape.len() == 1) },
        &Op::Concatenate(axis) => {
            let sources: Vec<_> =
                inputs.iter().flat_map(|part| (0..part.shape[axis]).map(move |at| (part, at))).collect();
            Array::from_fn(shape, |index| sources[index[axis]].0.along(index, axis, sources[index[axis]].1))
        }
        &Op::Slice { axis, start, step } => {
            Array::from_fn(shape, |index| inputs[0].along(index, axis, start + index[axis] * step))
        }
        Op::Shuffle(groups) => Array::from_fn(shape, |index| {
            inputs[0].along(index, 0, index[0] % groups * (shape[0] / groups) + index[0] / groups)
        }),
        Op::Reshape => Array { shape: shape.to_vec(), values: inputs[0].values.clone() },
        Op::Transpose(order) => inputs[0].transposed(order),
    }
}

fn convolve(conv: &Conv, image: &Array, residual: Option<&Array>) -> Array {
    let (image, window, outputs) = (image.padded(conv.padding, 0.0), conv.window, conv.bias.len());
    let per_group = image.shape[2] / conv.groups;
    let result = Array::from_fn(&[window.fits(0, image.shape[0]), window.fits(1, image.shape[1]), outputs], |index| {
        let mut sum = f64::from(conv.bias[index[2]]) + residual.map_or(0.0, |residual| residual.at(index));
        for tap in 0..window.area() {
            let row = index[0] * window.stride[0] + tap / window.size[1] * window.dilation[0];
            let column = index[1] * window.stride[1] + tap % window.size[1] * window.dilation[1];
            let group =
                (row * image.shape[1] + column) * image.shape[2] + index[2] / (outputs / conv.groups) * per_group;
            for input in 0..per_group {
                sum += image.values[group + input]
                    * f64::from(conv.weights[(tap * per_group + input) * outputs + index[2]]);
            }
        }
        activate(conv.activation, sum)
    });
    match conv.pool {
        Some(kind) => pool(kind, &result),
        None => result,
    }
}

fn pool(kind: Pool, image: &Array) -> Array {
    let mut window = kind.window();
    if let Pool::Sum(_) = kind {
        window.size = [image.shape[0], image.shape[1]];
    }
    Array::from_fn(&[window.fits(0, image.shape[0]), window.fits(1, image.shape[1]), image.shape[2]], |index| {
        let position =
            |axis: usize, tap: &[usize]| index[axis] * window.stride[axis] + tap[axis] * window.dilation[axis];
        let taps = indices(&window.size).map(|tap| image.at(&[position(0, &tap), position(1, &tap), index[2]]));
        match kind {
            Pool::Max(_) => taps.fold(f64::NEG_INFINITY, f64::max),
            Pool::Average(_) => taps.sum::<f64>() / window.area() as f64,
            Pool::Sum(factor) => taps.sum::<f64>() * f64::from(factor),
        }
    })
}

fn recur(lstm: &Lstm, sequence: &Array, final_state: bool) -> Vec<f64> {
    let projected = convolve(&lstm.projection, &sequence.to_image(1), None);
    let (time, units) = (projected.shape[0], projected.shape[2] / 4);
    let (mut hidden, mut cell, mut outputs) = (vec![0.0; units], vec![0.0; units], vec![0.0; time * units]);
    for step in (0..time).map(|step| if lstm.reverse { time - 1 - step } else { step }) {
        let previous = hidden.clone();
        let gate = |column: usize| {
            let recurrent =
                previous.iter().zip(lstm.recurrent.chunks(4 * units)).map(|(h, row)| h * f64::from(row[column]));
            projected.at(&[step, 0, column]) + recurrent.sum::<f64>()
        };
        for unit in 0..units {
            let [input, forget, candidate, output] = [0, 1, 2, 3].map(|kind| gate(kind * units + unit));
            cell[unit] = sigmoid(forget) * cell[unit] + sigmoid(input) * candidate.tanh();
            hidden[unit] = sigmoid(output) * cell[unit].tanh();
        }
        outputs[step * units..][..units].copy_from_slice(&hidden);
    }
    if final_state { hidden } else { outputs }
}

fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

fn activate(activation: Activation, x: f64) -> f64 {
    let hard_sigmoid = (x / 6.0 + 0.5).clamp(0.0, 1.0);
    match activation {
        Activation::Identity => x,
        Activation::Relu => x.max(0.0),
        Activation::Clamp(low, high) => x.max(low.into()).min(high.into()),
        Activation::LeakyRelu(slope) if x < 0.0 => x * f64::from(slope),
        Activation::LeakyRelu(_) => x,
        Activation::HardSigmoid => hard_sigmoid,
        Activation::HardSwish => x * hard_sigmoid,
        Activation::Sigmoid => sigmoid(x),
        Activation::Silu => x * sigmoid(x),
        Activation::Tanh => x.tanh(),
    }
}
