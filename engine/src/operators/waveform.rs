//! The window, as an operator that reads the samples sees it.

use corehum_kernels::signal::{self as kernels, Conditioning};
use serde::{Deserialize, Serialize};

use crate::error::Error;

/// The window of samples, and what is done to it before an operator's own work.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waveform {
    /// Samples in the window.
    pub len: usize,
    /// Applied first.
    pub level: Level,
    /// How much of the sample before is then subtracted from each sample.
    pub pre_emphasis: f32,
}

/// How a window's level is removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// The samples stay as they are.
    #[default]
    None,
    /// The mean is subtracted.
    Mean,
    /// The mean is subtracted, and the rest is divided by its root mean square.
    Rms,
}

impl Waveform {
    pub(super) fn check(self) -> Result<(), Error> {
        crate::limits::WINDOW.check(self.len)?;
        Error::require(self.pre_emphasis.is_finite(), "the pre-emphasis is not finite")
    }

    pub(super) fn conditioning(self) -> Conditioning {
        let level = match self.level {
            Level::None => kernels::Level::None,
            Level::Mean => kernels::Level::Mean,
            Level::Rms => kernels::Level::Rms,
        };
        Conditioning { level, pre_emphasis: self.pre_emphasis }
    }
}
