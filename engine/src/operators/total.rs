//! Sums over channels.

use corehum_kernels::network::total as kernels;
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Operate, Preparation, Prepared, State};
use super::operand::{Operand, grids};
use crate::error::Error;

/// Sums each pixel's channels into one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Total {
    /// The result.
    pub output: Operand,
    /// What it reads.
    pub input: Operand,
    /// Multiplies each sum.
    pub factor: f32,
}

impl Operate for Total {
    fn kind(&self) -> String {
        "channel mean".into()
    }

    fn check(&self) -> Result<(), Error> {
        Ok(kernels::Total::check(&grids(&self.output, &self.input, None))?)
    }

    fn footprint(&self) -> Footprint<'_> {
        Footprint::only(Access::row_by_row(&self.output, &self.input))
    }

    fn cost(&self, rows: usize) -> Cost {
        Cost { multiply_adds: 0, operations: self.input.values(rows) }
    }

    fn state(&self) -> State {
        State::Independent(1)
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let kernel = kernels::Total::new(preparation.isa, &grids(&self.output, &self.input, None), self.factor)?;
        Ok(Prepared::new(0, move |call, _| kernel.run(call)))
    }
}
