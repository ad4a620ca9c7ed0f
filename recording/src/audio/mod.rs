//! WAV, FLAC and raw PCM.

pub(crate) mod flac;
mod messages;
pub(crate) mod pcm;
pub(crate) mod wav;

pub use pcm::PcmFormat;
