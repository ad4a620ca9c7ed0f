//! Removing the rearrangements that an exporter leaves, so that the layers on either side of them can be fused.

use super::rewrite::each_node;
use crate::graph::{Graph, Node, NodeId};
use crate::operators::{Affine, Concatenate, Reshape, Slice, Transpose};

/// A slice that lies within one part of a concatenation is cut from that part, which may let the others go.
pub fn slice_before_concatenating(graph: &mut Graph) {
    each_node(graph, |earlier, node| {
        let mut slice = *node.op::<Slice>()?;
        let span = (node.shape[slice.axis] - 1) * slice.step + 1;
        while let Some((part, start)) = part_holding(earlier, node.inputs[0], slice, span) {
            (node.inputs[0], slice.start) = (part, start);
        }
        node.op = Box::new(slice);
        Some(node.inputs[0]).filter(|&input| earlier[input].shape == node.shape)
    });
}

/// The part of the concatenation `whole` that holds `span` indices from the start of `slice`, and that start within it.
fn part_holding(nodes: &[Node], whole: NodeId, slice: Slice, span: usize) -> Option<(NodeId, usize)> {
    nodes[whole].op::<Concatenate>().filter(|joined| joined.0 == slice.axis)?;
    let mut start = slice.start;
    for &part in &nodes[whole].inputs {
        let length = nodes[part].shape[slice.axis];
        if start + span <= length {
            return Some((part, start));
        }
        start = start.checked_sub(length)?;
    }
    None
}

/// Two reshapes or transpositions in a row become one, and one that changes nothing goes.
///
/// A sequence is often transposed only to suit a normalisation, so that is moved ahead of the transposition first.
pub fn cancel_rearrangements(graph: &mut Graph) {
    let uses = graph.uses();
    each_node(graph, |earlier, node| {
        let producer = node.inputs.first().filter(|&&input| uses[input] == 1).map(|&input| &mut earlier[input])?;
        let (affine, order) = (node.op_mut::<Affine>()?, producer.op::<Transpose>()?.0.clone());
        affine.axis = order[affine.axis];
        order.iter().zip(&node.shape).for_each(|(&axis, &length)| producer.shape[axis] = length);
        std::mem::swap(&mut node.op, &mut producer.op);
        std::mem::swap(&mut node.name, &mut producer.name);
        None
    });
    each_node(graph, |earlier, node| {
        let producer = &earlier[*node.inputs.first()?];
        if let (Some(Transpose(second)), Some(Transpose(first))) = (node.op_mut(), producer.op()) {
            second.iter_mut().for_each(|axis| *axis = first[*axis]);
            node.inputs[0] = producer.inputs[0];
        } else if node.is::<Reshape>() && producer.is::<Reshape>() {
            node.inputs[0] = producer.inputs[0];
        }
        let keeps_order = node.is::<Reshape>() || node.op().is_some_and(|Transpose(order)| order.is_sorted());
        Some(node.inputs[0]).filter(|&input| keeps_order && earlier[input].shape == node.shape)
    });
}
