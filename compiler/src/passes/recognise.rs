//! Recognising what exporters spell out in several steps.

use corehum_engine::operators::Activation;
use corehum_engine::operators::elementwise::Combine;

use super::rewrite::{absorb_consumers, each_node};
use crate::graph::{Graph, Node, NodeId};
use crate::operators::{Affine, Combination};

/// The activations that are a product of their input and a function of it.
const GATED: [Activation; 5] =
    [Activation::Silu, Activation::HardSwish, Activation::Gelu, Activation::GeluTanh, Activation::Mish];
/// The most steps in a spelling, with each counted as often as it is used.
const LONGEST: usize = 24;

/// A run of steps that computes one of the gated activations becomes that activation.
///
/// Each exporter has its own spellings, so the steps are judged by their values, from 10⁻³ to 10⁹ of either sign.
pub fn recognise_activations(graph: &mut Graph) {
    let magnitudes = (-40..120).map(|step| (f64::from(step) / 4.0).exp2());
    let probes: Vec<_> = magnitudes.rev().flat_map(|x| [x, -x]).collect();
    each_node(graph, |earlier, node| {
        let first_inputs = std::iter::successors(node.inputs.first(), |&&id| earlier[id].inputs.first());
        let mut sources = first_inputs.copied().take(LONGEST).filter(|&source| earlier[source].shape == node.shape);
        let computes = |source: NodeId, activation: Activation| {
            [1.0].iter().chain(&probes).all(|&x| {
                let found = Spelling { nodes: earlier, source, x, steps: 0 }.value(node);
                found.is_some_and(|found| (found - activation.exact(x)).abs() <= 1e-6 * x.abs())
            })
        };
        let (source, activation) = sources.find_map(|source| {
            GATED.into_iter().find(|&activation| computes(source, activation)).map(|activation| (source, activation))
        })?;
        (node.op, node.inputs) = (Box::new(Affine::uniform(1.0, 0.0, activation)), vec![source]);
        None
    });
}

/// Steps that depend on nothing but one value of `source`, which is `x`.
struct Spelling<'a> {
    nodes: &'a [Node],
    source: NodeId,
    x: f64,
    steps: usize,
}

impl Spelling<'_> {
    fn value(&mut self, node: &Node) -> Option<f64> {
        self.steps = Some(self.steps + 1).filter(|&steps| steps <= LONGEST)?;
        if let Some(affine) = node.op::<Affine>().filter(|affine| affine.is_uniform()) {
            let (scale, shift) = affine.at(0);
            return Some(affine.activation.exact(self.input(node, 0)? * f64::from(scale) + f64::from(shift)));
        }
        let &Combination { combine: combine @ (Combine::Add | Combine::Multiply), activation } = node.op()? else {
            return None;
        };
        Some(activation.exact(combine.exact(self.input(node, 0)?, self.input(node, 1)?)))
    }

    fn input(&mut self, node: &Node, index: usize) -> Option<f64> {
        if node.inputs[index] == self.source { Some(self.x) } else { self.value(&self.nodes[node.inputs[index]]) }
    }
}

/// Two scales and shifts in a row become one, and one that changes nothing goes.
pub fn merge_affines(graph: &mut Graph) {
    absorb_consumers(graph, |producer, consumer, _| {
        let (Some(first), Some(second)) = (producer.op_mut::<Affine>(), consumer.op::<Affine>()) else { return false };
        let share_an_axis = first.is_uniform() || second.is_uniform() || first.axis == second.axis;
        let merged = |index: usize| {
            let ((inner_scale, inner_shift), (scale, shift)) = (first.at(index), second.at(index));
            (inner_scale * scale, inner_shift.mul_add(scale, shift))
        };
        let (scale, shift): (Vec<f32>, Vec<f32>) = (0..first.scale.len().max(second.scale.len())).map(merged).collect();
        let is_linear = [first.activation, second.activation] == [Activation::Identity; 2];
        let merges = is_linear && share_an_axis && scale.iter().chain(&shift).all(|number| number.is_finite());
        if merges {
            let axis = if first.is_uniform() { second.axis } else { first.axis };
            *first = Affine { axis, scale, shift, activation: Activation::Identity };
        }
        merges
    });
    each_node(graph, |_, node| {
        let affine = node.op::<Affine>().filter(|affine| affine.is_uniform())?;
        (affine.at(0) == (1.0, 0.0) && affine.activation == Activation::Identity).then(|| node.inputs[0])
    });
}
