//! A front end under construction: its tensors, steps and constants.

use corehum_engine::format::{Constants, FrontEnd, Layer, Tensor};
use corehum_engine::limits::{self, Limit};
use corehum_engine::operators::{Matrix, Operand, Operator, State, Waveform};

use super::matrices::Row;
use super::spec::{FrontEndSpec, Op};
use crate::error::{Error, ensure};

const CONSTANTS: Limit = Limit::new("the number of constants in the front end", 1 << 24);

/// A front end whose stages have no places in the arena yet.
#[derive(Debug)]
pub struct Stages {
    pub front_end: FrontEnd,
    /// The steps for one channel.
    pub steps: Vec<StageStep>,
    pub constants: Constants,
}

#[derive(Debug)]
pub struct StageStep {
    pub layer: Layer,
    pub rows: usize,
    /// The index of the stage behind each operand.
    pub stages: Vec<usize>,
}

pub(super) struct Builder {
    pub front_end: FrontEnd,
    pub waveform: Waveform,
    pub constants: Constants,
    /// Each operator, with the index of the stage behind each operand.
    pub operators: Vec<(Operator, Vec<usize>)>,
    table_values: usize,
}

impl Builder {
    pub fn new(spec: &FrontEndSpec) -> Result<Self, Error> {
        let &FrontEndSpec { rate, window, channels, level, pre_emphasis, .. } = spec;
        ensure!(rate > 0 && window > 0, "`rate` and `window` must be at least 1");
        ensure!(channels > 0, "`channels` must be at least 1");
        ensure!((-1.0..=1.0).contains(&pre_emphasis), "`pre_emphasis` must be between -1 and 1");
        ensure!(spec.stages.iter().any(|stage| !matches!(stage.op, Op::Stft(_))), "no stage gives a tensor");
        limits::CHANNELS.check(channels)?;
        limits::WINDOW.check(window.saturating_mul(channels))?;
        limits::STAGES.check(spec.stages.len())?;
        Ok(Self {
            front_end: FrontEnd { rate, window, channels, highest_frequency: 0.0, stages: Vec::new(), steps: 0 },
            waveform: Waveform { len: window, level, pre_emphasis },
            constants: Constants::default(),
            operators: Vec::new(),
            table_values: 0,
        })
    }

    /// Names each step after the stages that it writes. An STFT that nothing reads has none, and is left out.
    pub fn finish(self) -> Stages {
        let Self { mut front_end, constants, operators, .. } = self;
        let step = |(operator, stages): (Operator, Vec<usize>)| {
            let first = &front_end.stages[*stages.first()?];
            let others = if matches!(operator, Operator::Stft(_)) { &stages[1..] } else { &[] };
            let fused = others.iter().map(|&stage| front_end.stages[stage].name.clone()).collect();
            let rows = if operator.state() == State::Whole { 1 } else { first.matrices().0 };
            Some(StageStep { layer: Layer { name: first.name.clone(), fused, operator }, rows, stages })
        };
        let steps = operators.into_iter().filter_map(step).collect();
        for stage in &mut front_end.stages {
            stage.shape = stacked(&stage.shape, front_end.channels);
        }
        Stages { steps, front_end, constants }
    }

    pub fn nyquist(&self) -> f64 {
        f64::from(self.front_end.rate) / 2.0
    }

    /// Notes that the features depend on this frequency.
    pub fn listen_up_to(&mut self, hertz: f64) {
        self.front_end.highest_frequency = self.front_end.highest_frequency.max(hertz.min(self.nyquist()) as f32);
    }

    /// Adds a stage's tensor, with the `shape` that it has for one channel, and returns its index.
    pub fn tensor(&mut self, name: &str, shape: Vec<usize>) -> Result<usize, Error> {
        let tensor = Tensor { name: name.to_owned(), shape, offset: 0 };
        ensure!(self.front_end.stages.iter().all(|other| other.name != name), "another stage has this name");
        ensure!(tensor.size() > 0, "its shape would be {:?}, which is empty", tensor.shape);
        limits::TENSOR_VALUES.check(tensor.size().saturating_mul(self.front_end.channels))?;
        self.front_end.stages.push(tensor);
        Ok(self.front_end.stages.len() - 1)
    }

    pub fn operand(&self, stage: usize) -> Operand {
        self.front_end.stages[stage].matrices().1
    }

    /// Adds a step whose operands are `stages`, and returns its index.
    pub fn step(&mut self, operator: impl Into<Operator>, stages: &[usize]) -> usize {
        self.operators.push((operator.into(), stages.to_vec()));
        self.operators.len() - 1
    }

    /// Counts `values` more constants, and refuses them if the front end has too many.
    pub fn count_constants(&mut self, values: usize) -> Result<(), Error> {
        self.table_values += values;
        Ok(CONSTANTS.check(self.table_values)?)
    }

    pub fn matrix(&mut self, rows: impl Iterator<Item = Row>) -> Result<Matrix, Error> {
        let (mut runs, mut weights) = (Vec::new(), Vec::new());
        for (first, row) in rows {
            // Runs go in the plan's header, where room is much scarcer than among the weights.
            self.count_constants(row.len() + 64)?;
            runs.push(first..first + row.len());
            weights.extend(row.iter().map(|&weight| weight as f32));
        }
        Ok(Matrix { runs, weights: self.constants.push(&weights) })
    }
}

/// The shape of a stage for several `channels`. They take the place of a first axis that has length 1 or holds colours.
fn stacked(shape: &[usize], channels: usize) -> Vec<usize> {
    match *shape {
        [rows, columns] if rows > 1 && channels > 1 => vec![channels, rows, columns],
        [first, ref rest @ ..] => [&[channels * first], rest].concat(),
        [] => Vec::new(),
    }
}
