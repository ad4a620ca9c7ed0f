//! Calibrating a model, then diagnosing with it.

use std::ops::ControlFlow;

use corehum_compiler::{Options, compile};
use corehum_engine::Status;
use corehum_engine::screening::Source;
use corehum_recording::{Channel, ReadOptions};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use super::*;
use crate::corpus::Signal;

const WIDTH: usize = 20;
/// A model whose embedding is its window.
const DESCRIPTION: &str = r#"
front_end = { rate = 100, window = 20, stages = [{ op = "samples" }] }
layers = [{ name = "window", op = "flatten" }, { name = "classify", op = "linear" }]
outputs = { logits = "classify", embedding = "window" }
"#;

fn model(description: &str) -> Vec<u8> {
    let weights = TensorView::new(Dtype::F32, vec![2, WIDTH], &[0; 8 * WIDTH]).unwrap();
    let metadata = [(corehum_compiler::METADATA_KEY.to_owned(), description.to_owned())];
    safetensors::serialize([("classify.weight", weights)], Some(metadata.into())).unwrap()
}

/// Windows around `centre` that vary ten times as much in their first value as in the others.
fn cloud(centre: f32, windows: usize, random: &mut fastrand::Rng) -> Vec<f32> {
    (0..windows * WIDTH).map(|at| centre + (random.f32() - 0.5) * if at % WIDTH == 0 { 10.0 } else { 1.0 }).collect()
}

fn known() -> Vec<(&'static str, Vec<f32>)> {
    let mut random = fastrand::Rng::with_seed(1);
    [("a", 5.0), ("b", -5.0), ("a", 5.0)].map(|(label, centre)| (label, cloud(centre, 150, &mut random))).into()
}

/// Calibrates on channel `z`.
fn calibrated(model: &[u8], known: &[(&str, Vec<f32>)], options: CalibrationOptions) -> Result<Vec<u8>, Error> {
    let signals = known.iter().map(|(_, samples)| Signal::Samples(Source::floats(samples), 100.0)).collect();
    let corpus =
        Corpus { signals, options: ReadOptions { channel: Some(Channel::Name("z".into())), ..ReadOptions::default() } };
    let labels: Vec<_> = known.iter().map(|(label, _)| (*label).to_owned()).collect();
    calibrate(model, &corpus, &labels, options, &mut |_| ControlFlow::Continue(())).map(|learnt| learnt.result)
}

fn plan_for(known: &[(&str, Vec<f32>)]) -> Program {
    Program::from_bytes(&calibrated(&model(DESCRIPTION), known, CalibrationOptions::default()).unwrap()).unwrap()
}

fn screen(program: &Program, window: &[f32]) -> (Status, f32) {
    let mut session = Session::new(&Plan::from_program(program.clone(), Isa::best()).unwrap());
    let diagnosis = session.diagnose(window).unwrap();
    assert_eq!((diagnosis.label().is_some(), diagnosis.logits().len()), (diagnosis.status() == Status::Ok, 2));
    (diagnosis.status(), diagnosis.novelty().unwrap())
}

#[test]
fn input_is_familiar_near_each_class_and_along_its_spread_but_not_between_classes() {
    let program = plan_for(&known());
    let mut random = fastrand::Rng::with_seed(2);
    for (centre, expected) in [(5.0, Status::Ok), (-5.0, Status::Ok), (0.0, Status::Unfamiliar), (1e30, Status::Stuck)]
    {
        assert!(cloud(centre, 50, &mut random).chunks(WIDTH).all(|window| screen(&program, window).0 == expected));
    }
    let moved =
        |index: usize| std::array::from_fn::<_, WIDTH, _>(|at| 5.0 + at as f32 / 100.0 + 4.0 * f32::from(at == index));
    assert_eq!([0, 1].map(|index| screen(&program, &moved(index)).0), [Status::Ok, Status::Unfamiliar]);
    assert_eq!(screen(&program, &moved(0).map(|value| value * 1e30)).0, Status::Unfamiliar);
}

#[test]
fn a_few_stray_windows_do_not_make_their_direction_familiar() {
    let mut known = known();
    [7, 90].into_iter().for_each(|window| known[0].1[window * WIDTH + 3] += 60.0);
    let mut window = cloud(5.0, 1, &mut fastrand::Rng::with_seed(3));
    assert_eq!(screen(&plan_for(&known), &window).0, Status::Ok);
    window[3] += 6.0;
    assert_eq!(screen(&plan_for(&known), &window).0, Status::Unfamiliar);
}

#[test]
fn a_calibration_and_its_channel_are_the_same_in_a_plan_and_in_a_model_file() {
    let (plan, window) = (plan_for(&known()), cloud(4.0, 1, &mut fastrand::Rng::with_seed(3)));
    let in_model = |model: &[u8], tolerance| {
        calibrated(model, &known(), CalibrationOptions { tolerance, keeps_model: true }).unwrap()
    };
    let compiled = |model: &[u8]| compile(model, &Options::default()).unwrap();
    let (_, novelty) = screen(&plan, &window);

    let again = compiled(&in_model(&in_model(&model(DESCRIPTION), Some(9.0)), None));
    assert_eq!(screen(&again, &window).1, novelty);
    assert_eq!([plan.channel.as_deref(), again.channel.as_deref()], [Some("z"); 2]);
    let tolerant = in_model(&model(&format!("{DESCRIPTION}screening.tolerance = 2")), None);
    assert_eq!(screen(&compiled(&tolerant), &window).1, novelty / 2.0);
}

#[test]
fn what_cannot_be_calibrated_is_refused_with_the_reason() {
    let (window, model) = (cloud(0.0, 1, &mut fastrand::Rng::with_seed(4)), model(DESCRIPTION));
    let baseline = include_bytes!("../../../monitor/tests/fixtures/baseline-1.plan");
    for (model, samples, keeps_model, reason) in [
        (&model[..], window.repeat(4), false, "only 4 windows"),
        (&model, window.repeat(9), false, "too much alike"),
        (&model, vec![f32::NAN; 9 * WIDTH], false, "only 0 windows"),
        (baseline, window.repeat(9), false, "baseline"),
        (baseline, window.repeat(9), true, "name it .plan"),
    ] {
        let error =
            calibrated(model, &[("a", samples)], CalibrationOptions { tolerance: None, keeps_model }).unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
}
