//! The recurrent half of a GRU. A convolution projects the inputs beforehand, many steps at a time.

use super::call::{Bounds, Call};
use super::feedback::{Feedback, Recurrent};
use super::gates::{self, Advance, Gates};
use super::grid::{Grid, Grids, ShapeError, require};
use super::lstm::Lstm;
use crate::simd::{Simd, Vector};
use crate::{ALIGNMENT, AlignedFloats, Isa};

const GATES: usize = 3;

/// Takes one step for each row of projected inputs, whose gates are in the order r, z, n.
///
/// The other operand holds the hidden state between calls. The operands' rows go with a step as an [`Lstm`]'s do.
pub struct Gru {
    isa: Isa,
    bounds: Bounds,
    units: usize,
    reverse: bool,
    feedback: Feedback,
    /// What the recurrent product starts from, which is zero but for the last gate.
    bias: AlignedFloats,
}

impl Gru {
    /// Checks that `grids` suit it.
    pub fn check(grids: &Grids) -> Result<(), ShapeError> {
        let Grids { output, input, other } = grids;
        let [state, gates] = [1, GATES].map(|count| [1, output.channels.count().saturating_mul(count)]);
        let sizes = (output.size(), input.size(), other.as_ref().map(Grid::size));
        grids.check(|| input.has_adjacent_channels() && sizes == (state, gates, Some(state)))
    }

    /// Packs `weights` for `isa`. `bias` is added to the last gate's recurrent product before the first gate scales it.
    /// In `reverse`, the last row of a call comes first.
    pub fn new(
        isa: Isa,
        grids: &Grids,
        weights: Recurrent<'_>,
        bias: &[f32],
        reverse: bool,
    ) -> Result<Self, ShapeError> {
        Self::check(grids)?;
        let units = grids.output.channels.count();
        require(bias.len() == units, "it has the wrong number of weights")?;
        let feedback = Feedback::new(isa, weights, [units, GATES * units])?;
        let mut start = AlignedFloats::zeroed((GATES * units).next_multiple_of(ALIGNMENT));
        start[2 * units..][..units].copy_from_slice(bias);
        Ok(Self { isa, bounds: Bounds::new(grids, Lstm::REACHES), units, reverse, feedback, bias: start })
    }

    /// Floats of scratch that a call needs.
    pub fn scratch_len(&self) -> usize {
        (2 + GATES) * self.units.next_multiple_of(ALIGNMENT) + self.feedback.scratch_len()
    }

    /// Takes the steps of one band of rows.
    pub fn run(&self, mut call: Call<'_>) {
        let (units, sweep) = (self.units, self.bounds.pin(&mut call));
        let (scratch, padded) = (&mut call.scratch[..self.scratch_len()], units.next_multiple_of(ALIGNMENT));
        scratch[..(2 + GATES) * padded].fill(0.0);
        let scratch = scratch.as_mut_ptr();
        let [hidden, candidate, sums, rest] = [0, 1, 2, 2 + GATES].map(|part| scratch.wrapping_add(part * padded));
        // SAFETY: the operands were checked to hold the gates and the hidden units, and are pinned. The bias, which is
        // only read, and each part of the scratch are padded to whole cache lines.
        unsafe {
            sweep.other.start.copy_to_nonoverlapping(hidden, units);
            for step in 0..sweep.lines {
                let line = if self.reverse { sweep.lines - 1 - step } else { step };
                let inputs = sweep.input.at(line, 0);
                self.feedback.multiply([sums, hidden, self.bias.as_ptr().cast_mut()], step, rest);
                gates::advance(self.isa, self.feedback.is_rounded(), Update { units, inputs, sums, candidate, hidden });
                hidden.copy_to_nonoverlapping(sweep.output.at(line, 0), units);
            }
            sweep.other.start.copy_from_nonoverlapping(hidden, units);
        }
    }
}

/// The new state from the projected inputs and the recurrent sums.
///
/// Each gate of both must be readable in whole cache lines, and `candidate` and `hidden` padded as far.
struct Update {
    units: usize,
    inputs: *const f32,
    sums: *const f32,
    candidate: *mut f32,
    hidden: *mut f32,
}

impl Update {
    /// Both parts of `gate`, added, for the `N` vectors from `unit` on.
    #[inline(always)]
    unsafe fn gate<S: Simd, const N: usize>(&self, simd: S, gate: usize, unit: usize) -> [S::Vector; N] {
        let first = gate * self.units + unit;
        // SAFETY: passed on from the caller.
        unsafe {
            let mut values: [S::Vector; N] = simd.read_many(self.inputs.add(first));
            for (v, value) in values.iter_mut().enumerate() {
                *value = *value + simd.read(self.sums.add(first + v * S::LANES));
            }
            values
        }
    }
}

impl Advance for Update {
    /// The candidate waits for the reset gate, so each has a loop of its own, in which no round waits for another.
    #[inline(always)]
    unsafe fn advance<S: Simd, G: Gates, const N: usize>(self, simd: S) {
        let Self { units, inputs, sums, candidate, hidden } = self;
        // SAFETY: passed on from the caller, and `N` vectors are a cache line.
        unsafe {
            for unit in (0..units).step_by(N * S::LANES) {
                let resets = G::value(G::sigmoid::<S, N>(simd, self.gate(simd, 0, unit)));
                for (reset, unit) in resets.into_iter().zip((unit..).step_by(S::LANES)) {
                    let (input, sum) = (simd.read(inputs.add(2 * units + unit)), simd.read(sums.add(2 * units + unit)));
                    reset.mul_add(sum, input).write(candidate.add(unit));
                }
            }
            for unit in (0..units).step_by(N * S::LANES) {
                // z·h + (1 − z)·n takes one reciprocal, over the common denominator of z and n.
                let kept = G::sigmoid::<S, N>(simd, self.gate(simd, 1, unit));
                let mut state = G::tanh::<S, N>(simd, simd.read_many(candidate.add(unit)));
                for v in 0..N {
                    let old = simd.read(hidden.add(unit + v * S::LANES)) * kept.above[v];
                    state.above[v] = old.mul_add(state.below[v], (kept.below[v] - kept.above[v]) * state.above[v]);
                    state.below[v] = state.below[v] * kept.below[v];
                }
                S::Vector::write_many(&G::value(state), hidden.add(unit));
            }
        }
    }
}
