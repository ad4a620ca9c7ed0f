//! Fusing cheap steps into the kernel that produces their input.

use corehum_engine::operators::elementwise::Combine;
use corehum_engine::operators::{Activation, Pool};

use super::rewrite::absorb_consumers;
use crate::exact::image_size;
use crate::graph::{Graph, Node};
use crate::operators::{Affine, Combination, Conv, Mean, PoolOp, filter_of};

/// `conv(x) + y` becomes a convolution with a residual.
pub fn fuse_residual(graph: &mut Graph) {
    absorb_consumers(graph, |producer, consumer, shapes| {
        let has_residual = producer.inputs.len() > 1;
        let (Some(conv), Some(sum)) = (producer.op_mut::<Conv>(), consumer.op::<Combination>()) else { return false };
        let is_linear = conv.activation == Activation::Identity && conv.pool.is_none() && !has_residual;
        let fuses = is_linear && sum.combine == Combine::Add && shapes[0] == shapes[1];
        if fuses {
            conv.activation = sum.activation;
        }
        fuses
    });
}

/// An activation moves into the convolution, normalisation, sum or product before it.
pub fn fuse_activation(graph: &mut Graph) {
    absorb_consumers(graph, |producer, consumer, _| {
        let plain = consumer.op::<Affine>().filter(|affine| affine.is_uniform() && affine.at(0) == (1.0, 0.0));
        let free = last_activation(producer).filter(|slot| **slot == Activation::Identity);
        free.zip(plain).map(|(slot, affine)| *slot = affine.activation).is_some()
    });
}

/// The activation that `node` ends in, if it has one.
fn last_activation(node: &mut Node) -> Option<&mut Activation> {
    if node.is::<Affine>() {
        node.op_mut::<Affine>().map(|affine| &mut affine.activation)
    } else if node.is::<Combination>() {
        node.op_mut::<Combination>().map(|combination| &mut combination.activation)
    } else {
        filter_of(node).filter(|conv| conv.pool.is_none()).map(|conv| &mut conv.activation)
    }
}

/// A pooling whose stencil tiles its input's rows, or a mean over every pixel, moves into the convolution before it.
pub fn fuse_pooling(graph: &mut Graph) {
    absorb_consumers(graph, |producer, consumer, shapes| {
        let Some(conv) = producer.op_mut::<Conv>().filter(|conv| conv.pool.is_none()) else { return false };
        if let Some(Mean(axes)) = consumer.op() {
            let [rows, width, _] = image_size(&shapes[0], conv.axis);
            let covers_pixels = axes.iter().copied().eq((0..shapes[0].len()).filter(|&axis| axis != conv.axis));
            // Threads cannot share a sum over rows, and beside many more weights than values it saves no memory.
            let is_heavy = conv.weights.len() > (rows * width * conv.bias.len()).max(1 << 16);
            conv.pool = (covers_pixels && !is_heavy).then_some(Pool::Sum(1.0 / (rows * width) as f32));
        } else if let Some(&PoolOp { pool, padding: [0, 0, 0, 0] }) = consumer.op() {
            let rows = pool.stencil().reach(0);
            conv.pool = (conv.axis == 0 && rows.extent == rows.step).then_some(pool);
        }
        conv.pool.is_some()
    });
}
