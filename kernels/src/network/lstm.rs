//! The recurrent half of an LSTM. A convolution projects the inputs beforehand, many steps at a time.
//!
//! A block of hidden units keeps all four of its gates in registers, from the recurrent product to the new state.

use super::call::{Bounds, Call, Reach};
use super::grid::{Grid, Grids, ShapeError, require};
use super::plane::Sweep;
use super::raw::{self, RawKernel};
use crate::math::limited_exp;
use crate::simd::{Simd, Vector};
use crate::{ALIGNMENT, AlignedFloats, Isa};

const GATES: usize = 4;
/// Gates saturate to within 6e-9 here, and three of their exponentials still multiply without overflow.
const SATURATION: f32 = 19.0;

/// Takes one step for each row of projected inputs, whose gates are in the order i, f, g, o.
///
/// The other operand holds the hidden and the cell state between calls. Weights are ordered by hidden unit, then gate.
pub struct Lstm {
    isa: Isa,
    bounds: Bounds,
    hidden: usize,
    reverse: bool,
    /// Each block's first unit, and the vectors that it spans.
    blocks: Vec<(usize, usize)>,
    /// Block after block, each with a row of four gates for every hidden unit.
    weights: AlignedFloats,
}

/// Vectors across a full block. The narrow sets are short of loads, so they spread each hidden value over as many sums
/// as their registers hold.
const fn block_vectors(lanes: usize, registers: usize) -> usize {
    match (lanes, registers) {
        (4, 32) => 4,
        (8, 16) => 3,
        _ => 2,
    }
}

impl Lstm {
    /// The rows of the output, the input and the state that go with a step.
    pub const REACHES: [Reach; 3] = [Reach::SAME_ROW, Reach::SAME_ROW, Reach::ONE_ROW];

    /// Checks that `grids` suit it.
    pub fn check(grids: &Grids) -> Result<(), ShapeError> {
        let [width, hidden] = grids.output.size();
        grids.check(|| {
            let gates = grids.input.has_adjacent_channels() && grids.input.size() == [1, GATES * hidden];
            width == 1 && gates && grids.other.as_ref().map(Grid::size) == Some([1, 2 * hidden])
        })
    }

    /// Packs `weights` for `isa`. In `reverse`, the last row of a call comes first.
    pub fn new(isa: Isa, grids: &Grids, weights: &[f32], reverse: bool) -> Result<Self, ShapeError> {
        Self::check(grids)?;
        let hidden = grids.output.channels.count();
        require(weights.len() == hidden.strict_mul(GATES * hidden), "it has the wrong number of weights")?;
        let (lanes, full) = (isa.lanes(), block_vectors(isa.lanes(), isa.registers()));
        let vectors = hidden.div_ceil(lanes);
        let (mut blocks, mut done) = (Vec::new(), 0);
        for width in [full, 2, 1] {
            while done + width <= vectors {
                blocks.push((done * lanes, width));
                done += width;
            }
        }

        let mut packed = AlignedFloats::zeroed(vectors * lanes * GATES * hidden);
        for &(first, vectors) in &blocks {
            let targets = packed[first * GATES * hidden..].chunks_mut(vectors * lanes);
            for (target, gate) in targets.zip(weights.chunks(hidden)) {
                let units = &gate[first..hidden.min(first + vectors * lanes)];
                target[..units.len()].copy_from_slice(units);
            }
        }
        Ok(Self { isa, bounds: Bounds::new(grids, Self::REACHES), hidden, reverse, blocks, weights: packed })
    }

    /// Floats of scratch that a call needs.
    pub fn scratch_len(&self) -> usize {
        3 * self.hidden.next_multiple_of(ALIGNMENT)
    }

    /// Takes the steps of one band of rows.
    pub fn run(&self, mut call: Call<'_>) {
        let (hidden, sweep) = (self.hidden, self.bounds.pin(&mut call));
        let scratch = &mut call.scratch[..self.scratch_len()];
        scratch.fill(0.0);
        let (cell, rest) = scratch.split_at_mut(scratch.len() / 3);
        let (mut previous, mut next) = rest.split_at_mut(cell.len());
        let state = sweep.other.start;
        // SAFETY: the operands were checked to hold the gates, the hidden units and both states, and are pinned.
        unsafe {
            state.copy_to_nonoverlapping(previous.as_mut_ptr(), hidden);
            state.add(hidden).copy_to_nonoverlapping(cell.as_mut_ptr(), hidden);
            raw::dispatch(self.isa, Recurrence { lstm: self, sweep, previous: &mut previous, next: &mut next, cell });
            state.copy_from_nonoverlapping(previous.as_ptr(), hidden);
            state.add(hidden).copy_from_nonoverlapping(cell.as_ptr(), hidden);
        }
    }
}

/// The three states must be padded to whole vectors. Each input line must be readable a vector past its four gates,
/// and each output line writable for the hidden units.
struct Recurrence<'a, 'b> {
    lstm: &'a Lstm,
    sweep: Sweep,
    previous: &'a mut &'b mut [f32],
    next: &'a mut &'b mut [f32],
    cell: &'a mut [f32],
}

impl RawKernel for Recurrence<'_, '_> {
    #[inline(always)]
    unsafe fn run<S: Simd>(mut self, simd: S) {
        let (steps, blocks) = (self.sweep.lines, &self.lstm.blocks[..]);
        for step in 0..steps {
            let line = if self.lstm.reverse { steps - 1 - step } else { step };
            // The matrix outgrows L1, so each step starts at the end that the step before left in the cache.
            let backwards = step % 2 == 1;
            for index in 0..blocks.len() {
                let (first, vectors) = blocks[if backwards { blocks.len() - 1 - index } else { index }];
                // SAFETY: passed on from the caller.
                unsafe {
                    match vectors {
                        4 if const { block_vectors(S::LANES, S::REGISTERS) == 4 } => {
                            self.advance::<S, 4>(simd, line, first, backwards)
                        }
                        3 if const { block_vectors(S::LANES, S::REGISTERS) == 3 } => {
                            self.advance::<S, 3>(simd, line, first, backwards)
                        }
                        2 => self.advance::<S, 2>(simd, line, first, backwards),
                        _ => self.advance::<S, 1>(simd, line, first, backwards),
                    }
                }
            }
            std::mem::swap(self.previous, self.next);
        }
    }
}

impl Recurrence<'_, '_> {
    #[inline(always)]
    unsafe fn add_unit<S: Simd, const VECTORS: usize>(
        simd: S,
        gates: &mut [[S::Vector; VECTORS]; GATES],
        row: *const f32,
        value: S::Vector,
    ) {
        for (v, sum) in gates.as_flattened_mut().iter_mut().enumerate() {
            // SAFETY: a row has a vector for each sum.
            *sum = unsafe { simd.read(row.add(v * S::LANES)) }.mul_add(value, *sum);
        }
    }

    #[inline(always)]
    unsafe fn advance<S: Simd, const VECTORS: usize>(&mut self, simd: S, line: usize, first: usize, backwards: bool) {
        let (hidden, row_len) = (self.lstm.hidden, GATES * VECTORS * S::LANES);
        // SAFETY: the block's weights and states are padded to whole vectors, and the caller vouches for the
        // input and for the output, which is written no further than the hidden units.
        unsafe {
            let mut gates = [[simd.splat(0.0); VECTORS]; GATES];
            for (gate, sums) in gates.iter_mut().enumerate() {
                *sums = simd.read_many(self.sweep.input.at(line, 0).add(gate * hidden + first));
            }
            // Units go against the order of the blocks, which starts a step on those that were finished first.
            let (weights, previous) = (self.lstm.weights.as_ptr().add(first * GATES * hidden), self.previous.as_ptr());
            let pairs = hidden / 2;
            let (mut pair, direction) = if backwards { (0, 1) } else { (pairs.wrapping_sub(1), -1) };
            for _ in 0..pairs {
                let [even, odd] = simd.splat_pair(&*previous.add(2 * pair).cast());
                Self::add_unit(simd, &mut gates, weights.add(2 * pair * row_len), even);
                Self::add_unit(simd, &mut gates, weights.add((2 * pair + 1) * row_len), odd);
                pair = pair.wrapping_add_signed(direction);
            }
            if hidden % 2 == 1 {
                Self::add_unit(
                    simd,
                    &mut gates,
                    weights.add((hidden - 1) * row_len),
                    simd.splat(*previous.add(hidden - 1)),
                );
            }
            // Written out, because a loop this long stays a loop, and that would move the gates to memory.
            self.finish(simd, &gates, line, first, 0);
            self.finish(simd, &gates, line, first, 1);
            self.finish(simd, &gates, line, first, 2);
            self.finish(simd, &gates, line, first, 3);
        }
    }

    /// Stores the new states of a block's vector `v`, if it has that many.
    #[inline(always)]
    unsafe fn finish<S: Simd, const VECTORS: usize>(
        &mut self,
        simd: S,
        gates: &[[S::Vector; VECTORS]; GATES],
        line: usize,
        first: usize,
        v: usize,
    ) {
        if v >= VECTORS {
            return;
        }
        let ([input, forget, candidate, output], unit) = (gates, first + v * S::LANES);
        // SAFETY: passed on from `advance`.
        unsafe {
            let cell = self.cell.as_mut_ptr().add(unit);
            let (new_cell, new_hidden) = update(simd, [input[v], forget[v], candidate[v], output[v]], simd.read(cell));
            new_cell.write(cell);
            new_hidden.write(self.next.as_mut_ptr().add(unit));
            new_hidden.write_up_to(self.sweep.output.at(line, 0).add(unit), self.lstm.hidden - unit);
        }
    }
}

/// The new cell and hidden state. Over common denominators, three sigmoids and two tanhs take two reciprocals.
#[inline(always)]
fn update<S: Simd>(
    simd: S,
    [input, forget, candidate, output]: [S::Vector; GATES],
    cell: S::Vector,
) -> (S::Vector, S::Vector) {
    let one = simd.splat(1.0);
    let over_input = one + limited_exp(simd, input, -1.0, SATURATION);
    let over_forget = one + limited_exp(simd, forget, -1.0, SATURATION);
    let over_output = one + limited_exp(simd, output, -1.0, SATURATION);

    let decay = limited_exp(simd, candidate, -2.0, SATURATION);
    let over_written = decay.mul_add(over_input, over_input);
    let cell =
        cell.mul_add(over_written, decay.neg_mul_add(over_forget, over_forget)) * (over_forget * over_written).recip();

    let decay = limited_exp(simd, cell, -2.0, SATURATION);
    (cell, (one - decay) * decay.mul_add(over_output, over_output).recip())
}
