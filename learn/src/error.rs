//! Why nothing could be learnt.

use std::fmt::Display;
use std::path::PathBuf;

/// Why nothing could be learnt.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The recordings or the settings do not allow it.
    #[error("{0}")]
    Unlearnable(String),
    /// A recording could not be read to its end.
    #[error("{}: {cause}", name.display())]
    Recording {
        /// Its path, or its place among recordings in memory.
        name: PathBuf,
        /// Why.
        cause: corehum_recording::Error,
    },
    /// The observer asked to stop.
    #[error("interrupted")]
    Interrupted,
    /// The compiler refused the model.
    #[error(transparent)]
    Compiler(#[from] corehum_compiler::Error),
    /// The engine refused the plan.
    #[error(transparent)]
    Engine(#[from] corehum_engine::Error),
}

impl Error {
    pub(crate) fn new(message: impl Display) -> Self {
        Self::Unlearnable(message.to_string())
    }
}

/// Returns an [`Error::Unlearnable`] with the given message unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::Error::Unlearnable(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
