//! The kernels of the front ends.
//!
//! Most of them give each lane of a vector a problem of its own: a frame of the [`Stft`], a row of the [`Cwt`], a row
//! of a [`BandMatrix`] product. The arithmetic then needs no shuffles and reads like scalar code, and the data are
//! transposed only on their way in and out.
//!
//! Sizes are the caller's to verify: a kernel panics on ones that do not fit together. A result that cannot be right,
//! because something overflowed, is NaN.

mod band_matrix;
mod butterfly;
mod colour;
mod complex;
mod cwt;
mod dynamics;
mod extremes;
mod fft;
mod filter_bank;
mod harmonics;
mod interpolator;
mod logarithm;
mod periodogram;
mod polyphase;
mod rader;
mod spectrum;
mod square;
mod stft;
mod waveform;
mod wavelet;

pub use band_matrix::BandMatrix;
pub use colour::{COLOURS, ColourMap, Shading};
pub use cwt::{Cwt, CwtShape, Measure};
pub use dynamics::dynamics;
pub use extremes::extremes;
pub use fft::Fft;
pub use filter_bank::{Filter, Taps, reach};
pub use harmonics::Harmonics;
pub use logarithm::{Logarithm, Peak};
pub use periodogram::Periodogram;
pub use polyphase::Polyphase;
pub use spectrum::Spectrum;
pub use square::transpose;
pub use stft::{Framing, Readout, Selection, Stft};
pub use waveform::{Conditioning, Extension, Level};
pub use wavelet::Wavelet;
