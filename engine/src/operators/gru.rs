//! The recurrent half of a GRU.

use corehum_kernels::network::gru as kernels;
use serde::{Deserialize, Serialize};

use super::interface::{Cost, Footprint, Operate, Preparation, Prepared, State};
use super::lstm::Lstm;
use crate::constants::Constant;
use crate::error::Error;

/// Takes one step of time for each row. A convolution has projected the inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gru {
    /// As for an LSTM, but that the gates are r, z and n, and that the state is the hidden one alone.
    pub recurrence: Lstm,
    /// Is added to the recurrent product of n before r scales it. The other biases are in the projection.
    pub bias: Constant,
}

impl Operate for Gru {
    fn kind(&self) -> String {
        self.recurrence.kind().replace("lstm", "gru")
    }

    fn check(&self) -> Result<(), Error> {
        kernels::Gru::check(&self.recurrence.grids())?;
        self.bias.require_len(self.recurrence.output.channels.count())?;
        self.recurrence.check_weights()
    }

    fn footprint(&self) -> Footprint<'_> {
        let mut footprint = self.recurrence.footprint();
        footprint.constants.push(self.bias);
        footprint
    }

    fn cost(&self, rows: usize) -> Cost {
        self.recurrence.cost(rows)
    }

    fn state(&self) -> State {
        State::Carried
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let (Self { recurrence, bias }, Preparation { isa, constants, .. }) = (self, preparation);
        let bias = constants.floats(*bias)?;
        let kernel = recurrence.with_weights(constants, |weights| {
            kernels::Gru::new(*isa, &recurrence.grids(), weights, &bias, recurrence.reverse)
        })?;
        Ok(Prepared::new(kernel.scratch_len(), move |call, _| kernel.run(call)))
    }
}
