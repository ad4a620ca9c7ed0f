//! Copies that do more than move a run of floats.

use super::activation::Activation;
use super::call::{Bounds, Call, Reach};
use super::elementwise::Mapping;
use super::grid::{Channels, Grids, ShapeError};
use super::plane::Sweep;
use super::raw::{self, RawKernel};
use super::transpose::transpose;
use crate::Isa;
use crate::simd::{Kernel, Simd, Vector};

/// Fewer neighbours than this are quicker to copy one by one.
const SHORTEST_RUN: usize = 4;

/// Copies a grid, and brings scattered channels side by side.
pub struct Gather {
    isa: Isa,
    bounds: Bounds,
    /// The offset of each input channel, unless they are one run that is long enough to copy by vectors.
    offsets: Vec<usize>,
    /// The first offset and the length of each run of channels, if those are long enough.
    runs: Vec<(usize, usize)>,
}

impl Gather {
    /// Checks that `grids` suit it.
    pub fn check(grids: &Grids) -> Result<(), ShapeError> {
        grids.check(|| grids.input.size() == grids.output.size() && grids.other.is_none())
    }

    /// Prepares it for `isa`.
    pub fn new(isa: Isa, grids: &Grids) -> Result<Self, ShapeError> {
        Self::check(grids)?;
        let (offsets, runs) = match &grids.input.channels {
            &Channels::Run(count) if count >= SHORTEST_RUN => (Vec::new(), vec![(0, count)]),
            channels => {
                let offsets: Vec<_> = channels.offsets().collect();
                let runs = offsets.chunk_by(|a, b| a + 1 == *b).map(|run| (run[0], run.len()));
                // Each run is a call of its own.
                let are_long = runs.clone().count() * 2 * SHORTEST_RUN <= offsets.len();
                let runs = if are_long { runs.collect() } else { Vec::new() };
                (offsets, runs)
            }
        };
        Ok(Self { isa, bounds: Bounds::new(grids, [Reach::SAME_ROW; 3]), offsets, runs })
    }

    /// Copies one band of rows.
    pub fn run(&self, mut call: Call<'_>) {
        let (sweep, offsets) = (self.bounds.pin(&mut call).joined(), &self.offsets[..]);
        let sweep = if sweep.input.line == 1 && sweep.lines > 1 { sweep.transposed() } else { sweep };
        let is_one_run = || offsets.iter().copied().eq(0..offsets.len());
        // SAFETY: both operands were checked to have as many channels, and are pinned.
        unsafe {
            if !self.runs.is_empty() {
                self.copy_runs(&self.runs, sweep);
            } else if sweep.flattened(offsets.len()).1 > offsets.len() && is_one_run() {
                self.copy_runs(&[(0, offsets.len())], sweep);
            } else if sweep.input.pixel == 1 && sweep.pixels.min(offsets.len()) >= SHORTEST_RUN {
                raw::dispatch(self.isa, FromPlanes { offsets, sweep });
            } else {
                gather(offsets, sweep);
            }
        }
    }

    /// # Safety
    /// Each input pixel must be readable a vector past every run, and each output pixel writable for all of them.
    unsafe fn copy_runs(&self, runs: &[(usize, usize)], mut sweep: Sweep) {
        for &(offset, len) in runs {
            let run = Sweep { input: sweep.input.skip_channels(offset), ..sweep };
            // SAFETY: passed on from the caller.
            unsafe { Mapping::activating(len, Activation::Identity).run(self.isa, run) };
            sweep.output = sweep.output.skip_channels(len);
        }
    }
}

/// Like [`gather`], for an input whose pixels lie side by side, and which is readable a vector past them.
struct FromPlanes<'a> {
    offsets: &'a [usize],
    sweep: Sweep,
}

impl RawKernel for FromPlanes<'_> {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        let Self { offsets, sweep: Sweep { lines, pixels, output, input, .. } } = self;
        for line in 0..lines {
            let plane = |channel: usize| input.at(line, 0).wrapping_add(offsets[channel]);
            // SAFETY: passed on from the caller.
            unsafe { transpose(simd, plane, [offsets.len(), pixels], output.from(line, 0)) };
        }
    }
}

/// Copies the channels at `offsets` so that they lie side by side.
///
/// # Safety
/// Each input pixel must be readable at every offset, and each output pixel writable for as many floats.
pub(super) unsafe fn gather(offsets: &[usize], sweep: Sweep) {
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
