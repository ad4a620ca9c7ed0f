//! A model description as it is written. `docs/model-description.md` is its reference.

use std::collections::BTreeMap;

use corehum_engine::limits::Limit;
use serde::Deserialize;
use toml::Spanned;

use crate::Error;
use crate::calibration::ScreeningSpec;
use crate::front_end::FrontEndSpec;
use corehum_files::toml_text;

const TEXT_BYTES: Limit = Limit::new("the description's size in bytes", 1 << 20);
const LAYERS: Limit = Limit::new("the number of layers in the description", 4096);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub labels: Option<Vec<String>>,
    #[serde(default)]
    pub healthy: Vec<String>,
    #[serde(default)]
    pub critical: Vec<String>,
    pub front_end: Option<FrontEndSpec>,
    #[serde(default)]
    pub inputs: Vec<Input>,
    #[serde(default, rename = "layers")]
    tables: Vec<Spanned<toml::Table>>,
    #[serde(skip)]
    pub layers: Vec<Layer>,
    pub outputs: Option<BTreeMap<String, String>>,
    #[serde(default)]
    pub screening: ScreeningSpec,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    pub name: String,
    pub shape: Vec<usize>,
}

pub struct Layer {
    pub line: usize,
    pub name: String,
    /// Empty for the layer before.
    pub inputs: Vec<String>,
    pub tensors: String,
    pub operator: Operator,
}

/// The keys that every layer has.
#[derive(Deserialize)]
struct Wiring {
    op: String,
    name: Option<String>,
    #[serde(alias = "input")]
    inputs: Option<OneOrMany<String>>,
    tensors: Option<String>,
}

const WIRING_KEYS: [&str; 4] = ["name", "input", "inputs", "tensors"];

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub enum Operator {
    Conv {
        stride: Option<Numbers>,
        padding: Option<Padding>,
        dilation: Option<Numbers>,
        groups: Option<usize>,
    },
    Ghost {
        eps: Option<f64>,
        activation: Option<GhostActivation>,
    },
    Linear {},
    Lstm {
        output: Option<LstmOutput>,
    },
    BatchNorm {
        eps: Option<f64>,
        axis: Option<isize>,
    },
    MaxPool {
        kernel: Numbers,
        stride: Option<Numbers>,
        padding: Option<Padding>,
        dilation: Option<Numbers>,
        ceil_mode: Option<bool>,
    },
    AveragePool {
        kernel: Numbers,
        stride: Option<Numbers>,
        padding: Option<Padding>,
        ceil_mode: Option<bool>,
        count_include_pad: Option<bool>,
    },
    GlobalAveragePool {},
    GlobalMaxPool {},
    Mean {
        axes: OneOrMany<isize>,
        keep: Option<bool>,
    },
    Add {},
    Multiply {},
    Affine {
        scale: Option<f32>,
        shift: Option<f32>,
    },
    Constant {},
    Concatenate {
        axis: Option<isize>,
    },
    Slice {
        axis: Option<isize>,
        start: Option<isize>,
        end: Option<isize>,
        step: Option<usize>,
    },
    Shuffle {
        groups: usize,
    },
    Reshape {
        shape: Vec<isize>,
    },
    Flatten {},
    Transpose {
        axes: Vec<isize>,
    },
    Softmax {
        axis: Option<isize>,
    },
    LeakyRelu {
        slope: Option<f32>,
    },
    Clamp {
        min: Option<f32>,
        max: Option<f32>,
    },
    Relu {},
    Relu6 {},
    Sigmoid {},
    Tanh {},
    Silu {},
    HardSigmoid {},
    HardSwish {},
    Identity {},
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum GhostActivation {
    Relu,
    None,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum LstmOutput {
    Sequence,
    Final,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected one value or a list of them, without quotes around numbers or a minus sign on sizes"
)]
pub enum OneOrMany<T> {
    One(T),
    Many(Vec<T>),
}

pub type Numbers = OneOrMany<u32>;

impl<T> OneOrMany<T> {
    pub fn as_slice(&self) -> &[T] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Many(values) => values,
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected `padding` to be a whole number, a list of them, \"same\" or \"valid\"")]
pub enum Padding {
    Given(Numbers),
    Named(NamedPadding),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NamedPadding {
    Same,
    Valid,
}

impl Description {
    pub fn parse(text: &str) -> Result<Self, Error> {
        TEXT_BYTES.check(text.len())?;
        let mut description: Self = toml_text::parse(text).map_err(explain_stray_key)?;
        LAYERS.check(description.tables.len())?;
        let line_ends: Vec<_> = text.match_indices('\n').map(|(at, _)| at).collect();
        for (index, table) in std::mem::take(&mut description.tables).into_iter().enumerate() {
            let start = table.span().start;
            let line = 1 + line_ends.partition_point(|&end| end < start);
            let name = table.get_ref().get("name").and_then(toml::Value::as_str);
            let subject = name.map(|name| format!("layer `{name}`: ")).unwrap_or_default();
            let layer = Layer::new(table.into_inner(), index, line);
            description
                .layers
                .push(layer.map_err(|message| explain_stray_key(toml_text::explain(text, start, &subject, &message)))?);
        }
        Ok(description)
    }
}

/// TOML puts a key into the table whose heading is above it, so one that is added at the end of a file goes astray.
fn explain_stray_key(error: toml_text::Mistake) -> Error {
    let message = error.to_string();
    let stray = ["labels", "healthy", "critical", "layers", "outputs"]
        .into_iter()
        .find_map(|key| Some((key, message.split_once(&format!("unknown key `{key}`"))?.0)));
    stray.map_or(error.into(), |(key, line)| {
        Error::new(format_args!("{line}`{key}` must stand above the first [heading]"))
    })
}

impl Layer {
    fn new(mut table: toml::Table, index: usize, line: usize) -> Result<Self, String> {
        let wiring: Wiring = table.clone().try_into().map_err(|error| error.message().to_owned())?;
        table.retain(|key, _| !WIRING_KEYS.contains(&key));
        let operator = table.try_into().map_err(|error| match error.message() {
            message if message.starts_with("unknown field") => {
                format!("{message} beside `{}`", WIRING_KEYS.join("`, `"))
                    .replace("there are no fields", "expected none")
            }
            message if message.starts_with(&format!("unknown variant `{}`", wiring.op)) => {
                message.replacen("variant", "operator", 1)
            }
            message => message.to_owned(),
        })?;
        let name = wiring.name.unwrap_or_else(|| format!("{}#{index}", wiring.op));
        let inputs = wiring.inputs.map(|inputs| inputs.as_slice().to_vec()).unwrap_or_default();
        Ok(Self { line, tensors: wiring.tensors.unwrap_or_else(|| name.clone()), name, inputs, operator })
    }
}
