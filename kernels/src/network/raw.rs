//! Kernels that hold raw pointers, and so are not safe to run.

use crate::Isa;
use crate::simd::{Kernel, Simd};

/// Like [`Kernel`], for work whose pointers someone must vouch for.
pub trait RawKernel {
    /// Does the work. Implementations must be `#[inline(always)]`.
    ///
    /// # Safety
    /// The pointers must be valid as the implementing type states.
    unsafe fn run<S: Simd>(self, simd: S);
}

/// Runs `kernel`, compiled for `isa`.
///
/// # Safety
/// As for [`RawKernel::run`].
#[inline(always)]
pub unsafe fn dispatch(isa: Isa, kernel: impl RawKernel) {
    isa.dispatch(Vouched(kernel));
}

/// Runs `kernel` in a function, and so with a register allocation, of its own.
///
/// # Safety
/// As for [`RawKernel::run`].
#[inline(never)]
pub unsafe fn call_apart<S: Simd>(simd: S, kernel: impl RawKernel) {
    simd.vectorize(Vouched(kernel));
}

struct Vouched<K>(K);

impl<K: RawKernel> Kernel for Vouched<K> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        // SAFETY: only the two unsafe functions above make one of these.
        unsafe { self.0.run(simd) }
    }
}
