//! From a description and its tensors to a graph, checking every shape on the way.

mod learnt;
mod rearrange;
mod windows;

use std::collections::HashMap;

use corehum_engine::format::{Activation, Combine, LOGITS, Tensor};
use corehum_engine::limits::{self, Limit};
use windows::Sliding;

use crate::Error;
use crate::description::{Description, Layer, LstmOutput, Operator};
use crate::error::ensure;
use crate::graph::{Affine, Graph, Node, NodeId, Op};
use crate::tensors::Tensors;

const RANK: Limit = Limit::new("the number of axes in a tensor", 8);
const NODES: Limit = Limit::new("the number of operations in the network", 8192);

/// Builds the graph. Its inputs are the front end's `stages` if there are any, else the description's own.
pub fn graph(
    description: &Description,
    stages: Option<&[Tensor]>,
    tensors: &mut Tensors<'_>,
    expose_layers: bool,
) -> Result<Graph, Error> {
    ensure!(stages.is_none() || description.inputs.is_empty(), "a description has `front_end` or `inputs`, not both");
    let described = description.inputs.iter().map(|input| (&input.name, &input.shape));
    let inputs: Vec<_> =
        stages.unwrap_or_default().iter().map(|stage| (&stage.name, &stage.shape)).chain(described).collect();
    ensure!(!inputs.is_empty(), "the description has neither a `front_end` nor `inputs`");
    let last = description.layers.last().ok_or_else(|| Error::new("the description has no `layers`"))?;

    let mut builder = Builder { graph: Graph::default(), tensors, name: String::new(), prefix: String::new() };
    let mut named: HashMap<&str, NodeId> = HashMap::new();
    for (name, shape) in inputs {
        builder.name.clone_from(name);
        let id = builder
            .push(Op::Input, &[], shape.clone())
            .map_err(|error| error.within(format_args!("input `{name}`")))?;
        ensure!(named.insert(name, id).is_none(), "two inputs are called `{name}`");
    }
    // What comes before the first layer is the last stage, or else the first input.
    let mut previous = stages.map_or(0, |stages| stages.len() - 1);
    for layer in &description.layers {
        let added = builder.add_layer(layer, &named, previous);
        previous = added.map_err(|error| error.within(format_args!("line {}: layer `{}`", layer.line, layer.name)))?;
        ensure!(
            named.insert(&layer.name, previous).is_none(),
            "line {}: the name `{}` is taken",
            layer.line,
            layer.name
        );
    }

    let mut outputs = description.outputs.clone().unwrap_or_else(|| [(LOGITS.to_owned(), last.name.clone())].into());
    ensure!(!outputs.is_empty(), "`outputs` is empty");
    for layer in description.layers.iter().filter(|_| expose_layers) {
        outputs.entry(layer.name.clone()).or_insert_with(|| layer.name.clone());
    }
    let mut graph = builder.graph;
    for (name, layer) in outputs {
        let id = find(&named, &layer).map_err(|error| error.within(format_args!("output `{name}`")))?;
        graph.outputs.push((name, id));
    }
    // The logits come first, and the rest in the order that they are computed.
    graph.outputs.sort_by_key(|(name, id)| (name != LOGITS, *id));
    Ok(graph)
}

fn find(named: &HashMap<&str, NodeId>, name: &str) -> Result<NodeId, Error> {
    named.get(name).copied().ok_or_else(|| Error::unknown("layer or input", name, named.keys().copied()))
}

struct Builder<'a, 'file> {
    graph: Graph,
    tensors: &'a mut Tensors<'file>,
    /// The name of the layer being added, and the prefix of its tensors.
    name: String,
    prefix: String,
}

impl Builder<'_, '_> {
    fn add_layer(&mut self, layer: &Layer, named: &HashMap<&str, NodeId>, previous: NodeId) -> Result<NodeId, Error> {
        (self.name, self.prefix) = (layer.name.clone(), layer.tensors.clone());
        let mut inputs = layer.inputs.iter().map(|name| find(named, name)).collect::<Result<Vec<_>, _>>()?;
        if inputs.is_empty() {
            inputs.push(previous);
        }
        let expected = match layer.operator {
            Operator::Add {} | Operator::Multiply {} => 2,
            Operator::Concatenate { .. } => inputs.len(),
            _ => 1,
        };
        ensure!(inputs.len() == expected, "it has {} inputs; expected {expected}", inputs.len());
        self.add_operator(&layer.operator, &inputs)
    }

    fn add_operator(&mut self, operator: &Operator, inputs: &[NodeId]) -> Result<NodeId, Error> {
        let input = inputs[0];
        match *operator {
            Operator::Conv { ref stride, ref padding, ref dilation, groups } => {
                self.conv(input, Sliding::new(stride, padding, dilation), groups)
            }
            Operator::Ghost { eps, activation } => self.ghost(input, eps, activation),
            Operator::Linear {} => self.linear(input),
            Operator::Lstm { output } => self.lstm(input, output == Some(LstmOutput::Final)),
            Operator::BatchNorm { eps, axis } => self.batch_norm(input, eps, axis.unwrap_or(0)),
            Operator::Constant {} => self.constant(),
            Operator::MaxPool { ref kernel, ref stride, ref padding, ref dilation, ceil_mode } => {
                self.max_pool(input, kernel, Sliding::new(stride, padding, dilation), ceil_mode.unwrap_or(false))
            }
            Operator::AveragePool { ref kernel, ref stride, ref padding, ceil_mode, count_include_pad } => {
                let sliding = Sliding::new(stride, padding, &None);
                self.average_pool(input, kernel, sliding, ceil_mode.unwrap_or(false), count_include_pad.unwrap_or(true))
            }
            Operator::GlobalMaxPool {} => self.global_max_pool(input),
            Operator::GlobalAveragePool {} => {
                self.mean(input, &Vec::from_iter(1..self.shape(input).len() as isize), true)
            }
            Operator::Mean { ref axes, keep } => self.mean(input, axes.as_slice(), keep.unwrap_or(false)),
            Operator::Add {} => self.combine(Combine::Add, input, inputs[1]),
            Operator::Multiply {} => self.combine(Combine::Multiply, input, inputs[1]),
            Operator::Concatenate { axis } => self.concatenate(inputs, axis.unwrap_or(0)),
            Operator::Slice { axis, start, end, step } => {
                self.slice(input, axis.unwrap_or(0), [start, end], step.unwrap_or(1))
            }
            Operator::Shuffle { groups } => self.shuffle(input, groups),
            Operator::Reshape { ref shape } => self.reshape(input, shape),
            Operator::Flatten {} => self.reshape(input, &[-1]),
            Operator::Transpose { ref axes } => self.transpose(input, axes),
            Operator::Softmax { axis } => self.push_alike(Op::Softmax(self.axis(input, axis.unwrap_or(-1))?), input),
            Operator::Affine { scale, shift } => {
                let (scale, shift) = (finite("scale", scale, 1.0)?, finite("shift", shift, 0.0)?);
                self.push_alike(Op::Affine(Affine::uniform(scale, shift, Activation::Identity)), input)
            }
            Operator::LeakyRelu { slope } => self.activate(input, Activation::LeakyRelu(finite("slope", slope, 0.01)?)),
            Operator::Clamp { min, max } => {
                self.activate(input, Activation::Clamp(finite("min", min, f32::MIN)?, finite("max", max, f32::MAX)?))
            }
            Operator::Relu {} => self.activate(input, Activation::Relu),
            Operator::Relu6 {} => self.activate(input, Activation::Clamp(0.0, 6.0)),
            Operator::Sigmoid {} => self.activate(input, Activation::Sigmoid),
            Operator::Tanh {} => self.activate(input, Activation::Tanh),
            Operator::Silu {} => self.activate(input, Activation::Silu),
            Operator::HardSigmoid {} => self.activate(input, Activation::HardSigmoid),
            Operator::HardSwish {} => self.activate(input, Activation::HardSwish),
            Operator::Identity {} => Ok(input),
        }
    }

    fn activate(&mut self, input: NodeId, activation: Activation) -> Result<NodeId, Error> {
        self.push_alike(Op::Affine(Affine::uniform(1.0, 0.0, activation)), input)
    }

    fn combine(&mut self, combine: Combine, left: NodeId, right: NodeId) -> Result<NodeId, Error> {
        let (a, b) = (self.shape(left), self.shape(right));
        let length = |shape: &[usize], from_end: usize| shape.iter().rev().nth(from_end).copied().unwrap_or(1);
        let pairs = (0..a.len().max(b.len())).rev().map(|from_end| (length(a, from_end), length(b, from_end)));
        ensure!(pairs.clone().all(|(a, b)| a == b || a == 1 || b == 1), "shapes {a:?} and {b:?} do not broadcast");
        let shape = pairs.map(|(a, b)| a.max(b)).collect();
        self.push(Op::Combine(combine, Activation::Identity), &[left, right], shape)
    }

    fn mean(&mut self, input: NodeId, axes: &[isize], keep: bool) -> Result<NodeId, Error> {
        let mut axes = axes.iter().map(|&axis| self.axis(input, axis)).collect::<Result<Vec<_>, _>>()?;
        axes.sort_unstable();
        ensure!(
            !axes.is_empty() && axes.is_sorted_by(|a, b| a < b),
            "its axes are {axes:?}; expected one or more, each once"
        );
        let lengths =
            self.shape(input).iter().enumerate().map(|(axis, &length)| (!axes.contains(&axis)).then_some(length));
        let (shrunk, kept): (Vec<_>, Vec<_>) =
            (lengths.clone().map(|length| length.unwrap_or(1)).collect(), lengths.flatten().collect());
        let mean = self.push(Op::Mean(axes), &[input], shrunk)?;
        if keep { Ok(mean) } else { self.push(Op::Reshape, &[mean], kept) }
    }

    fn shape(&self, id: NodeId) -> &[usize] {
        &self.graph.nodes[id].shape
    }

    /// An axis of `id` that may count from the end.
    fn axis(&self, id: NodeId, axis: isize) -> Result<usize, Error> {
        let (shape, rank) = (self.shape(id), self.shape(id).len() as isize);
        ensure!(
            (-rank..rank).contains(&axis),
            "its input has shape {shape:?} without the batch axis, and so no axis {axis}"
        );
        Ok(axis.rem_euclid(rank) as usize)
    }

    fn push_alike(&mut self, op: Op, input: NodeId) -> Result<NodeId, Error> {
        self.push(op, &[input], self.shape(input).to_vec())
    }

    /// Adds a node. A scalar gets one axis, so that every value has at least that.
    fn push(&mut self, op: Op, inputs: &[NodeId], shape: Vec<usize>) -> Result<NodeId, Error> {
        RANK.check(shape.len())?;
        NODES.check(self.graph.nodes.len() + 1)?;
        ensure!(!shape.contains(&0), "it has shape {shape:?}; expected at least one value");
        limits::TENSOR_VALUES.check(shape.iter().fold(1_usize, |size, &length| size.saturating_mul(length)))?;
        let shape = if shape.is_empty() { vec![1] } else { shape };
        self.graph.nodes.push(Node { name: self.name.clone(), fused: Vec::new(), op, inputs: inputs.to_vec(), shape });
        Ok(self.graph.nodes.len() - 1)
    }
}

fn finite(key: &str, value: Option<f32>, default: f32) -> Result<f32, Error> {
    let value = value.unwrap_or(default);
    ensure!(value.is_finite(), "`{key}` is {value}; expected a finite number");
    Ok(value)
}
