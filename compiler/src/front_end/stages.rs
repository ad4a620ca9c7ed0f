//! Deriving a front end from its specification, a stage at a time.

use super::builder::{Builder, Stages};
use super::lines::FineSpectrum;
use super::spec::{FrontEndSpec, Op, Stage};
use crate::error::{Error, ensure};

/// What a stage's name stands for.
#[derive(Clone, Copy)]
enum Value {
    /// The spectra of the STFT step with this index, which are never stored.
    Spectra(usize),
    Tensor(usize),
    FineSpectrum(FineSpectrum),
}

impl Stages {
    pub fn derive(spec: &FrontEndSpec) -> Result<Self, Error> {
        let (mut builder, mut earlier) = (Builder::new(spec).map_err(|error| error.within("front end"))?, Vec::new());
        for stage in &spec.stages {
            let value = add(&mut builder, stage, &Earlier(&earlier));
            earlier.push((
                &stage.name[..],
                value.map_err(|error| error.within(format_args!("front-end stage `{}`", stage.name)))?,
            ));
        }
        Ok(builder.finish())
    }
}

fn add(builder: &mut Builder, stage: &Stage, earlier: &Earlier<'_>) -> Result<Value, Error> {
    let name = &stage.name;
    ensure!(earlier.0.iter().all(|(other, _)| other != name), "another stage has this name");
    let reads_window =
        matches!(stage.op, Op::Samples {} | Op::Stft(_) | Op::Cwt(_) | Op::Periodogram(_) | Op::EnvelopeSpectrum(_));
    ensure!(!reads_window || stage.input.is_none(), "it reads the window, so it takes no `input`");
    let tensor = match &stage.op {
        Op::Stft(stft) => return builder.stft(stft).map(Value::Spectra),
        &Op::Periodogram(periodogram) => return builder.periodogram(name, periodogram).map(Value::FineSpectrum),
        Op::EnvelopeSpectrum(envelopes) => return builder.envelope_spectrum(name, envelopes).map(Value::FineSpectrum),
        &Op::Harmonics(harmonics) => builder.harmonics(name, earlier.fine_spectrum(stage)?, harmonics),
        Op::BetweenHarmonics(bands) => builder.between_harmonics(name, earlier.fine_spectrum(stage)?, bands),
        Op::Samples {} => builder.samples(name),
        Op::Cwt(cwt) => builder.cwt(name, cwt),
        Op::Spectrogram(spectrogram) => builder.spectrogram(name, earlier.spectra(stage)?, spectrogram),
        Op::Mel(mel) => builder.mel(name, earlier.spectra(stage)?, mel),
        &Op::Dct(dct) => builder.dct(name, earlier.tensor(stage)?, dct),
        &Op::Delta(delta) => builder.delta(name, earlier.tensor(stage)?, delta),
        Op::Dynamics {} => builder.dynamics(name, earlier.tensor(stage)?),
        Op::Pick { columns } => builder.pick(name, earlier.tensor(stage)?, columns),
        &Op::Image(image) => builder.image(name, earlier.tensor(stage)?, image),
        &Op::Resize { size } => builder.resize(name, earlier.tensor(stage)?, size),
        Op::Transpose {} => builder.transpose(name, earlier.tensor(stage)?),
        Op::Flip {} => builder.flip(name, earlier.tensor(stage)?),
    };
    tensor.map(Value::Tensor)
}

/// The stages so far, by name.
struct Earlier<'a>(&'a [(&'a str, Value)]);

impl Earlier<'_> {
    fn source(&self, stage: &Stage) -> Result<(&str, Value), Error> {
        let Some(input) = &stage.input else {
            return self.0.last().copied().ok_or_else(|| Error::new("it needs a stage before it"));
        };
        let found = self.0.iter().copied().find(|stage| stage.0 == input);
        found.ok_or_else(|| Error::unknown("input", input, self.0.iter().map(|stage| stage.0)))
    }

    fn tensor(&self, stage: &Stage) -> Result<usize, Error> {
        match self.source(stage)? {
            (_, Value::Tensor(tensor) | Value::FineSpectrum(FineSpectrum { tensor, .. })) => Ok(tensor),
            (name, _) => Err(Error::new(format_args!(
                "its input `{name}` is an `stft`, which only `spectrogram` and `mel` can read"
            ))),
        }
    }

    fn fine_spectrum(&self, stage: &Stage) -> Result<FineSpectrum, Error> {
        match self.source(stage)? {
            (_, Value::FineSpectrum(spectrum)) => Ok(spectrum),
            (name, _) => Err(Error::new(format_args!(
                "its `input` must be a `periodogram` or an `envelope_spectrum`, and `{name}` is neither"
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
