//! What the int8 weights of a layer stand for.

use corehum_kernels::network::{Quantised, Weights};
use serde::{Deserialize, Serialize};

use crate::constants::{Constant, Constants};
use crate::error::Error;

/// How a layer with int8 weights rounds its inputs and scales its sums. All three constants are f32.
///
/// An input `x` becomes the integer nearest to `x / step + zero`, by the step and the zero of its channel. If that
/// leaves −128…127, the whole row takes wider steps. A weight `w`, from −127 to 127, stands for `w * scale / step`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quantisation {
    /// One for each output channel.
    pub scales: Constant,
    /// One for each input channel, above zero.
    pub steps: Constant,
    /// One for each input channel: a whole number, of at most a million either way.
    pub zeros: Constant,
}

impl Quantisation {
    pub(super) fn constants(&self) -> [Constant; 3] {
        [self.scales, self.steps, self.zeros]
    }

    /// `weights` with what they stand for. The kernel checks their lengths.
    pub(super) fn of<'a>(&self, weights: Constant, constants: &'a Constants) -> Result<Quantised<'a>, Error> {
        let floats = |constant| match constants.weights(constant)? {
            Weights::F32(values) => Ok(values),
            Weights::F16(_) => Err(Error::Invalid("the scales of int8 weights are in half precision".into())),
        };
        let [scales, steps, zeros] = self.constants().map(floats);
        Ok(Quantised { values: constants.integers(weights)?, scales: scales?, steps: steps?, zeros: zeros? })
    }
}
