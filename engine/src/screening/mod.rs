//! Deciding whether a window may have a label, and what else is known about it. See `docs/screening.md`.

mod baseline;
mod channels;
mod finding;
pub mod hum;
mod indicators;
mod reconstruction;
mod region;
mod screen;
mod sensor;

pub use baseline::{Level, MovedBand, MovedBands};
pub use channels::Background;
pub(crate) use channels::BaselineVerdicts;
pub use finding::{EARLY_WARNING, Finding, Symptom};
pub use indicators::{Indicators, Mains, Meter};
pub use region::{CENTRES, EMBEDDING_WIDTH, Gauge, Nearest};
pub(crate) use screen::{Judged, Screen, Verdict};
pub use sensor::{Quantisation, SensorCheck, Source};

pub use crate::format::{Baseline, EMBEDDING, FrequencyBand, Region, Screening};
