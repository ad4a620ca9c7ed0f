//! Copies that do more than move a run of floats.

use super::activation::Activation;
use super::call::{Bounds, Call, Reach};
use super::elementwise::Mapping;
use super::grid::{Channels, Grids, ShapeError};
use super::plane::Sweep;
use crate::Isa;
use crate::simd::{Kernel, Simd, Vector};

/// Copies a grid, and brings scattered channels side by side.
pub struct Gather {
    isa: Isa,
    bounds: Bounds,
    channels: Channels,
}

impl Gather {
    /// Checks that `grids` suit it.
    pub fn check(grids: &Grids) -> Result<(), ShapeError> {
        grids.check(|| grids.input.size() == grids.output.size() && grids.other.is_none())
    }

    /// Prepares it for `isa`.
    pub fn new(isa: Isa, grids: &Grids) -> Result<Self, ShapeError> {
        Self::check(grids)?;
        Ok(Self { isa, bounds: Bounds::new(grids, [Reach::SAME_ROW; 3]), channels: grids.input.channels.clone() })
    }

    /// Copies one band of rows.
    pub fn run(&self, mut call: Call<'_>) {
        let sweep = self.bounds.pin(&mut call);
        // SAFETY: both operands were checked to have as many channels, and are pinned.
        unsafe {
            match &self.channels {
                Channels::Run(channels) => Mapping::activating(*channels, Activation::Identity).run(self.isa, sweep),
                Channels::Scattered(offsets) => gather(offsets, sweep),
            }
        }
    }
}

/// Copies the channels at `offsets` so that they lie side by side.
///
/// # Safety
/// Each input pixel must be readable at every offset, and each output pixel writable for as many floats.
unsafe fn gather(offsets: &[usize], sweep: Sweep) {
    let Sweep { lines, pixels, output, input, .. } = sweep;
    for line in 0..lines {
        // SAFETY: passed on from the caller.
        let copy = |pixel, channel, offset| unsafe {
            *output.at(line, pixel).add(channel) = *input.at(line, pixel).add(offset)
        };
        let channels = || offsets.iter().copied().enumerate();
        // The longer loop goes inside.
        if offsets.len() < pixels {
            channels().for_each(|(channel, offset)| (0..pixels).for_each(|pixel| copy(pixel, channel, offset)));
        } else {
            (0..pixels).for_each(|pixel| channels().for_each(|(channel, offset)| copy(pixel, channel, offset)));
        }
    }
}

/// Copies `source` into `target`, which must be as long, and tells whether every value was finite.
pub fn copy_finite(isa: Isa, source: &[f32], target: &mut [f32]) -> bool {
    assert_eq!(source.len(), target.len());
    isa.dispatch(CopyFinite(source, target))
}

struct CopyFinite<'a>(&'a [f32], &'a mut [f32]);

impl Kernel for CopyFinite<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> bool {
        let zero = simd.splat(0.0);
        // Zero times a finite value stays zero, and times anything else is NaN.
        let mut witnesses = [zero; 4];
        let (mut sources, mut targets) = (self.0.chunks_exact(4 * S::LANES), self.1.chunks_exact_mut(4 * S::LANES));
        for (source, target) in sources.by_ref().zip(targets.by_ref()) {
            for (v, witness) in witnesses.iter_mut().enumerate() {
                let value = simd.load(&source[v * S::LANES..]);
                value.store(&mut target[v * S::LANES..]);
                *witness = value.mul_add(zero, *witness);
            }
        }
        targets.into_remainder().copy_from_slice(sources.remainder());
        let [a, b, c, d] = witnesses;
        (a + b + c + d).sum() == 0.0 && sources.remainder().iter().all(|value| value.is_finite())
    }
}
