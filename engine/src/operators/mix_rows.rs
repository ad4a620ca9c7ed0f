//! Linear maps along a stage's rows.

use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Operate, Preparation, Prepared, State};
use super::matrix::Matrix;
use super::operand::{Operand, row_pairs};
use crate::error::Error;

/// Makes each row of a stage a weighted sum of the input's rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MixRows {
    /// The result.
    pub output: Operand,
    /// What it reads.
    pub input: Operand,
    /// The weights.
    pub matrix: Matrix,
}

impl Operate for MixRows {
    fn kind(&self) -> String {
        "mix rows".into()
    }

    fn check(&self) -> Result<(), Error> {
        let [_, columns] = self.input.dense_size()?;
        self.output.require_dense([self.matrix.runs.len(), columns])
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
        self.matrix.cost(self.input.channels.count(), rows)
    }

    fn state(&self) -> State {
        State::Independent(1)
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let (isa, lens) = (preparation.isa, [self.output.row_stride, self.input.row_stride]);
        let matrix = self.matrix.prepare(self.input.width, preparation.constants)?;
        Ok(Prepared::new(0, move |call, _| {
            row_pairs(call, lens).for_each(|(output, input)| matrix.mix_rows(isa, input, output));
        }))
    }
}
