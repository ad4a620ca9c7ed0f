//! An autoencoder is never a classifier, and is judged by its error.

use std::f32::consts::TAU;
use std::ops::ControlFlow;

use corehum_compiler::{METADATA_KEY, Options, Task, compile};
use corehum_engine::screening::Source;
use corehum_engine::{Error, Plan, Session, Status};
use corehum_learn::{CalibrationOptions, Corpus, Signal, calibrate};
use corehum_tests::model::{Model, assert_close};
use safetensors::SafeTensors;

use crate::{WINDOW, noise, on_samples, plan, product, refusal, try_plan};

const CODER: &str = "{ name = 'code', op = 'linear' }, { name = 'rebuilt', op = 'linear' }";

fn coder(inputs: usize, outputs: usize) -> Model {
    Model::new(1).weight("code.weight", &[4, inputs]).weight("rebuilt.weight", &[outputs, 4]).clone()
}

fn rebuilt(model: &Model, input: &[f32]) -> Vec<f32> {
    product(model, "rebuilt.weight", &product(model, "code.weight", input))
}

fn mean_square_error(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(a, b)| f64::from(a - b).powi(2)).sum::<f64>() / a.len() as f64
}

#[track_caller]
fn expect_error(plan: &Plan, window: &[f32], expected: f64) {
    assert_eq!((plan.task(), plan.labels()), (Some(Task::Autoencoder), &["normal", "abnormal"].map(String::from)[..]));
    assert!(matches!(plan.check_calibrated(), Err(Error::Uncalibrated)));
    let mut session = Session::new(plan);
    let diagnosis = session.diagnose(window).unwrap();
    assert_eq!((diagnosis.status(), diagnosis.label(), diagnosis.score()), (Status::Uncalibrated, None, None));
    assert_close(&[diagnosis.reconstruction_error().unwrap()], &[expected], 1e-5, "the error");
}

#[test]
fn every_usual_form_is_recognised_with_no_option() {
    let (whole, half, window) = (coder(WINDOW, WINDOW), coder(WINDOW / 2, WINDOW / 2), noise(WINDOW, 0));
    let (output, first) = (rebuilt(&whole, &window), &window[..WINDOW / 2]);
    let error = mean_square_error(&output, &window);
    let squashed: Vec<_> = output.iter().map(|value| 1.0 / (1.0 + (-value).exp())).collect();
    let doubled: Vec<_> = window.iter().map(|sample| 2.0 * sample).collect();
    for (model, keys, expected) in [
        (&whole, format!("layers = [{CODER}]"), error),
        (&whole, format!("layers = [{{ op = 'flatten' }}, {CODER}]"), error),
        (&whole, format!("layers = [{CODER}, {{ op = 'reshape', shape = [8, 8] }}]"), error),
        (&whole, format!("layers = [{CODER}]\noutputs = {{ logits = 'code', second = 'rebuilt' }}"), error),
        (&whole, format!("layers = [{CODER}, {{ op = 'sigmoid' }}]"), mean_square_error(&squashed, &window)),
        (
            &half,
            format!("layers = [{{ op = 'slice', axis = 1, end = 32 }}, {CODER}]"),
            mean_square_error(&rebuilt(&half, first), first),
        ),
        (
            &whole,
            format!(
                "layers = [{{ name = 'scaled', op = 'affine', scale = 2 }}, {CODER}]
                 outputs = {{ reconstruction = 'rebuilt', target = 'scaled' }}"
            ),
            mean_square_error(&rebuilt(&whole, &doubled), &doubled),
        ),
    ] {
        expect_error(&plan(model, &on_samples(&keys)), &window, expected);
    }
}

#[test]
fn a_scaled_input_is_rebuilt_in_the_scale_that_the_model_ends_in() {
    let (model, window) = (coder(WINDOW, WINDOW), noise(WINDOW, 0));
    let layers =
        |first: &str, last: &str| on_samples(&format!("layers = [{{ name = 'first', {first} }}, {CODER}, {last}]"));
    let (scale, scaled) = ("op = 'affine', scale = 2, shift = 1", Vec::from_iter(window.iter().map(|x| 2.0 * x + 1.0)));
    let error = mean_square_error(&rebuilt(&model, &scaled), &scaled);
    expect_error(&plan(&model, &layers(scale, "")), &window, error);
    expect_error(&plan(&model, &layers(scale, "{ op = 'affine', scale = 0.5, shift = -0.5 }")), &window, error / 4.0);
    for unclear in [layers(scale, "{ op = 'affine', scale = 3 }"), layers("op = 'layer_norm'", "")] {
        let message = refusal(&model, &unclear);
        assert!(message.contains("changes its input at `first`") && message.contains("`target`"), "{message}");
    }
}

#[test]
fn what_may_be_an_autoencoder_gets_no_numbered_labels() {
    for outputs in [WINDOW - 3, 1] {
        let (model, description) = (coder(WINDOW, outputs), on_samples(&format!("layers = [{CODER}]")));
        let unsure = plan(&model, &description);
        assert!(matches!(Session::new(&unsure).diagnose(&noise(WINDOW, 0)), Err(Error::NoLabels)));
        let options = Options { task: Some(Task::Classifier), ..Options::default() };
        assert_eq!(try_plan(&model, &description, options).unwrap().labels().len(), outputs);
    }
    let (told, window) = (on_samples(&format!("task = 'autoencoder'\nlayers = [{CODER}]")), noise(WINDOW, 0));
    assert!(refusal(&coder(WINDOW, WINDOW - 3), &told).contains("the output `target`"));
    expect_error(&plan(&coder(WINDOW, 1), &told), &window, rebuilt(&coder(WINDOW, 1), &window)[0].into());
}

#[test]
fn classifiers_stay_classifiers() {
    let labels: Vec<_> = (0..WINDOW).map(|class| format!("class {class}")).collect();
    let named = plan(&coder(WINDOW, WINDOW), &on_samples(&format!("labels = {labels:?}\nlayers = [{CODER}]")));
    let wide = Model::new(1).weight("code.weight", &[WINDOW; 2]).weight("rebuilt.weight", &[3, WINDOW]).clone();
    let outputs = "outputs = { logits = 'rebuilt', embedding = 'code' }";
    let numbered = plan(&wide, &on_samples(&format!("layers = [{CODER}]\n{outputs}")));
    assert_eq!([named.task(), numbered.task()], [Some(Task::Classifier); 2]);
}

/// Tones that have whole `cycles` in a window, in faint noise.
fn tones(cycles: &[f32], windows: usize, seed: u64) -> Vec<f32> {
    let tones =
        |n: usize| cycles.iter().map(|cycles| 0.3 * (TAU * cycles * n as f32 / WINDOW as f32).sin()).sum::<f32>();
    noise(windows * WINDOW, seed).into_iter().enumerate().map(|(n, noise)| tones(n) + 0.05 * noise).collect()
}

/// The self-describing file of an autoencoder that keeps the tones of 3 and 5 cycles, and nothing else, and then
/// multiplies them by `gain`.
fn projection(gain: f32) -> Vec<u8> {
    let basis = |row: usize, n: usize| {
        let phase = TAU * ([3.0, 5.0][row / 2] * n as f32 / WINDOW as f32 + (row % 2) as f32 / 4.0);
        (2.0 / WINDOW as f32).sqrt() * phase.sin()
    };
    let mut model = coder(WINDOW, WINDOW);
    model.tensors.get_mut("code.weight").unwrap().1 =
        (0..4 * WINDOW).map(|at| basis(at / WINDOW, at % WINDOW)).collect();
    model.tensors.get_mut("rebuilt.weight").unwrap().1 =
        (0..4 * WINDOW).map(|at| gain * basis(at % 4, at / 4)).collect();
    let metadata = [(METADATA_KEY.to_owned(), on_samples(&format!("layers = [{CODER}]")))];
    safetensors::serialize(SafeTensors::deserialize(&model.file()).unwrap().tensors(), Some(metadata.into())).unwrap()
}

fn calibrated(labelled: &[(&str, &[f32])], options: CalibrationOptions) -> Result<Vec<u8>, corehum_learn::Error> {
    calibrated_with_gain(1.0, labelled, options)
}

fn calibrated_with_gain(
    gain: f32,
    labelled: &[(&str, &[f32])],
    options: CalibrationOptions,
) -> Result<Vec<u8>, corehum_learn::Error> {
    let signals = labelled.iter().map(|(_, samples)| Signal::Samples(Source::floats(samples), 8_000.0)).collect();
    let labels: Vec<_> = labelled.iter().map(|(label, _)| label.to_string()).collect();
    let known = Corpus { signals, options: Default::default() };
    calibrate(&projection(gain), &known, &labels, options, &mut |_| ControlFlow::Continue(()))
        .map(|learnt| learnt.result)
}

#[test]
fn calibration_learns_the_threshold_in_a_plan_or_a_model() {
    let healthy = tones(&[3.0, 5.0], 200, 1);
    let [as_plan, as_model] = [false, true]
        .map(|keeps_model| calibrated(&[("", &healthy)], CalibrationOptions { keeps_model, tolerance: None }).unwrap());
    assert_eq!(compile(&as_model, &Options::default()).unwrap().to_bytes(), as_plan);

    let plan = Plan::from_bytes(&as_plan).unwrap();
    plan.check_calibrated().unwrap();
    let (mut session, mut thresholds) = (Session::new(&plan), Vec::new());
    for (cycles, label) in [(&[3.0][..], "normal"), (&[3.0, 5.0], "normal"), (&[3.0, 5.0, 9.0], "abnormal")] {
        for window in tones(cycles, 30, 2).chunks(WINDOW) {
            let diagnosis = session.diagnose(window).unwrap();
            assert_eq!((diagnosis.label(), diagnosis.score().unwrap() > 1.0), (Some(label), label == "abnormal"));
            thresholds.push(1e3 * diagnosis.reconstruction_error().unwrap() / diagnosis.score().unwrap());
        }
    }
    assert_close(&thresholds, &vec![thresholds[0]; thresholds.len()], 1e-6, "the error over the score");
    assert_eq!(session.diagnose(&[0.0; WINDOW]).unwrap().status(), Status::Silent);
    let huge: Vec<_> = healthy[..WINDOW].iter().map(|sample| 1e30 * sample).collect();
    assert_eq!(session.diagnose(&huge).unwrap().status(), Status::NonFinite);
}

#[test]
fn a_model_that_does_not_rebuild_healthy_input_is_not_calibrated() {
    let healthy = tones(&[3.0], 20, 1);
    let on_a_level = Vec::from_iter(healthy.iter().map(|sample| sample + 0.4));
    for (gain, samples, reason) in [
        (1.0, &on_a_level, "no better than a constant"),
        (10.0, &healthy, "no better than a constant"),
        (0.1, &healthy, "another scale"),
        (0.7, &healthy, "another scale"),
    ] {
        let error = calibrated_with_gain(gain, &[("", samples)], CalibrationOptions::default()).unwrap_err();
        assert!(error.to_string().contains(reason), "{gain}: {error}");
    }
}

#[test]
fn faults_among_the_recordings_are_never_learnt_as_healthy() {
    let (healthy, faulty, options) = (tones(&[3.0], 20, 1), tones(&[9.0], 20, 2), CalibrationOptions::default());
    let alone = calibrated(&[("monday", &healthy)], options).unwrap();
    assert_eq!(calibrated(&[("Normal", &healthy), ("bearing", &faulty)], options).unwrap(), alone);
    for unclear in [&[("ok", &healthy[..]), ("bearing", &faulty)][..], &[("abnormal", &faulty)]] {
        assert!(calibrated(unclear, options).unwrap_err().to_string().contains("healthy recordings alone"));
    }
}
