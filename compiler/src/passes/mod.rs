//! Rewrites that leave a graph's outputs as they were, and its work smaller.

mod fold;
mod fuse;

pub use fold::{fold_affine_into_consumer, fold_affine_into_producer};
pub use fuse::{fuse_activation, fuse_pooling, fuse_residual};

use crate::Precision;
use crate::graph::{Graph, Node, NodeId, Op};

/// Runs every pass.
pub fn optimise(graph: &mut Graph, precision: Precision) {
    remove_unused(graph);
    fold_affine_into_producer(graph);
    // Rounding a folded weight to f16 would multiply its error by the input's mean, which normalising removes first.
    if precision == Precision::F32 {
        fold_affine_into_consumer(graph);
    }
    fuse_residual(graph);
    fuse_activation(graph);
    fuse_pooling(graph);
}

/// Drops the nodes that no output depends on. Inputs stay.
pub fn remove_unused(graph: &mut Graph) {
    let mut uses = graph.uses();
    for (id, node) in graph.nodes.iter().enumerate().rev() {
        if uses[id] == 0 {
            node.inputs.iter().for_each(|&input| uses[input] -= 1);
        }
    }
    let mut new_ids = Vec::with_capacity(uses.len());
    for (mut node, uses) in std::mem::take(&mut graph.nodes).into_iter().zip(uses) {
        new_ids.push(graph.nodes.len());
        if uses > 0 || matches!(node.op, Op::Input) {
            node.inputs.iter_mut().for_each(|input| *input = new_ids[*input]);
            graph.nodes.push(node);
        }
    }
    graph.outputs.iter_mut().for_each(|(_, id)| *id = new_ids[*id]);
}

/// Offers `absorb` each node that has a single consumer, with that consumer. If it changes the producer to do the work
/// of both and returns true, the producer takes the consumer's place, with the consumer's other inputs added to its own.
fn absorb_consumers(graph: &mut Graph, absorb: impl Fn(&mut Node, &Node, &[Vec<usize>]) -> bool) {
    let uses = graph.uses();
    for id in 0..graph.nodes.len() {
        let (earlier, [consumer, ..]) = graph.nodes.split_at_mut(id) else { unreachable!("`id` is in range") };
        if consumer.inputs.len() > 2 {
            continue;
        }
        let shapes: Vec<_> = consumer.inputs.iter().map(|&input| earlier[input].shape.clone()).collect();
        // The latest producer goes first, so that the other input is ready where it stood.
        let mut producers: Vec<NodeId> = consumer.inputs.iter().copied().filter(|&input| uses[input] == 1).collect();
        producers.sort_unstable();
        if let Some(absorber) =
            producers.into_iter().rev().find(|&input| absorb(&mut earlier[input], consumer, &shapes))
        {
            let producer = &mut earlier[absorber];
            let mut fused = std::mem::take(&mut producer.fused);
            fused.extend(std::iter::once(&consumer.name).chain(&consumer.fused).cloned());
            let mut inputs = std::mem::take(&mut producer.inputs);
            inputs.extend(consumer.inputs.iter().filter(|&&input| input != absorber));
            let op = std::mem::replace(&mut producer.op, Op::Constant(Vec::new()));
            *consumer = Node { name: producer.name.clone(), fused, op, inputs, shape: consumer.shape.clone() };
        }
    }
    remove_unused(graph);
}
