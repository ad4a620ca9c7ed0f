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

/// The exception that Python's own `open` would raise, such as `FileNotFoundError` with its `errno` and `filename`.
pub fn of_file(path: &Path, cause: &io::Error) -> PyErr {
    let Some(number) = cause.raw_os_error() else {
        return io::Error::new(cause.kind(), format!("{}: {cause}", path.display())).into();
    };
    let message = cause.to_string().replace(&format!(" (os error {number})"), "");
    PyOSError::new_err((number, message, path.as_os_str().to_owned()))
}

pub fn of_recording(path: &Path, cause: corehum_recording::Error) -> PyErr {
    match cause {
        corehum_recording::Error::Io(cause) => of_file(path, &cause),
        cause => refused(format_args!("{}: {cause}", path.display())),
    }
}

/// The exception for something that could not be learnt.
pub fn of_learning(error: corehum_learn::Error) -> PyErr {
    match error {
        corehum_learn::Error::Recording { name, cause } => of_recording(&name, cause),
        error => refused(error),
    }
}
