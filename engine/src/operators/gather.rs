//! Copying.

use corehum_kernels::network::copy as kernels;
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Operate, Preparation, Prepared, State};
use super::operand::{Operand, grids};
use crate::error::Error;

/// Copies its input, and brings scattered channels side by side.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gather {
    /// The result.
    pub output: Operand,
    /// What it reads.
    pub input: Operand,
}

impl Operate for Gather {
    fn kind(&self) -> String {
        "copy".into()
    }

    fn check(&self) -> Result<(), Error> {
        Ok(kernels::Gather::check(&grids(&self.output, &self.input, None))?)
    }

    fn footprint(&self) -> Footprint<'_> {
        Footprint::only(Access::row_by_row(&self.output, &self.input))
    }

    fn cost(&self, _: usize) -> Cost {
        Cost::MOVES_ONLY
    }

    fn state(&self) -> State {
        State::Independent(1)
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let kernel = kernels::Gather::new(preparation.isa, &grids(&self.output, &self.input, None))?;
        Ok(Prepared::new(0, move |call, _| kernel.run(call)))
    }
}
