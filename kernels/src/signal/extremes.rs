//! The smallest and largest of many values.

use crate::Isa;
use crate::simd::{Kernel, Simd, Vector};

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
        [poison.sum() - (zero - low).largest(), poison.sum() + high.largest()]
    }
}

/// The third vector stays zero until a value is NaN or infinite.
#[inline(always)]
fn include<V: Vector>([low, high, poison]: &mut [V; 3], values: V, zero: V) {
    (*low, *high, *poison) = (low.min(values), high.max(values), values.mul_add(zero, *poison));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_position_of_every_length_is_seen() {
        let mut random = fastrand::Rng::with_seed(1);
        for isa in Isa::available() {
            for length in 1..150 {
                let samples: Vec<f32> = (0..length).map(|_| random.f32() + 5.0).collect();
                for position in 0..length {
                    for value in [f32::MIN, f32::MAX, f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
                        let mut samples = samples.clone();
                        samples[position] = value;
                        let low = samples.iter().copied().fold(f32::INFINITY, f32::min);
                        let high = samples.iter().copied().fold(f32::NEG_INFINITY, f32::max);
                        let expected = value.is_finite().then_some([low, high]);
                        let found = Some(extremes(isa, &samples)).filter(|found| !found.iter().all(|end| end.is_nan()));
                        assert_eq!(found, expected, "{isa}: {value} at {position} of {length}");
                    }
                }
            }
        }
    }
}
