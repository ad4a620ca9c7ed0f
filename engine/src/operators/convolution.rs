//! Convolutions of every kind, with what can be fused into them.

use corehum_kernels::network::Grids;
use corehum_kernels::network::convolution::{self as kernels, Geometry, Parameters};
use serde::{Deserialize, Serialize};

use super::activation::Activation;
use super::interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State, product};
use super::operand::Operand;
use super::stencil::{Pool, Stencil};
use crate::constants::Constant;
use crate::error::Error;

/// Convolves, adds the bias and the residual, activates, then pools.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Convolution {
    /// The result.
    pub output: Operand,
    /// What it reads, with any padding.
    pub input: Operand,
    /// Added to each convolved pixel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub residual: Option<Operand>,
    /// Ordered by stencil row, stencil column, input channel within the group, and output channel.
    pub weights: Constant,
    /// One for each output channel.
    pub bias: Constant,
    /// The filter's taps.
    pub stencil: Stencil,
    /// Independent groups of channels.
    pub groups: usize,
    /// Applied before any pooling.
    pub activation: Activation,
    /// Applied last. No two of its output rows may share a convolved row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pool: Option<Pool>,
}

impl Convolution {
    pub(super) fn geometry(&self) -> Geometry {
        Geometry { stencil: self.stencil.for_kernels(), groups: self.groups, pool: self.pool.map(Pool::for_kernels) }
    }

    pub(super) fn grids(&self) -> Grids {
        super::operand::grids(&self.output, &self.input, self.residual.as_ref())
    }
}

impl Operate for Convolution {
    fn kind(&self) -> String {
        let kind = match self.groups {
            1 => "conv",
            groups if groups == self.output.channels.count() => "depthwise",
            _ => "grouped conv",
        };
        format!("{kind} {}x{}", self.stencil.size[0], self.stencil.size[1])
    }

    fn check(&self) -> Result<(), Error> {
        self.geometry().check(&self.grids())?;
        let (inputs, outputs) = (self.input.channels.count(), self.output.channels.count());
        self.weights.require_len(self.geometry().weight_count(inputs, outputs))?;
        self.bias.require_len(outputs)
    }

    fn footprint(&self) -> Footprint<'_> {
        let [output, input, convolved] = self.geometry().reaches();
        let mut operands = vec![
            Access::new("output", &self.output, self.pool.map_or(Mode::Write, Pool::mode), output),
            Access::new("input", &self.input, Mode::Read, input),
        ];
        operands.extend(self.residual.iter().map(|residual| Access::new("residual", residual, Mode::Read, convolved)));
        let packed_floats = self.geometry().packed_floats(self.input.channels.count(), self.output.channels.count());
        Footprint { operands, samples: None, constants: vec![self.weights, self.bias], packed_floats }
    }

    fn cost(&self, rows: usize) -> Cost {
        let [.., convolved] = self.geometry().reaches();
        let multiply_adds = product(&[convolved.rows(rows), self.stencil.fits(1, self.input.width), self.weights.len]);
        let pooling = self.output.values(rows).saturating_mul(self.pool.map_or(0, |pool| pool.stencil().area()) as u64);
        Cost { multiply_adds, operations: multiply_adds.saturating_add(pooling) }
    }

    fn state(&self) -> State {
        State::Independent(self.geometry().preferred_rows(&self.input.grid(), self.output.channels.count()))
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let Preparation { isa, constants, spare_floats } = preparation;
        let (weights, bias) = (constants.floats(self.weights)?, constants.floats(self.bias)?);
        let parameters = Parameters { weights: &weights, bias: &bias, activation: self.activation.for_kernels() };
        let kernel = kernels::Convolution::new(*isa, &self.grids(), self.geometry(), parameters, spare_floats)?;
        Ok(Prepared::new(kernel.scratch_len(), move |call, _| kernel.run(call)))
    }
}
