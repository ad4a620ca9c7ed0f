//! The migration from plan format 1. Nothing else knows of that format.
//!
//! Version 1 kept the front end's steps in a list of their own, over indices of stages. Each of the network's layers
//! had an operation beside three unnamed grids, and each of its steps three offsets.

use std::ops::Range;

use serde::Deserialize;
use serde_json::Value;

use super::program::{self, Branches, Labels, Program, Step, Tensor};
use super::screening::Screening;
use super::self_check::SelfCheck;
use crate::constants::{Constant, Constants, Element};
use crate::error::Error;
use crate::operators::colour::{self, Shading};
use crate::operators::cwt::{Measure, Taps, Wavelet};
use crate::operators::elementwise::Combine;
use crate::operators::logarithm::LogScale;
use crate::operators::stft::{self, Extension, Selection};
use crate::operators::{self, Activation, Channels, Level, Matrix, Operand, Operator, Pool, Stencil, Waveform};

/// The program that a version 1 `header` describes, without its constants.
pub fn migrate(header: &[u8]) -> Result<Program, Error> {
    let mut header = serde_json::from_slice(header)?;
    rename_precision(&mut header);
    let Header { labels, front_end, network, screening, self_check, arena_len } = serde_json::from_value(header)?;
    let Network { inputs, outputs, layers, steps, lanes: branches } = network;
    let mut program = Program {
        labels,
        front_end: None,
        channel: None,
        inputs,
        outputs,
        layers: Vec::new(),
        steps: Vec::new(),
        branches,
        screening,
        self_check,
        arena_len,
        constants: Constants::default(),
    };
    if let Some(front_end) = front_end {
        front_end.migrate(&mut program)?;
    }
    let first_layer = program.layers.len();
    for (layer, rows, offsets) in steps {
        let shape = layers.get(layer).map(|layer| &layer.shape).ok_or_else(|| invalid("a step names no layer"))?;
        let operands = 1 + usize::from(shape.input.is_some()) + usize::from(shape.other.is_some());
        program.steps.push(Step { layer: first_layer + layer, rows, offsets: offsets[..operands].to_vec() });
    }
    for layer in layers {
        program.layers.push(layer.migrate()?);
    }
    Ok(program)
}

fn invalid(problem: &str) -> Error {
    Error::Invalid(problem.to_owned())
}

/// A constant's `element` was its `precision`.
fn rename_precision(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(rename_precision),
        Value::Object(fields) => {
            if let Some(element) = fields.remove("precision") {
                fields.insert("element".into(), element);
            }
            fields.values_mut().for_each(rename_precision);
        }
        _ => {}
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    labels: Labels,
    front_end: Option<FrontEnd>,
    network: Network,
    screening: Screening,
    self_check: Option<SelfCheck>,
    arena_len: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Network {
    inputs: Vec<Tensor>,
    outputs: Vec<Tensor>,
    layers: Vec<NetworkLayer>,
    steps: Vec<(usize, usize, [usize; 3])>,
    lanes: Option<Branches>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NetworkLayer {
    name: String,
    #[serde(default)]
    fused: Vec<String>,
    shape: Shape,
    weights: Option<Constant>,
    bias: Option<Constant>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Shape {
    operation: Operation,
    output: Grid,
    input: Option<Grid>,
    other: Option<Grid>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Grid {
    width: usize,
    row_stride: usize,
    pixel_stride: usize,
    channels: Channels,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Operation {
    Convolve { window: Stencil, groups: usize, activation: Activation, pool: Option<Pool> },
    Dense(Activation),
    Pool(Pool),
    Lstm { reverse: bool },
    Elementwise { combine: Option<Combine>, scale: f32, shift: f32, activation: Activation },
    Softmax,
    Copy,
    Slide,
    Fill(f32),
    Load,
}

impl Grid {
    fn migrate(self) -> Operand {
        let Self { width, row_stride, pixel_stride, channels } = self;
        Operand { element: Element::F32, width, row_stride, pixel_stride, channels }
    }
}

impl NetworkLayer {
    fn migrate(self) -> Result<program::Layer, Error> {
        let Self { name, fused, shape, weights, bias } = self;
        let (output, weights, bias) = (shape.output.migrate(), weights.unwrap_or_default(), bias.unwrap_or_default());
        let operator = match (shape.operation, shape.input.map(Grid::migrate), shape.other.map(Grid::migrate)) {
            (Operation::Convolve { window: stencil, groups, activation, pool }, Some(input), residual) => {
                operators::Convolution { output, input, residual, weights, bias, stencil, groups, activation, pool }
                    .into()
            }
            (Operation::Dense(activation), Some(input), None) => {
                operators::Dense { output, input, weights, bias, activation }.into()
            }
            (Operation::Pool(pool), Some(input), None) => operators::Pooling { output, input, pool }.into(),
            (Operation::Lstm { reverse }, Some(gates), Some(state)) => {
                operators::Lstm { output, gates, state, weights, quantisation: None, reverse }.into()
            }
            (Operation::Elementwise { combine, scale, shift, activation }, Some(input), other) => {
                operators::Elementwise { output, input, other, combine, scale, shift, activation }.into()
            }
            (Operation::Softmax, Some(input), None) => operators::Softmax { output, input }.into(),
            (Operation::Copy, Some(input), None) => operators::Gather { output, input }.into(),
            (Operation::Slide, Some(input), None) => operators::Slide { output, input }.into(),
            (Operation::Fill(value), None, None) => operators::Fill { output, value }.into(),
            (Operation::Load, None, None) => {
                operators::Load { output: Operand::dense(output.width, output.channels.count()), values: weights }
                    .into()
            }
            _ => return Err(Error::Invalid(format!("layer `{name}`: its operands do not suit its operator"))),
        };
        Ok(program::Layer { name, fused, operator })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FrontEnd {
    rate: u32,
    window: usize,
    highest_frequency: f32,
    conditioning: Conditioning,
    tensors: Vec<Tensor>,
    steps: Vec<FrontEndStep>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Conditioning {
    level: Level,
    pre_emphasis: f32,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum FrontEndStep {
    Samples(usize),
    Stft { framing: Frames, taper: Constant, readouts: Vec<Readout> },
    Cwt { shape: CwtShape, lags: Vec<Range<i32>>, taps: Constant, wavelet: Option<(Wavelet, Vec<f64>)>, output: usize },
    Logarithm(usize, LogScale),
    Peak(usize, Peak),
    Derive { input: usize, output: usize, operation: Derivation },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Frames {
    frames: usize,
    start: i32,
    hop: usize,
    padding: Extension,
    fft: usize,
    magnitude: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Readout {
    selection: Selection,
    logarithm: Option<LogScale>,
    output: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CwtShape {
    hop: usize,
    measure: Measure,
    pool: [usize; 2],
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Peak {
    depth: Option<f32>,
    relative: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Derivation {
    MixColumns(Matrix),
    MixRows(Matrix),
    Transpose,
    Dynamics,
    Colour { table: Constant, shading: Shading, span: Span },
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Span {
    Fixed([f32; 2]),
    Of(usize),
}

impl FrontEnd {
    fn migrate(self, program: &mut Program) -> Result<(), Error> {
        let Self { rate, window, highest_frequency, conditioning, tensors: stages, steps } = self;
        let waveform = Waveform { len: window, level: conditioning.level, pre_emphasis: conditioning.pre_emphasis };
        for step in steps {
            let mut used = Used { stages: &stages, offsets: Vec::new(), written: Vec::new(), matrices: 1 };
            let operator = step.migrate(waveform, &mut used)?;
            let rows = if matches!(operator, Operator::Colour(_)) { 1 } else { used.matrices };
            program.steps.push(Step { layer: program.layers.len(), rows, offsets: used.offsets });
            let (name, fused) = used.written.split_first().map_or(("stft", &[][..]), |(name, fused)| (name, fused));
            program.layers.push(program::Layer { name: name.to_owned(), fused: fused.to_vec(), operator });
        }
        let steps = program.steps.len();
        program.front_end = Some(program::FrontEnd { rate, window, channels: 1, highest_frequency, stages, steps });
        Ok(())
    }
}

/// The stages that one step uses, gathered in the order of its operands.
struct Used<'a> {
    stages: &'a [Tensor],
    offsets: Vec<usize>,
    written: Vec<String>,
    /// How many matrices the last stage that it writes is a stack of.
    matrices: usize,
}

impl Used<'_> {
    fn read(&mut self, index: usize) -> Result<Operand, Error> {
        let stage = self.stages.get(index).ok_or_else(|| invalid("a step names no stage"))?;
        self.offsets.push(stage.offset);
        Ok(stage.matrices().1)
    }

    fn write(&mut self, index: usize) -> Result<Operand, Error> {
        let operand = self.read(index)?;
        self.written.push(self.stages[index].name.clone());
        self.matrices = self.stages[index].matrices().0;
        Ok(operand)
    }
}

impl FrontEndStep {
    fn migrate(self, waveform: Waveform, used: &mut Used<'_>) -> Result<Operator, Error> {
        Ok(match self {
            Self::Samples(output) => operators::Samples { output: used.write(output)?, waveform }.into(),
            Self::Stft { framing, taper, readouts } => {
                let Frames { frames, start, hop, padding: extension, fft, magnitude } = framing;
                let readout = |Readout { selection, logarithm: scale, output }| {
                    used.write(output).map(|output| stft::Readout { output, selection, scale })
                };
                let readouts = readouts.into_iter().map(readout).collect::<Result<_, _>>()?;
                operators::Stft { readouts, waveform, frames, start, hop, extension, taper, fft, magnitude }.into()
            }
            Self::Cwt { shape: CwtShape { hop, measure, pool }, lags, taps, wavelet, output } => {
                let taps = wavelet.map_or(Taps::Listed(taps), |(wavelet, scales)| Taps::Scaled { wavelet, scales });
                operators::Cwt { output: used.write(output)?, waveform, hop, measure, pool, lags, taps }.into()
            }
            Self::Logarithm(values, scale) => operators::Logarithm { values: used.write(values)?, scale }.into(),
            Self::Peak(values, Peak { depth, relative }) => {
                operators::Peak { values: used.write(values)?, depth, relative }.into()
            }
            Self::Derive { input, output, operation } => {
                let (output, input) = (used.write(output)?, used.read(input)?);
                match operation {
                    Derivation::MixColumns(matrix) => operators::MixColumns { output, input, matrix }.into(),
                    Derivation::MixRows(matrix) => operators::MixRows { output, input, matrix }.into(),
                    Derivation::Transpose => operators::Transpose { output, input }.into(),
                    Derivation::Dynamics => operators::Dynamics { output, input }.into(),
                    Derivation::Colour { table, shading, span } => {
                        let span = match span {
                            Span::Fixed(ends) => colour::Span::Fixed(ends),
                            Span::Of(stage) => colour::Span::Of(used.read(stage)?),
                        };
                        operators::Colour { output, input, span, table, shading }.into()
                    }
                }
            }
        })
    }
}
