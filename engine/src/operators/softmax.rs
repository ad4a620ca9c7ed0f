//! Softmax.

use corehum_kernels::network::normalise::{Norm, Normalisation};
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Operate, Preparation, Prepared, State};
use super::operand::{Operand, grids};
use crate::error::Error;

/// The softmax over each pixel's channels.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Softmax {
    /// The result.
    pub output: Operand,
    /// What it reads.
    pub input: Operand,
}

impl Operate for Softmax {
    fn kind(&self) -> String {
        "softmax".into()
    }

    fn check(&self) -> Result<(), Error> {
        Ok(Normalisation::check(&grids(&self.output, &self.input, None))?)
    }

    fn footprint(&self) -> Footprint<'_> {
        Footprint::only(Access::row_by_row(&self.output, &self.input))
    }

    fn cost(&self, rows: usize) -> Cost {
        Cost::pass_over(&self.output, rows)
    }

    fn state(&self) -> State {
        State::Independent(1)
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let kernel = Normalisation::new(preparation.isa, &grids(&self.output, &self.input, None), Norm::Softmax)?;
        Ok(Prepared::new(0, move |call, _| kernel.run(call)))
    }
}
