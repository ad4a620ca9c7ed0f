//! Sound files and raw PCM.
//!
//! Each format is a [`Track`](track::Track). Choosing among its channels is the same for all.

pub(crate) mod coded;
pub(crate) mod flac;
mod live;
mod messages;
mod opus;
pub(crate) mod pcm;
mod track;
pub(crate) mod wav;

pub use live::live_channels;
pub use pcm::PcmFormat;
pub(crate) use track::{Search, describe};
