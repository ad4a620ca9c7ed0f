//! How features change from frame to frame.

use corehum_kernels::signal::dynamics;
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Operate, Preparation, Prepared, State};
use super::operand::{Operand, row_pairs};
use crate::error::Error;

/// Follows each row of a stage by its Δ and its ratio feature.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dynamics {
    /// The result.
    pub output: Operand,
    /// What it reads.
    pub input: Operand,
}

impl Operate for Dynamics {
    fn kind(&self) -> String {
        "dynamics".into()
    }

    fn check(&self) -> Result<(), Error> {
        let [rows, columns] = self.input.dense_size()?;
        self.output.require_dense([rows, 3 * columns])
    }

    fn footprint(&self) -> Footprint<'_> {
        Footprint::only(Access::row_by_row(&self.output, &self.input))
    }

    fn cost(&self, rows: usize) -> Cost {
        Cost::pass_over(&self.input, rows)
    }

    fn state(&self) -> State {
        State::Independent(1)
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let (isa, lens) = (preparation.isa, [self.output.row_stride, self.input.row_stride]);
        let columns = self.input.channels.count();
        Ok(Prepared::new(0, move |call, _| {
            row_pairs(call, lens).for_each(|(output, input)| dynamics(isa, input, columns, output));
        }))
    }
}
