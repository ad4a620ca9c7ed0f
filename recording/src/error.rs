//! What can go wrong with a recording.

/// The result of reading a recording.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a recording cannot be used. Messages leave out the file's name, which the caller knows.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system refused a read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The file is in no format that holds a recording.
    #[error("{0}")]
    NotARecording(String),
    /// The file is damaged, ambiguous, or a variant of its format that is not read.
    #[error("{0}")]
    Invalid(String),
    /// The channel asked for does not exist, or is not a signal.
    #[error("{0}")]
    Channel(String),
    /// The file does not state its rate, and none was given.
    #[error("{0}")]
    UnknownRate(String),
    /// The recording's rate or length does not suit the model.
    #[error(transparent)]
    Unsuitable(#[from] corehum_engine::Error),
}

/// Returns early with [`Error::Invalid`] and a formatted message.
macro_rules! invalid {
    ($($message:tt)*) => {
        return Err($crate::Error::Invalid(format!($($message)*)))
    };
}
pub(crate) use invalid;
