//! Running a front end.

use std::ops::Range;

use corehum_kernels::signal::{BandMatrix, ColourMap, Cwt, Stft, dynamics, extremes, transpose};

use super::{Conditioning, Logarithm, Peak};
use crate::{Isa, LayerSummary};

/// A front end that has been verified and prepared for one instruction set.
pub(crate) struct Pipeline {
    pub(super) isa: Isa,
    pub(super) conditioning: Conditioning,
    pub(super) kernels: Vec<Kernel>,
    pub(super) summaries: Vec<LayerSummary>,
    pub(super) scratch_len: usize,
}

/// A prepared step. Its ranges are places in the arena.
pub(super) enum Kernel {
    Samples(Range<usize>),
    Stft(Stft),
    Cwt(Cwt, Range<usize>),
    Logarithm(Logarithm, Range<usize>),
    Peak(Peak, Range<usize>),
    Derive { input: Planes, output: Planes, operation: Derivation },
}

pub(super) enum Derivation {
    MixColumns(BandMatrix),
    MixRows(BandMatrix),
    Transpose,
    Dynamics,
    Colour(ColourMap, Ends),
}

pub(super) enum Ends {
    Fixed([f32; 2]),
    Of(Range<usize>),
}

/// A tensor as a stack of matrices.
pub(super) struct Planes {
    pub range: Range<usize>,
    pub count: usize,
    pub rows: usize,
    pub columns: usize,
}

impl Pipeline {
    /// Floats of scratch that a run needs. The scratch starts on a cache line, and holds anything beforehand.
    pub fn scratch_len(&self) -> usize {
        self.scratch_len
    }

    pub fn all_steps(&self) -> Range<usize> {
        0..self.kernels.len()
    }

    /// One summary for each step.
    pub fn summary(&self) -> Vec<LayerSummary> {
        self.summaries.clone()
    }

    /// Runs `steps` on one window. A profile runs them one by one, in order, on the same scratch.
    pub fn run(&self, steps: Range<usize>, samples: &[f32], arena: &mut [f32], scratch: &mut [f32]) {
        let Self { isa, conditioning, .. } = *self;
        for kernel in &self.kernels[steps] {
            match kernel {
                Kernel::Samples(output) => conditioning.apply(isa, samples, &mut arena[output.clone()]),
                Kernel::Stft(stft) => stft.run(conditioning, samples, arena, scratch),
                Kernel::Cwt(cwt, output) => cwt.run(conditioning, samples, &mut arena[output.clone()], scratch),
                Kernel::Logarithm(logarithm, tensor) => logarithm.apply(isa, &mut arena[tensor.clone()]),
                Kernel::Peak(peak, tensor) => peak.apply(isa, &mut arena[tensor.clone()]),
                Kernel::Derive { input, output, operation } => operation.run(isa, input, output, arena, scratch),
            }
        }
    }
}

impl Derivation {
    fn run(&self, isa: Isa, from: &Planes, to: &Planes, arena: &mut [f32], scratch: &mut [f32]) {
        let ends = match self {
            Self::Colour(_, Ends::Fixed(ends)) => *ends,
            Self::Colour(_, Ends::Of(tensor)) => extremes(isa, &arena[tensor.clone()]),
            _ => [0.0; 2],
        };
        let [input, output] =
            arena.get_disjoint_mut([from.range.clone(), to.range.clone()]).expect("the tensors were verified");
        let planes = input.chunks(from.rows * from.columns).zip(output.chunks_mut(to.rows * to.columns));
        match self {
            Self::MixColumns(matrix) => matrix.mix_columns(isa, input, output, scratch),
            Self::MixRows(matrix) => planes.for_each(|(input, output)| matrix.mix_rows(isa, input, output)),
            Self::Transpose => planes.for_each(|(input, output)| transpose(isa, input, from.columns, output)),
            Self::Dynamics => planes.for_each(|(input, output)| dynamics(isa, input, from.columns, output)),
            Self::Colour(map, _) => map.apply(isa, input, ends, output),
        }
    }
}
