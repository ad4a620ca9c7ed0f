//! The scan that every window of samples gets before it is trusted.

use crate::Isa;
use crate::simd::{Kernel, Simd, Vector};

/// The lowest and the highest of some samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    /// The lowest sample.
    pub low: f32,
    /// The highest sample.
    pub high: f32,
}

/// The extent of `samples`, in one pass, or `None` if there are none or any is NaN or infinite.
pub fn extent(isa: Isa, samples: &[f32]) -> Option<Extent> {
    isa.dispatch(Scan(samples))
}

struct Scan<'a>(&'a [f32]);

impl Kernel for Scan<'_> {
    type Output = Option<Extent>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Option<Extent> {
        /// Independent chains, to hide the latency of each.
        const CHAINS: usize = 4;
        let (first, zero) = (*self.0.first()?, simd.splat(0.0));
        let (mut low, mut high) = ([simd.splat(first); CHAINS], [simd.splat(first); CHAINS]);
        // Zero times a sample is zero unless the sample is not finite, and then it is NaN for good.
        let mut taint = [zero; CHAINS];
        let mut take = {
            #[inline(always)]
            |chain: usize, samples: S::Vector| {
                low[chain] = low[chain].min(samples);
                high[chain] = high[chain].max(samples);
                taint[chain] = samples.mul_add(zero, taint[chain]);
            }
        };
        let mut groups = self.0.chunks_exact(CHAINS * S::LANES);
        for group in &mut groups {
            for chain in 0..CHAINS {
                take(chain, simd.load(&group[chain * S::LANES..]));
            }
        }
        for rest in groups.remainder().chunks(S::LANES) {
            take(0, simd.load_or(rest, first));
        }
        for chain in 1..CHAINS {
            (low[0], high[0], taint[0]) = (low[0].min(low[chain]), high[0].max(high[chain]), taint[0] + taint[chain]);
        }
        let (mut lows, mut highs) = ([first; crate::ALIGNMENT], [first; crate::ALIGNMENT]);
        low[0].store(&mut lows);
        high[0].store(&mut highs);
        let mut extent = Extent { low: first, high: first };
        for (&low, &high) in lows.iter().zip(&highs).take(S::LANES) {
            extent.low = if low < extent.low { low } else { extent.low };
            extent.high = if high > extent.high { high } else { extent.high };
        }
        (taint[0].sum() == 0.0).then_some(extent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_position_of_every_length_is_seen() {
        let mut random = fastrand::Rng::with_seed(1);
        for isa in Isa::available() {
            assert_eq!(extent(isa, &[]), None);
            for length in 1..150 {
                let samples: Vec<f32> = (0..length).map(|_| random.f32() + 5.0).collect();
                for position in 0..length {
                    for value in [f32::MIN, f32::MAX, f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
                        let mut samples = samples.clone();
                        samples[position] = value;
                        let low = samples.iter().copied().fold(f32::INFINITY, f32::min);
                        let high = samples.iter().copied().fold(f32::NEG_INFINITY, f32::max);
                        let expected = value.is_finite().then_some(Extent { low, high });
                        assert_eq!(extent(isa, &samples), expected, "{isa}: {value} at {position} of {length}");
                    }
                }
            }
        }
    }
}
