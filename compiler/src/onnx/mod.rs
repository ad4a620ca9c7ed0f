//! The importer of ONNX models. `docs/onnx.md` is its manual.
//!
//! `file` parses the model, and `inputs` gives each input a shape. `walk` goes through the nodes, and `operators`
//! writes each in the operations of `algebra`, which folds constants and calls the graph builder for the rest.

mod algebra;
mod call;
mod element;
mod file;
mod inputs;
mod operators;
mod order;
mod outputs;
mod refusals;
mod value;
mod walk;

use std::path::PathBuf;

use algebra::Algebra;
use file::Reader;
pub use file::{File, is_onnx};
use walk::Walk;

use crate::description::Description;
use crate::error::{Error, ensure};
use crate::graph::{Graph, GraphBuilder};

/// What an ONNX file leaves open.
#[derive(Clone, Debug, Default)]
pub struct OnnxOptions {
    /// The shapes of inputs, by name and with their batch axis. An empty name means the only input.
    pub shapes: Vec<(String, Vec<usize>)>,
    /// Inputs that are settings, such as a sample rate, and the number that each is fixed at.
    pub values: Vec<(String, f64)>,
    /// Where the model's file is. Without that, weights that it keeps in a file beside it cannot be read.
    pub path: Option<PathBuf>,
}

/// What the outputs are for.
#[derive(Clone, Copy)]
pub struct Purpose {
    /// One of them must be the logits.
    pub has_labels: bool,
    /// Every node's value is one.
    pub exposes_layers: bool,
}

/// Builds the graph of `file`, behind the description's front end if it has one.
pub fn graph(
    file: &File,
    description: &Description<'_>,
    options: &OnnxOptions,
    purpose: Purpose,
) -> Result<Graph, Error> {
    ensure!(description.layers.is_empty(), "an ONNX model has its own `layers`; leave them out of the description");
    let builder = description.front_end.as_ref().map(GraphBuilder::with_front_end).transpose()?;
    let (has_front_end, mut algebra) = (builder.is_some(), Algebra::new(builder.unwrap_or_default()));
    let inputs = inputs::bind(&mut algebra, &file.graph, &description.inputs, options, has_front_end)?;
    let outputs = outputs::choose(&file.graph, description.outputs.as_ref(), purpose, has_front_end)?;
    let wanted: Vec<_> = outputs.iter().map(|output| output.source).collect();
    let items = Walk::run(&mut algebra, file, Reader(options.path.as_deref()), inputs, &wanted)?;
    outputs::finish(algebra, outputs.into_iter().zip(items), has_front_end)
}
