//! Writing padding, and clearing sums and states.

use corehum_kernels::network::Reach;
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State};
use super::operand::Operand;
use crate::error::Error;

/// Writes one value throughout.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fill {
    /// The result.
    pub output: Operand,
    /// The value.
    pub value: f32,
}

impl Operate for Fill {
    fn kind(&self) -> String {
        "fill".into()
    }

    fn check(&self) -> Result<(), Error> {
        Error::require(self.value.is_finite(), "its value is not finite")
    }

    fn footprint(&self) -> Footprint<'_> {
        Footprint::only([Access::new("output", &self.output, Mode::Write, Reach::SAME_ROW)])
    }

    fn cost(&self, _: usize) -> Cost {
        Cost::MOVES_ONLY
    }

    fn state(&self) -> State {
        State::Independent(1)
    }

    fn prepare(&self, _: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let (Operand { width, row_stride, pixel_stride, .. }, value) = (self.output.clone(), self.value);
        let channels = self.output.channels.count();
        Ok(Prepared::new(0, move |call, _| {
            for row in 0..call.rows {
                for pixel in 0..width {
                    call.memory[call.offsets[0] + row * row_stride + pixel * pixel_stride..][..channels].fill(value);
                }
            }
        }))
    }
}
