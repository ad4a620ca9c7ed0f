//! What is learnt from recordings after training: what familiar input looks like, and a day-one baseline.
//!
//! Both start from the [`embedding`] of each window of some recordings, and end in a
//! [`Region`](corehum_engine::screening::Region) that the engine measures new windows against.

#![forbid(unsafe_code)]

mod baseline;
mod calibration;
mod error;
mod fit;
#[cfg(test)]
mod tests;
mod whitening;

pub use baseline::BaselineLearner;
pub use calibration::Calibration;
use corehum_engine::Diagnosis;
use corehum_engine::screening::EMBEDDING;
pub use error::Error;

/// The windows of one recording of known input.
#[derive(Clone, Debug, Default)]
pub struct Known {
    /// Its class. A baseline ignores it.
    pub label: String,
    /// One embedding after another, in order of time.
    pub embeddings: Vec<f32>,
}

/// A window's embedding, unless its sensor was at fault or the model has none.
pub fn embedding<'a>(diagnosis: &Diagnosis<'a>) -> Option<&'a [f32]> {
    diagnosis.outputs().get(EMBEDDING).filter(|_| !diagnosis.status().is_sensor_fault())
}
