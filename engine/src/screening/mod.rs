//! Deciding whether a window may have a label.

use serde::{Deserialize, Serialize};

use crate::format::Program;
use crate::{Error, Isa, Status};

/// What a plan stores for screening.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Screening {}

/// A window as the sensor delivered it, before any resampling.
#[derive(Clone, Copy, Debug)]
pub struct Source<'a> {
    /// The samples.
    pub samples: &'a [f32],
    /// The converter's range, for integer data.
    pub quantisation: Option<Quantisation>,
}

/// The range of an integer converter, in the units of the samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantisation {
    /// The magnitude at which it clips.
    pub full_scale: f32,
    /// One count.
    pub step: f32,
}

impl<'a> Source<'a> {
    /// Float data, which has neither a full scale nor a step.
    pub fn floats(samples: &'a [f32]) -> Self {
        Self { samples, quantisation: None }
    }
}

pub(crate) struct Screen;

impl Screen {
    pub fn new(_: &Program, _: Isa) -> Result<Self, Error> {
        Ok(Self)
    }

    pub fn scratch_len(&self) -> usize {
        0
    }

    pub fn check_sensor(&self, source: Source<'_>) -> Status {
        match source.samples {
            samples if !samples.iter().all(|sample| sample.is_finite()) => Status::NonFinite,
            samples if samples.iter().all(|&sample| sample == 0.0) => Status::Silent,
            [first, rest @ ..] if rest.iter().all(|sample| sample == first) => Status::Stuck,
            _ => Status::Ok,
        }
    }
}
