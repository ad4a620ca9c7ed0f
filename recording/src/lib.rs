//! Turns files and streams into windows of samples at a plan's rate, in constant memory.
//!
//! There are three layers, each usable alone:
//!
//! - [`Recording`] reads one channel of a file or stream, at the source's own rate.
//! - [`Windower`] takes samples in chunks of any size and cuts them into [`Window`]s.
//! - [`Resampler`] changes the rate of a window, or of a whole signal.
//!
//! [`Recording::windows`] joins them. With a plan, use [`Framing::of`] and [`Window::diagnose`].
//!
//! ```
//! use corehum_recording::{Framing, Recording};
//!
//! let hum = (0..44_100).map(|n| (n as f32 * 0.014).sin()).collect();
//! let recording = Recording::from_samples(hum, 44_100.0, None)?; // or `Recording::open`
//! for window in recording.windows(&Framing::new(8_000.0, 1_280, 4_000.0))? {
//!     let window = window?;
//!     assert_eq!(window.source().len(), 7_056);
//!     assert_eq!(window.samples().len(), 1_280);
//! }
//! # Ok::<(), corehum_recording::Error>(())
//! ```
#![forbid(unsafe_code)]

mod audio;
mod channel;
mod encoding;
mod error;
mod folder;
mod recording;
mod table;
mod window;

pub use audio::PcmFormat;
pub use channel::Channel;
pub use corehum_engine::screening::Quantisation;
pub use encoding::{Encoding, pcm_quantisation};
pub use error::{Error, Result};
pub use folder::{Labelled, find_labelled, find_recordings};
pub use recording::{Info, ReadOptions, Recording};
pub use window::{Framing, Resampler, Window, Windower, Windows};
