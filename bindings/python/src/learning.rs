//! Calibrations and baselines.

use std::ops::ControlFlow;

use corehum_learn::{self as learn, BaselineOptions, CalibrationOptions, Corpus, Event, Learnt, Observer};
use pyo3::prelude::*;

use crate::error::{of_learning, refused};
use crate::plan::Plan;
use crate::signal::{Options, Signal};

/// The recordings, and how to read the files among them.
pub type Recordings<'py> = (Vec<Signal<'py>>, Options);

/// The plan file of a new baseline, or of the baseline `extend` with more recordings.
#[pyfunction]
pub fn baseline(
    corpus: Recordings<'_>,
    extend: Option<&Plan>,
    choices: (Option<String>, Option<u32>, Option<f64>, Option<f32>),
    warn: Bound<'_, PyAny>,
) -> PyResult<Vec<u8>> {
    let (detector, rate, window_seconds, tolerance) = choices;
    let detector = detector.as_deref().map(str::parse).transpose().map_err(refused)?;
    let plan = run(&corpus, warn, |corpus, observer| match extend {
        Some(old) => learn::extend_baseline(old.engine(), corpus, observer),
        None => learn::learn_baseline(corpus, &BaselineOptions { detector, rate, window_seconds, tolerance }, observer),
    })?;
    Ok(plan.program().to_bytes())
}

/// The file of `model`, a plan or a safetensors file, calibrated on recordings that have `labels`.
#[pyfunction]
pub fn calibrate(
    model: &[u8],
    corpus: Recordings<'_>,
    labels: Vec<String>,
    tolerance: Option<f32>,
    keeps_model: bool,
    warn: Bound<'_, PyAny>,
) -> PyResult<Vec<u8>> {
    let options = CalibrationOptions { tolerance, keeps_model };
    run(&corpus, warn, |corpus, observer| learn::calibrate(model, corpus, &labels, options, observer))
}

pub fn corpus_of<'a>((signals, options): &'a Recordings<'_>) -> PyResult<Corpus<'a>> {
    let signals = signals.iter().map(Signal::for_learning).collect::<PyResult<_>>()?;
    Ok(Corpus { signals, options: options.for_reading() })
}

fn run<T: Send>(
    recordings: &Recordings<'_>,
    warn: Bound<'_, PyAny>,
    learn: impl FnOnce(&Corpus<'_>, Observer<'_>) -> Result<Learnt<T>, learn::Error> + Send,
) -> PyResult<T> {
    let corpus = corpus_of(recordings)?;
    observed(warn, |observer| learn(&corpus, observer)).map(|learnt| learnt.result)
}

/// Learns with the GIL released. Ctrl-C stops it, and so does an exception from `warn`.
pub fn observed<T: Send>(
    warn: Bound<'_, PyAny>,
    learn: impl FnOnce(Observer<'_>) -> Result<T, learn::Error> + Send,
) -> PyResult<T> {
    let (py, warn, mut raised) = (warn.py(), warn.unbind(), Ok(()));
    let learnt = py.detach(|| {
        learn(&mut |event| {
            raised = Python::attach(|py| match event {
                Event::Progress(_) => py.check_signals(),
                Event::Warning(text) => warn.call1(py, (text,)).map(drop),
            });
            if raised.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })
    });
    raised?;
    learnt.map_err(of_learning)
}
