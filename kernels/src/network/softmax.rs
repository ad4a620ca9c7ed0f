//! Softmax.

use crate::simd::{Kernel, Simd, Vector};
use crate::{Isa, math};

/// Replaces `values` by their softmax.
pub fn softmax(isa: Isa, values: &mut [f32]) {
    isa.dispatch(Softmax(values));
}

struct Softmax<'a>(&'a mut [f32]);

impl Kernel for Softmax<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let largest = simd.splat(self.0.iter().copied().fold(f32::NEG_INFINITY, f32::max));
        let mut total = simd.splat(0.0);
        for chunk in self.0.chunks_mut(S::LANES) {
            let exponential = math::limited_exp(simd, simd.load_or(chunk, f32::NEG_INFINITY) - largest, 1.0, 86.0);
            exponential.store(chunk);
            total = total + exponential;
        }
        let scale = total.sum().recip();
        self.0.iter_mut().for_each(|value| *value *= scale);
    }
}
