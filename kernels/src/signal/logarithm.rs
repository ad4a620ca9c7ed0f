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

    /// The function on vectors. Unless it is `FLOORED`, no argument may fall below the floor.
    #[inline(always)]
    pub(super) fn on<S: Simd, const FLOORED: bool>(self, simd: S) -> impl Pointwise<S> {
        Logarithms::<S, FLOORED> {
            offset: simd.splat(self.offset),
            floor: simd.splat(self.floor),
            ln: math::ScaledLn::new(simd, self.scale),
        }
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

struct Raise {
    floor: f32,
    origin: f32,
}

struct Logarithms<S: Simd, const FLOORED: bool> {
    offset: S::Vector,
    floor: S::Vector,
    ln: math::ScaledLn<S>,
}

impl<S: Simd, const FLOORED: bool> Pointwise<S> for Logarithms<S, FLOORED> {
    #[inline(always)]
    fn of(&self, simd: S, mut values: Group<S>) -> Group<S> {
        for value in &mut values {
            *value = if FLOORED { (*value + self.offset).max(self.floor) } else { *value + self.offset };
        }
        self.ln.of(simd, values)
    }
}

impl<S: Simd> Pointwise<S> for Raise {
    #[inline(always)]
    fn of(&self, simd: S, mut values: Group<S>) -> Group<S> {
        for value in &mut values {
            *value = value.max(simd.splat(self.floor)) - simd.splat(self.origin);
        }
        values
    }
}

struct InPlace<'a, F>(F, &'a mut [f32]);

impl Kernel for InPlace<'_, Logarithm> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        map_in_place(simd, &self.0.on::<S, true>(simd), self.1);
    }
}

impl Kernel for InPlace<'_, Raise> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        map_in_place(simd, &self.0, self.1);
    }
}

#[inline(always)]
fn map_in_place<S: Simd>(simd: S, function: &impl Pointwise<S>, values: &mut [f32]) {
    let mut blocks = values.chunks_exact_mut(4 * S::LANES);
    for block in &mut blocks {
        let mut group = [simd.splat(0.0); 4];
        for (index, vector) in group.iter_mut().enumerate() {
            *vector = simd.load(&block[index * S::LANES..]);
        }
        for (index, vector) in function.of(simd, group).iter().enumerate() {
            vector.store(&mut block[index * S::LANES..]);
        }
    }
    for chunk in blocks.into_remainder().chunks_mut(S::LANES) {
        function.of(simd, [simd.load_or(chunk, 0.0); 4])[0].store(chunk);
    }
}
