//! The walks over a graph that the passes share.

use crate::graph::{Graph, Input, Node, NodeId};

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
        if uses > 0 || node.is::<Input>() {
            node.inputs.iter_mut().for_each(|input| *input = new_ids[*input]);
            graph.nodes.push(node);
        }
    }
    graph.outputs.iter_mut().for_each(|(_, id)| *id = new_ids[*id]);
}

/// Offers `rewrite` each node in order, with those before it. If it returns one of those, that takes the node's place.
pub(super) fn each_node(graph: &mut Graph, mut rewrite: impl FnMut(&mut [Node], &mut Node) -> Option<NodeId>) {
    let mut stand_ins = Vec::with_capacity(graph.nodes.len());
    for id in 0..graph.nodes.len() {
        let (earlier, [node, ..]) = graph.nodes.split_at_mut(id) else { unreachable!("`id` is in range") };
        node.inputs.iter_mut().for_each(|input| *input = stand_ins[*input]);
        stand_ins.push(rewrite(earlier, node).unwrap_or(id));
    }
    graph.outputs.iter_mut().for_each(|(_, id)| *id = stand_ins[*id]);
    remove_unused(graph);
}

/// Offers `absorb` each node that has a single consumer, with that consumer and the shapes of its inputs. If it changes
/// the producer to do the work of both and returns true, the producer takes the consumer's place, with the consumer's
/// other inputs added to its own.
pub(super) fn absorb_consumers(graph: &mut Graph, absorb: impl Fn(&mut Node, &Node, &[Vec<usize>]) -> bool) {
    let uses = graph.uses();
    each_node(graph, |earlier, consumer| {
        if consumer.inputs.len() > 2 {
            return None;
        }
        let shapes: Vec<_> = consumer.inputs.iter().map(|&input| earlier[input].shape.clone()).collect();
        // The latest producer goes first, so that the other input is ready where it stood.
        let mut producers: Vec<NodeId> = consumer.inputs.iter().copied().filter(|&input| uses[input] == 1).collect();
        producers.sort_unstable();
        let absorber = producers.into_iter().rev().find(|&input| absorb(&mut earlier[input], consumer, &shapes))?;

        // The husk that this leaves in the producer's place is unused.
        let husk = &mut earlier[absorber];
        std::mem::swap(husk, consumer);
        consumer.fused.extend(std::iter::once(&husk.name).chain(&husk.fused).cloned());
        consumer.inputs.extend(husk.inputs.drain(..).filter(|&input| input != absorber));
        consumer.shape.clone_from(&husk.shape);
        None
    });
}
