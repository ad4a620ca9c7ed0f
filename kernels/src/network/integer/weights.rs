//! Weights of eight bits, and what they stand for.

use crate::network::grid::{ShapeError, require};

/// The most products in one sum, so that it fits 32 bits.
pub const MOST_PRODUCTS: usize = 1 << 17;

/// Weights of eight bits, and how the inputs that they multiply are rounded to eight bits.
///
/// An input `x` becomes the integer nearest to `x / step + zero`, by the step and the zero of its channel. A weight `w`
/// stands for `w * scale / step`, by the scale of its output and the step of its input.
#[derive(Clone, Copy, Debug)]
pub struct Quantised<'a> {
    /// From −127 to 127. Ordered by tap, input channel within the group, and output channel.
    pub values: &'a [i8],
    /// One for each output channel.
    pub scales: &'a [f32],
    /// One for each input channel, above zero.
    pub steps: &'a [f32],
    /// One for each input channel: a whole number, of at most a million either way.
    pub zeros: &'a [f32],
}

impl Quantised<'_> {
    /// Checks that it has `weights` values, for a layer of `inputs` and `outputs` channels.
    pub(in crate::network) fn check(&self, weights: usize, [inputs, outputs]: [usize; 2]) -> Result<(), ShapeError> {
        let counts = [self.values.len(), self.scales.len(), self.steps.len(), self.zeros.len()];
        require(counts == [weights, outputs, inputs, inputs], "it has the wrong number of weights")?;
        require(weights / outputs <= MOST_PRODUCTS, "its sums of integers could overflow")?;
        require(!self.values.contains(&i8::MIN), "an int8 weight is -128")?;
        require(self.steps.iter().all(|step| (1e-30..1e30).contains(step)), "an int8 step is out of range")?;
        require(self.zeros.iter().all(|zero| zero.fract() == 0.0 && zero.abs() <= 1e6), "an int8 zero is out of range")
    }

    /// The floats that the weights of a layer with `groups` groups stand for.
    pub fn widened(&self, groups: usize) -> Vec<f32> {
        let (inputs, outputs) = (self.steps.len() / groups, self.scales.len() / groups);
        let mut widened = Vec::with_capacity(self.values.len());
        for (index, values) in self.values.chunks(outputs).enumerate() {
            let (row, group) = (index / groups, index % groups);
            let (step, scales) = (self.steps[group * inputs + row % inputs], &self.scales[group * outputs..]);
            widened.extend(values.iter().zip(scales).map(|(&value, scale)| f32::from(value) * scale / step));
        }
        widened
    }
}
