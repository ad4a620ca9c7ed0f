//! Synthetic outdoor sound, for training.

use corehum_simulator::Weather;
use numpy::PyArray1;
use pyo3::prelude::*;

/// `length` samples of each kind of outdoor sound, with an RMS of 1.
#[pyfunction]
pub fn weather(py: Python<'_>, rate: u32, length: usize, seed: u64) -> Vec<Bound<'_, PyArray1<f32>>> {
    let kinds = py.detach(|| Weather::ALL.map(|kind| kind.samples(rate, length, seed)));
    kinds.into_iter().map(|samples| PyArray1::from_vec(py, samples)).collect()
}
