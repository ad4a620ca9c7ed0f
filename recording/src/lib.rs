//! Turns files and streams into windows of samples at a plan's rate.
//!
//! [`Recording`] reads one or several channels of a file or stream, at the source's own rate. [`Recording::windows`]
//! passes them through the engine's [`Stream`](corehum_engine::stream::Stream). With a plan, use [`Windowing::of`] and
//! [`Excerpt::diagnose`].
//!
//! ```
//! use corehum_recording::{Windowing, Recording};
//!
//! let hum = (0..44_100).map(|n| (n as f32 * 0.014).sin()).collect();
//! let recording = Recording::from_samples(hum, 44_100.0, None)?; // or `Recording::open`
//! for window in recording.windows(&Windowing::new(8_000.0, 1_280, 4_000.0))? {
//!     let window = window?;
//!     assert_eq!(window.source().samples.len(), 7_056);
//!     assert_eq!(window.samples().len(), 1_280);
//! }
//! # Ok::<(), corehum_recording::Error>(())
//! ```
#![forbid(unsafe_code)]

mod audio;
mod bytes;
mod channel;
mod decoder;
mod encoding;
mod error;
mod excerpts;
mod folder;
mod format;
mod frames;
mod open;
mod recording;
mod table;

pub use audio::{PcmFormat, live_channels};
pub use channel::Channel;
pub use corehum_engine::screening::Quantisation;
pub use corehum_engine::stream::{Excerpt, Windowing};
pub use decoder::{Info, ReadOptions};
pub use encoding::{Encoding, pcm_quantisation};
pub use error::{Error, Result};
pub use excerpts::Excerpts;
pub use folder::{Labelled, find_labelled, find_recordings};
pub use recording::Recording;
