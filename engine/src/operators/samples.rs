//! The window as a tensor.

use corehum_kernels::network::Reach;
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State};
use super::operand::{Operand, slices};
use super::waveform::Waveform;
use crate::error::Error;

/// Copies the window into a row of one pixel.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Samples {
    /// The result.
    pub output: Operand,
    /// What it reads.
    pub waveform: Waveform,
}

impl Operate for Samples {
    fn kind(&self) -> String {
        "samples".into()
    }

    fn check(&self) -> Result<(), Error> {
        self.waveform.check()?;
        self.output.require_dense([1, self.waveform.len])
    }

    fn footprint(&self) -> Footprint<'_> {
        let output = Access::new("output", &self.output, Mode::Write, Reach::ONE_ROW);
        Footprint { samples: Some(self.waveform.len), ..Footprint::only([output]) }
    }

    fn cost(&self, _: usize) -> Cost {
        Cost::pass_over(&self.output, 1)
    }

    fn state(&self) -> State {
        State::Whole
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let (isa, conditioning) = (preparation.isa, self.waveform.conditioning());
        Ok(Prepared::new(0, move |call, samples| {
            let ([output], _) = slices(call, [samples.len()]);
            conditioning.apply(isa, samples, output);
        }))
    }
}
