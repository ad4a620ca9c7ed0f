//! A plan, and the ways that Python runs it.

use std::path::PathBuf;

use corehum_compiler::{OnnxOptions, Options, Precision};
use corehum_engine::format::{MAGIC, Program, Tensor};
use corehum_engine::screening::{Mains, Meter};
use corehum_engine::{Isa, Task};
use corehum_recording::Windowing;
use numpy::{PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::prelude::*;

use crate::batch::{Array, Batch, Stacks, batch_of};
use crate::error::refused;
use crate::int8::Ranges;
use crate::row::Row;
use crate::sessions::Sessions;
use crate::signal::Signal;

type Shapes<'a> = Vec<(&'a str, &'a [usize])>;
/// A model's path, a description for it, and the shapes and fixed values of its inputs.
pub type Source = (Option<PathBuf>, Option<String>, Vec<(String, Vec<usize>)>, Vec<(String, f64)>);

pub fn options_of((path, description, shapes, values): Source) -> Options {
    Options { description, onnx: OnnxOptions { shapes, values, path }, ..Options::default() }
}

/// A verified plan, which any number of threads may run at once.
#[pyclass(frozen, module = "corehum._native")]
pub struct Plan {
    plan: corehum_engine::Plan,
    sessions: Sessions,
}

#[pymethods]
impl Plan {
    /// Loads a plan, or compiles a model.
    #[new]
    #[pyo3(signature = (data, *, threads = 1, weights = "f32", ranges = None, expose_layers = false, source = None))]
    pub fn new(
        py: Python<'_>,
        data: &[u8],
        threads: usize,
        weights: &str,
        ranges: Option<&Ranges>,
        expose_layers: bool,
        source: Option<Source>,
    ) -> PyResult<Self> {
        let options = options_of(source.unwrap_or_default());
        let is_changed =
            options.description.is_some() || !options.onnx.shapes.is_empty() || !options.onnx.values.is_empty();
        let precision = match weights {
            "f32" => Precision::F32,
            "f16" => Precision::F16,
            "int8" => Precision::Int8,
            _ => return Err(refused(format_args!(r#"weights are "f32", "f16" or "int8", not {weights:?}"#))),
        };
        py.detach(|| match data.starts_with(&MAGIC) {
            true if precision != Precision::F32 => {
                Err(refused("a plan's weights were fixed when it was compiled; open the model file"))
            }
            true if is_changed => Err(refused("a plan was fixed when it was compiled; open the model file")),
            true => Self::load(Program::from_bytes(data).map_err(refused)?, threads),
            false => {
                let ranges = ranges.map(|learnt| learnt.0.ranges.clone());
                let options = Options { precision, ranges, expose_layers, ..options };
                Ok(Self::serve(corehum_compiler::prepare(data, &options, isa()?).map_err(refused)?, threads))
            }
        })
    }

    /// A plan with the front end of a description, and no network.
    #[staticmethod]
    fn front_end(py: Python<'_>, description: &str) -> PyResult<Self> {
        py.detach(|| Self::load(corehum_compiler::compile_front_end(description).map_err(refused)?, 1))
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.plan.program().to_bytes()
    }

    /// All of the labels, the healthy ones and the critical ones.
    fn labels(&self) -> (&[String], &[String], &[String]) {
        let labels = &self.plan.program().labels;
        (&labels.names, &labels.healthy, &labels.critical)
    }

    /// The rate and the length of a window, if there is a front end.
    fn window(&self) -> Option<(u32, usize)> {
        self.plan.rate().zip(self.plan.window())
    }

    /// The front end's stages, the network's inputs and its outputs.
    fn shapes(&self) -> (Shapes<'_>, Shapes<'_>, Shapes<'_>) {
        (shapes(self.plan.stages()), shapes(self.plan.inputs()), shapes(self.plan.outputs()))
    }

    fn channel(&self) -> Option<&str> {
        self.plan.channel()
    }

    fn channels(&self) -> usize {
        self.plan.channels()
    }

    fn task(&self) -> Option<&'static str> {
        self.plan.task().map(Task::name)
    }

    fn isa(&self) -> &'static str {
        self.plan.isa().name()
    }

    /// A row for each window, and the recording's notes.
    fn diagnose(
        &self,
        py: Python<'_>,
        signal: Signal<'_>,
        stride: Option<f64>,
        indicators: bool,
        mains: Option<u32>,
    ) -> PyResult<(Vec<Row>, Vec<String>)> {
        let (reader, windowing) = (signal.reader(&self.plan)?, self.windowing(stride, true)?);
        let mains = mains.map(Mains::try_from).transpose().map_err(refused)?;
        let mut meter = indicators.then(|| Meter::new(&self.plan, mains)).transpose().map_err(refused)?;
        let mut rows = Vec::new();
        let notes = self.sessions.lend(py, |session| {
            reader.for_each_window(&windowing, |start, samples, source| {
                let indicators = meter.as_mut().map(|meter| meter.measure(samples)).transpose()?.flatten();
                rows.push(Row::new(start, &session.diagnose_from(samples, source)?, indicators));
                Ok(())
            })
        })?;
        Ok((rows, notes))
    }

    /// The sensor's state in each whole window.
    fn sensor_states(&self, py: Python<'_>, signal: Signal<'_>) -> PyResult<Vec<&'static str>> {
        let (reader, windowing) = (signal.reader(&self.plan)?, self.windowing(None, false)?);
        let mut states = Vec::new();
        py.detach(|| {
            reader.for_each_window(&windowing, |_, _, source| {
                let rate = (source.samples.len() / windowing.channels) as f64 / windowing.window_seconds();
                states.push(source.check_channels(windowing.channels, self.plan.isa(), rate as f32).0.status.name());
                Ok(())
            })
        })?;
        Ok(states)
    }

    /// The named stages with the window axis first, and the recording's notes.
    fn features<'py>(
        &self,
        py: Python<'py>,
        signal: Signal<'py>,
        stride: Option<f64>,
        stages: Vec<String>,
    ) -> PyResult<(Vec<Array<'py>>, Vec<String>)> {
        let (reader, windowing) = (signal.reader(&self.plan)?, self.windowing(stride, true)?);
        let mut stacks = Stacks::new(self.plan.stages(), &stages, "stage", 1)?;
        let notes = self.sessions.lend(py, |session| {
            reader
                .for_each_window(&windowing, |_, samples, _| session.features(samples).map(|found| stacks.push(found)))
        })?;
        Ok((stacks.into_arrays(py, true)?, notes))
    }

    /// The named stages of ready windows.
    fn transform<'py>(
        &self,
        py: Python<'py>,
        windows: PyReadonlyArrayDyn<'py, f32>,
        stages: Vec<String>,
    ) -> PyResult<Vec<Array<'py>>> {
        let Windowing { channels, window, .. } = self.windowing(None, true)?;
        let shape = if channels == 1 { &[window][..] } else { &[channels, window] };
        let count = batch_of("windows", shape, windows.shape())?;
        let mut stacks = Stacks::new(self.plan.stages(), &stages, "stage", count.unwrap_or(1))?;
        let mut windows = windows.as_slice()?.chunks_exact(channels * window);
        self.sessions.lend(py, |session| {
            windows.try_for_each(|samples| session.features(samples).map(|found| stacks.push(found))).map_err(refused)
        })?;
        stacks.into_arrays(py, count.is_some())
    }

    /// The named outputs for ready tensors, which either all have a batch axis or all have none.
    fn forward<'py>(
        &self,
        py: Python<'py>,
        arrays: Vec<PyReadonlyArrayDyn<'py, f32>>,
        outputs: Vec<String>,
    ) -> PyResult<Vec<Array<'py>>> {
        let batch = Batch::new(self.plan.inputs(), &arrays)?;
        let count = batch.count;
        let mut stacks = Stacks::new(self.plan.outputs(), &outputs, "output", count.unwrap_or(1))?;
        self.sessions.lend(py, |session| {
            batch.rows().try_for_each(|row| session.forward(&row).map(|found| stacks.push(found)).map_err(refused))
        })?;
        stacks.into_arrays(py, count.is_some())
    }

    /// The name, error and tolerance of each stage of the plan's own test.
    fn self_check(&self, py: Python<'_>) -> PyResult<Option<Vec<(String, f32, f32)>>> {
        let stages = py.detach(|| self.plan.self_check()).map_err(refused)?;
        Ok(stages.map(|stages| stages.into_iter().map(|stage| (stage.name, stage.error, stage.tolerance)).collect()))
    }
}

impl Plan {
    fn load(program: Program, threads: usize) -> PyResult<Self> {
        Ok(Self::serve(corehum_engine::Plan::from_program(program, isa()?).map_err(refused)?, threads))
    }

    fn serve(plan: corehum_engine::Plan, threads: usize) -> Self {
        Self { sessions: Sessions::new(&plan, threads), plan }
    }

    pub fn engine(&self) -> &corehum_engine::Plan {
        &self.plan
    }

    pub fn windowing(&self, stride: Option<f64>, tail: bool) -> PyResult<Windowing> {
        let windowing = Windowing::of(&self.plan).map_err(refused)?.with_stride(stride).map_err(refused)?;
        Ok(Windowing { tail, ..windowing })
    }
}

fn isa() -> PyResult<Isa> {
    Isa::from_environment().map_err(refused)
}

fn shapes(tensors: &[Tensor]) -> Shapes<'_> {
    tensors.iter().map(|tensor| (tensor.name.as_str(), &tensor.shape[..])).collect()
}
