//! A front end: the stages from a window of samples to the network's inputs.
//!
//! Tapers, mel banks, wavelets, resizes and colour maps all become numbers here, so a plan's operators know none of
//! them by name. `docs/front-end.md` defines each stage.

mod builder;
mod colours;
mod derived;
mod lines;
mod matrices;
mod series;
mod spec;
mod stages;
mod taper;
mod transforms;
mod wavelet;

pub(crate) use builder::Stages;
pub use colours::Colours;
pub use corehum_engine::operators::Level;
pub use corehum_engine::operators::colour::Shading;
pub use corehum_engine::operators::cwt::Measure;
pub use series::{Even, Series, Spacing};
pub use spec::*;
pub use taper::Taper;
pub use wavelet::{PyWavelets, Wavelet};
