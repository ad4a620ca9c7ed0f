//! Products of two matrices that are both activations.

use corehum_kernels::network::{Grids, Reach, product as kernels};
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State};
use super::operand::{Operand, grids};
use crate::error::Error;

/// Multiplies matrices. Each row of an operand is one, whose own rows are the pixels and whose columns the channels.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Product {
    /// The result.
    pub output: Operand,
    /// The matrices on the left.
    pub input: Operand,
    /// The matrices on the right.
    pub other: Operand,
}

impl Product {
    fn grids(&self) -> Grids {
        grids(&self.output, &self.input, Some(&self.other))
    }
}

impl Operate for Product {
    fn kind(&self) -> String {
        "matmul".into()
    }

    fn check(&self) -> Result<(), Error> {
        Ok(kernels::Product::check(&self.grids())?)
    }

    fn footprint(&self) -> Footprint<'_> {
        let other = Access::new("other", &self.other, Mode::Read, Reach::SAME_ROW);
        Footprint::only(Access::row_by_row(&self.output, &self.input).into_iter().chain([other]))
    }

    fn cost(&self, rows: usize) -> Cost {
        Cost::of_multiply_adds(&[rows, self.output.width, self.other.width, self.other.channels.count()])
    }

    fn state(&self) -> State {
        State::Independent(1)
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let kernel = kernels::Product::new(preparation.isa, &self.grids())?;
        Ok(Prepared::new(0, move |call, _| kernel.run(call)))
    }
}
