//! What Python needs to read and write model files.

use std::path::PathBuf;

use corehum_engine::self_check;
use numpy::{PyArray1, PyReadonlyArrayDyn};
use pyo3::prelude::*;

use crate::error::{self, refused};

/// The text of a bundled description.
#[pyfunction]
pub fn architecture(name: &str) -> PyResult<&'static str> {
    corehum_compiler::architecture(name).map_err(refused)
}

/// A plan's or model's bytes, unless the file is past the limit on size.
#[pyfunction]
pub fn read_file(py: Python<'_>, path: PathBuf) -> PyResult<Vec<u8>> {
    py.detach(|| corehum_engine::Plan::read_file(&path)).map_err(|cause| match cause {
        corehum_engine::Error::Read { path, cause } => error::of_file(&path, &cause),
        cause => refused(format_args!("{}: {cause}", path.display())),
    })
}

/// Replaces the file whole, or leaves it as it was.
#[pyfunction]
pub fn write_atomically(py: Python<'_>, path: PathBuf, data: &[u8]) -> PyResult<()> {
    py.detach(|| corehum_files::write_atomically(&path, data))
        .map_err(|failed| error::of_file(&failed.path, &failed.cause))
}

/// The pattern that repeats to fill a test input of `size` values.
#[pyfunction]
pub fn test_pattern(py: Python<'_>, size: usize, seed: u32) -> Bound<'_, PyArray1<f32>> {
    PyArray1::from_vec(py, self_check::pattern(size, seed))
}

/// The form in which a model file stores a stage's expected values.
#[pyfunction]
pub fn digest<'py>(values: PyReadonlyArrayDyn<'py, f32>) -> PyResult<Bound<'py, PyArray1<f32>>> {
    Ok(PyArray1::from_vec(values.py(), self_check::digest(values.as_slice()?)))
}
