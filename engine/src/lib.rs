//! The corehum runtime: loads a plan and diagnoses windows of samples without allocating.
//!
//! ```
//! use corehum_engine::{Plan, Session, Status};
//!
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/stored/v1-lightdd.plan");
//! let plan = Plan::load(path)?;
//! let mut session = Session::new(&plan);
//! let window = plan.window().unwrap();
//!
//! let tone: Vec<_> = (0..window).map(|n| (n as f32).sin()).collect();
//! let diagnosis = session.diagnose(&tone)?;
//! assert_eq!(diagnosis.probabilities().len(), plan.labels().len());
//! println!("{}", diagnosis.label().unwrap_or(diagnosis.status().name()));
//!
//! // A dead sensor gets a status, never a label.
//! let diagnosis = session.diagnose(&vec![0.0; window])?;
//! assert_eq!((diagnosis.status(), diagnosis.label()), (Status::Silent, None));
//! # Ok::<(), corehum_engine::Error>(())
//! ```
//!
//! A [`Plan`] is verified whole when it loads, never changes, and can be shared between threads. A [`Session`] owns the
//! memory for one window at a time. Loading and making a session allocate; nothing after that does. A
//! [`stream::Stream`] takes chunks of any size instead of whole windows.

#![forbid(unsafe_code)]

mod constants;
mod diagnosis;
mod error;
pub mod format;
pub mod limits;
mod observe;
pub mod operators;
mod plan;
mod profile;
pub mod screening;
pub mod self_check;
mod session;
mod status;
mod steps;
pub mod stream;
mod summary;
mod task;
mod threads;
mod verify;
mod watching;

pub use corehum_kernels::{AlignedFloats, Isa, IsaError};
pub use diagnosis::{Diagnosis, Tensors};
pub use error::Error;
pub use plan::Plan;
pub use profile::LayerTime;
pub use session::Session;
pub use status::Status;
pub use summary::LayerSummary;
pub use task::Task;

#[cfg(doctest)]
#[doc = include_str!("../../docs/embedding.md")]
struct TheManualsProgram;
