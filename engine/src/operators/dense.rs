//! A matrix times one vector.

use std::sync::Arc;

use corehum_kernels::network::{Call, dense as kernels};
use serde::{Deserialize, Serialize};

use super::activation::Activation;
use super::interface::{Access, Cost, Footprint, Operate, Preparation, Prepared, State};
use super::operand::{Operand, grids};
use crate::constants::Constant;
use crate::error::Error;

/// Outputs in one block of the stored weights.
const BLOCK: usize = 64;
/// The last block is padded with zeros to a multiple of this many outputs.
const PADDED_TO: usize = 16;

/// Multiplies a row of one pixel by a matrix, adds the bias, and activates. Inputs that are zero cost nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dense {
    /// The result.
    pub output: Operand,
    /// What it reads.
    pub input: Operand,
    /// In the order of [`Self::lay_out`], which every CPU reads in place.
    pub weights: Constant,
    /// One for each output.
    pub bias: Constant,
    /// Applied last.
    pub activation: Activation,
}

impl Dense {
    /// How many values the stored weights have, with their padding.
    pub fn weight_count(inputs: usize, outputs: usize) -> usize {
        inputs.saturating_mul(outputs.next_multiple_of(PADDED_TO))
    }

    /// The pieces of the stored weights, given `weights` that are ordered by input, then output.
    ///
    /// They are stored by block of 64 outputs, input, and output. The last block is padded to a multiple of 16.
    pub fn lay_out(weights: &[f32], outputs: usize) -> impl Iterator<Item = &[f32]> {
        (0..outputs).step_by(BLOCK).flat_map(move |first| {
            let width = BLOCK.min(outputs - first);
            let zeros = &[0.0; PADDED_TO][..width.next_multiple_of(PADDED_TO) - width];
            weights.chunks(outputs).flat_map(move |row| [&row[first..][..width], zeros])
        })
    }
}

impl Operate for Dense {
    fn kind(&self) -> String {
        "dense".into()
    }

    fn check(&self) -> Result<(), Error> {
        kernels::Dense::check(&grids(&self.output, &self.input, None))?;
        self.weights.require_len(Self::weight_count(self.input.channels.count(), self.output.channels.count()))?;
        self.bias.require_len(self.output.channels.count())
    }

    fn footprint(&self) -> Footprint<'_> {
        Footprint {
            operands: Access::row_by_row(&self.output, &self.input).into(),
            samples: None,
            constants: vec![self.weights, self.bias],
            packed_floats: self.weights.len,
        }
    }

    fn cost(&self, rows: usize) -> Cost {
        Cost::of_multiply_adds(&[rows, self.input.channels.count(), self.output.channels.count()])
    }

    fn state(&self) -> State {
        State::Independent(1)
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let (constants, weights) = (preparation.constants.clone(), self.weights);
        constants.weights(weights)?;
        let (grids, bias) = (grids(&self.output, &self.input, None), constants.floats(self.bias)?);
        let kernel = kernels::Dense::new(preparation.isa, &grids, &bias, self.activation.for_kernels())?;
        let (scratch_len, outputs) = (kernel.scratch_len(), self.output.channels.count());
        let part = Arc::new(move |call: Call<'_>, outputs| {
            kernel.run_outputs(constants.stored(weights).expect("the weights were verified"), call, outputs);
        });
        let whole = Arc::clone(&part);
        let prepared = Prepared::new(scratch_len, move |call, _| whole(call, 0..outputs));
        Ok(prepared.in_blocks(kernels::BLOCK, move |call, outputs| part(call, outputs)))
    }
}
