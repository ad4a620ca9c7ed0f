//! Rewrites that leave a graph's outputs as they were, and its work smaller.

mod attention;
mod fold;
mod fuse;
mod recognise;
mod rewrite;
mod simplify;

pub use attention::fuse_attention;
pub use fold::{constants_to_affines, fold_affine_into_consumer, fold_affine_into_producer, fold_padding};
pub use fuse::{fuse_activation, fuse_pooling, fuse_residual};
pub use recognise::{merge_affines, recognise_activations};
pub use rewrite::remove_unused;
pub use simplify::{cancel_rearrangements, slice_before_concatenating};

use crate::graph::Graph;
use crate::lower::Precision;

/// Runs every pass.
pub fn optimise(graph: &mut Graph, precision: Precision) {
    remove_unused(graph);
    slice_before_concatenating(graph);
    constants_to_affines(graph);
    fuse_attention(graph);
    cancel_rearrangements(graph);
    // Cancelling may have left a constant next to the layer that can take it.
    constants_to_affines(graph);
    recognise_activations(graph);
    merge_affines(graph);
    fold_padding(graph);
    fold_affine_into_producer(graph);
    // Rounding a folded weight to f16 would multiply its error by the input's mean, which normalising removes first.
    if precision != Precision::F16 {
        fold_affine_into_consumer(graph);
    }
    fuse_residual(graph);
    fuse_activation(graph);
    fuse_pooling(graph);
}
