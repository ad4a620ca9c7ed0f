//! From a window of samples to the network's inputs.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::format::{Constants, Tensor};
use crate::{Error, Isa, LayerSummary};

/// A front end as a plan stores it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrontEnd {
    /// Samples in a second.
    pub rate: u32,
    /// Samples in a window.
    pub window: usize,
    /// The top of the band that the features depend on, in hertz.
    pub highest_frequency: f32,
    /// Every stage's result. The plan has checked that they lie in the arena and do not overlap.
    pub tensors: Vec<Tensor>,
}

/// A front end that has been verified and prepared for one instruction set.
pub(crate) struct Pipeline;

impl Pipeline {
    pub fn new(_: &FrontEnd, _: &Constants, _: Isa) -> Result<Self, Error> {
        Ok(Self)
    }

    /// Floats of scratch that a run needs. The scratch starts on a cache line, and holds anything beforehand.
    pub fn scratch_len(&self) -> usize {
        0
    }

    pub fn all_steps(&self) -> Range<usize> {
        0..0
    }

    /// One summary for each step.
    pub fn summary(&self) -> Vec<LayerSummary> {
        Vec::new()
    }

    /// Runs `steps` on one window. A profile runs them one by one, in order, on the same scratch.
    pub fn run(&self, _steps: Range<usize>, _samples: &[f32], _arena: &mut [f32], _scratch: &mut [f32]) {}
}
