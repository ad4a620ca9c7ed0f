//! The sigmoid or softmax that many models end in. The engine applies its own, so it needs the logits before it.

use corehum_engine::format::LOGITS;

use crate::Activation;
use crate::array::size_of_shape;
use crate::graph::{Graph, Node};
use crate::operators::{Affine, Concatenate, Constant, Reshape, Softmax};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Sigmoid,
    Softmax,
}

/// Makes the output of logits what goes into the ending, if there is one.
pub fn remove(graph: &mut Graph) -> Option<Ending> {
    let (_, logits) = graph.outputs.iter_mut().find(|(name, _)| name == LOGITS)?;
    let mut last = &graph.nodes[*logits];
    while last.is::<Reshape>() {
        last = &graph.nodes[last.inputs[0]];
    }
    let ending = ending_of(last)?;
    let (name, inputs, shape) = (last.name.clone(), last.inputs.clone(), graph.nodes[*logits].shape.clone());
    *logits = graph.nodes.len();
    graph.nodes.push(Node { name, fused: Vec::new(), op: Box::new(Reshape), inputs, shape });
    Some(ending)
}

/// Puts a zero before a single logit. The softmax of the two then ends in that logit's sigmoid.
pub fn add_negative_class(graph: &mut Graph) {
    let Some((_, logits)) = graph.outputs.iter_mut().find(|(name, _)| name == LOGITS) else { return };
    let (name, zero) = (graph.nodes[*logits].name.clone(), graph.nodes.len());
    let node = |op, inputs, length| Node { name: name.clone(), fused: Vec::new(), op, inputs, shape: vec![length] };
    graph.nodes.push(node(Box::new(Constant(vec![0.0])), Vec::new(), 1));
    graph.nodes.push(node(Box::new(Reshape), vec![*logits], 1));
    graph.nodes.push(node(Box::new(Concatenate(0)), vec![zero, zero + 1], 2));
    *logits = zero + 2;
}

fn ending_of(node: &Node) -> Option<Ending> {
    if let Some(affine) = node.op::<Affine>() {
        let is_plain = affine.is_uniform() && affine.at(0) == (1.0, 0.0);
        return (is_plain && affine.activation == Activation::Sigmoid).then_some(Ending::Sigmoid);
    }
    let &Softmax(axis) = node.op()?;
    (node.shape[axis] == size_of_shape(&node.shape)).then_some(Ending::Softmax)
}
