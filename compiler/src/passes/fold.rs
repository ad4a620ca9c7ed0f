//! Folding BatchNorm, any other scale and shift, and zero padding into a convolution.

use corehum_engine::operators::Activation;
use corehum_engine::operators::elementwise::Combine;

use super::rewrite::{absorb_consumers, each_node};
use crate::graph::Graph;
use crate::operators::{Affine, Combination, Constant, Conv, Recurrence, ZeroPadded, filter_of};

/// Arithmetic with a constant becomes a scale or a shift, which the other passes can fold. The constant must be one
/// value, or vary only along the channels of the convolution or the scale before it.
pub fn constants_to_affines(graph: &mut Graph) {
    each_node(graph, |earlier, node| {
        let &Combination { combine, activation } = node.op()?;
        let side = node.inputs.iter().rposition(|&input| earlier[input].is::<Constant>())?;
        let input = Some(node.inputs[1 - side]).filter(|&input| earlier[input].shape == node.shape)?;
        let channels = filter_of(&mut earlier[input]).map(|conv| conv.axis);
        let channels = channels.or(earlier[input].op::<Affine>().map(|affine| affine.axis)).unwrap_or(0);
        let constant = &earlier[node.inputs[side]];
        let (Constant(values), from_end) = (constant.op()?, node.shape.len() - 1 - channels);
        if values.len() != constant.shape.iter().rev().nth(from_end).copied().unwrap_or(1) {
            return None;
        }
        let (scale, shift): (Vec<f32>, Vec<f32>) =
            Option::from_iter(values.iter().map(|&value| match (combine, side) {
                (Combine::Add, _) => Some((1.0, value)),
                (Combine::Subtract, 0) => Some((-1.0, value)),
                (Combine::Subtract, _) => Some((1.0, -value)),
                (Combine::Multiply, _) => Some((value, 0.0)),
                (Combine::Divide, 1) => value.recip().is_normal().then_some((value.recip(), 0.0)),
                _ => None,
            }))?;
        (node.op, node.inputs) = (Box::new(Affine { axis: channels, scale, shift, activation }), vec![input]);
        None
    });
}

/// `affine(conv(x))` becomes one convolution.
pub fn fold_affine_into_producer(graph: &mut Graph) {
    absorb_consumers(graph, |producer, consumer, _| {
        let has_residual = producer.inputs.len() > 1;
        let (Some(conv), Some(affine)) = (filter_of(producer), consumer.op::<Affine>()) else { return false };
        let is_linear = conv.activation == Activation::Identity && conv.pool.is_none() && !has_residual;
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

/// `conv(affine(x))` becomes one convolution, and likewise for a recurrent layer's projection. Padding rules this
/// out, because its zeros come after the shift.
pub fn fold_affine_into_consumer(graph: &mut Graph) {
    each_node(graph, |earlier, consumer| {
        let producer = &earlier[*consumer.inputs.first()?];
        let affine = producer.op::<Affine>()?;
        let conv = if consumer.is::<Recurrence>() {
            &mut consumer.op_mut::<Recurrence>()?.projection
        } else {
            consumer.op_mut::<Conv>()?
        };
        if suits(affine, conv) && conv.padding == [0; 4] {
            fold_into_inputs(conv, affine);
            consumer.fused.insert(0, producer.name.clone());
            consumer.inputs[0] = producer.inputs[0];
        }
        None
    });
}

/// `conv(pad(x))` becomes a convolution with more padding, if that is zeros around the rows and columns.
pub fn fold_padding(graph: &mut Graph) {
    each_node(graph, |earlier, consumer| {
        let producer = &earlier[*consumer.inputs.first()?];
        let (conv, ZeroPadded(margins)) = (consumer.op_mut::<Conv>().filter(|conv| conv.axis == 0)?, producer.op()?);
        if let [[0, 0], pixels @ ..] = &margins[..]
            && pixels.len() <= 2
        {
            conv.padding.iter_mut().zip(pixels.as_flattened()).for_each(|(side, margin)| *side += margin);
            consumer.fused.insert(0, producer.name.clone());
            consumer.inputs[0] = producer.inputs[1];
        }
        None
    });
}

fn suits(affine: &Affine, conv: &Conv) -> bool {
    affine.activation == Activation::Identity && (affine.is_uniform() || affine.axis == conv.axis)
}

fn fold_into_inputs(conv: &mut Conv, affine: &Affine) {
    let outputs = conv.bias.len();
    let inputs_per_group = conv.weights.len() / outputs / conv.stencil.area();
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
