//! A convolution before any method has packed it.

use std::ops::Range;

use super::activation::Activation;
use super::grid::{Channels, Grid};
use super::stencil::Stencil;

/// A convolution as a model states it.
#[derive(Clone, Copy)]
pub struct Unpacked<'a> {
    pub stencil: Stencil,
    pub groups: usize,
    pub input: &'a Grid,
    pub output: &'a Grid,
    /// Ordered by tap, input channel within the group, and output channel.
    pub weights: &'a [f32],
    pub bias: &'a [f32],
    pub activation: Activation,
    pub has_residual: bool,
}

impl Unpacked<'_> {
    /// Whether each output channel reads its own input channel, and those lie side by side.
    pub fn is_depthwise(&self) -> bool {
        self.groups > 1 && self.groups == self.bias.len() && self.input.channels == Channels::Run(self.groups)
    }

    /// Writes the biases of a depthwise filter's `channels`, then their weights tap by tap, in rows of whole vectors.
    pub fn pack_depthwise(&self, channels: Range<usize>, lanes: usize, packed: &mut [f32]) {
        let rows = std::iter::once(self.bias).chain(self.weights.chunks(self.bias.len()));
        for (row, packed) in rows.zip(packed.chunks_mut(channels.len().next_multiple_of(lanes))) {
            packed[..channels.len()].copy_from_slice(&row[channels.clone()]);
        }
    }
}
