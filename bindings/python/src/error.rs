//! Rust's errors as Python's exceptions.

use std::fmt::Display;
use std::io;
use std::path::Path;

use pyo3::exceptions::{PyOSError, PyValueError};
use pyo3::prelude::*;

pyo3::create_exception!(corehum, Error, PyValueError, "A model, a recording or an argument that corehum cannot use.");

pub fn refused(cause: impl Display) -> PyErr {
    Error::new_err(cause.to_string())
}

/// Python turns an error number into the matching subclass, such as `FileNotFoundError`.
pub fn of_file(path: &Path, cause: &io::Error) -> PyErr {
    match cause.raw_os_error() {
        Some(number) => PyOSError::new_err((number, cause.kind().to_string(), path.as_os_str().to_owned())),
        None => PyOSError::new_err(format!("{}: {cause}", path.display())),
    }
}

pub fn of_recording(path: &Path, cause: corehum_recording::Error) -> PyErr {
    match cause {
        corehum_recording::Error::Io(cause) => of_file(path, &cause),
        cause => refused(format_args!("{}: {cause}", path.display())),
    }
}
