//! Exchanging a stage's rows and columns.

use corehum_kernels::signal::transpose;
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Operate, Preparation, Prepared, State};
use super::operand::{Operand, row_pairs};
use crate::error::Error;

/// Transposes each matrix of a stage.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transpose {
    /// The result.
    pub output: Operand,
    /// What it reads.
    pub input: Operand,
}

impl Operate for Transpose {
    fn kind(&self) -> String {
        "transpose".into()
    }

    fn check(&self) -> Result<(), Error> {
        let [rows, columns] = self.input.dense_size()?;
        self.output.require_dense([columns, rows])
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
            row_pairs(call, lens).for_each(|(output, input)| transpose(isa, input, columns, output));
        }))
    }
}
