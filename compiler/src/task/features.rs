//! Which of a graph's values are made from its input before any trained layer.

use crate::graph::{Graph, Input, Node, NodeId};
use crate::operators::{Conv, Recurrence};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Constant,
    /// An input, or what is made of one without a trained layer.
    Features,
    Learnt,
}

pub fn is_trained(node: &Node) -> bool {
    node.is::<Conv>() || node.is::<Recurrence>()
}

pub fn origins(graph: &Graph) -> Vec<Origin> {
    let mut origins = Vec::with_capacity(graph.nodes.len());
    for node in &graph.nodes {
        let inherited = node.inputs.iter().map(|&input| origins[input]).max().unwrap_or(Origin::Constant);
        origins.push(match inherited {
            _ if node.is::<Input>() => Origin::Features,
            Origin::Features if is_trained(node) => Origin::Learnt,
            _ => inherited,
        });
    }
    origins
}

/// The node `id` and all that it depends on, from the input on.
pub fn ancestry(graph: &Graph, id: NodeId) -> Vec<NodeId> {
    let mut is_needed = vec![false; id + 1];
    is_needed[id] = true;
    for (later, node) in graph.nodes[..=id].iter().enumerate().rev() {
        if is_needed[later] {
            node.inputs.iter().for_each(|&input| is_needed[input] = true);
        }
    }
    (0..=id).filter(|&earlier| is_needed[earlier]).collect()
}
