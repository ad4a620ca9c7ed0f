//! The matrix by which a recurrent layer multiplies its own last result, in floats or in integers.

use super::activation::Activation;
use super::grid::{Grid, ShapeError, require};
use super::integer::{Integer, Quantised, Shape};
use super::plane::{Plane, Sweep};
use super::raw::{self, RawKernel};
use super::stencil::Stencil;
use crate::simd::{Simd, Vector};
use crate::{AlignedFloats, Isa};

/// A recurrent layer's weights, ordered by hidden unit, then gate.
#[derive(Clone, Copy, Debug)]
pub enum Recurrent<'a> {
    /// As floats.
    Floats(&'a [f32]),
    /// In eight bits.
    Quantised(Quantised<'a>),
}

pub(super) enum Feedback {
    Floats(Blocks),
    Integer(Integer),
}

impl Feedback {
    /// Packs `weights`, which take `hidden` values to `gates` sums.
    pub fn new(isa: Isa, weights: Recurrent<'_>, [hidden, gates]: [usize; 2]) -> Result<Self, ShapeError> {
        match weights {
            Recurrent::Floats(weights) => {
                require(weights.len() == hidden.strict_mul(gates), "it has the wrong number of weights")?;
                Ok(Self::Floats(Blocks::new(isa, weights, gates)))
            }
            Recurrent::Quantised(weights) => {
                weights.check(hidden.strict_mul(gates), [hidden, gates])?;
                let input = &Grid::dense(1, hidden);
                let shape = Shape { stencil: Stencil::POINT, groups: 1, input, outputs: gates, has_one_pixel: true };
                Ok(if shape.pays(isa, 1.0) {
                    Self::Integer(Integer::new(isa, &shape, &weights, &vec![0.0; gates], Activation::Identity))
                } else {
                    Self::Floats(Blocks::new(isa, &weights.widened(1), gates))
                })
            }
        }
    }

    /// Whether it rounds the hidden values to eight bits.
    pub fn is_rounded(&self) -> bool {
        matches!(self, Self::Integer(_))
    }

    pub fn scratch_len(&self) -> usize {
        match self {
            Self::Floats(_) => 0,
            Self::Integer(integer) => integer.scratch_len(),
        }
    }

    /// Writes `start` plus the product of `hidden` and the matrix to `sums`. `step` counts the calls.
    ///
    /// # Safety
    /// `start` must be readable, and `sums` writable, for the gates in whole vectors. `hidden` must be readable for the
    /// hidden values, and `scratch` long enough.
    #[inline]
    pub unsafe fn multiply(&self, [sums, hidden, start]: [*mut f32; 3], step: usize, scratch: *mut f32) {
        // SAFETY: passed on from the caller.
        unsafe {
            match self {
                Self::Floats(blocks) => {
                    // A matrix may outgrow L1, so each step starts at the end that the step before left in the cache.
                    raw::dispatch(blocks.isa, Product { blocks, sums, hidden, start, backwards: step % 2 == 1 });
                }
                Self::Integer(integer) => {
                    let [output, input, other] = [sums, hidden, start].map(|start| Plane { start, ..Plane::ABSENT });
                    integer.run(Sweep { lines: 1, pixels: 1, output, input, other }, scratch);
                }
            }
        }
    }
}

/// A matrix of floats, in blocks of as many sums as half of the registers hold.
pub(super) struct Blocks {
    isa: Isa,
    hidden: usize,
    /// Each block's first gate, and the vectors that it spans.
    blocks: Vec<(usize, usize)>,
    /// Block after block, each with a row for every hidden unit.
    weights: AlignedFloats,
}

impl Blocks {
    fn new(isa: Isa, weights: &[f32], gates: usize) -> Self {
        let (lanes, hidden) = (isa.lanes(), weights.len() / gates);
        let (vectors, mut blocks, mut done) = (gates.div_ceil(lanes), Vec::new(), 0);
        for width in [isa.registers() / 2, 8, 4, 1] {
            while done + width <= vectors {
                blocks.push((done * lanes, width));
                done += width;
            }
        }
        let mut packed = AlignedFloats::zeroed(vectors * lanes * hidden);
        for &(first, vectors) in &blocks {
            for (target, row) in packed[first * hidden..].chunks_mut(vectors * lanes).zip(weights.chunks(gates)) {
                let own = &row[first..gates.min(first + vectors * lanes)];
                target[..own.len()].copy_from_slice(own);
            }
        }
        Self { isa, hidden, blocks, weights: packed }
    }
}

/// Its pointers must be valid as for [`Feedback::multiply`].
struct Product<'a> {
    blocks: &'a Blocks,
    sums: *mut f32,
    hidden: *const f32,
    start: *const f32,
    backwards: bool,
}

impl RawKernel for Product<'_> {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        let blocks = &self.blocks.blocks[..];
        for index in 0..blocks.len() {
            let (first, vectors) = blocks[if self.backwards { blocks.len() - 1 - index } else { index }];
            // SAFETY: passed on from the caller.
            unsafe {
                match vectors {
                    16 if const { S::REGISTERS == 32 } => self.block::<S, 16>(simd, first),
                    8 => self.block::<S, 8>(simd, first),
                    4 => self.block::<S, 4>(simd, first),
                    _ => self.block::<S, 1>(simd, first),
                }
            }
        }
    }
}

impl Product<'_> {
    #[inline(always)]
    unsafe fn block<S: Simd, const VECTORS: usize>(&self, simd: S, first: usize) {
        let (hidden, row_len) = (self.blocks.hidden, VECTORS * S::LANES);
        // SAFETY: the block has a row of whole vectors for each hidden unit, and the caller vouches for the rest.
        unsafe {
            let weights = self.blocks.weights.as_ptr().add(first * hidden);
            let mut sums: [S::Vector; VECTORS] = simd.read_many(self.start.add(first));
            macro_rules! add_unit {
                ($unit:expr, $value:expr) => {
                    for (v, sum) in sums.iter_mut().enumerate() {
                        *sum = simd.read(weights.add($unit * row_len + v * S::LANES)).mul_add($value, *sum);
                    }
                };
            }
            let pairs = hidden / 2;
            let (mut pair, direction) = if self.backwards { (pairs.wrapping_sub(1), -1) } else { (0, 1) };
            for _ in 0..pairs {
                let [even, odd] = simd.splat_pair(&*self.hidden.add(2 * pair).cast());
                add_unit!(2 * pair, even);
                add_unit!(2 * pair + 1, odd);
                pair = pair.wrapping_add_signed(direction);
            }
            if hidden % 2 == 1 {
                add_unit!(hidden - 1, simd.splat(*self.hidden.add(hidden - 1)));
            }
            S::Vector::write_many(&sums, self.sums.add(first));
        }
    }
}
