//! Deciding when each job's rows are computed, and where its buffers lie.

pub mod arena;
mod bands;
mod branches;
mod streaming;
mod upkeep;

pub use upkeep::Schedule;

use crate::error::Error;
use crate::lower::Lowered;

/// Reorders the jobs into branches, cuts them into bands, and adds the layers that keep up borders and sliding buffers.
pub fn schedule(lowered: &mut Lowered) -> Result<Schedule, Error> {
    let sections = branches::split(lowered);
    let streamed = streaming::choose(lowered, &sections);
    let bands = bands::order(lowered, &streamed, &sections)?;
    Ok(upkeep::place(lowered, &streamed, &bands))
}
