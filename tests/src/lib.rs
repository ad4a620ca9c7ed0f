//! What the tests and fuzzers that cross corehum's crates share.

pub mod allocations;
pub mod footprints;
#[path = "../../kernels/tests/sweeps/guarded.rs"]
mod guarded;
pub mod hostile;
pub mod model;
pub mod onnx;
pub mod random_network;
