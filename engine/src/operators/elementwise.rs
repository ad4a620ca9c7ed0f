//! Arithmetic on each value alone.

use corehum_kernels::network::Reach;
use corehum_kernels::network::elementwise::{self as kernels, Formula};
use serde::{Deserialize, Serialize};

use super::activation::Activation;
use super::interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State};
use super::operand::{Operand, grids};
use crate::error::Error;

/// Combines the input with another operand, scales, shifts and activates.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Elementwise {
    /// The result.
    pub output: Operand,
    /// What it reads.
    pub input: Operand,
    /// The second operand. If it has one channel, that serves all channels.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other: Option<Operand>,
    /// How `other` comes in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub combine: Option<Combine>,
    /// Multiplies every value.
    pub scale: f32,
    /// Is added to every value.
    pub shift: f32,
    /// Applied last.
    pub activation: Activation,
}

/// How two operands make one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Combine {
    /// Their sum.
    Add,
    /// Their product.
    Multiply,
}

impl Operate for Elementwise {
    fn kind(&self) -> String {
        "elementwise".into()
    }

    fn check(&self) -> Result<(), Error> {
        Ok(kernels::Elementwise::check(&grids(&self.output, &self.input, self.other.as_ref()))?)
    }

    fn footprint(&self) -> Footprint<'_> {
        let other = self.other.iter().map(|other| Access::new("other", other, Mode::Read, Reach::SAME_ROW));
        Footprint::only(Access::row_by_row(&self.output, &self.input).into_iter().chain(other))
    }

    fn cost(&self, rows: usize) -> Cost {
        Cost { multiply_adds: 0, operations: self.output.values(rows) }
    }

    fn state(&self) -> State {
        State::Independent(1)
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let combine = self.combine.map(|combine| match combine {
            Combine::Add => kernels::Combine::Add,
            Combine::Multiply => kernels::Combine::Multiply,
        });
        let formula =
            Formula { combine, scale: self.scale, shift: self.shift, activation: self.activation.for_kernels() };
        let grids = grids(&self.output, &self.input, self.other.as_ref());
        let kernel = kernels::Elementwise::new(preparation.isa, &grids, formula)?;
        Ok(Prepared::new(0, move |call, _| kernel.run(call)))
    }
}
