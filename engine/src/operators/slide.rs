//! Moving the rows that are still needed to the start of their buffer.

use corehum_kernels::network::Reach;
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State};
use super::operand::Operand;
use crate::error::Error;

/// Moves whole rows, which may overlap their old place.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Slide {
    /// Their new place, with one pixel in a row.
    pub output: Operand,
    /// Their old place, which is laid out alike.
    pub input: Operand,
}

impl Operate for Slide {
    fn kind(&self) -> String {
        "slide".into()
    }

    fn check(&self) -> Result<(), Error> {
        self.output.require_dense([1, self.input.row_stride])?;
        self.input.require_dense(self.output.size())
    }

    fn footprint(&self) -> Footprint<'_> {
        Footprint::only([
            Access::new("output", &self.output, Mode::Write, Reach::SAME_ROW),
            Access::new("input", &self.input, Mode::Move, Reach::SAME_ROW),
        ])
    }

    fn cost(&self, _: usize) -> Cost {
        Cost::MOVES_ONLY
    }

    fn state(&self) -> State {
        // A later row may land where an earlier one was.
        State::Carried
    }

    fn prepare(&self, _: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let row_len = self.input.row_stride;
        Ok(Prepared::new(0, move |call, _| {
            let source = call.offsets[1];
            call.memory.copy_within(source..source + call.rows * row_len, call.offsets[0]);
        }))
    }
}
