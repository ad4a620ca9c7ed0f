//! Measuring values against the largest of them.

use corehum_kernels::network::Reach;
use corehum_kernels::signal as kernels;
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State};
use super::operand::{Operand, slices};
use crate::error::Error;

/// Rewrites one row's values in terms of the largest.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Peak {
    /// What it reads and rewrites.
    pub values: Operand,
    /// Values further than this below the largest are raised to that level.
    pub depth: Option<f32>,
    /// Whether the largest is then subtracted.
    pub relative: bool,
}

impl Operate for Peak {
    fn kind(&self) -> String {
        "peak".into()
    }

    fn check(&self) -> Result<(), Error> {
        self.values.dense_size()?;
        Error::require(
            self.depth.is_none_or(|depth| (0.0..f32::INFINITY).contains(&depth)),
            "a depth is negative or not finite",
        )
    }

    fn footprint(&self) -> Footprint<'_> {
        Footprint::only([Access::new("values", &self.values, Mode::Update, Reach::ONE_ROW)])
    }

    fn cost(&self, _: usize) -> Cost {
        Cost::pass_over(&self.values, 1)
    }

    fn state(&self) -> State {
        State::Whole
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let (isa, len) = (preparation.isa, self.values.row_stride);
        let peak = kernels::Peak { depth: self.depth, relative: self.relative };
        Ok(Prepared::new(0, move |call, _| {
            let ([values], _) = slices(call, [len]);
            peak.apply(isa, values);
        }))
    }
}
