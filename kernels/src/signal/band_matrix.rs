//! Linear maps in which each output weighs one run of inputs: mel banks, cosine transforms, picks and resizes.

use std::ops::Range;

use super::complex::as_vectors;
use super::square::{Unchanged, gather, scatter};
use crate::simd::{Kernel, Simd, Vector};
use crate::{ALIGNMENT, Isa};

/// Outputs that share each load of an input, where all of them weigh the same run.
const PANEL: usize = 6;

/// A matrix whose rows are zero outside one run each.
pub struct BandMatrix {
    runs: Vec<Range<usize>>,
    weights: Vec<f32>,
    inputs: usize,
    /// If every run is the same, as in a cosine transform: the weights again, by panel of outputs and then by input.
    panels: Vec<[[f32; 2]; PANEL / 2]>,
}

impl BandMatrix {
    /// A map from `inputs` values to one for each of `runs`, whose `weights` follow one another.
    ///
    /// Returns `None` if a run leaves the inputs, or the weights are too few or too many.
    pub fn new(inputs: usize, runs: &[Range<usize>], weights: &[f32]) -> Option<Self> {
        let fits = runs.iter().all(|run| run.start <= run.end && run.end <= inputs);
        let count = runs.iter().try_fold(0usize, |count, run| count.checked_add(run.len()));
        (fits && count == Some(weights.len())).then(|| Self {
            runs: runs.into(),
            weights: weights.into(),
            inputs,
            panels: panels(runs, weights),
        })
    }

    /// Values that it gives.
    pub fn outputs(&self) -> usize {
        self.runs.len()
    }

    /// Floats of scratch that [`Self::mix_columns`] needs.
    pub fn scratch_len(&self) -> usize {
        (self.inputs.next_multiple_of(ALIGNMENT) + self.outputs().next_multiple_of(ALIGNMENT) + PANEL) * ALIGNMENT
    }

    /// Maps each row of `input` to a row of `output`.
    pub fn mix_columns(&self, isa: Isa, input: &[f32], output: &mut [f32], scratch: &mut [f32]) {
        isa.dispatch(MixColumns { matrix: self, input, output, scratch });
    }

    /// Maps each column of `input` to a column of `output`.
    pub fn mix_rows(&self, isa: Isa, input: &[f32], output: &mut [f32]) {
        isa.dispatch(MixRows { matrix: self, input, output });
    }

    /// One product in each lane.
    #[inline(always)]
    pub(super) fn multiply<S: Simd>(&self, simd: S, inputs: &[S::Vector], outputs: &mut [S::Vector]) {
        let mut rest = &self.weights[..];
        for (run, output) in self.runs.iter().zip(outputs) {
            let weights;
            (weights, rest) = rest.split_at(run.len());
            let ((weight_fours, weights), (fours, inputs)) =
                (weights.as_chunks::<4>(), inputs[run.clone()].as_chunks::<4>());
            let (mut even, mut odd) = (simd.splat(0.0), simd.splat(0.0));
            for (weights, inputs) in weight_fours.iter().zip(fours) {
                even = inputs[2].mul_add(simd.splat(weights[2]), inputs[0].mul_add(simd.splat(weights[0]), even));
                odd = inputs[3].mul_add(simd.splat(weights[3]), inputs[1].mul_add(simd.splat(weights[1]), odd));
            }
            for (&weight, input) in weights.iter().zip(inputs) {
                even = input.mul_add(simd.splat(weight), even);
            }
            *output = even + odd;
        }
    }

    /// Like [`Self::multiply`], for a matrix that has panels.
    #[inline(always)]
    fn multiply_panels<S: Simd>(&self, simd: S, inputs: &[S::Vector], outputs: &mut [S::Vector]) {
        let inputs = &inputs[self.runs[0].clone()];
        for (panel, outputs) in self.panels.chunks_exact(inputs.len()).zip(outputs.chunks_exact_mut(PANEL)) {
            let mut sums = [[simd.splat(0.0); 2]; PANEL / 2];
            for (input, pairs) in inputs.iter().zip(panel) {
                for (sums, pair) in sums.iter_mut().zip(pairs) {
                    let [first, second] = simd.splat_pair(pair);
                    *sums = [input.mul_add(first, sums[0]), input.mul_add(second, sums[1])];
                }
            }
            outputs.copy_from_slice(sums.as_flattened());
        }
    }
}

fn panels(runs: &[Range<usize>], weights: &[f32]) -> Vec<[[f32; 2]; PANEL / 2]> {
    if runs.len() < PANEL || runs.iter().any(|run| *run != runs[0]) {
        return Vec::new();
    }
    let inputs = runs[0].len();
    let mut panels = vec![[[0.0; 2]; PANEL / 2]; runs.len().div_ceil(PANEL) * inputs];
    for (index, &weight) in weights.iter().enumerate() {
        let (output, input) = (index / inputs, index % inputs);
        panels[output / PANEL * inputs + input].as_flattened_mut()[output % PANEL] = weight;
    }
    panels
}

struct MixColumns<'a> {
    matrix: &'a BandMatrix,
    input: &'a [f32],
    output: &'a mut [f32],
    scratch: &'a mut [f32],
}

impl Kernel for MixColumns<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { matrix, input, output, scratch } = self;
        let (inputs, outputs) = as_vectors(simd, scratch).split_at_mut(matrix.inputs.next_multiple_of(S::LANES));
        let (width, height) = (matrix.outputs(), input.len() / matrix.inputs);
        for row in (0..height).step_by(S::LANES) {
            gather(simd, &input[row * matrix.inputs..], matrix.inputs, inputs);
            if matrix.panels.is_empty() {
                matrix.multiply(simd, inputs, outputs);
            } else {
                matrix.multiply_panels(simd, inputs, outputs);
            }
            scatter(simd, outputs, &Unchanged, &mut output[row * width..], [height - row, width]);
        }
    }
}

struct MixRows<'a> {
    matrix: &'a BandMatrix,
    input: &'a [f32],
    output: &'a mut [f32],
}

impl Kernel for MixRows<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { matrix, input, output } = self;
        let width = input.len() / matrix.inputs;
        let mut rest = &matrix.weights[..];
        for (run, output) in matrix.runs.iter().zip(output.chunks_exact_mut(width)) {
            let weights;
            (weights, rest) = rest.split_at(run.len());
            let rows = &input[run.start * width..];
            let mut blocks = output.chunks_exact_mut(4 * S::LANES);
            let mut column = 0;
            for block in &mut blocks {
                let mut sums = [simd.splat(0.0); 4];
                for (row, &weight) in weights.iter().enumerate() {
                    let values = &rows[row * width + column..][..4 * S::LANES];
                    for (index, sum) in sums.iter_mut().enumerate() {
                        *sum = simd.load(&values[index * S::LANES..]).mul_add(simd.splat(weight), *sum);
                    }
                }
                for (index, sum) in sums.iter().enumerate() {
                    sum.store(&mut block[index * S::LANES..]);
                }
                column += 4 * S::LANES;
            }
            for chunk in blocks.into_remainder().chunks_mut(S::LANES) {
                let mut sum = simd.splat(0.0);
                for (row, &weight) in weights.iter().enumerate() {
                    sum = simd.load_or(&rows[row * width + column..], 0.0).mul_add(simd.splat(weight), sum);
                }
                sum.store(chunk);
                column += S::LANES;
            }
        }
    }
}
