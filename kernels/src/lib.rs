//! SIMD kernels for NEON, AVX2 and AVX-512, with a portable set for every other CPU.
//!
//! A kernel is written once, generic over [`simd::Simd`], and an [`Isa`] picks its instruction set at run time.
//! Preparing a kernel may allocate, to pack its constants for that instruction set. Running one never does, and
//! every safe function checks its lengths before any raw pointer is used.

#![allow(unsafe_code)]

// Lengths are checked to be at most 2²⁸, and the proof that sums and products of those cannot wrap needs 64 bits.
#[cfg(not(target_pointer_width = "64"))]
compile_error!("corehum needs a 64-bit target; on a Raspberry Pi, use the 64-bit operating system");

mod aligned;
pub mod distance;
mod dot;
mod float_mode;
mod isa;
pub mod math;
pub mod network;
pub mod signal;
pub mod simd;

pub use aligned::{ALIGNMENT, AlignedFloats};
pub use float_mode::FlushDenormals;
pub use isa::{Isa, IsaError};

#[cfg(doctest)]
#[doc = include_str!("../../docs/extending.md")]
struct TheManualsKernel;
