//! The linear maps of a front end: mel banks, cosine transforms, derivatives, picks and resizes.

use std::ops::Range;

use corehum_kernels::signal::BandMatrix;
use serde::{Deserialize, Serialize};

use super::interface::{Cost, product};
use super::operand::ALIGNMENT;
use crate::constants::{Constant, Constants};
use crate::error::Error;

/// A linear map in which each output weighs one run of inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Matrix {
    /// The inputs of each output.
    pub runs: Vec<Range<usize>>,
    /// Their weights, run after run.
    pub weights: Constant,
}

impl Matrix {
    /// The cost of applying it to `vectors` vectors of inputs, `times` times over.
    pub(super) fn cost(&self, vectors: usize, times: usize) -> Cost {
        let terms = self.weights.len.saturating_add(self.runs.len());
        Cost {
            multiply_adds: product(&[self.weights.len, vectors, times]),
            operations: product(&[terms, vectors.div_ceil(ALIGNMENT), ALIGNMENT, times]),
        }
    }

    /// It may be kept in two orders.
    pub(super) fn packed_floats(&self) -> usize {
        self.weights.len.saturating_mul(2)
    }

    pub(super) fn prepare(&self, inputs: usize, constants: &Constants) -> Result<BandMatrix, Error> {
        let prepared = BandMatrix::new(inputs, &self.runs, &constants.floats(self.weights)?);
        prepared.ok_or_else(|| Error::Invalid("a matrix's runs do not match its input or its weights".into()))
    }
}
