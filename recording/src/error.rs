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
    /// The rate cannot hold the band that the model listens to.
    #[error(
        "a rate of {rate} Hz holds frequencies up to {} Hz, but the model listens up to {highest_frequency} Hz; \
         record at {} Hz or more",
        .rate / 2.0,
        .highest_frequency * 2.0
    )]
    RateTooLow {
        /// The recording's rate, in hertz.
        rate: f64,
        /// The top of the model's band, in hertz.
        highest_frequency: f64,
    },
    /// The recording ends before the first window does.
    #[error(
        "the recording lasts {} s ({samples} samples at {rate} Hz), which is shorter than the model's window of \
         {window_seconds} s",
        (*.samples as f64 / .rate) as f32
    )]
    TooShort {
        /// How many samples the recording holds.
        samples: u64,
        /// The recording's rate, in hertz.
        rate: f64,
        /// The length of a window.
        window_seconds: f64,
    },
}

/// Returns early with [`Error::Invalid`] and a formatted message.
macro_rules! invalid {
    ($($message:tt)*) => {
        return Err($crate::Error::Invalid(format!($($message)*)))
    };
}
pub(crate) use invalid;
