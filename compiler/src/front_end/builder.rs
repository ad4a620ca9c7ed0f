//! A front end under construction: its names, tensors and steps.

use corehum_engine::format::{Constants, Tensor};
use corehum_engine::front_end::{self, Conditioning, FrontEnd, Matrix, Step};
use corehum_engine::limits::{self, Limit};

use super::matrices::Row;
use super::spec::{FrontEndSpec, Op, Stage};
use crate::error::{Error, ensure};

const CONSTANTS: Limit = Limit::new("the number of constants in the front end", 1 << 24);

pub(super) struct Builder<'a> {
    pub front_end: FrontEnd,
    pub constants: &'a mut Constants,
    stages: Vec<(&'a str, Value)>,
    table_values: usize,
}

/// What a stage's name stands for.
#[derive(Clone, Copy)]
enum Value {
    /// The spectra of the STFT step with this index, which are never stored.
    Spectra(usize),
    Tensor(usize),
}

impl<'a> Builder<'a> {
    pub fn new(spec: &FrontEndSpec, constants: &'a mut Constants) -> Result<Self, Error> {
        let &FrontEndSpec { rate, window, level, pre_emphasis, .. } = spec;
        ensure!(rate > 0 && window > 0, "`rate` and `window` must be at least 1");
        ensure!((-1.0..=1.0).contains(&pre_emphasis), "`pre_emphasis` must be between -1 and 1");
        ensure!(spec.stages.iter().any(|stage| !matches!(stage.op, Op::Stft(_))), "no stage gives a tensor");
        front_end::WINDOW.check(window)?;
        front_end::STEPS.check(spec.stages.len())?;
        let conditioning = Conditioning { level, pre_emphasis };
        let front_end = FrontEnd { rate, window, highest_frequency: 0.0, conditioning, tensors: vec![], steps: vec![] };
        Ok(Self { front_end, constants, stages: Vec::new(), table_values: 0 })
    }

    pub fn add(&mut self, name: &'a str, stage: &Stage) -> Result<(), Error> {
        ensure!(self.stages.iter().all(|stage| stage.0 != name), "another stage has this name");
        let reads_window = matches!(stage.op, Op::Samples {} | Op::Stft(_) | Op::Cwt(_));
        ensure!(!reads_window || stage.input.is_none(), "it reads the window, so it takes no `input`");
        let value = match &stage.op {
            Op::Samples {} => Value::Tensor(self.samples(name)?),
            Op::Stft(stft) => Value::Spectra(self.stft(stft)?),
            Op::Cwt(cwt) => Value::Tensor(self.cwt(name, cwt)?),
            Op::Spectrogram(spectrogram) => Value::Tensor(self.spectrogram(name, self.spectra(stage)?, spectrogram)?),
            Op::Mel(mel) => Value::Tensor(self.mel(name, self.spectra(stage)?, mel)?),
            &Op::Dct(dct) => Value::Tensor(self.dct(name, self.input(stage)?, dct)?),
            &Op::Delta(delta) => Value::Tensor(self.delta(name, self.input(stage)?, delta)?),
            Op::Dynamics {} => Value::Tensor(self.dynamics(name, self.input(stage)?)?),
            Op::Pick { columns } => Value::Tensor(self.pick(name, self.input(stage)?, columns)?),
            &Op::Image(image) => Value::Tensor(self.image(name, self.input(stage)?, image)?),
            &Op::Resize { size } => Value::Tensor(self.resize(name, self.input(stage)?, size)?),
            Op::Transpose {} => Value::Tensor(self.transpose(name, self.input(stage)?)?),
            Op::Flip {} => Value::Tensor(self.flip(name, self.input(stage)?)?),
        };
        self.stages.push((name, value));
        Ok(())
    }

    pub fn nyquist(&self) -> f64 {
        f64::from(self.front_end.rate) / 2.0
    }

    /// Notes that the features depend on this frequency.
    pub fn listen_up_to(&mut self, hertz: f64) {
        self.front_end.highest_frequency = self.front_end.highest_frequency.max(hertz.min(self.nyquist()) as f32);
    }

    pub fn tensor(&mut self, name: &str, shape: Vec<usize>) -> Result<usize, Error> {
        let tensor = Tensor { name: name.to_owned(), shape, offset: 0 };
        ensure!(self.front_end.tensors.iter().all(|other| other.name != name), "another stage has this name");
        ensure!(tensor.size() > 0, "its shape would be {:?}, which is empty", tensor.shape);
        limits::TENSOR_VALUES.check(tensor.size())?;
        self.front_end.tensors.push(tensor);
        Ok(self.front_end.tensors.len() - 1)
    }

    pub fn step(&mut self, step: Step) -> usize {
        self.front_end.steps.push(step);
        self.front_end.steps.len() - 1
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

    fn source(&self, stage: &Stage) -> Result<(&str, Value), Error> {
        let Some(input) = &stage.input else {
            return self.stages.last().copied().ok_or_else(|| Error::new("it needs a stage before it"));
        };
        let found = self.stages.iter().copied().find(|stage| stage.0 == input);
        found.ok_or_else(|| Error::unknown("input", input, self.stages.iter().map(|stage| stage.0)))
    }

    fn input(&self, stage: &Stage) -> Result<usize, Error> {
        match self.source(stage)? {
            (_, Value::Tensor(tensor)) => Ok(tensor),
            (name, _) => Err(Error::new(format_args!(
                "its input `{name}` is an `stft`, which only `spectrogram` and `mel` can read"
            ))),
        }
    }

    fn spectra(&self, stage: &Stage) -> Result<usize, Error> {
        match self.source(stage)? {
            (_, Value::Spectra(step)) => Ok(step),
            (name, _) => Err(Error::new(format_args!("its `input` must be an `stft` stage, and `{name}` is not one"))),
        }
    }
}
