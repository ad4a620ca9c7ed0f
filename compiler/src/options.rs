//! How to compile a model.

use corehum_engine::Task;

use crate::int8::Ranges;
use crate::lower::Precision;
use crate::onnx::OnnxOptions;

/// How to compile a model. Whatever is `None` comes from the model file.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The description, as TOML.
    pub description: Option<String>,
    /// What the outputs mean.
    pub task: Option<Task>,
    /// One name for each logit.
    pub labels: Option<Vec<String>>,
    /// The labels that need no alarm.
    pub healthy: Option<Vec<String>>,
    /// The labels that raise an alarm on one confident window.
    pub critical: Option<Vec<String>>,
    /// How weights are stored.
    pub precision: Precision,
    /// The ranges for [`Precision::Int8`], which `corehum-learn` learns from recordings.
    pub ranges: Option<Ranges>,
    /// Leaves out the test that `corehum verify` replays, for a plan that is only tried.
    pub omit_test: bool,
    /// Fuses nothing and makes every layer an output, to find where a model goes wrong.
    pub expose_layers: bool,
    /// What an ONNX model leaves open.
    pub onnx: OnnxOptions,
}
