//! Compiles safetensors and ONNX models into corehum plans.
//!
//! ```
//! use corehum_compiler::{Options, architecture, compile};
//!
//! # let weights = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/network/cwt-cnn.safetensors");
//! let options = Options { description: Some(architecture("cwt-cnn")?.into()), ..Options::default() };
//! let program = compile(std::fs::read(weights)?, &options)?;
//! assert_eq!(corehum_engine::Plan::from_bytes(&program.to_bytes())?.rate(), Some(8_000));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Every importer makes a [`Graph`] through the [`GraphBuilder`]. The [`passes`] fuse it, lowering gives every value an
//! address, and scheduling cuts the work into branches and bands and lays out the arena. [`reference`](mod@reference)
//! evaluates a graph naively, as the oracle for all of that.

mod architectures;
mod array;
pub mod calibration;
mod described;
mod description;
mod emit;
mod error;
mod exact;
pub mod front_end;
mod graph;
mod importer;
pub mod int8;
mod lower;
mod model_file;
mod onnx;
mod operators;
mod options;
pub mod passes;
mod pipeline;
pub mod reference;
mod schedule;
mod self_check;
mod task;

pub use architectures::{ARCHITECTURES, architecture};
pub use array::Array;
pub use corehum_engine::Task;
pub use corehum_engine::operators::Activation;
pub use corehum_engine::operators::elementwise::Combine;
pub use error::Error;
pub use graph::{Graph, GraphBuilder, NodeId};
pub use lower::Precision;
pub use model_file::ModelFile;
pub use onnx::{OnnxOptions, is_onnx};
pub use operators::{BatchNorm, GruDirection, Interpolation, LstmDirection, LstmOutput, PadMode, PaddingRule, Sliding};
pub use options::Options;
pub use pipeline::{METADATA_KEY, compile, compile_front_end, compile_graph, import, prepare, verified};
