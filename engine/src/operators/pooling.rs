//! Pooling, and sums over pixels.

use corehum_kernels::network::Reach;
use corehum_kernels::network::pooling as kernels;
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State};
use super::operand::{ALIGNMENT, Operand, grids};
use super::stencil::Pool;
use crate::error::Error;

/// Pools each channel alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pooling {
    /// The result.
    pub output: Operand,
    /// What it reads, with any padding.
    pub input: Operand,
    /// The reduction.
    pub pool: Pool,
}

impl Operate for Pooling {
    fn kind(&self) -> String {
        let kind = match self.pool {
            Pool::Max(_) => "max pool",
            Pool::Average(_) => "average pool",
            Pool::Sum(_) => "mean",
        };
        kind.into()
    }

    fn check(&self) -> Result<(), Error> {
        Ok(kernels::Pooling::check(&grids(&self.output, &self.input, None), self.pool.for_kernels())?)
    }

    fn footprint(&self) -> Footprint<'_> {
        let (stencil, channels) = (self.pool.stencil(), self.output.channels.count());
        let operands = [
            Access::new("output", &self.output, self.pool.mode(), Reach::SAME_ROW),
            Access::new("input", &self.input, Mode::Read, stencil.reach(0)),
        ];
        // An average is packed as a depthwise convolution.
        let packed_floats = stencil.area().saturating_add(1).saturating_mul(channels.next_multiple_of(ALIGNMENT));
        Footprint { packed_floats, ..Footprint::only(operands) }
    }

    fn cost(&self, rows: usize) -> Cost {
        Cost {
            multiply_adds: 0,
            operations: self.output.values(rows).saturating_mul(self.pool.stencil().area() as u64),
        }
    }

    fn state(&self) -> State {
        State::Independent(1)
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let grids = grids(&self.output, &self.input, None);
        let kernel = kernels::Pooling::new(preparation.isa, &grids, self.pool.for_kernels())?;
        Ok(Prepared::new(0, move |call, _| kernel.run(call)))
    }
}
