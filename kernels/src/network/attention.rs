//! Scaled dot-product attention, a few queries at a time.
//!
//! Each query has a lane to itself. So the keys and the values are used where they lie, the softmax never looks across
//! a vector, and the scores of those few queries stay in the nearest cache.

use super::call::{Bounds, Call, Reach};
use super::functions::Decay;
use super::grid::{Grid, Grids, ShapeError, require};
use super::plane::Plane;
use super::product::{Matrices, widest};
use super::raw::{self, RawKernel};
use super::transpose::transpose;
use crate::simd::{Simd, Vector};
use crate::{ALIGNMENT, Isa};

/// The operands of an attention. Each row is a head, with a pixel for each token.
#[derive(Clone, Debug)]
pub struct Heads {
    /// The output, the queries as the input, and the keys as the other operand.
    pub grids: Grids,
    /// The values, which are a call's fourth operand.
    pub values: Grid,
}

impl Heads {
    /// The values as the input of a kernel that has only them and the output.
    fn value_grids(&self) -> Grids {
        Grids { output: self.grids.output.clone(), input: self.values.clone(), other: None }
    }

    /// The most floats of scratch that a call needs on any CPU.
    pub fn most_scratch(&self) -> usize {
        self.scratch_pixels().saturating_mul(4 * ALIGNMENT)
    }

    fn scratch_pixels(&self) -> usize {
        self.grids.input.channels.count() + self.values.width + self.values.channels.count()
    }
}

/// Gives each query the mean of the values, weighted by the softmax of its scaled products with the keys.
pub struct Attention {
    isa: Isa,
    bounds: [Bounds; 2],
    scratch_len: usize,
    shape: Shape,
}

#[derive(Clone, Copy)]
struct Shape {
    keys: usize,
    key_features: usize,
    value_features: usize,
    scale: f32,
}

impl Attention {
    /// Checks that `heads` and `scale` suit it.
    pub fn check(heads: &Heads, scale: f32) -> Result<(), ShapeError> {
        let Heads { grids, values } = heads;
        let ([width, value_features], [queries, key_features]) = (grids.output.size(), grids.input.size());
        let suits_keys = grids.other.as_ref().map(Grid::size) == Some([values.width, key_features]);
        grids.check(|| grids.input.has_adjacent_channels() && queries == width && suits_keys)?;
        heads.value_grids().check(|| values.has_adjacent_channels() && values.channels.count() == value_features)?;
        require(Self::SCALES.contains(&scale), "its scale is not a positive number of a usual size")
    }

    /// The scales that it takes.
    pub const SCALES: std::ops::RangeInclusive<f32> = 1e-9..=1e9;

    /// Prepares it for `isa`.
    pub fn new(isa: Isa, heads: &Heads, scale: f32) -> Result<Self, ShapeError> {
        Self::check(heads, scale)?;
        let [keys, value_features] = heads.values.size();
        Ok(Self {
            isa,
            bounds: [&heads.grids, &heads.value_grids()].map(|grids| Bounds::new(grids, [Reach::SAME_ROW; 3])),
            scratch_len: heads.scratch_pixels() * isa.registers() / 8 * isa.lanes(),
            shape: Shape { keys, key_features: heads.grids.input.channels.count(), value_features, scale },
        })
    }

    /// Floats of scratch that a call needs.
    pub fn scratch_len(&self) -> usize {
        self.scratch_len
    }

    /// Computes one band of heads.
    pub fn run(&self, Call { rows, offsets, memory, scratch }: Call<'_>) {
        let values = self.bounds[1].pin(&mut Call { rows, offsets: &[offsets[0], offsets[3]], memory, scratch }).input;
        let sweep = self.bounds[0].pin(&mut Call { rows, offsets: &offsets[..3], memory, scratch });
        // The second borrow of the memory ended the first, so the values are addressed through the second too.
        let values = Plane { start: sweep.output.start.with_addr(values.start.addr()), ..values };
        let scratch = scratch[..self.scratch_len].as_mut_ptr();
        for line in 0..sweep.lines {
            let operands = [sweep.output, sweep.input, sweep.other, values].map(|plane| plane.from(line, 0));
            // SAFETY: the operands were checked to have this shape and are pinned, and the scratch is long enough.
            unsafe { raw::dispatch(self.isa, Head { shape: self.shape, queries: sweep.pixels, operands, scratch }) };
        }
    }
}

/// The operands must be readable a vector past their channels. The scratch must hold a pixel of the widest tile for
/// each key and for each feature of a key and of a value.
struct Head {
    shape: Shape,
    queries: usize,
    /// The output, the queries, the keys and the values.
    operands: [Plane; 4],
    scratch: *mut f32,
}

impl RawKernel for Head {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        let Shape { keys: key_count, key_features, value_features, .. } = self.shape;
        let ([output, queries, keys, values], block) = (self.operands, widest::<S>() * S::LANES);
        let turned = Plane { start: self.scratch, line: 0, pixel: block };
        let (scores, sums) = (turned.from(0, key_features), turned.from(0, key_features + key_count));
        let (keys, values) = (Plane { line: 1, ..keys }, Plane { start: values.start, line: values.pixel, pixel: 1 });
        for first in (0..self.queries).step_by(block) {
            let count = block.min(self.queries - first);
            // The spare lanes of a last vector compute on whatever the scratch holds, and are never stored.
            let lanes = count.next_multiple_of(S::LANES);
            // SAFETY: passed on from the caller. The scratch is read no further than its pixels' last vectors.
            unsafe {
                transpose(simd, |query| queries.at(0, first + query), [count, key_features], turned);
                Matrices { output: scores, left: keys, right: turned, size: [key_count, lanes], depth: key_features }
                    .run(simd);
                let mut shares = [simd.splat(0.0); 4];
                if lanes == block && const { widest::<S>() == 4 } {
                    shares = self.exponentiate::<S, 4>(simd, scores);
                } else {
                    for (pair, shares) in
                        shares.as_chunks_mut().0[..lanes.div_ceil(2 * S::LANES)].iter_mut().enumerate()
                    {
                        *shares = self.exponentiate::<S, 2>(simd, scores.skip_channels(2 * pair * S::LANES));
                    }
                }
                Matrices { output: sums, left: values, right: scores, size: [value_features, lanes], depth: key_count }
                    .run(simd);
                for feature in 0..value_features {
                    for (v, &share) in shares[..widest::<S>()].iter().enumerate() {
                        let sum = sums.at(0, feature).add(v * S::LANES);
                        (simd.read(sum) * share).write(sum);
                    }
                }
                transpose(simd, |feature| sums.at(0, feature), [value_features, count], output.from(0, first));
            }
        }
    }
}

impl Head {
    /// Replaces `VECTORS` of each key's scores by their weights, and returns one over the sum of those.
    #[inline(always)]
    unsafe fn exponentiate<S: Simd, const VECTORS: usize>(&self, simd: S, scores: Plane) -> [S::Vector; VECTORS] {
        let (keys, decay) = (self.shape.keys, Decay::new(simd, self.shape.scale));
        let (mut peaks, mut totals) = ([simd.splat(f32::NEG_INFINITY); VECTORS], [simd.splat(0.0); VECTORS]);
        // SAFETY: passed on from the caller.
        unsafe {
            for key in 0..keys {
                let values: [S::Vector; VECTORS] = simd.read_many(scores.at(0, key));
                for v in 0..VECTORS {
                    peaks[v] = peaks[v].max(values[v]);
                }
            }
            for key in 0..keys {
                let mut values: [S::Vector; VECTORS] = simd.read_many(scores.at(0, key));
                for v in 0..VECTORS {
                    values[v] = values[v] - peaks[v];
                }
                decay.apply(simd, &mut values);
                for v in 0..VECTORS {
                    totals[v] = totals[v] + values[v];
                }
                S::Vector::write_many(&values, scores.at(0, key));
            }
        }
        for total in &mut totals {
            *total = total.recip();
        }
        totals
    }
}
