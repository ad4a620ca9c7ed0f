//! Fusing cheap steps into the kernel that produces their input.

use corehum_engine::format::{Activation, Combine, Pool};

use super::absorb_consumers;
use crate::graph::{Graph, Op, image_size};

/// `conv(x) + y` becomes a convolution with a residual.
pub fn fuse_residual(graph: &mut Graph) {
    absorb_consumers(graph, |producer, consumer, shapes| match (&mut producer.op, &consumer.op) {
        (Op::Conv(conv), &Op::Combine(Combine::Add, activation))
            if conv.activation == Activation::Identity
                && conv.pool.is_none()
                && producer.inputs.len() == 1
                && shapes[0] == shapes[1] =>
        {
            conv.activation = activation;
            true
        }
        _ => false,
    });
}

/// An activation moves into the convolution, normalisation, sum or product before it.
pub fn fuse_activation(graph: &mut Graph) {
    absorb_consumers(graph, |producer, consumer, _| {
        let slot = match &mut producer.op {
            Op::Conv(conv) if conv.pool.is_none() => &mut conv.activation,
            Op::Affine(affine) => &mut affine.activation,
            Op::Combine(_, activation) => activation,
            _ => return false,
        };
        match &consumer.op {
            Op::Affine(affine)
                if *slot == Activation::Identity && affine.is_uniform() && affine.at(0) == (1.0, 0.0) =>
            {
                *slot = affine.activation;
                true
            }
            _ => false,
        }
    });
}

/// A pooling whose windows tile its input, or a mean over every pixel, moves into the convolution before it.
pub fn fuse_pooling(graph: &mut Graph) {
    absorb_consumers(graph, |producer, consumer, _| {
        let Op::Conv(conv) = &mut producer.op else { return false };
        let pixel_axes = (0..producer.shape.len()).filter(|&axis| axis != conv.axis);
        let [rows, width, _] = image_size(&producer.shape, conv.axis);
        let pool = match &consumer.op {
            Op::Mean(axes) if axes.iter().copied().eq(pixel_axes) => Pool::Sum(1.0 / (rows * width) as f32),
            Op::Pool(pool, [0, 0, 0, 0]) if conv.axis == 0 && pool.window().reach(0, 1) == pool.window().stride[0] => {
                *pool
            }
            _ => return false,
        };
        conv.pool.is_none() && conv.pool.replace(pool).is_none()
    });
}
