//! Logarithmic scales.

use corehum_kernels::network::Reach;
use corehum_kernels::signal as kernels;
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State};
use super::operand::{Operand, slices};
use crate::error::Error;

/// Replaces values by their logarithms.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Logarithm {
    /// What it reads and rewrites.
    pub values: Operand,
    /// The formula.
    pub scale: LogScale,
}

/// `scale · ln(max(x + offset, floor))`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LogScale {
    /// Added first.
    pub offset: f32,
    /// The least argument, which must be a positive normal number.
    pub floor: f32,
    /// From nepers to the unit that is wanted.
    pub scale: f32,
}

impl LogScale {
    pub(super) fn check(self) -> Result<(), Error> {
        let Self { offset, floor, scale } = self;
        let usable = offset.is_finite() && scale.is_finite() && floor.is_normal() && floor > 0.0;
        Error::require(usable, "a logarithm needs finite constants and a positive floor")
    }

    pub(super) fn for_kernels(self) -> kernels::Logarithm {
        kernels::Logarithm { offset: self.offset, floor: self.floor, scale: self.scale }
    }
}

impl Operate for Logarithm {
    fn kind(&self) -> String {
        "log".into()
    }

    fn check(&self) -> Result<(), Error> {
        self.values.dense_size()?;
        self.scale.check()
    }

    fn footprint(&self) -> Footprint<'_> {
        Footprint::only([Access::new("values", &self.values, Mode::Update, Reach::SAME_ROW)])
    }

    fn cost(&self, rows: usize) -> Cost {
        Cost::pass_over(&self.values, rows)
    }

    fn state(&self) -> State {
        State::Independent(1)
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let (isa, logarithm, len) = (preparation.isa, self.scale.for_kernels(), self.values.row_stride);
        Ok(Prepared::new(0, move |call, _| {
            let ([values], _) = slices(call, [len]);
            logarithm.apply(isa, values);
        }))
    }
}
