//! The statistics of a layer normalisation.

use corehum_kernels::network::normalise::{Norm, Normalisation};
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Operate, Preparation, Prepared, State};
use super::operand::{Operand, grids};
use crate::error::Error;

/// Gives each pixel's channels a mean of zero and a variance of one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Standardise {
    /// The result.
    pub output: Operand,
    /// What it reads.
    pub input: Operand,
    /// Is added to the variance.
    pub epsilon: f32,
}

impl Operate for Standardise {
    fn kind(&self) -> String {
        "layer norm".into()
    }

    fn check(&self) -> Result<(), Error> {
        Normalisation::check(&grids(&self.output, &self.input, None))?;
        Error::require((0.0..f32::INFINITY).contains(&self.epsilon), "its epsilon is negative or not finite")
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
        let grids = grids(&self.output, &self.input, None);
        let kernel = Normalisation::new(preparation.isa, &grids, Norm::Standardise(self.epsilon))?;
        Ok(Prepared::new(0, move |call, _| kernel.run(call)))
    }
}
