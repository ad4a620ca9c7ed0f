//! A window that is diagnosed later, or on another thread.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::cutter::Cut;
use super::padded::Padded;
use super::resampler::Resampler;
use crate::screening::{Quantisation, Source};
use crate::{Diagnosis, Error, Session};

/// A copy of the source samples that make one window. It can go to another thread.
#[derive(Clone, Debug)]
pub struct Excerpt {
    /// The window's place in the resampled signal.
    outputs: Range<u64>,
    padded: Padded,
    resampled: OnceLock<Vec<f32>>,
    quantisation: Option<Quantisation>,
    resampler: Arc<Resampler>,
    /// The seconds before the stream's first sample.
    delay: f64,
}

impl Excerpt {
    pub(super) fn new(cut: Cut<'_>) -> Self {
        let mut padded = Padded::with_room(cut.held.len(), cut.span.len() + 2 * cut.resampler.margin(), cut.resampler);
        padded.fill(&cut);
        let Cut { resampler, outputs, quantisation, .. } = cut;
        Self { outputs, padded, resampled: OnceLock::new(), quantisation, resampler: Arc::clone(resampler), delay: 0.0 }
    }

    /// The same window, `seconds` later: for a stream that was reset at a gap in a longer recording.
    #[must_use]
    pub fn delayed(self, seconds: f64) -> Self {
        Self { delay: self.delay + seconds, ..self }
    }

    /// When the window starts, in seconds from the first sample.
    pub fn start(&self) -> f64 {
        self.delay + self.resampler.time(self.outputs.start)
    }

    /// The window as the sensor delivered it, for the sensor check.
    pub fn source(&self) -> Source<'_> {
        Source { samples: self.padded.source(), quantisation: self.quantisation }
    }

    /// The window's samples at the plan's rate, one channel after another.
    ///
    /// The first call does the resampling, on the caller's thread.
    pub fn samples(&self) -> &[f32] {
        if self.resampler.is_identity() {
            return self.padded.source();
        }
        self.resampled.get_or_init(|| {
            let mut samples = Vec::new();
            self.padded.resample(&self.resampler, &self.outputs, &mut samples);
            samples
        })
    }

    /// Diagnoses the window, and checks the sensor on the samples as it delivered them.
    pub fn diagnose<'a>(&self, session: &'a mut Session<impl AsMut<[f32]>>) -> Result<Diagnosis<'a>, Error> {
        session.diagnose_from(self.samples(), self.source())
    }
}
