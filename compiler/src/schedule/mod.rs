//! Deciding when each job's rows are computed, and where its buffers lie.

pub mod arena;
mod bands;
pub mod lanes;
mod streaming;
mod windows;

use crate::Error;
use crate::lower::{Job, Lowered};

pub struct Schedule {
    /// Kernel calls, with places in the rows that each buffer keeps.
    pub steps: Vec<Job>,
    /// Steps in the side lane, then in the main lane. The rest follow both.
    pub lane_steps: [usize; 2],
    /// Floats that each buffer takes.
    pub buffer_lens: Vec<usize>,
}

/// Reorders the jobs into lanes, cuts them into bands, and adds the kernels that keep up borders and sliding buffers.
pub fn schedule(lowered: &mut Lowered<'_>) -> Result<Schedule, Error> {
    let sections = lanes::split(lowered);
    let streamed = streaming::choose(lowered, &sections);
    let bands = bands::order(lowered, &streamed, &sections)?;
    Ok(windows::place(lowered, &streamed, &bands))
}
