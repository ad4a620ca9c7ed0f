//! Convolutions and linear layers with int8 weights.

use corehum_kernels::network::convolution::{self as kernels, QuantisedParameters};
use serde::{Deserialize, Serialize};

use super::convolution::Convolution;
use super::interface::{Cost, Footprint, Operate, Preparation, Prepared, State};
use super::operand::ALIGNMENT;
use super::quantisation::Quantisation;
use crate::error::Error;

/// A [`Convolution`] whose weights are int8. Its operands are floats, and it rounds its input as it goes.
///
/// A CPU that runs this layer faster in floats widens the weights as it loads them, and rounds nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IntegerConvolution {
    /// What it computes.
    pub convolution: Convolution,
    /// What its weights stand for.
    pub quantisation: Quantisation,
    /// Whether its input is one pixel in all, so that each weight is used once.
    pub has_one_pixel: bool,
}

impl IntegerConvolution {
    /// Whether any CPU runs `convolution` faster in integers. Its constants are not looked at.
    pub fn gains(convolution: &Convolution, has_one_pixel: bool) -> bool {
        let (geometry, grids) = (convolution.geometry(), convolution.grids());
        geometry.check(&grids).is_ok()
            && geometry.gains_from_integers(&grids.input, grids.output.channels.count(), has_one_pixel)
    }
}

impl Operate for IntegerConvolution {
    fn kind(&self) -> String {
        if self.has_one_pixel { "int8 dense".into() } else { format!("int8 {}", self.convolution.kind()) }
    }

    fn check(&self) -> Result<(), Error> {
        self.convolution.check()
    }

    fn footprint(&self) -> Footprint<'_> {
        let mut footprint = self.convolution.footprint();
        footprint.constants.extend(self.quantisation.constants());
        // Two tables repeat the input's channels until they fill four vectors evenly.
        let inputs = self.convolution.input.channels.count();
        footprint.packed_floats = footprint.packed_floats.saturating_add(inputs.saturating_mul(8 * ALIGNMENT));
        footprint
    }

    fn cost(&self, rows: usize) -> Cost {
        self.convolution.cost(rows)
    }

    fn state(&self) -> State {
        self.convolution.state()
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let (Preparation { isa, constants, spare_floats }, layer) = (preparation, &self.convolution);
        let (weights, bias) = (self.quantisation.of(layer.weights, constants)?, constants.floats(layer.bias)?);
        let (activation, has_one_pixel) = (layer.activation.for_kernels(), self.has_one_pixel);
        let parameters = QuantisedParameters { weights, bias: &bias, activation, has_one_pixel };
        let kernel = kernels::Convolution::quantised(*isa, &layer.grids(), layer.geometry(), parameters, spare_floats)?;
        Ok(Prepared::new(kernel.scratch_len(), move |call, _| kernel.run(call)))
    }
}
