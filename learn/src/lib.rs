//! What is learnt from recordings after training: what familiar input looks like, a day-one baseline, and int8 ranges.
//!
//! Recordings go in as a [`Corpus`], and a plan or a model file comes out. The command line and Python add nothing.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use corehum_engine::{Session, screening::Source};
//! use corehum_learn::{BaselineOptions, Corpus, Signal, learn_baseline};
//!
//! let hum = |peak: f32| (0..10_000).map(|n| peak * (n as f32 * 0.6283).sin()).collect::<Vec<_>>();
//! let healthy = hum(0.1);
//! let signals = vec![Signal::Samples(Source::floats(&healthy), 1_000.0)];
//! let corpus = Corpus { signals, options: Default::default() };
//! let plan = learn_baseline(&corpus, &BaselineOptions::default(), &mut |_| ControlFlow::Continue(()))?.result;
//!
//! let (mut session, window) = (Session::new(&plan), plan.window().unwrap());
//! assert_eq!(session.diagnose(&hum(0.1)[..window])?.label(), Some("normal"));
//! assert_eq!(session.diagnose(&hum(0.2)[..window])?.label(), Some("abnormal"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod baseline;
mod calibration;
mod corpus;
mod error;
mod int8;
mod model_file;
mod statistics;

pub use baseline::{
    BaselineOptions, Detector, Sensitivity, USUAL_RATE, accept_as_normal, extend_baseline, learn_baseline,
};
pub use calibration::{CalibrationOptions, calibrate, find_known};
pub use corpus::{Corpus, Event, Learnt, Observer, Signal};
pub use error::Error;
pub use int8::{Compile, Cost, Examples, LearntRanges, learn_ranges};
