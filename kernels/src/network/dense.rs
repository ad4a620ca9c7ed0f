//! A matrix times one vector.
//!
//! Each weight is used once, so the time goes into fetching them. Inputs that a ReLU has zeroed are dropped first, and
//! their rows are never fetched. These are a network's largest weights, so they are read where the plan stores them,
//! in either precision, from one layout that suits every instruction set.

use std::ops::Range;

use bytemuck::Pod;

use super::activation::Activation;
use super::call::{Bounds, Call, Reach};
use super::grid::{Grids, ShapeError, require};
use super::raw::{self, RawKernel};
use super::weights::Weights;
use crate::simd::{Simd, Vector};
use crate::{ALIGNMENT, AlignedFloats, Isa};

/// Outputs in one block of the layout.
pub const BLOCK: usize = 64;

/// How many rows before it is needed a row of weights is asked for.
const FETCHED_AHEAD: usize = 12;
const CACHE_LINE: usize = ALIGNMENT * size_of::<f32>();

/// The outputs of each block, padded to whole cache lines.
fn blocks(outputs: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let end = outputs.end.next_multiple_of(ALIGNMENT);
    outputs.step_by(BLOCK).map(move |first| first..(first + BLOCK).min(end))
}

/// Multiplies each row, which is one pixel, by a matrix.
///
/// Weights are ordered by block of 64 outputs, input, and output. The last block is padded to a multiple of 16.
pub struct Dense {
    isa: Isa,
    bounds: Bounds,
    offsets: Vec<u32>,
    bias: AlignedFloats,
    outputs: usize,
    activation: Activation,
}

impl Dense {
    /// Checks that `grids` suit it.
    pub fn check(grids: &Grids) -> Result<(), ShapeError> {
        grids.check(|| grids.output.width == 1 && grids.input.width == 1 && grids.other.is_none())
    }

    /// Prepares it for `isa`. It keeps no copy of its weights, which [`Self::run`] takes.
    pub fn new(isa: Isa, grids: &Grids, bias: &[f32], activation: Activation) -> Result<Self, ShapeError> {
        Self::check(grids)?;
        require(bias.len() == grids.output.channels.count(), "it has the wrong number of biases")?;
        let mut padded = AlignedFloats::zeroed(bias.len().next_multiple_of(ALIGNMENT));
        padded[..bias.len()].copy_from_slice(bias);
        Ok(Self {
            isa,
            bounds: Bounds::new(grids, [Reach::SAME_ROW; 3]),
            offsets: grids.input.channels.offsets().map(|offset| offset as u32).collect(),
            bias: padded,
            outputs: bias.len(),
            activation,
        })
    }

    /// Floats of scratch that a call needs.
    pub fn scratch_len(&self) -> usize {
        2 * self.offsets.len()
    }

    /// Computes one band of rows. Panics if `weights` have the wrong length.
    pub fn run(&self, weights: Weights<'_>, call: Call<'_>) {
        self.run_outputs(weights, call, 0..self.outputs);
    }

    /// Like [`Self::run`], for some of the `outputs`. Panics unless those are whole [blocks](BLOCK).
    pub fn run_outputs(&self, weights: Weights<'_>, mut call: Call<'_>, outputs: Range<usize>) {
        let is_edge = |edge: usize| edge == self.outputs || (edge < self.outputs && edge.is_multiple_of(BLOCK));
        assert!(is_edge(outputs.start) && is_edge(outputs.end));
        assert_eq!(weights.len(), self.offsets.len().strict_mul(self.bias.len()));
        let sweep = self.bounds.pin(&mut call);
        let terms: &mut [Term] = bytemuck::cast_slice_mut(&mut call.scratch[..self.scratch_len()]);
        for line in 0..sweep.lines {
            let (input, output, mut count) = (sweep.input.at(line, 0), sweep.output.at(line, 0), 0);
            // SAFETY: both pixels were pinned, the weights have a row for each offset, and `count` never passes `row`.
            unsafe {
                for (row, &offset) in self.offsets.iter().enumerate() {
                    let value = *input.add(offset as usize);
                    *terms.get_unchecked_mut(count) = Term { row: row as u32, value };
                    // Counted without a branch, since the zeros are unpredictable.
                    count += usize::from(value.to_bits() != 0);
                }
                raw::dispatch(
                    self.isa,
                    Product { dense: self, weights, terms: &terms[..count], output, outputs: outputs.clone() },
                );
            }
        }
    }
}

/// An input that is not zero.
#[derive(Clone, Copy, Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Term {
    row: u32,
    value: f32,
}

/// The weights must have a row for each term, and `output` must be writable for every output.
struct Product<'a> {
    dense: &'a Dense,
    weights: Weights<'a>,
    terms: &'a [Term],
    output: *mut f32,
    /// Those to compute.
    outputs: Range<usize>,
}

impl RawKernel for Product<'_> {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        for block in blocks(self.outputs.clone()) {
            let mut first = block.start;
            while first < block.end.min(self.dense.outputs) {
                // The most vectors that fit the rest of the block and half of the registers.
                let vectors = 1 << ((block.end - first) / S::LANES).min(S::REGISTERS / 2).ilog2();
                // SAFETY: passed on from the caller.
                unsafe {
                    match vectors {
                        1 if const { S::LANES == ALIGNMENT } => self.multiply::<S, 1>(simd, &block, first),
                        2 if const { 2 * S::LANES >= ALIGNMENT } => self.multiply::<S, 2>(simd, &block, first),
                        4 => self.multiply::<S, 4>(simd, &block, first),
                        8 if const { 8 * S::LANES <= BLOCK } => self.multiply::<S, 8>(simd, &block, first),
                        16 if const { 16 * S::LANES <= BLOCK && S::REGISTERS == 32 } => {
                            self.multiply::<S, 16>(simd, &block, first)
                        }
                        _ => unreachable!("a block is one to four cache lines wide"),
                    }
                }
                first += vectors * S::LANES;
            }
        }
    }
}

impl Product<'_> {
    #[inline(always)]
    unsafe fn multiply<S: Simd, const VECTORS: usize>(&self, simd: S, block: &Range<usize>, first: usize) {
        let (dense, width) = (self.dense, block.len());
        let start = block.start * dense.offsets.len() + (first - block.start);
        // SAFETY: the bias and each input's row are as wide as the block, and the caller vouches for the weights'
        // length and for the outputs, past which nothing is written.
        unsafe {
            let mut sums: [S::Vector; VECTORS] = simd.read_many(dense.bias.as_ptr().add(first));
            macro_rules! accumulate {
                ($weights:ident, $element:ty, $read:ident) => {
                    for (index, term) in self.terms.iter().enumerate() {
                        // The rows that are skipped hide the pattern from the CPU's own prefetcher.
                        let ahead = self.terms[(index + FETCHED_AHEAD).min(self.terms.len() - 1)].row as usize;
                        let ahead = $weights.as_ptr().add(start + ahead * width).cast::<u8>();
                        for byte in (0..VECTORS * S::LANES * size_of::<$element>()).step_by(CACHE_LINE) {
                            simd.prefetch(ahead.wrapping_add(byte));
                        }
                        let row = $weights.as_ptr().add(start + term.row as usize * width);
                        for (v, sum) in sums.iter_mut().enumerate() {
                            *sum = simd.$read(row.add(v * S::LANES)).mul_add(simd.splat(term.value), *sum);
                        }
                    }
                };
            }
            match self.weights {
                Weights::F32(weights) => accumulate!(weights, f32, read),
                Weights::F16(weights) => accumulate!(weights, half::f16, read_f16),
            }
            // A copy, so that indexing it does not pull the sums above out of their registers.
            let results = std::hint::black_box(sums);
            for (channel, result) in (first..dense.outputs).step_by(S::LANES).zip(results) {
                let mut value = [result];
                dense.activation.apply(simd, &mut value);
                value[0].write_up_to(self.output.add(channel), dense.outputs - channel);
            }
        }
    }
}
