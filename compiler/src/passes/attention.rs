//! Recognising attention, however a model spells it.

use corehum_engine::operators::{self, Activation};

use super::rewrite::each_node;
use crate::graph::{Graph, Node, NodeId};
use crate::operators::{Affine, Attention, MatMul, Reshape, Softmax, matrix_shape};

/// `softmax(queries × keys) × values` becomes one node, with any scales on the queries, the keys and their product.
pub fn fuse_attention(graph: &mut Graph) {
    let uses = graph.uses();
    each_node(graph, |earlier, node| {
        node.op::<MatMul>()?;
        let mut chain = Chain { nodes: earlier, uses: &uses, scale: 1.0 };
        let softmax = &earlier[Some(chain.skip(node.inputs[0], false)).filter(|&id| uses[id] == 1)?];
        softmax.op::<Softmax>().filter(|Softmax(axis)| axis + 1 == softmax.shape.len())?;
        let scores = &earlier[Some(chain.skip(softmax.inputs[0], true)).filter(|&id| uses[id] == 1)?];
        scores.op::<MatMul>()?;
        let [queries, keys] = [0, 1].map(|side| chain.skip(scores.inputs[side], true));
        let inputs = vec![queries, keys, node.inputs[1]];
        if operators::Attention::SCALES.contains(&chain.scale) {
            (node.op, node.inputs) = (Box::new(Attention { scale: chain.scale }), inputs);
            node.fused = vec![scores.name.clone(), softmax.name.clone()];
        }
        None
    });
}

/// A walk towards a graph's inputs.
struct Chain<'a> {
    nodes: &'a [Node],
    uses: &'a [usize],
    /// The product of the scales that it has passed.
    scale: f32,
}

impl Chain<'_> {
    /// What lies behind `id`, past reshapes that keep its matrices and, if `scaled`, past scales. Nothing else may use
    /// the nodes that are passed.
    fn skip(&mut self, mut id: NodeId, scaled: bool) -> NodeId {
        let is_plain = |affine: &&Affine| affine.is_uniform() && affine.activation == Activation::Identity;
        while self.uses[id] == 1 {
            let node = &self.nodes[id];
            let keeps_matrices = || matrix_shape(&node.shape) == matrix_shape(&self.nodes[node.inputs[0]].shape);
            match node.op::<Affine>().filter(is_plain).map(|affine| affine.at(0)) {
                Some((scale, 0.0)) if scaled => self.scale *= scale,
                _ if node.is::<Reshape>() && keeps_matrices() => {}
                _ => break,
            }
            id = node.inputs[0];
        }
        id
    }
}
