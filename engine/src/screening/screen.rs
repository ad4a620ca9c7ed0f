//! Judging a window's outputs by what its plan has learnt.

use std::ops::Range;

use corehum_kernels::Isa;

use super::channels::{BaselineVerdicts, Baselines};
use super::reconstruction::ErrorGauge;
use super::region::Gauge;
use crate::error::Error;
use crate::format::{EMBEDDING, LOGITS, Program, Screening};
use crate::status::Status;

/// How steeply the probability of `abnormal` rises with the score: it is 0.5 at a score of 1, and 0.9 at 1.32.
const STEEPNESS: f32 = 8.0;

/// A verified [`Screening`].
pub(crate) struct Screen {
    learnt: Learnt,
    /// The place of the output of logits, if there is one.
    logits: Range<usize>,
}

enum Learnt {
    Nothing,
    /// With the place of the embedding.
    Familiar(Gauge, Range<usize>),
    Baselines(Baselines),
    Reconstruction(ErrorGauge),
}

/// A window's outputs once they are judged.
pub(crate) struct Judged<'a> {
    pub verdict: Verdict<'a>,
    pub arena: &'a [f32],
    /// What the diagnosis is made from.
    pub logits: &'a [f32],
}

/// What a [`Screen`] made of one window.
// Running never allocates, so the large variant cannot be boxed.
#[allow(clippy::large_enum_variant)]
#[derive(Clone, Copy, Debug)]
pub(crate) enum Verdict<'a> {
    Unscreened,
    Novelty(f32),
    Baselines(BaselineVerdicts<'a>),
    Reconstruction { error: f32, score: Option<f32> },
}

impl Screen {
    pub fn new(program: &Program, isa: Isa) -> Result<Self, Error> {
        let learnt = match &program.screening {
            Screening::Uncalibrated => Learnt::Nothing,
            Screening::Calibrated(region) => {
                let embedding = program.place_of_output(EMBEDDING)?;
                Learnt::Familiar(Gauge::new(region, &program.constants, embedding.len(), isa)?, embedding)
            }
            Screening::Baseline(_) | Screening::Baselines(_) => Learnt::Baselines(Baselines::new(program, isa)?),
            Screening::Reconstruction(stored) => Learnt::Reconstruction(ErrorGauge::new(stored, program)?),
        };
        Ok(Self { learnt, logits: program.place_of_output(LOGITS).unwrap_or_default() })
    }

    pub fn scratch_len(&self) -> usize {
        match &self.learnt {
            Learnt::Nothing => 0,
            Learnt::Familiar(gauge, _) => gauge.scratch_len(),
            Learnt::Baselines(baselines) => baselines.scratch_len(),
            Learnt::Reconstruction(_) => logits_of(1.0).len(),
        }
    }

    /// Judges the outputs that the network has left in `arena`. A baseline writes its logits there.
    pub fn judge<'a>(&'a self, arena: &'a mut [f32], scratch: &'a mut [f32]) -> Judged<'a> {
        let with_own_logits =
            |verdict, arena: &'a [f32]| Judged { verdict, arena, logits: &arena[self.logits.clone()] };
        match &self.learnt {
            Learnt::Nothing => with_own_logits(Verdict::Unscreened, arena),
            Learnt::Familiar(gauge, embedding) => {
                with_own_logits(Verdict::Novelty(gauge.nearest(&arena[embedding.clone()], scratch).distance), arena)
            }
            Learnt::Baselines(baselines) => {
                let matches = baselines.search(arena, scratch);
                arena[self.logits.clone()].copy_from_slice(&logits_of(matches.score()));
                with_own_logits(Verdict::Baselines(baselines.verdicts(arena, matches)), arena)
            }
            Learnt::Reconstruction(gauge) => {
                let error = gauge.error(arena);
                let score = gauge.threshold.map(|threshold| (error / threshold).min(f32::MAX));
                let logits = score.map_or(&[][..], |score| {
                    let logits = logits_of(score);
                    scratch[..logits.len()].copy_from_slice(&logits);
                    &scratch[..logits.len()]
                });
                Judged { verdict: Verdict::Reconstruction { error, score }, arena, logits }
            }
        }
    }
}

/// The logits of `normal` and `abnormal`. A NaN is passed on.
fn logits_of(score: f32) -> [f32; 2] {
    [0.0, STEEPNESS * score.clamp(1e-3, f32::MAX).ln()]
}

impl<'a> Verdict<'a> {
    /// The window's status, if its sensor works.
    pub fn status(self) -> Status {
        match self {
            Self::Novelty(novelty) if novelty > 1.0 => Status::Unfamiliar,
            Self::Baselines(verdicts) if verdicts.is_masked() => Status::Masked,
            Self::Reconstruction { score: None, .. } => Status::Uncalibrated,
            _ => Status::Ok,
        }
    }

    pub fn is_finite(self) -> bool {
        self.reconstruction_error().is_none_or(f32::is_finite)
    }

    pub fn novelty(self) -> Option<f32> {
        if let Self::Novelty(novelty) = self { Some(novelty) } else { None }
    }

    pub fn reconstruction_error(self) -> Option<f32> {
        if let Self::Reconstruction { error, .. } = self { Some(error) } else { None }
    }

    pub fn baselines(self) -> Option<BaselineVerdicts<'a>> {
        if let Self::Baselines(verdicts) = self { Some(verdicts) } else { None }
    }

    pub fn score(self) -> Option<f32> {
        match self {
            Self::Unscreened | Self::Novelty(_) => None,
            Self::Baselines(verdicts) => Some(verdicts.score()),
            Self::Reconstruction { score, .. } => score,
        }
    }
}
