//! Scaled dot-product attention.

use std::ops::RangeInclusive;

use corehum_kernels::network::Reach;
use corehum_kernels::network::attention::{self as kernels, Heads};
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State, product};
use super::operand::{ALIGNMENT, Operand, grids};
use crate::error::Error;
use crate::limits;

/// Gives each query the mean of the values, weighted by the softmax of its scaled products with the keys.
///
/// Each row of an operand is a head, with a pixel for each token.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attention {
    /// The result.
    pub output: Operand,
    /// One pixel for each of the result's.
    pub queries: Operand,
    /// With as many channels as the queries.
    pub keys: Operand,
    /// One pixel for each key.
    pub values: Operand,
    /// Multiplies the products before the softmax.
    pub scale: f32,
}

impl Attention {
    /// The scales that it takes.
    pub const SCALES: RangeInclusive<f32> = kernels::Attention::SCALES;

    fn heads(&self) -> Heads {
        Heads { grids: grids(&self.output, &self.queries, Some(&self.keys)), values: self.values.grid() }
    }
}

impl Operate for Attention {
    fn kind(&self) -> String {
        "attention".into()
    }

    fn check(&self) -> Result<(), Error> {
        kernels::Attention::check(&self.heads(), self.scale)?;
        limits::SCRATCH_BYTES.check(self.heads().most_scratch().saturating_mul(size_of::<f32>()))
    }

    fn footprint(&self) -> Footprint<'_> {
        let reads = [("queries", &self.queries), ("keys", &self.keys), ("values", &self.values)]
            .map(|(name, operand)| Access::new(name, operand, Mode::Read, Reach::SAME_ROW));
        Footprint::only([Access::new("output", &self.output, Mode::Write, Reach::SAME_ROW)].into_iter().chain(reads))
    }

    fn cost(&self, rows: usize) -> Cost {
        let (queries, features) = (self.queries.width, self.keys.channels.count() + self.values.channels.count());
        Cost {
            multiply_adds: product(&[rows, queries, self.keys.width, features]),
            // The queries fill whole vectors, and each score takes an exponential.
            operations: product(&[rows, queries.next_multiple_of(ALIGNMENT), self.keys.width, features + 16]),
        }
    }

    fn state(&self) -> State {
        State::Independent(1)
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let kernel = kernels::Attention::new(preparation.isa, &self.heads(), self.scale)?;
        Ok(Prepared::new(kernel.scratch_len(), move |call, _| kernel.run(call)))
    }
}
