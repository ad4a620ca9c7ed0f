//! Constant tensors.

use corehum_kernels::network::Reach;
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State};
use super::operand::Operand;
use crate::constants::Constant;
use crate::error::Error;

/// Writes constants into a row of one pixel.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Load {
    /// The result.
    pub output: Operand,
    /// One for each channel.
    pub values: Constant,
}

impl Operate for Load {
    fn kind(&self) -> String {
        "constant".into()
    }

    fn check(&self) -> Result<(), Error> {
        self.output.require_dense([1, self.values.len])
    }

    fn footprint(&self) -> Footprint<'_> {
        Footprint {
            operands: vec![Access::new("output", &self.output, Mode::Write, Reach::ONE_ROW)],
            samples: None,
            constants: vec![self.values],
            packed_floats: self.values.len,
        }
    }

    fn cost(&self, _: usize) -> Cost {
        Cost::MOVES_ONLY
    }

    fn state(&self) -> State {
        State::Whole
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let values = preparation.constants.floats(self.values)?.into_owned();
        Ok(Prepared::new(0, move |call, _| call.memory[call.offsets[0]..][..values.len()].copy_from_slice(&values)))
    }
}
