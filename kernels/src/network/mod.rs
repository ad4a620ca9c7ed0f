//! The kernels of a neural network.
//!
//! Activations are channels-last [`Grid`]s inside one slice of memory, so a concatenation is an offset and a shuffle
//! is a table of addresses. Padding is stored in memory too, which leaves the kernels no edge cases.
//!
//! Each public module holds one kernel, and all have the same life. `check` says whether some [`Grids`] suit it, `new`
//! checks them again and packs any weights for one instruction set, and `run` computes any band of rows once the
//! [`Call`] has proved to lie in its memory. Only the private code behind those checks works on raw pointers.

mod activation;
pub mod attention;
mod call;
mod combine;
pub mod convolution;
pub mod copy;
pub mod dense;
mod depthwise;
mod direct;
pub mod elementwise;
mod epilogue;
mod feedback;
mod functions;
mod gates;
mod grid;
pub mod group_norm;
pub mod gru;
mod integer;
pub mod lstm;
pub mod normalise;
mod packing;
mod patches;
mod plane;
pub mod pooling;
pub mod product;
mod raw;
mod stencil;
mod tile;
pub mod total;
mod transpose;
mod unpacked;
mod weights;
mod winograd;

pub use activation::Activation;
pub use call::{Call, OVERREAD, Reach};
pub use feedback::Recurrent;
pub use grid::{Channels, Grid, Grids, ShapeError};
pub use integer::{MOST_PRODUCTS, Quantised};
pub use stencil::Stencil;
pub use weights::Weights;
