//! What a baseline's plan measures in one channel of one window.

use corehum_engine::format::{EMBEDDING, Hum, LINES};
use corehum_engine::{Diagnosis, Plan};

use super::hum::{self, Readings};
use super::spectrum::Embedding;

#[derive(Clone)]
pub struct Window {
    pub embedding: Embedding,
    pub readings: Readings,
}

impl Window {
    /// All that a plan of one channel measured.
    pub fn of(diagnosis: &Diagnosis<'_>) -> Self {
        let [embedding, lines] = [EMBEDDING, LINES].map(|name| diagnosis.outputs().get(name).unwrap_or_default());
        Self { embedding: embedding.to_vec(), readings: lines.as_chunks().0.to_vec() }
    }

    /// What the baseline `plan` measured in each of its channels.
    pub fn of_each_channel(diagnosis: &Diagnosis<'_>, plan: &Plan) -> Vec<Self> {
        let Self { mut embedding, mut readings } = Self::of(diagnosis);
        let channels = plan.program().screening.baselines().iter().map(|baseline| Self {
            embedding: embedding.drain(..baseline.region.width()).collect(),
            readings: readings.drain(..baseline.hum.as_ref().map_or(0, |hum| hum.lines.len())).collect(),
        });
        channels.collect()
    }
}

/// One part of each window of each recording.
pub fn part<'a, T>(recordings: &[Vec<&'a Window>], of: impl Fn(&'a Window) -> &'a T) -> Vec<Vec<&'a T>> {
    recordings.iter().map(|windows| windows.iter().map(|window| of(window)).collect()).collect()
}

/// Leaves out the windows that hold no hum, or in which it is drowned. Returns how many each recording lost.
pub fn keep_clear(hum: &Hum, recordings: &mut [Vec<&Window>]) -> Vec<usize> {
    let is_unclear = |window: &mut &Window| !hum::is_clear(hum, &window.readings);
    recordings.iter_mut().map(|windows| windows.extract_if(.., is_unclear).count()).collect()
}
