//! Running one kernel on every instruction set, with each operand in turn against a guard page.

use corehum_kernels::Isa;
use corehum_kernels::network::{Call, Grid, Grids, OVERREAD, Reach};

use crate::guarded::Guarded;

pub const OUTPUT: usize = 0;
pub const INPUT: usize = 1;
pub const OTHER: usize = 2;

/// Operands that hold noise. So do their gaps, and no two values are alike, so a stray copy shows.
pub struct Case {
    pub grids: Grids,
    rows: usize,
    before: Vec<Vec<f32>>,
    /// What each float of each operand should become, unless it must stay as it is.
    expected: Vec<Vec<Option<f64>>>,
}

impl Case {
    pub fn new(grids: Grids, reaches: [Reach; 3], rows: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(grids.output.row_span() as u64);
        let operands = [&grids.output, &grids.input].into_iter().chain(&grids.other).zip(reaches);
        let fill = |(grid, reach): (&Grid, Reach)| {
            Vec::from_iter((0..grid.span(reach.rows(rows))).map(|_| 4.0 * random.f32() - 2.0))
        };
        let before: Vec<_> = operands.map(fill).collect();
        Self { expected: before.iter().map(|values| vec![None; values.len()]).collect(), before, grids, rows }
    }

    pub fn row_by_row(output: Grid, input: Grid, other: Option<Grid>, rows: usize) -> Self {
        Self::new(Grids { output, input, other }, [Reach::SAME_ROW; 3], rows)
    }

    /// Makes the input `gain` times as large.
    pub fn amplified(mut self, gain: f32) -> Self {
        self.before[INPUT].iter_mut().for_each(|value| *value *= gain);
        self
    }

    fn address(&self, operand: usize, [row, pixel, channel]: [usize; 3]) -> usize {
        let grid = [Some(&self.grids.output), Some(&self.grids.input), self.grids.other.as_ref()][operand].unwrap();
        row * grid.row_stride + pixel * grid.pixel_stride + grid.channels.offsets().nth(channel).unwrap()
    }

    /// An operand's value before the call, by row, pixel and channel.
    pub fn at(&self, operand: usize, index: [usize; 3]) -> f64 {
        self.before[operand][self.address(operand, index)].into()
    }

    pub fn expect(&mut self, operand: usize, index: [usize; 3], value: f64) {
        let address = self.address(operand, index);
        self.expected[operand][address] = Some(value);
    }

    /// Expects each value of the output to follow `formula`.
    pub fn expecting(mut self, formula: impl Fn(&Self, [usize; 3]) -> f64) -> Self {
        let [width, channels] = self.grids.output.size();
        for flat in 0..self.rows * width * channels {
            let index = [flat / channels / width, flat / channels % width, flat % channels];
            self.expect(OUTPUT, index, formula(&self, index));
        }
        self
    }

    /// `prepare` gives a kernel's scratch length, and a way to call it.
    pub fn check<Run: Fn(Call<'_>)>(&self, prepare: impl Fn(Isa, &Grids) -> (usize, Run)) {
        let (count, len) = (self.before.len(), self.before.iter().map(Vec::len).sum::<usize>() + OVERREAD);
        let bound =
            2e-5 * self.expected.iter().flatten().flatten().fold(1.0, |largest: f64, value| largest.max(value.abs()));
        let (mut memory, margin) = (Guarded::new(len), crate::noise(OVERREAD, 1e3));
        for isa in Isa::available() {
            let (scratch_len, run) = prepare(isa, &self.grids);
            let mut scratch = Guarded::new(scratch_len);
            for (first, at_start) in (0..count).flat_map(|first| [(first, true), (first, false)]) {
                let (memory, scratch) = (memory.floats(len, at_start), scratch.floats(scratch_len, at_start));
                let (mut offsets, mut next) = (vec![0; count], 0);
                for operand in (first..first + count).map(|operand| operand % count) {
                    memory[next..][..self.before[operand].len()].copy_from_slice(&self.before[operand]);
                    (offsets[operand], next) = (next, next + self.before[operand].len());
                }
                memory[next..].copy_from_slice(&margin);
                scratch.fill(f32::NAN);
                run(Call { rows: self.rows, offsets: &offsets, memory, scratch });

                assert_eq!(memory[next..], margin, "{isa} wrote past the operands of {:?}", self.grids);
                for (operand, offset) in offsets.into_iter().enumerate() {
                    let values = memory[offset..].iter().zip(&self.before[operand]).zip(&self.expected[operand]);
                    for (at, ((&found, &before), expected)) in values.enumerate() {
                        let is_right =
                            expected.map_or(found == before, |expected| (f64::from(found) - expected).abs() <= bound);
                        assert!(
                            is_right,
                            "{isa}: {found} at {at} of operand {operand}, not {expected:?}, in {:?}",
                            self.grids
                        );
                    }
                }
            }
        }
    }
}

/// A case of one pixel whose output is its input, for a kernel that also does `mischief` to the memory.
fn copy_with(mischief: fn(&mut Call<'_>)) {
    let [_, gapped] = crate::layouts(2, 1);
    let case = Case::row_by_row(gapped, Grid::dense(2, 1), None, 1).expecting(|case, index| case.at(INPUT, index));
    case.check(|_, _| {
        (0, move |mut call: Call<'_>| {
            (0..2).for_each(|pixel| call.memory[call.offsets[0] + 4 * pixel] = call.memory[call.offsets[1] + pixel]);
            mischief(&mut call);
        })
    });
}

#[test]
fn a_stray_copy_of_an_input_into_a_gap_is_caught() {
    copy_with(|_| {});
    let stray = || copy_with(|call| call.memory[call.offsets[0] + 1] = call.memory[call.offsets[1]]);
    assert!(std::panic::catch_unwind(stray).is_err());
}
