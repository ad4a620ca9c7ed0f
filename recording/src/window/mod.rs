//! Cutting a signal into windows at a plan's rate.
//!
//! A window is cut from the source with a margin on each side, and resampled on its own. The result is what
//! resampling the whole signal would give, but windows can go to different threads, and a bad sample stays in the
//! windows that hold it.

mod framing;
mod resampler;
mod windower;
mod windows;

pub use framing::Framing;
pub use resampler::Resampler;
pub use windower::{Window, Windower};
pub use windows::Windows;
