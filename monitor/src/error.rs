//! Why the monitor cannot start or go on.

use std::io;
use std::path::{Path, PathBuf};

/// The result of monitoring.
pub type Result<T> = std::result::Result<T, Error>;

/// Why the monitor cannot start or go on. A full disk or a lost broker is a notice, not an error.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The settings contradict themselves or the model, or a file is not what they say.
    #[error("{0}")]
    Invalid(String),
    /// A file or folder cannot be used.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The input cannot be read.
    #[error("{name}: {cause}")]
    Input {
        /// The device or file.
        name: String,
        /// What is wrong with it.
        cause: corehum_recording::Error,
    },
    /// What is wrong concerns one of several sensors.
    #[error("sensor {name:?}: {problem}")]
    Sensor {
        /// Its name.
        name: String,
        /// What is wrong.
        problem: Box<Error>,
    },
    /// The monitor has stopped, and an alarm or a clear was kept nowhere. This says which and why.
    #[error("{0}")]
    Lost(String),
    /// The plan cannot diagnose samples.
    #[error(transparent)]
    Engine(#[from] corehum_engine::Error),
    /// The observer could not write, or the system refused a thread.
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Error {
    /// For `map_err`: blames an I/O error on `path`.
    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }
}

/// Returns an [`Error::Invalid`] with the given message unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
