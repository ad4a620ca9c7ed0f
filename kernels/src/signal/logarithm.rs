//! Logarithmic scales.

use super::extremes;
use super::square::{Group, Pointwise};
use crate::simd::{Kernel, Simd, Vector};
use crate::{Isa, math};

/// `scale · ln(max(x + offset, floor))`.
#[derive(Clone, Copy, Debug)]
pub struct Logarithm {
    /// Added first.
    pub offset: f32,
    /// The least argument, which must be a positive normal number.
    pub floor: f32,
    /// From nepers to the unit that is wanted.
    pub scale: f32,
}

impl Logarithm {
    /// Replaces `values` by their logarithms.
    pub fn apply(self, isa: Isa, values: &mut [f32]) {
        isa.dispatch(InPlace(self, values));
    }
}

/// Measures values against the largest of them.
#[derive(Clone, Copy, Debug)]
pub struct Peak {
    /// Values further than this below the largest are raised to that level.
    pub depth: Option<f32>,
    /// Whether the largest is then subtracted.
    pub relative: bool,
}

impl Peak {
    /// Rewrites `values`, which must not be empty.
    pub fn apply(self, isa: Isa, values: &mut [f32]) {
        let [_, largest] = extremes(isa, values);
        let floor = self.depth.map_or(f32::MIN, |depth| largest - depth);
        isa.dispatch(InPlace(Raise { floor, origin: largest * f32::from(self.relative) }, values));
    }
}

#[derive(Clone, Copy)]
struct Raise {
    floor: f32,
    origin: f32,
}

impl Pointwise for Logarithm {
    #[inline(always)]
    fn of<S: Simd>(self, simd: S, mut values: Group<S>) -> Group<S> {
        for value in &mut values {
            *value = (*value + simd.splat(self.offset)).max(simd.splat(self.floor));
        }
        math::scaled_ln(simd, values, self.scale)
    }
}

impl Pointwise for Raise {
    #[inline(always)]
    fn of<S: Simd>(self, simd: S, mut values: Group<S>) -> Group<S> {
        for value in &mut values {
            *value = value.max(simd.splat(self.floor)) - simd.splat(self.origin);
        }
        values
    }
}

struct InPlace<'a, F>(F, &'a mut [f32]);

impl<F: Pointwise> Kernel for InPlace<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let mut blocks = self.1.chunks_exact_mut(4 * S::LANES);
        for block in &mut blocks {
            let mut group = [simd.splat(0.0); 4];
            for (index, vector) in group.iter_mut().enumerate() {
                *vector = simd.load(&block[index * S::LANES..]);
            }
            for (index, vector) in self.0.of(simd, group).iter().enumerate() {
                vector.store(&mut block[index * S::LANES..]);
            }
        }
        for chunk in blocks.into_remainder().chunks_mut(S::LANES) {
            self.0.of(simd, [simd.load_or(chunk, 0.0); 4])[0].store(chunk);
        }
    }
}
