//! The compiler's stages, in order.

use corehum_engine::format::Program;
use corehum_engine::{Isa, Plan};

use crate::calibration::StoredCalibration;
use crate::described::Tensors;
use crate::description::Description;
use crate::error::{Error, ensure};
use crate::graph::{Graph, GraphBuilder};
use crate::int8::Ranges;
use crate::lower::{Precision, Storing};
use crate::options::Options;
use crate::self_check::{self, StoredTest};
use crate::task::DescribedTask;
use crate::{emit, importer, onnx, passes};

/// The key of the description in a self-describing file's metadata.
pub const METADATA_KEY: &str = "corehum";

/// All that is needed of a model file, which can then be let go.
#[derive(Default)]
struct Model {
    graph: Graph,
    task: DescribedTask,
    calibration: Option<StoredCalibration>,
    ranges: Option<Ranges>,
    test: StoredTest,
}

/// Compiles the bytes of a safetensors or ONNX file. The same input always gives the same program.
pub fn compile(model: impl AsRef<[u8]>, options: &Options) -> Result<Program, Error> {
    verified(read(model, options)?.into_program(options)?)
}

/// Compiles a model to run at once on `isa`. That is quicker than loading the result of [`compile`], and the same.
pub fn prepare(model: impl AsRef<[u8]>, options: &Options, isa: Isa) -> Result<Plan, Error> {
    load(read(model, options)?.into_program(options)?, isa)
}

/// Compiles a graph that a [`GraphBuilder`] made. The options' `description` is not used.
pub fn compile_graph(graph: Graph, options: &Options) -> Result<Program, Error> {
    verified(Model { graph, ..Model::default() }.into_program(options)?)
}

/// Compiles a description's front end alone, for [`Session::features`](corehum_engine::Session::features).
pub fn compile_front_end(description: &str) -> Result<Program, Error> {
    let spec =
        Description::parse(description)?.front_end.ok_or_else(|| Error::new("the description has no `front_end`"))?;
    verified(emit::program(GraphBuilder::with_front_end(&spec)?.finish(), Storing::default())?)
}

/// A model's graph as its description states it, before any pass.
pub fn import(model: impl AsRef<[u8]>, options: &Options) -> Result<Graph, Error> {
    read(model, options).map(|model| model.graph)
}

/// Loads the program as the engine will, so that no plan is ever written that the engine refuses.
pub fn verified(program: Program) -> Result<Program, Error> {
    load(program.clone(), Isa::PORTABLE).map(|_| program)
}

fn load(program: Program, isa: Isa) -> Result<Plan, Error> {
    program.check_size()?;
    Ok(Plan::from_program(program, isa)?)
}

fn read(file: impl AsRef<[u8]>, options: &Options) -> Result<Model, Error> {
    if onnx::is_onnx(file.as_ref()) {
        return read_onnx(file, options);
    }
    let mut tensors = Tensors::parse(file.as_ref())?;
    ensure!(options.onnx.shapes.is_empty() && options.onnx.values.is_empty(), "only an ONNX model's inputs can be set");
    let text =
        options.description.as_deref().or(tensors.metadata(METADATA_KEY)).ok_or(Error::NoDescription)?.to_owned();
    let mut description = Description::parse(&text)?;
    let graph = importer::graph(&mut description, &mut tensors, options.expose_layers)?;
    let calibration = StoredCalibration::take(&mut tensors, &description.screening)?;
    let ranges = Ranges::take(&mut tensors)?;
    let test = StoredTest::take(&mut tensors)?;
    tensors.expect_all_used()?;
    Ok(Model { graph, task: description.task, calibration, ranges, test })
}

fn read_onnx(bytes: impl AsRef<[u8]>, options: &Options) -> Result<Model, Error> {
    let file = onnx::File::parse(bytes.as_ref())?;
    drop(bytes);
    let description = Description::parse(options.description.as_deref().or(file.metadata(METADATA_KEY)).unwrap_or(""))?;
    let has_labels = options.labels.is_some() || description.task.names.is_some();
    let has_labels = has_labels || options.task.or(description.task.task).is_some();
    let purpose = onnx::Purpose { has_labels, exposes_layers: options.expose_layers };
    let graph = onnx::graph(&file, &description, &options.onnx, purpose)?;
    Ok(Model { graph, task: description.task, ..Model::default() })
}

impl Model {
    fn into_program(mut self, options: &Options) -> Result<Program, Error> {
        let (labels, screening) = self.task.settle(options, &mut self.graph)?;
        if !options.expose_layers {
            passes::optimise(&mut self.graph, options.precision);
        }
        let ranges = options.ranges.as_ref().or(self.ranges.as_ref()).ok_or(Error::NoRanges);
        let ranges = (options.precision == Precision::Int8).then_some(ranges).transpose()?;
        let storing = Storing { precision: options.precision, ranges };
        let mut program = Program { labels, screening, ..emit::program(self.graph, storing)? };
        self.calibration.map(|calibration| calibration.attach(&mut program)).transpose()?;
        self_check::attach(self.test, options, &mut program)?;
        Ok(program)
    }
}
