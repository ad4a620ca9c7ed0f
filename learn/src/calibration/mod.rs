//! What known input looks like to a trained network: its embedding, or an autoencoder's error.

mod fit;
mod known;
mod likeness;
#[cfg(test)]
mod tests;
mod threshold;
mod whitening;

use corehum_compiler::calibration::{
    CENTRES_TENSOR, CHANNEL_KEY, THRESHOLD_TENSOR, WHITENING_TENSOR, check_tolerance, embedding_width, widen,
};
use corehum_compiler::is_onnx;
use corehum_engine::format::{EMBEDDING, MAGIC, Program, Reconstruction, Region, Screening};
use corehum_engine::{Isa, Plan, Session, Task};
use corehum_recording::{Excerpt, Windowing};
pub use known::find_known;

use self::fit::Fit;
use self::likeness::Likeness;
use crate::corpus::{Corpus, Learnt, Measured, Observer, count_of_windows, count_windows, warn};
use crate::error::{Error, ensure};
use crate::model_file::{Added, amended};

/// How to calibrate.
#[derive(Clone, Copy, Debug, Default)]
pub struct CalibrationOptions {
    /// How many times further than usual input may lie from what is known.
    pub tolerance: Option<f32>,
    /// Whether the result is a safetensors model, as the input then must be, rather than a plan.
    pub keeps_model: bool,
}

/// What was learnt, before it is stored.
enum Calibration {
    Familiar(Fit),
    Threshold(f32),
}

/// The file of `model`, a plan or a self-describing model, once it knows the `known` recordings.
///
/// A classifier then calls input far from them unfamiliar. An autoencoder calls a window abnormal if it reconstructs it
/// worse than it does the healthy ones.
///
/// `labels` has each recording's class, which may be empty for an autoencoder. Any earlier calibration is replaced.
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
    ensure!(!(is_onnx(model) && options.keeps_model), "an ONNX model cannot become a safetensors one; name it .plan");
    let plan = if is_plan {
        Plan::from_bytes(model)?
    } else {
        let isa = Isa::from_environment().map_err(corehum_engine::Error::from)?;
        corehum_compiler::prepare(model, &corehum_compiler::Options::default(), isa)?
    };
    ensure!(
        plan.task() != Some(Task::Baseline),
        "a baseline calls unfamiliar input `abnormal`, so it takes no calibration; extend it instead"
    );
    let (chosen, mut known) = (known::choose(&plan, labels)?, known.for_plan(&plan));
    known.signals = chosen.iter().map(|&index| known.signals[index].clone()).collect();
    let labels: Vec<_> = chosen.iter().map(|&index| labels[index].as_str()).collect();

    let (calibration, windows) = match &plan.program().screening {
        Screening::Reconstruction(judged) => learn_threshold(&plan, judged, &known, tolerance, observer),
        _ => learn_familiar(&plan, &known, &labels, tolerance, observer),
    }?;
    let result = if options.keeps_model {
        in_model(&calibration, known.channel(), model)?
    } else {
        in_plan(&calibration, Program { channel: known.channel(), ..plan.program().clone() })?.to_bytes()
    };
    Ok(Learnt { result, seconds: windows as f64 * Windowing::of(&plan)?.window_seconds(), recordings: chosen.len() })
}

/// A classifier's region, and the number of windows that it was learnt from.
fn learn_familiar(
    plan: &Plan,
    known: &Corpus<'_>,
    labels: &[&str],
    tolerance: f32,
    observer: Observer<'_>,
) -> Result<(Calibration, usize), Error> {
    let (width, all) = (embedding_width(plan.program())?, &plan.program().labels);
    let classes: Vec<_> = labels.iter().filter_map(|label| all.classes_of(label)).flatten().collect();
    for (_, label) in all.names.iter().enumerate().filter(|(class, _)| !classes.contains(class)) {
        warn(observer, format!("no recording is labelled {label:?}; unless another holds it, it will be unfamiliar"))?;
    }
    let recordings = known.measure(std::slice::from_ref(plan), embedding, observer)?;
    let windows = count_windows(&recordings)?;
    let mut fit = Fit::of(width, labels.iter().copied().zip(&recordings))?;
    widen(&mut fit.whitening, tolerance)?;
    Ok((Calibration::Familiar(fit), windows))
}

/// An autoencoder's threshold, and the number of windows that it was learnt from.
fn learn_threshold(
    plan: &Plan,
    judged: &Reconstruction,
    healthy: &Corpus<'_>,
    tolerance: f32,
    observer: Observer<'_>,
) -> Result<(Calibration, usize), Error> {
    let measure = |excerpt: &Excerpt, sessions: &mut [Session]| {
        let diagnosis = excerpt.diagnose(&mut sessions[0])?;
        let error = diagnosis.reconstruction_error().filter(|_| !diagnosis.status().is_sensor_fault());
        let target = judged.target.as_ref().and_then(|target| diagnosis.outputs().get(target));
        let likeness = diagnosis.outputs().get(&judged.output).zip(target).map(|(y, t)| Likeness::of(y, t));
        Ok(error.map(|error| (error, likeness)).ok_or(diagnosis.status()))
    };
    let recordings = healthy.measure(std::slice::from_ref(plan), measure, observer)?;
    let windows = count_windows(&recordings)?;
    let (errors, likenesses): (Vec<_>, Vec<_>) = recordings.into_iter().flatten().unzip();
    let (threshold, strays) = threshold::of(&errors)?;
    if strays > 0 {
        warn(observer, format!("left out {} with a far larger error than the rest", count_of_windows(strays)))?;
    }
    let usual = errors.iter().zip(likenesses).filter_map(|(&error, likeness)| likeness.filter(|_| error <= threshold));
    usual.reduce(Likeness::and).map(Likeness::check).transpose()?;
    Ok((Calibration::Threshold(threshold * tolerance), windows - strays))
}

fn embedding(excerpt: &Excerpt, sessions: &mut [Session]) -> Measured<Vec<f32>> {
    let diagnosis = excerpt.diagnose(&mut sessions[0])?;
    let embedding = diagnosis.outputs().get(EMBEDDING).filter(|_| !diagnosis.status().is_sensor_fault());
    Ok(embedding.map(<[f32]>::to_vec).ok_or(diagnosis.status()))
}

fn in_plan(calibration: &Calibration, mut program: Program) -> Result<Program, Error> {
    match (calibration, &mut program.screening) {
        (Calibration::Threshold(threshold), Screening::Reconstruction(judged)) => judged.threshold = Some(*threshold),
        (Calibration::Threshold(_), _) => unreachable!("only an autoencoder learns a threshold"),
        (Calibration::Familiar(fit), screening) => {
            let [centres, whitening] = [&fit.centres, &fit.whitening].map(|values| program.constants.push(values));
            *screening = Screening::Calibrated(Region { centres, whitening });
        }
    }
    Ok(corehum_compiler::verified(program)?)
}

/// Compiling the result keeps the calibration.
fn in_model(calibration: &Calibration, channel: Option<String>, model: &[u8]) -> Result<Vec<u8>, Error> {
    let tensor = |name: &str, shape, values: &[f32]| Added { name: name.into(), shape, values: values.to_vec() };
    let added = match calibration {
        Calibration::Familiar(Fit { width, centres, whitening }) => vec![
            tensor(CENTRES_TENSOR, vec![centres.len() / width, *width], centres),
            tensor(WHITENING_TENSOR, vec![*width; 2], whitening),
        ],
        Calibration::Threshold(threshold) => vec![tensor(THRESHOLD_TENSOR, vec![1], &[*threshold])],
    };
    amended(model, |_| false, added, channel.map(|channel| (CHANNEL_KEY, channel)))
}
