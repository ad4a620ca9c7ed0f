//! The statistics of a group or instance normalisation.

use corehum_kernels::network::group_norm::{self as kernels, Groups};
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State};
use super::operand::{Operand, grids};
use crate::error::Error;
use crate::limits;

/// Gives each group of an image's channels a mean of zero and a variance of one.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GroupNorm {
    /// The result.
    pub output: Operand,
    /// What it reads.
    pub input: Operand,
    /// The rows of the image, all of which one step takes.
    pub rows: usize,
    /// How many groups the channels form.
    pub groups: usize,
    /// Is added to the variance.
    pub epsilon: f32,
}

impl GroupNorm {
    fn for_kernels(&self) -> Groups {
        Groups { rows: self.rows, count: self.groups, epsilon: self.epsilon }
    }
}

impl Operate for GroupNorm {
    fn kind(&self) -> String {
        "group norm".into()
    }

    fn check(&self) -> Result<(), Error> {
        kernels::GroupNorm::check(&grids(&self.output, &self.input, None), self.for_kernels())?;
        limits::SCRATCH_BYTES.check(2 * self.output.channels.count() * size_of::<f32>())
    }

    fn footprint(&self) -> Footprint<'_> {
        let reach = self.for_kernels().reach();
        Footprint::only([
            Access::new("output", &self.output, Mode::Write, reach),
            Access::new("input", &self.input, Mode::Read, reach),
        ])
    }

    fn cost(&self, _: usize) -> Cost {
        Cost::pass_over(&self.output, self.rows)
    }

    fn state(&self) -> State {
        State::Whole
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let grids = grids(&self.output, &self.input, None);
        let kernel = kernels::GroupNorm::new(preparation.isa, &grids, self.for_kernels())?;
        Ok(Prepared::new(kernel.scratch_len(), move |call, _| kernel.run(call)))
    }
}
