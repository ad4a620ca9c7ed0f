//! The kernels of a neural network.
//!
//! Activations are channels-last [`Grid`]s inside one slice of memory, so a concatenation is an offset and a shuffle
//! is a table of addresses. Padding is stored in memory too, which leaves the kernels no edge cases.
//!
//! A [`LayerShape`] says what is computed, on which grids. [`Layer::new`] checks it and packs its weights for one
//! instruction set, and [`Layer::run`] computes any band of its rows. Those two hold all the bounds checks of this
//! module: the private kernels behind them work on raw pointers.

mod activation;
mod convolution;
mod copy;
mod cost;
mod dense;
mod depthwise;
mod direct;
mod elementwise;
mod epilogue;
mod filter;
mod grid;
mod layer;
mod lstm;
mod packing;
mod plane;
mod pooling;
mod shape;
mod softmax;
mod tile;
mod window;
mod winograd;

pub use activation::Activation;
pub use copy::copy_finite;
pub use dense::dense_layout;
pub use elementwise::Combine;
pub use grid::{Channels, Grid};
pub use layer::{Call, Layer, OVERREAD, Parameters, Weights};
pub use shape::{LayerShape, Operation, ShapeError};
pub use softmax::softmax;
pub use window::{Pool, Window};
