//! The smallest and largest of many values.

use crate::simd::{Kernel, Simd, Vector};
use crate::{ALIGNMENT, Isa};

/// Independent chains, which hide the latency of a comparison.
const CHAINS: usize = 4;

/// The minimum and maximum of `values`, which must not be empty. Both are NaN unless every value is finite.
pub fn extremes(isa: Isa, values: &[f32]) -> [f32; 2] {
    isa.dispatch(Extremes(values))
}

struct Extremes<'a>(&'a [f32]);

impl Kernel for Extremes<'_> {
    type Output = [f32; 2];

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> [f32; 2] {
        let (first, zero) = (self.0[0], simd.splat(0.0));
        let mut chains = [[simd.splat(first), simd.splat(first), zero]; CHAINS];
        let blocks = self.0.chunks_exact(CHAINS * S::LANES);
        for chunk in blocks.remainder().chunks(S::LANES) {
            include(&mut chains[0], simd.load_or(chunk, first), zero);
        }
        for block in blocks {
            for (index, chain) in chains.iter_mut().enumerate() {
                include(chain, simd.load(&block[index * S::LANES..]), zero);
            }
        }
        let [mut low, mut high, mut poison] = chains[0];
        for chain in &chains[1..] {
            (low, high, poison) = (low.min(chain[0]), high.max(chain[1]), poison + chain[2]);
        }
        let (mut lows, mut highs) = ([first; ALIGNMENT], [first; ALIGNMENT]);
        low.store(&mut lows);
        high.store(&mut highs);
        [lows.into_iter().fold(first, f32::min) + poison.sum(), highs.into_iter().fold(first, f32::max) + poison.sum()]
    }
}

/// The third vector stays zero until a value is NaN or infinite.
#[inline(always)]
fn include<V: Vector>([low, high, poison]: &mut [V; 3], values: V, zero: V) {
    (*low, *high, *poison) = (low.min(values), high.max(values), values.mul_add(zero, *poison));
}
