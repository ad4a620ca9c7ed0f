//! The recurrent half of an LSTM. A convolution projects the inputs beforehand, many steps at a time.

use super::call::{Bounds, Call, Reach};
use super::feedback::{Feedback, Recurrent};
use super::gates::{self, Advance, Gates};
use super::grid::{Grid, Grids, ShapeError};
use crate::simd::{Simd, Vector};
use crate::{ALIGNMENT, Isa};

const GATES: usize = 4;

/// Takes one step for each row of projected inputs, whose gates are in the order i, f, g, o.
///
/// The other operand holds the hidden and the cell state between calls.
pub struct Lstm {
    isa: Isa,
    bounds: Bounds,
    hidden: usize,
    reverse: bool,
    feedback: Feedback,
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
    pub fn new(isa: Isa, grids: &Grids, weights: Recurrent<'_>, reverse: bool) -> Result<Self, ShapeError> {
        Self::check(grids)?;
        let hidden = grids.output.channels.count();
        let feedback = Feedback::new(isa, weights, [hidden, GATES * hidden])?;
        Ok(Self { isa, bounds: Bounds::new(grids, Self::REACHES), hidden, reverse, feedback })
    }

    /// Floats of scratch that a call needs.
    pub fn scratch_len(&self) -> usize {
        (2 + GATES) * self.hidden.next_multiple_of(ALIGNMENT) + self.feedback.scratch_len()
    }

    /// Takes the steps of one band of rows.
    pub fn run(&self, mut call: Call<'_>) {
        let (units, padded, sweep) = (self.hidden, self.hidden.next_multiple_of(ALIGNMENT), self.bounds.pin(&mut call));
        let scratch = &mut call.scratch[..self.scratch_len()];
        scratch[..(2 + GATES) * padded].fill(0.0);
        let (scratch, state) = (scratch.as_mut_ptr(), sweep.other.start);
        let [hidden, cell, gates, rest] = [0, 1, 2, 2 + GATES].map(|part| scratch.wrapping_add(part * padded));
        // SAFETY: the operands were checked to hold the gates, the hidden units and both states, and are pinned. Each
        // part of the scratch is padded to whole cache lines.
        unsafe {
            state.copy_to_nonoverlapping(hidden, units);
            state.add(units).copy_to_nonoverlapping(cell, units);
            for step in 0..sweep.lines {
                let line = if self.reverse { sweep.lines - 1 - step } else { step };
                self.feedback.multiply([gates, hidden, sweep.input.at(line, 0)], step, rest);
                gates::advance(self.isa, self.feedback.is_rounded(), Update { units, gates, cell, hidden });
                // Where every step has the same output row, only the last one counts.
                if sweep.output.line > 0 || step + 1 == sweep.lines {
                    hidden.copy_to_nonoverlapping(sweep.output.at(line, 0), units);
                }
            }
            state.copy_from_nonoverlapping(hidden, units);
            state.add(units).copy_from_nonoverlapping(cell, units);
        }
    }
}

/// The new states from the gates. Over common denominators, three sigmoids and two tanhs take two reciprocals.
///
/// The states must be padded to whole cache lines, and each of the gates readable as far.
struct Update {
    units: usize,
    gates: *const f32,
    cell: *mut f32,
    hidden: *mut f32,
}

impl Advance for Update {
    /// The hidden state has a loop of its own. That keeps the chains of dependent instructions short and many.
    #[inline(always)]
    unsafe fn advance<S: Simd, G: Gates, const N: usize>(self, simd: S) {
        let Self { units, gates, cell, hidden } = self;
        // SAFETY: passed on from the caller.
        unsafe {
            for unit in (0..units).step_by(N * S::LANES) {
                let gate = |index: usize| gates.add(index * units + unit);
                let input = G::sigmoid::<S, N>(simd, simd.read_many(gate(0)));
                let written = input.times(G::tanh(simd, simd.read_many(gate(2))));
                let mut kept = G::sigmoid(simd, simd.read_many(gate(1)));
                for (v, above) in kept.above.iter_mut().enumerate() {
                    *above = *above * simd.read(cell.add(unit + v * S::LANES));
                }
                S::Vector::write_many(&G::value(kept.plus(written)), cell.add(unit));
            }
            for unit in (0..units).step_by(N * S::LANES) {
                let squashed = G::tanh::<S, N>(simd, simd.read_many(cell.add(unit)));
                let values = G::value(squashed.times(G::sigmoid(simd, simd.read_many(gates.add(3 * units + unit)))));
                S::Vector::write_many(&values, hidden.add(unit));
            }
        }
    }
}
