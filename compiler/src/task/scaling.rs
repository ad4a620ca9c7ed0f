//! Whether an autoencoder that scales its input gives back the scaled values, or those from before.

use corehum_engine::operators::elementwise::Combine;

use super::features::{Origin, ancestry, is_trained};
use crate::graph::{Graph, Node, NodeId};
use crate::operators::{Affine, Combination, Constant, Reshape, Transpose};

/// The most steps after the last trained layer that are searched for the inverse of the scaling.
const LONGEST_TAIL: usize = 32;
/// How nearly a value of about 1 must come back. A scale and its inverse are rounded, and may differ in an epsilon.
const INVERSE_TOLERANCE: f64 = 1e-3;

/// The node that last changed a feature's values, or `None` if they are still the input's.
pub type Scale = Option<NodeId>;

pub struct Scaling<'a> {
    graph: &'a Graph,
    origins: &'a [Origin],
    scales: Vec<Scale>,
    /// The first value of each node, for an arbitrary input. No reshape, transpose or broadcast moves that one.
    firsts: Vec<f64>,
}

impl<'a> Scaling<'a> {
    pub fn new(graph: &'a Graph, origins: &'a [Origin]) -> Self {
        let (mut scales, mut firsts) = (Vec::<Scale>::new(), Vec::new());
        for (id, node) in graph.nodes.iter().enumerate() {
            let keeps_shape = node.inputs.first().is_some_and(|&input| graph.nodes[input].shape == node.shape);
            let changes = node.is::<Combination>() || keeps_shape && !is_move(node);
            let inherited = node.inputs.iter().filter_map(|&input| scales[input]).max();
            scales.push(if changes && origins[id] == Origin::Features { Some(id) } else { inherited });
            // Any positive number will do for an input or a statistic of it, if it is unlike the others.
            firsts.push(first_value(node, |input| firsts[input]).unwrap_or(0.6 + 0.3 * (id as f64).sin()));
        }
        Self { graph, origins, scales, firsts }
    }

    pub fn of(&self, feature: NodeId) -> Scale {
        self.scales[feature]
    }

    /// The scale that `output` rebuilds the input in, or else the node whose scaling leaves that in doubt.
    pub fn rebuilt_by(&self, output: NodeId) -> Result<Scale, NodeId> {
        let nodes = ancestry(self.graph, output).into_iter().map(|id| &self.graph.nodes[id]);
        let read = nodes.filter(|node| is_trained(node)).map(|node| node.inputs[0]);
        let read: Vec<_> = read.filter(|&id| self.origins[id] == Origin::Features).map(|id| self.of(id)).collect();
        let Some(&scaled) = read.iter().flatten().next() else { return Ok(None) };
        if read.iter().any(|&scale| scale != Some(scaled)) {
            return Err(scaled);
        }
        let (mut head, tail) = (ancestry(self.graph, scaled), self.tail(output));
        head.retain(|&id| self.origins[id] == Origin::Features);
        if let Some(unscaled) = self.restored(&head, &tail, scaled) {
            return Ok(self.of(unscaled));
        }
        // A batch or layer normalisation may as well have been trained with the rest, to give the input back.
        let is_fixed = |&id: &NodeId| {
            let node = &self.graph.nodes[id];
            self.of(id) != Some(id) || node.is::<Combination>() || node.op().is_some_and(Affine::is_uniform)
        };
        let is_plain = head.iter().all(is_fixed) && tail.iter().all(|&(id, _)| self.keeps_scale(&self.graph.nodes[id]));
        if is_plain { Ok(Some(scaled)) } else { Err(scaled) }
    }

    /// The steps on single values that lead to `output`, in order, each with the learnt value that it reads.
    fn tail(&self, output: NodeId) -> Vec<(NodeId, NodeId)> {
        let step = |id: NodeId| {
            let node = &self.graph.nodes[id];
            first_value(node, |_| 0.0)?;
            let mut learnt = node.inputs.iter().filter(|&&input| self.origins[input] == Origin::Learnt);
            learnt.next().filter(|_| learnt.next().is_none()).map(|&input| (id, input))
        };
        let steps = std::iter::successors(step(output), |&(_, input)| step(input));
        Vec::from_iter(steps.take(LONGEST_TAIL)).into_iter().rev().collect()
    }

    /// The feature in `head` that the last steps of `tail` turn the value of `scaled` back into.
    fn restored(&self, head: &[NodeId], tail: &[(NodeId, NodeId)], scaled: NodeId) -> Option<NodeId> {
        let step = |value: f64, &(id, learnt): &(NodeId, NodeId)| {
            first_value(&self.graph.nodes[id], |input| if input == learnt { value } else { self.firsts[input] })
        };
        // The first steps may be the last layer's bias and activation.
        let starts = (0..tail.len()).filter(|&start| !is_move(&self.graph.nodes[tail[start].0]));
        let results =
            Vec::from_iter(starts.filter_map(|start| tail[start..].iter().try_fold(self.firsts[scaled], step)));
        head.iter().copied().find(|&id| results.iter().any(|value| (value - self.firsts[id]).abs() < INVERSE_TOLERANCE))
    }

    /// Whether a step is no more than a move, a bias or an activation.
    fn keeps_scale(&self, node: &Node) -> bool {
        let has_constant = node.inputs.iter().any(|&input| self.origins[input] == Origin::Constant);
        is_move(node)
            || node.op::<Affine>().is_some_and(|affine| affine.scale == [1.0])
            || node.op::<Combination>().is_some_and(|sum| sum.combine == Combine::Add && has_constant)
    }
}

fn is_move(node: &Node) -> bool {
    node.is::<Reshape>() || node.is::<Transpose>()
}

/// A node's first value, if that follows from the `first` value of each of its inputs.
fn first_value(node: &Node, first: impl Fn(NodeId) -> f64) -> Option<f64> {
    let input = |index: usize| first(node.inputs[index]);
    if let Some(Constant(values)) = node.op() {
        Some(values[0].into())
    } else if let Some(affine) = node.op::<Affine>() {
        let (scale, shift) = affine.at(0);
        Some(affine.activation.exact(input(0) * f64::from(scale) + f64::from(shift)))
    } else if let Some(Combination { combine, activation }) = node.op() {
        Some(activation.exact(combine.exact(input(0), input(1))))
    } else {
        is_move(node).then(|| input(0))
    }
}
