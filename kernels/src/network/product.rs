//! Products of two matrices that are both activations, so that neither can be packed beforehand.

use super::call::{Bounds, Call, Reach};
use super::grid::{Grids, ShapeError};
use super::plane::{Plane, Sweep};
use super::raw::{self, RawKernel};
use crate::Isa;
use crate::simd::{Simd, Vector};

/// Multiplies each row of the input by the same row of the other operand.
///
/// A row is a whole matrix, with a pixel for each of the matrix's rows and a channel for each of its columns.
pub struct Product {
    isa: Isa,
    bounds: Bounds,
    depth: usize,
    channels: usize,
}

impl Product {
    /// Checks that `grids` suit it.
    pub fn check(grids: &Grids) -> Result<(), ShapeError> {
        let ([width, channels], [pixels, depth]) = (grids.output.size(), grids.input.size());
        let other = grids.other.as_ref().map(|other| other.size());
        grids.check(|| grids.input.has_adjacent_channels() && pixels == width && other == Some([depth, channels]))
    }

    /// Prepares it for `isa`.
    pub fn new(isa: Isa, grids: &Grids) -> Result<Self, ShapeError> {
        Self::check(grids)?;
        let (depth, channels) = (grids.input.channels.count(), grids.output.channels.count());
        Ok(Self { isa, bounds: Bounds::new(grids, [Reach::SAME_ROW; 3]), depth, channels })
    }

    /// Computes one band of rows.
    pub fn run(&self, mut call: Call<'_>) {
        let Sweep { lines, pixels, output, input, other } = self.bounds.pin(&mut call);
        for line in 0..lines {
            let (output, right) = (output.from(line, 0), other.from(line, 0));
            let left = Plane { line: 1, ..input.from(line, 0) };
            let matrices = Matrices { output, left, right, size: [pixels, self.channels], depth: self.depth };
            // SAFETY: the operands were checked to have these sizes, and are pinned.
            unsafe { raw::dispatch(self.isa, matrices) };
        }
    }
}

/// Vectors across the widest tile, which is six pixels tall.
pub(super) const fn widest<S: Simd>() -> usize {
    S::REGISTERS / 8
}

/// One product. Pixel `p` of the output is the sum over `k` of `left.at(k, p)` times pixel `k` of `right`.
///
/// The pixels of `right` must be readable a vector past their channels.
#[derive(Clone, Copy)]
pub(super) struct Matrices {
    pub output: Plane,
    pub left: Plane,
    pub right: Plane,
    /// The output's pixels and channels.
    pub size: [usize; 2],
    /// The terms in each sum.
    pub depth: usize,
}

impl RawKernel for Matrices {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        let ([pixels, channels], mut first) = (self.size, 0);
        while first < channels {
            let vectors = 1 << (channels - first).div_ceil(S::LANES).min(widest::<S>()).ilog2();
            let size = [pixels, (channels - first).min(vectors * S::LANES)];
            let (output, right) = (self.output.skip_channels(first), self.right.skip_channels(first));
            let panel = Self { output, right, size, ..self };
            // SAFETY: passed on from the caller, and the panel's channels reach into its last vector.
            unsafe {
                match vectors {
                    4 if const { widest::<S>() == 4 } => raw::call_apart(simd, Panel::<4>(panel)),
                    2 => raw::call_apart(simd, Panel::<2>(panel)),
                    _ => raw::call_apart(simd, Panel::<1>(panel)),
                }
            }
            first += size[1];
        }
    }
}

/// A product whose channels take this many vectors.
struct Panel<const VECTORS: usize>(Matrices);

impl<const VECTORS: usize> RawKernel for Panel<VECTORS> {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        let (pixels, mut first) = (self.0.size[0], 0);
        // SAFETY: passed on from the caller.
        unsafe {
            // Two tiles of four are quicker than one of six and one of two.
            while pixels - first >= 6 && pixels - first != 8 {
                first += self.tile::<S, 6>(simd, first);
            }
            while pixels - first >= 4 {
                first += self.tile::<S, 4>(simd, first);
            }
            while first < pixels {
                first += self.tile::<S, 1>(simd, first);
            }
        }
    }
}

impl<const VECTORS: usize> Panel<VECTORS> {
    /// Computes `PIXELS` pixels from `first` on, and returns their number.
    #[inline(always)]
    unsafe fn tile<S: Simd, const PIXELS: usize>(&self, simd: S, first: usize) -> usize {
        let Matrices { output, left, right, size: [_, channels], depth } = self.0;
        let mut tile = [[simd.splat(0.0); VECTORS]; PIXELS];
        // Hidden from the optimiser, which would otherwise rebuild these with a chain of adds in the inner loop.
        let starts: [*mut f32; PIXELS] = std::hint::black_box(std::array::from_fn(|pixel| left.at(0, first + pixel)));
        // SAFETY: passed on from the caller.
        unsafe {
            for term in 0..depth {
                let row: [S::Vector; VECTORS] = simd.read_many(right.at(0, term));
                for (sums, start) in tile.iter_mut().zip(starts) {
                    let factor = simd.splat(*start.add(term * left.line));
                    for v in 0..VECTORS {
                        sums[v] = row[v].mul_add(factor, sums[v]);
                    }
                }
            }
            let last = (VECTORS - 1) * S::LANES;
            if channels == VECTORS * S::LANES {
                for (pixel, sums) in tile.iter().enumerate() {
                    S::Vector::write_many(sums, output.at(0, first + pixel));
                }
            } else {
                // A copy, so that only this branch keeps the tile in memory.
                for (pixel, sums) in { tile }.iter().enumerate() {
                    S::Vector::write_many(&sums[..VECTORS - 1], output.at(0, first + pixel));
                    sums[VECTORS - 1].write_first(output.at(0, first + pixel).add(last), channels - last);
                }
            }
        }
        PIXELS
    }
}
