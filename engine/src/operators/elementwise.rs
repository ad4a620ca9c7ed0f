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
    /// What it reads. If it has one channel, that serves all channels.
    pub input: Operand,
    /// The second operand, which may also have one channel.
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
    /// The first less the second.
    Subtract,
    /// Their product.
    Multiply,
    /// The first over the second.
    Divide,
    /// The larger.
    Maximum,
    /// The smaller.
    Minimum,
    /// The first to the power of the second.
    Power,
    /// 1 if the first is less than the second, else 0.
    Less,
    /// 1 unless the first is greater than the second, else 0.
    LessOrEqual,
    /// 1 if they are equal, else 0.
    Equal,
    /// The first, or 0 where the second is 0, even if the first is NaN there.
    Mask,
}

impl Combine {
    /// The textbook formula in double precision.
    pub fn exact(self, first: f64, second: f64) -> f64 {
        self.for_kernels().exact(first, second)
    }

    fn for_kernels(self) -> kernels::Combine {
        match self {
            Self::Add => kernels::Combine::Add,
            Self::Subtract => kernels::Combine::Subtract,
            Self::Multiply => kernels::Combine::Multiply,
            Self::Divide => kernels::Combine::Divide,
            Self::Maximum => kernels::Combine::Maximum,
            Self::Minimum => kernels::Combine::Minimum,
            Self::Power => kernels::Combine::Power,
            Self::Less => kernels::Combine::Less,
            Self::LessOrEqual => kernels::Combine::LessOrEqual,
            Self::Equal => kernels::Combine::Equal,
            Self::Mask => kernels::Combine::Mask,
        }
    }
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
        let combine = self.combine.map(Combine::for_kernels);
        let formula =
            Formula { combine, scale: self.scale, shift: self.shift, activation: self.activation.for_kernels() };
        let grids = grids(&self.output, &self.input, self.other.as_ref());
        let kernel = kernels::Elementwise::new(preparation.isa, &grids, formula)?;
        Ok(Prepared::new(0, move |call, _| kernel.run(call)))
    }
}
