//! What a trained network's embedding looks like on known input.

mod fit;
#[cfg(test)]
mod tests;
mod whitening;

use std::collections::BTreeMap;

use corehum_compiler::calibration::{
    CENTRES_TENSOR, CHANNEL_KEY, WHITENING_TENSOR, check_tolerance, embedding_width, widen,
};
use corehum_engine::format::{EMBEDDING, MAGIC, Program, Region, Screening};
use corehum_engine::{Isa, Plan, Session};
use corehum_recording::{Excerpt, Windowing};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use self::fit::Fit;
use crate::corpus::{Corpus, Learnt, Measured, Observer, count_windows, warn};
use crate::error::{Error, ensure};

/// How to calibrate.
#[derive(Clone, Copy, Debug, Default)]
pub struct CalibrationOptions {
    /// How many times further than usual input may lie from what is known.
    pub tolerance: Option<f32>,
    /// Whether the result is a safetensors model, as the input then must be, rather than a plan.
    pub keeps_model: bool,
}

/// The file of `model`, a plan or a self-describing model, once it calls input far from `known` unfamiliar.
///
/// `labels` has the class of each recording. Any calibration that the model had is replaced.
pub fn calibrate(
    model: &[u8],
    known: &Corpus<'_>,
    labels: &[String],
    options: CalibrationOptions,
    observer: Observer<'_>,
) -> Result<Learnt<Vec<u8>>, Error> {
    let (tolerance, is_plan) = (options.tolerance.unwrap_or(1.0), model.starts_with(&MAGIC));
    check_tolerance(tolerance)?;
    ensure!(labels.len() == known.signals.len(), "there must be one label for each recording");
    ensure!(!(is_plan && options.keeps_model), "a plan cannot become a safetensors model again; name it .plan");
    let plan = if is_plan {
        Plan::from_bytes(model)?
    } else {
        let isa = Isa::from_environment().map_err(corehum_engine::Error::from)?;
        corehum_compiler::prepare(model, &corehum_compiler::Options::default(), isa)?
    };
    let is_baseline = matches!(plan.program().screening, Screening::Baseline(_));
    ensure!(
        !is_baseline,
        "a baseline calls unfamiliar input `abnormal`, so it takes no calibration; extend it instead"
    );
    let (width, known) = (embedding_width(plan.program())?, known.for_plan(&plan));
    for label in plan.labels().iter().filter(|label| !labels.contains(label)) {
        warn(observer, format!("no recording is labelled {label:?}; unless another holds it, it will be unfamiliar"))?;
    }

    let recordings = known.measure(std::slice::from_ref(&plan), embedding, observer)?;
    let seconds = count_windows(&recordings)? as f64 * Windowing::of(&plan)?.window_seconds();
    let mut fit = Fit::of(width, labels.iter().map(String::as_str).zip(&recordings))?;
    widen(&mut fit.whitening, tolerance)?;
    let result = if options.keeps_model {
        in_model(&fit, known.channel(), model)
            .map_err(|error| Error::new(format_args!("not a whole safetensors file: {error}")))?
    } else {
        in_plan(&fit, Program { channel: known.channel(), ..plan.program().clone() })?.to_bytes()
    };
    Ok(Learnt { result, seconds })
}

fn embedding(excerpt: &Excerpt, sessions: &mut [Session]) -> Measured<Vec<f32>> {
    let diagnosis = excerpt.diagnose(&mut sessions[0])?;
    let embedding = diagnosis.outputs().get(EMBEDDING).filter(|_| !diagnosis.status().is_sensor_fault());
    Ok(embedding.map(<[f32]>::to_vec).ok_or(diagnosis.status()))
}

fn in_plan(fit: &Fit, mut program: Program) -> Result<Program, Error> {
    let [centres, whitening] = [&fit.centres, &fit.whitening].map(|values| program.constants.push(values));
    program.screening = Screening::Calibrated(Region { centres, whitening });
    Ok(corehum_compiler::verified(program)?)
}

/// Compiling the result keeps the calibration.
fn in_model(fit: &Fit, channel: Option<String>, model: &[u8]) -> Result<Vec<u8>, safetensors::SafeTensorError> {
    let mut tensors: BTreeMap<_, _> = SafeTensors::deserialize(model)?.tensors().into_iter().collect();
    for (name, values) in [(CENTRES_TENSOR, &fit.centres), (WHITENING_TENSOR, &fit.whitening)] {
        let shape = vec![values.len() / fit.width, fit.width];
        tensors.insert(name.into(), TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(values))?);
    }
    let mut metadata = SafeTensors::read_metadata(model)?.1.metadata().clone().unwrap_or_default();
    metadata.extend(channel.map(|channel| (CHANNEL_KEY.to_owned(), channel)));
    safetensors::serialize(tensors, Some(metadata))
}
