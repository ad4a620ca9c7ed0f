//! Teaching a model what familiar input looks like.

use corehum_engine::Session;
use corehum_engine::format::MAGIC;
use corehum_learn::{self as learn, Calibration, Known};
use pyo3::prelude::*;

use crate::error::refused;
use crate::plan::Plan;
use crate::signal::Signal;

/// The bytes of `model`, a plan or a safetensors file, calibrated on labelled recordings, and each one's notes.
#[pyfunction]
pub fn calibrate(
    py: Python<'_>,
    model: &[u8],
    recordings: Vec<(String, Signal<'_>)>,
) -> PyResult<(Vec<u8>, Vec<Vec<String>>)> {
    let plan = Plan::new(py, model, 1, false, false)?;
    let (windowing, program) = (plan.windowing(None, false)?, plan.engine().program());
    let width = Calibration::width(program).map_err(refused)?;
    let mut session = Session::new(plan.engine());

    let (mut known, mut notes) = (Vec::new(), Vec::new());
    for (label, signal) in recordings {
        let (reader, mut embeddings) = (signal.reader()?, Vec::new());
        notes.push(py.detach(|| {
            reader.for_each_window(&windowing, |_, samples, source| {
                embeddings.extend(learn::embedding(&session.diagnose_from(samples, source)?).unwrap_or_default());
                Ok(())
            })
        })?);
        known.push(Known { label, embeddings });
        py.check_signals()?;
    }
    let calibrated = py.detach(|| {
        let calibration = Calibration::learn(width, &known)?;
        if model.starts_with(&MAGIC) {
            Ok(calibration.apply(program.clone())?.to_bytes())
        } else {
            calibration.store(model)
        }
    });
    Ok((calibrated.map_err(refused)?, notes))
}
