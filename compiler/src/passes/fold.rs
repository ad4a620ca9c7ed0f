//! Folding BatchNorm, and any other scale and shift, into weights.

use corehum_engine::format::Activation;

use super::{absorb_consumers, remove_unused};
use crate::graph::{Affine, Conv, Graph, Op};

/// `affine(conv(x))` becomes one convolution.
pub fn fold_affine_into_producer(graph: &mut Graph) {
    absorb_consumers(graph, |producer, consumer, _| {
        let (Op::Conv(conv), Op::Affine(affine)) = (&mut producer.op, &consumer.op) else { return false };
        let is_linear = conv.activation == Activation::Identity && conv.pool.is_none() && producer.inputs.len() == 1;
        if !is_linear || !suits(affine, conv) {
            return false;
        }
        for row in conv.weights.chunks_mut(conv.bias.len()) {
            row.iter_mut().enumerate().for_each(|(output, weight)| *weight *= affine.at(output).0);
        }
        for (output, bias) in conv.bias.iter_mut().enumerate() {
            let (scale, shift) = affine.at(output);
            *bias = bias.mul_add(scale, shift);
        }
        true
    });
}

/// `conv(affine(x))` becomes one convolution, and likewise for an LSTM's projection. Padding rules this out, because
/// its zeros come after the shift.
pub fn fold_affine_into_consumer(graph: &mut Graph) {
    for id in 0..graph.nodes.len() {
        let (earlier, [consumer, ..]) = graph.nodes.split_at_mut(id) else { unreachable!("`id` is in range") };
        let conv = match &mut consumer.op {
            Op::Conv(conv) => conv,
            Op::Lstm(lstm) => &mut lstm.projection,
            _ => continue,
        };
        let producer = &earlier[consumer.inputs[0]];
        if let Op::Affine(affine) = &producer.op
            && suits(affine, conv)
            && conv.padding == [0; 4]
        {
            fold_into_inputs(conv, affine);
            consumer.fused.insert(0, producer.name.clone());
            consumer.inputs[0] = producer.inputs[0];
        }
    }
    remove_unused(graph);
}

fn suits(affine: &Affine, conv: &Conv) -> bool {
    affine.activation == Activation::Identity && (affine.is_uniform() || affine.axis == conv.axis)
}

fn fold_into_inputs(conv: &mut Conv, affine: &Affine) {
    let outputs = conv.bias.len();
    let inputs_per_group = conv.weights.len() / outputs / conv.window.area();
    let mut bias: Vec<f64> = conv.bias.iter().map(|&bias| bias.into()).collect();
    for (row, weights) in conv.weights.chunks_mut(outputs).enumerate() {
        for (output, weight) in weights.iter_mut().enumerate() {
            let group = output / (outputs / conv.groups);
            let (scale, shift) = affine.at(group * inputs_per_group + row % inputs_per_group);
            bias[output] += f64::from(*weight) * f64::from(shift);
            *weight *= scale;
        }
    }
    conv.bias = bias.into_iter().map(|bias| bias as f32).collect();
}
