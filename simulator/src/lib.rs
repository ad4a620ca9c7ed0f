//! Seeded, synthetic signals: the sound and vibration of an imaginary transformer, and the weather around it.
//!
//! They serve to rehearse training and to test an alarm's path. The model follows the textbook mechanisms, but its
//! numbers were not fitted to any measurement, so **no result on these signals is evidence about a real transformer.**
//!
//! ```
//! use corehum_simulator::{Condition, Scene};
//!
//! let scene = Scene { condition: Condition::DcBias, seconds: 0.5, ..Scene::default() };
//! assert_eq!(scene.samples().len(), 8_000);
//! ```

#![forbid(unsafe_code)]

mod dice;
mod filter;
mod scene;
mod track;
mod transformer;
mod weather;

pub use scene::{Outdoors, Scene, Sensor};
pub use transformer::Condition;
pub use weather::Weather;
