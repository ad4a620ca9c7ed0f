//! A plan as plain data, which the compiler writes and the engine verifies. `docs/plan-format.md` describes the file.

mod container;
mod program;
mod screening;
mod self_check;
mod v1;

pub use container::{MAGIC, VERSION};
pub use program::{Branches, EMBEDDING, FrontEnd, LOGITS, Labels, Layer, Program, Step, Tensor};
pub use screening::{Baseline, FrequencyBand, Hum, LINES, Line, Reconstruction, Region, Screening};
pub use self_check::{Expected, Kind, Reference, SelfCheck};

pub use crate::constants::{Constant, Constants, Element};
