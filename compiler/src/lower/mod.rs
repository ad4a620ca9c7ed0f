//! From a graph's nodes to jobs: a plan's layers, with the places of their operands in buffers.

mod jobs;
mod layout;
mod lowering;
mod pieces;
mod storage;
mod store;

use corehum_engine::format::Constants;
pub use jobs::{Job, Lowered, Port};
pub use layout::{Axis, BufferId, Layout, Roles};
pub use lowering::{Lower, Lowering, Need, Site};
use storage::Storage;
pub use storage::{Border, NodeId, Padding, Place, View};
pub use store::{Int8Weights, Precision, Store, Storing};

use crate::error::Error;

/// Lowers the nodes at `sites`, and adds their weights to `constants`.
///
/// A rehearsal goes first. It collects the wishes that shape the buffers, and checks the limits before copying weights.
pub fn lower(
    sites: &[Site<'_>],
    outputs: &[(String, NodeId)],
    storing: Storing<'_>,
    constants: &mut Constants,
) -> Result<Lowered, Error> {
    let rehearsal = Lowering::run(sites, outputs, Storage::default(), Store::counting(storing))?;
    constants.reserve(rehearsal.store.bytes());
    let storage = Storage::granting(rehearsal.storage.wishes);
    Ok(Lowering::run(sites, outputs, storage, Store::filling(storing, constants))?.finish())
}
