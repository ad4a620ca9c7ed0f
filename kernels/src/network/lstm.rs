//! The recurrent half of an LSTM. A convolution projects the inputs beforehand, many steps at a time.

use super::call::{Bounds, Call, Reach};
use super::feedback::{Feedback, Recurrent};
use super::grid::{Grid, Grids, ShapeError};
use super::raw::{self, RawKernel};
use crate::math::{Ratio, sigmoid_ratio, tanh_ratio};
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
                raw::dispatch(self.isa, Update { units, gates, cell, hidden, output: sweep.output.at(line, 0) });
            }
            state.copy_from_nonoverlapping(hidden, units);
            state.add(units).copy_from_nonoverlapping(cell, units);
        }
    }
}

/// The new states from the gates. Over common denominators, three sigmoids and two tanhs take two reciprocals.
///
/// The states must be padded to whole cache lines, each of the gates readable as far, and `output` writable for the units.
struct Update {
    units: usize,
    gates: *const f32,
    cell: *mut f32,
    hidden: *mut f32,
    output: *mut f32,
}

impl RawKernel for Update {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        // SAFETY: passed on from the caller.
        unsafe {
            match S::LANES {
                4 if const { S::LANES == 4 } => self.by_lines::<S, 4>(simd),
                8 if const { S::LANES == 8 } => self.by_lines::<S, 2>(simd),
                _ => self.by_lines::<S, 1>(simd),
            }
        }
    }
}

impl Update {
    /// The `N` vectors of a cache line advance together, and the hidden state has a loop of its own. That keeps the
    /// chains of dependent instructions short and many.
    #[inline(always)]
    unsafe fn by_lines<S: Simd, const N: usize>(self, simd: S) {
        let Self { units, gates, cell, hidden, output } = self;
        // SAFETY: passed on from the caller.
        unsafe {
            for unit in (0..units).step_by(N * S::LANES) {
                let gate = |index: usize| gates.add(index * units + unit);
                let (input, candidate) = (sigmoid_ratio(simd, simd.read_many(gate(0))), simd.read_many(gate(2)));
                let written = Ratio::<S, N>::times(input, tanh_ratio(simd, candidate));
                let mut kept = sigmoid_ratio(simd, simd.read_many(gate(1)));
                for (v, above) in kept.above.iter_mut().enumerate() {
                    *above = *above * simd.read(cell.add(unit + v * S::LANES));
                }
                S::Vector::write_many(&kept.plus(written).value(), cell.add(unit));
            }
            for unit in (0..units).step_by(N * S::LANES) {
                let squashed = tanh_ratio::<S, N>(simd, simd.read_many(cell.add(unit)));
                let values = squashed.times(sigmoid_ratio(simd, simd.read_many(gates.add(3 * units + unit)))).value();
                S::Vector::write_many(&values, hidden.add(unit));
            }
            for unit in (0..units).step_by(S::LANES) {
                simd.read(hidden.add(unit)).write_up_to(output.add(unit), units - unit);
            }
        }
    }
}
