//! The corehum runtime: loads a plan and diagnoses windows of samples without allocating.
//!
//! ```no_run
//! use corehum_engine::{Plan, Session};
//!
//! let plan = Plan::load("model.plan")?;
//! let mut session = Session::new(&plan);
//! # let samples = vec![0.0; 64_000];
//! let diagnosis = session.diagnose(&samples)?;
//! println!("{}", diagnosis.label().unwrap_or(diagnosis.status().name()));
//! # Ok::<(), corehum_engine::Error>(())
//! ```
//!
//! A [`Plan`] is verified whole when it loads, never changes, and can be shared between threads. A [`Session`] owns the
//! memory for one window at a time. Loading and making a session allocate; nothing after that does.

#![forbid(unsafe_code)]

mod diagnosis;
mod error;
pub mod format;
pub mod front_end;
pub mod limits;
mod network;
mod plan;
mod profile;
pub mod screening;
pub mod self_check;
mod session;
pub mod stream;
mod summary;

pub use corehum_kernels::{AlignedFloats, Isa, IsaError};
pub use diagnosis::{Diagnosis, Status, Tensors};
pub use error::Error;
pub use plan::Plan;
pub use profile::LayerTime;
pub use session::Session;
pub use summary::LayerSummary;
