//! The compiler, the engine and the network kernels together.

mod random;
