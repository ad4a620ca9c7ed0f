//! A naive evaluator in double precision: the oracle for every pass and every kernel.

use crate::exact::Exact;
use crate::graph::{Graph, Input};

/// The values of `graph`'s outputs, given those of its inputs in order. Panics if an input is missing.
pub fn evaluate(graph: &Graph, inputs: &[impl AsRef<[f32]>]) -> Vec<Vec<f64>> {
    let (mut given, mut values) = (inputs.iter(), Vec::<Exact>::new());
    for node in &graph.nodes {
        let value = if node.is::<Input>() {
            let input = Exact::new(&node.shape, given.next().expect("a value for every input").as_ref());
            node.op.evaluate(&[&input], &node.shape)
        } else {
            node.op.evaluate(&node.inputs.iter().map(|&id| &values[id]).collect::<Vec<_>>(), &node.shape)
        };
        values.push(value);
    }
    graph.outputs.iter().map(|&(_, id)| values[id].values.clone()).collect()
}
