//! The recurrent half of an LSTM. A convolution projects the inputs beforehand, many steps at a time.
//!
//! A block of hidden units keeps all four of its gates in registers, from the recurrent product to the new state.

use super::plane::Sweep;
use crate::math::limited_exp;
use crate::simd::{Kernel, Simd, Vector};
use crate::{ALIGNMENT, AlignedFloats, Isa};

const GATES: usize = 4;
/// Gates saturate to within 6e-9 here, and three of their exponentials still multiply without overflow.
const SATURATION: f32 = 19.0;

pub struct Lstm {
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
    pub fn new(isa: Isa, hidden: usize, weights: &[f32], reverse: bool) -> Self {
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
        Self { hidden, reverse, blocks, weights: packed }
    }

    pub fn scratch_len(&self) -> usize {
        3 * self.hidden.next_multiple_of(ALIGNMENT)
    }

    /// Takes one step for each line of `sweep`, whose `other` operand is the state.
    ///
    /// # Safety
    /// Each input line must be readable a vector past its four gates, each output line writable for the hidden units,
    /// and the state valid for twice as many. None may lie in `scratch`.
    pub unsafe fn run(&self, isa: Isa, sweep: Sweep, scratch: &mut [f32]) {
        let hidden = self.hidden;
        let scratch = &mut scratch[..self.scratch_len()];
        scratch.fill(0.0);
        let (cell, rest) = scratch.split_at_mut(scratch.len() / 3);
        let (mut previous, mut next) = rest.split_at_mut(cell.len());
        let state = sweep.other.start;
        // SAFETY: passed on from the caller.
        unsafe {
            state.copy_to_nonoverlapping(previous.as_mut_ptr(), hidden);
            state.add(hidden).copy_to_nonoverlapping(cell.as_mut_ptr(), hidden);
        }
        isa.dispatch(Recurrence { lstm: self, sweep, previous: &mut previous, next: &mut next, cell });
        // SAFETY: passed on from the caller.
        unsafe {
            state.copy_from_nonoverlapping(previous.as_ptr(), hidden);
            state.add(hidden).copy_from_nonoverlapping(cell.as_ptr(), hidden);
        }
    }
}

/// The three states are padded to whole vectors.
struct Recurrence<'a, 'b> {
    lstm: &'a Lstm,
    sweep: Sweep,
    previous: &'a mut &'b mut [f32],
    next: &'a mut &'b mut [f32],
    cell: &'a mut [f32],
}

impl Kernel for Recurrence<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        let (steps, blocks) = (self.sweep.lines, &self.lstm.blocks[..]);
        for step in 0..steps {
            let line = if self.lstm.reverse { steps - 1 - step } else { step };
            // The matrix outgrows L1, so each step starts at the end that the step before left in the cache.
            let backwards = step % 2 == 1;
            for index in 0..blocks.len() {
                let (first, vectors) = blocks[if backwards { blocks.len() - 1 - index } else { index }];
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
    fn advance<S: Simd, const VECTORS: usize>(&mut self, simd: S, line: usize, first: usize, backwards: bool) {
        let (hidden, row_len) = (self.lstm.hidden, GATES * VECTORS * S::LANES);
        // SAFETY: the block's weights and states are padded to whole vectors, and `Lstm::run`'s caller vouches for the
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
