//! The recurrent half of an LSTM.

use corehum_kernels::network::{Grids, Recurrent, ShapeError, lstm as kernels};
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State};
use super::operand::{ALIGNMENT, Operand, grids};
use super::quantisation::Quantisation;
use crate::constants::{Constant, Constants};
use crate::error::Error;

/// Takes one step of time for each row. A convolution has projected the inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lstm {
    /// The hidden state after each step.
    pub output: Operand,
    /// The projected inputs of each step, for the gates i, f, g and o.
    pub gates: Operand,
    /// The hidden and then the cell state, which last from one step of the plan to the next.
    pub state: Operand,
    /// Ordered by hidden unit, then gate.
    pub weights: Constant,
    /// Present if the weights are int8.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quantisation: Option<Quantisation>,
    /// Whether the last row comes first.
    pub reverse: bool,
}

impl Lstm {
    pub(super) fn grids(&self) -> Grids {
        grids(&self.output, &self.gates, Some(&self.state))
    }

    pub(super) fn check_weights(&self) -> Result<(), Error> {
        self.weights.require_len(self.gates.channels.count() * self.output.channels.count())
    }

    /// Makes a kernel from the weights, in whichever form they are stored.
    pub(super) fn with_weights<Kernel>(
        &self,
        constants: &Constants,
        make: impl FnOnce(Recurrent<'_>) -> Result<Kernel, ShapeError>,
    ) -> Result<Kernel, Error> {
        Ok(match &self.quantisation {
            Some(quantisation) => make(Recurrent::Quantised(quantisation.of(self.weights, constants)?))?,
            None => make(Recurrent::Floats(&constants.floats(self.weights)?))?,
        })
    }
}

impl Operate for Lstm {
    fn kind(&self) -> String {
        if self.quantisation.is_some() { "int8 lstm" } else { "lstm" }.into()
    }

    fn check(&self) -> Result<(), Error> {
        kernels::Lstm::check(&self.grids())?;
        self.check_weights()
    }

    fn footprint(&self) -> Footprint<'_> {
        let [output, gates, state] = kernels::Lstm::REACHES;
        let operands = vec![
            Access::new("output", &self.output, Mode::Write, output),
            Access::new("gates", &self.gates, Mode::Read, gates),
            Access::new("state", &self.state, Mode::Update, state),
        ];
        let packed_floats =
            self.gates.channels.count().saturating_mul(self.output.channels.count().next_multiple_of(ALIGNMENT));
        let constants = [self.weights].into_iter().chain(self.quantisation.iter().flat_map(Quantisation::constants));
        Footprint { operands, samples: None, constants: constants.collect(), packed_floats }
    }

    fn cost(&self, rows: usize) -> Cost {
        Cost::of_multiply_adds(&[rows, self.weights.len])
    }

    fn state(&self) -> State {
        State::Carried
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let make = |weights: Recurrent<'_>| kernels::Lstm::new(preparation.isa, &self.grids(), weights, self.reverse);
        let kernel = self.with_weights(preparation.constants, make)?;
        Ok(Prepared::new(kernel.scratch_len(), move |call, _| kernel.run(call)))
    }
}
