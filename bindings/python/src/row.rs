//! One window's diagnosis, as the tuple that `corehum.Diagnosis` is made from.

use std::convert::Infallible;

use corehum_engine::Diagnosis;
use corehum_engine::screening::{Background, Indicators};
use numpy::PyArray1;
use pyo3::prelude::*;

type Bands = Vec<(f32, f32, f32)>;
type Findings = Vec<(&'static str, u32, f32, f32, f32, Option<u32>)>;

/// The start, status, classes, probabilities, logits, sensor, distances, findings, background and indicators.
#[derive(IntoPyObject)]
pub struct Row(
    f64,
    &'static str,
    // The one that is the label, and all that hold.
    (Option<usize>, Vec<usize>),
    Vec<f32>,
    Logits,
    // Whether it clips, and its faulty channel.
    (bool, Option<usize>),
    // The novelty, the score and the reconstruction error.
    (Option<f32>, Option<f32>, Option<f32>),
    Findings,
    Option<(f32, Bands)>,
    Option<(f32, u32, f32, f32, f32)>,
);

impl Row {
    pub fn new(start: f64, found: &Diagnosis<'_>, indicators: Option<Indicators>) -> Self {
        Self(
            start,
            found.status().name(),
            (found.class(), found.classes().collect()),
            found.probabilities().to_vec(),
            Logits(found.logits().to_vec()),
            (found.clipping(), found.faulty_channel().map(|index| index + 1)),
            (found.novelty(), found.score(), found.reconstruction_error()),
            found
                .findings()
                .map(|each| {
                    (each.symptom.name(), each.harmonic, each.low_hz, each.high_hz, each.change_db, each.channel)
                })
                .collect(),
            found.background().map(|Background { score, moved_bands }| {
                (score, moved_bands.map(|band| (band.low_hz, band.high_hz, band.change_db)).collect())
            }),
            indicators.map(|Indicators { level_db, mains_hz, twice_mains_share, odd_even_ratio, peak_hz }| {
                (level_db, mains_hz.into(), twice_mains_share, odd_even_ratio, peak_hz)
            }),
        )
    }
}

struct Logits(Vec<f32>);

impl<'py> IntoPyObject<'py> for Logits {
    type Target = PyArray1<f32>;
    type Output = Bound<'py, Self::Target>;
    type Error = Infallible;

    fn into_pyobject(self, py: Python<'py>) -> Result<Self::Output, Infallible> {
        Ok(PyArray1::from_slice(py, &self.0))
    }
}
