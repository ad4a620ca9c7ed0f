//! What the tests that cross corehum's crates share: models made in memory, and a counting allocator.

pub mod allocations;
pub mod model;
pub mod random_network;
