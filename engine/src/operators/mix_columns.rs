//! Linear maps along a stage's columns.

use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Operate, Preparation, Prepared, State};
use super::matrix::Matrix;
use super::operand::{Operand, slices};
use crate::error::Error;

/// Makes each column of a stage a weighted sum of the input's columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MixColumns {
    /// The result.
    pub output: Operand,
    /// What it reads.
    pub input: Operand,
    /// The weights.
    pub matrix: Matrix,
}

impl Operate for MixColumns {
    fn kind(&self) -> String {
        "mix columns".into()
    }

    fn check(&self) -> Result<(), Error> {
        let [rows, _] = self.input.dense_size()?;
        self.output.require_dense([rows, self.matrix.runs.len()])
    }

    fn footprint(&self) -> Footprint<'_> {
        Footprint {
            operands: Access::row_by_row(&self.output, &self.input).into(),
            samples: None,
            constants: vec![self.matrix.weights],
            packed_floats: self.matrix.packed_floats(),
        }
    }

    fn cost(&self, rows: usize) -> Cost {
        self.matrix.cost(rows.saturating_mul(self.input.width), 1).and(Cost::pass_over(&self.input, rows))
    }

    fn state(&self) -> State {
        State::Independent(1)
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let (isa, lens) = (preparation.isa, [self.output.row_stride, self.input.row_stride]);
        let matrix = self.matrix.prepare(self.input.channels.count(), preparation.constants)?;
        Ok(Prepared::new(matrix.scratch_len(), move |call, _| {
            let ([output, input], scratch) = slices(call, lens);
            matrix.mix_columns(isa, input, output, scratch);
        }))
    }
}
