//! Compiles safetensors models into corehum plans.
//!
//! ```
//! use corehum_compiler::{Options, architecture, compile};
//!
//! # let weights = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/network/cwt-cnn.safetensors");
//! let options = Options { description: Some(architecture("cwt-cnn")?.into()), ..Options::default() };
//! let program = compile(&std::fs::read(weights)?, &options)?;
//! assert_eq!(corehum_engine::Plan::from_bytes(&program.to_bytes())?.rate(), Some(8_000));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A description and its tensors become a typed [`graph`]. The [`passes`] fuse it, lowering gives every value an
//! address, and scheduling cuts the work into lanes and bands and lays out the arena. [`reference`](mod@reference)
//! evaluates a graph naively, as the oracle for all of that.

#![forbid(unsafe_code)]

pub mod calibration;
mod description;
mod emit;
mod error;
mod front_end;
pub mod graph;
mod import;
mod labels;
mod lower;
pub mod passes;
pub mod reference;
mod schedule;
mod self_check;
mod tensors;

pub use corehum_engine::format::Precision;
use corehum_engine::format::Program;
use corehum_engine::{Isa, Plan};
pub use error::Error;

use crate::description::Description;
use crate::graph::Graph;
use crate::tensors::Tensors;

/// The key of the description in a self-describing file's safetensors metadata.
pub const METADATA_KEY: &str = "corehum";

/// The bundled descriptions, by name.
pub const ARCHITECTURES: [(&str, &str); 2] = [
    ("lightdd", include_str!("../architectures/lightdd.toml")),
    ("cwt-cnn", include_str!("../architectures/cwt-cnn.toml")),
];

/// How to compile a model. Whatever is `None` comes from the model file.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The description, as TOML.
    pub description: Option<String>,
    /// One name for each logit.
    pub labels: Option<Vec<String>>,
    /// The labels that need no alarm.
    pub healthy: Option<Vec<String>>,
    /// The labels that raise an alarm on one confident window.
    pub critical: Option<Vec<String>>,
    /// How weights are stored. Biases and normalisation constants always stay in single precision.
    pub precision: Precision,
    /// Fuses nothing and makes every layer an output, to find where a model goes wrong.
    pub expose_layers: bool,
}

/// The text of a bundled description.
pub fn architecture(name: &str) -> Result<&'static str, Error> {
    let found = ARCHITECTURES.iter().find(|(known, _)| *known == name);
    found
        .map(|(_, text)| *text)
        .ok_or_else(|| Error::unknown("architecture", name, ARCHITECTURES.map(|(name, _)| name)))
}

/// Compiles the bytes of a safetensors file. The same input always gives the same program.
pub fn compile(model: &[u8], options: &Options) -> Result<Program, Error> {
    Ok(prepare(model, options, Isa::PORTABLE)?.program().clone())
}

/// Compiles a model to run at once on `isa`. That is quicker than loading the result of [`compile`], and the same.
pub fn prepare(model: &[u8], options: &Options, isa: Isa) -> Result<Plan, Error> {
    let (description, mut tensors, mut program, mut graph) = read(model, options)?;
    if !options.expose_layers {
        passes::optimise(&mut graph, options.precision);
    }
    emit::network(&graph, options.precision, &mut program)?;
    program.labels = labels::choose(&description, options, &program.network.outputs)?;
    calibration::attach(&description.screening, &mut tensors, &mut program)?;
    self_check::attach(&mut tensors, options, &mut program)?;
    tensors.expect_all_used()?;
    Ok(Plan::from_program(program, isa)?)
}

/// A model's network as its description states it, before any pass.
pub fn import(model: &[u8], options: &Options) -> Result<Graph, Error> {
    read(model, options).map(|(.., graph)| graph)
}

/// Compiles a description's front end alone, for [`Session::features`](corehum_engine::Session::features).
pub fn compile_front_end(description: &str) -> Result<Program, Error> {
    let mut program = with_front_end(&Description::parse(description)?)?;
    if program.front_end.is_none() {
        return Err(Error::new("the description has no `front_end`"));
    }
    emit::network(&Graph::default(), Precision::F32, &mut program)?;
    verified(program)
}

fn read<'a>(model: &'a [u8], options: &Options) -> Result<(Description, Tensors<'a>, Program, Graph), Error> {
    let mut tensors = Tensors::parse(model)?;
    let text = options.description.as_deref().or(tensors.metadata(METADATA_KEY));
    let description = Description::parse(text.ok_or(Error::NoDescription)?)?;
    let program = with_front_end(&description)?;
    let stages = program.front_end.as_ref().map(|front_end| &front_end.tensors[..]);
    let graph = import::graph(&description, stages, &mut tensors, options.expose_layers)?;
    Ok((description, tensors, program, graph))
}

fn with_front_end(description: &Description) -> Result<Program, Error> {
    let mut program = Program::default();
    if let Some(spec) = &description.front_end {
        program.front_end = Some(front_end::lower(spec, &mut program.constants)?);
    }
    Ok(program)
}

/// Loads the program as the engine will, so that no plan is ever written that the engine refuses.
pub fn verified(program: Program) -> Result<Program, Error> {
    Plan::from_program(program.clone(), Isa::PORTABLE)?;
    Ok(program)
}
