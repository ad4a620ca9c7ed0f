//! The shipped models through the Rust interface.

use std::hint::black_box;

use corehum_compiler::{Options, Precision, compile, prepare};
use corehum_engine::format::Program;
use corehum_engine::{Isa, Plan, Session, Status};
use corehum_tests::model::{assert_close, uniform};

use crate::{assert_refused, read};

const MODELS: [(&str, usize); 2] =
    [("weights/lightdd-bldc.safetensors", 1 << 20), ("weights/cwt-cnn-bldc.safetensors", 256 << 10)];

fn plans() -> impl Iterator<Item = (Plan, Vec<f32>)> {
    MODELS.into_iter().map(|(path, _)| {
        let plan = prepare(read(path), &Options::default(), Isa::best()).unwrap();
        let noise = uniform(&mut fastrand::Rng::with_seed(0), plan.window().unwrap(), -0.1, 0.1);
        (plan, noise)
    })
}

#[test]
fn plans_are_reproducible_and_fit_their_arenas() {
    for (path, most) in MODELS {
        for precision in [Precision::F32, Precision::F16] {
            let file = || compile(read(path), &Options { precision, ..Options::default() }).unwrap().to_bytes();
            let plan = Plan::from_bytes(&file()).unwrap();
            assert!(plan.arena_bytes() <= most, "{path} takes {} bytes", plan.arena_bytes());
            assert!(plan.program().to_bytes() == file());
            let prepared = prepare(read(path), &Options { precision, ..Options::default() }, Isa::best()).unwrap();
            assert!(prepared.program().to_bytes() == file());
        }
    }
}

#[test]
fn every_way_to_run_gives_the_same_logits() {
    for (plan, noise) in plans() {
        let mut session = Session::new(&plan);
        let diagnosis = session.diagnose(&noise).unwrap();
        let logits = diagnosis.logits().to_vec();
        let total: f64 = logits.iter().map(|&logit| f64::from(logit).exp()).sum();
        let softmax: Vec<_> = logits.iter().map(|&logit| f64::from(logit).exp() / total).collect();
        assert_close(diagnosis.probabilities(), &softmax, 1e-6, "the probabilities");

        let stages = session.features(&noise).unwrap();
        let inputs: Vec<_> = plan.inputs().iter().map(|input| stages.get(&input.name).unwrap().to_vec()).collect();
        assert_eq!(session.forward(&inputs).unwrap().get("logits").unwrap(), logits);
        assert_eq!(Session::with_threads(&plan, 2).unwrap().diagnose(&noise).unwrap().logits(), logits);
        let mut memory = vec![f32::NAN; plan.session_len() + 1];
        assert_eq!(Session::in_memory(&plan, &mut memory[1..]).unwrap().diagnose(&noise).unwrap().logits(), logits);
        for isa in Isa::available() {
            let plan = Plan::from_program(Program::from_bytes(&plan.program().to_bytes()).unwrap(), isa).unwrap();
            assert_close(Session::new(&plan).diagnose(&noise).unwrap().logits(), &logits, 1e-3, isa);
        }
    }
}

#[test]
fn constant_and_non_finite_windows_get_no_label() {
    for (plan, noise) in plans() {
        let mut session = Session::new(&plan);
        let clean = session.diagnose(&noise).unwrap().logits().to_vec();
        let poisoned = |value| [&noise[1..], &[value]].concat();
        for samples in
            [vec![0.0; noise.len()], vec![0.25; noise.len()], poisoned(f32::NAN), poisoned(f32::NEG_INFINITY)]
        {
            let diagnosis = session.diagnose(&samples).unwrap();
            assert!(diagnosis.status().is_sensor_fault() && diagnosis.label().is_none());
            assert_eq!(diagnosis.logits().is_empty(), !samples.iter().all(|sample| sample.is_finite()));
            assert!(diagnosis.logits().iter().all(|logit| logit.is_finite()));
        }
        assert_eq!(session.diagnose(&noise).unwrap().logits(), clean);
    }
}

#[test]
fn a_huge_amplitude_gives_the_right_result_or_a_status() {
    for (plan, noise) in plans() {
        let mut session = Session::new(&plan);
        let mut diagnose = |gain: f32| {
            let diagnosis = session.diagnose(&noise.iter().map(|sample| sample * gain).collect::<Vec<_>>()).unwrap();
            (diagnosis.status() != Status::NonFinite).then(|| diagnosis.logits().to_vec())
        };
        let usual = diagnose(1024.0).unwrap();
        for gain in [2_f32.powi(30), 2_f32.powi(60), 2_f32.powi(70), 2_f32.powi(100), 2_f32.powi(127)] {
            diagnose(gain).inspect(|logits| assert_close(logits, &usual, 1e-2, gain));
        }
    }
}

#[test]
fn the_callers_floating_point_mode_is_left_alone() {
    for (plan, noise) in plans() {
        let denormal: Vec<_> = noise.iter().map(|sample| sample * 1e-38).collect();
        assert!(Session::new(&plan).diagnose(&denormal).unwrap().label().is_none());
        assert_ne!((black_box(f32::MIN_POSITIVE) * black_box(0.5)).to_bits(), 0);
    }
}

#[test]
fn wrong_arguments_are_errors() {
    let (plan, noise) = plans().last().unwrap();
    let mut session = Session::new(&plan);
    assert_refused(session.diagnose(&noise[1..]), &["expected 1280 samples", "1279"]);
    assert_refused(session.forward(&[&noise, &noise]), &["expected 1 input tensors"]);
    assert_refused(session.forward(&[&noise]), &["expected 12288 values"]);
    for position in [0, 5000, 12_287] {
        let mut image = vec![0.5; 12_288];
        image[position] = f32::NAN;
        assert_refused(session.forward(&[image]), &["input 0", "NaN"]);
    }
    assert_refused(Session::in_memory(&plan, vec![0.0; 100]), &["session memory"]);
    assert_refused(Plan::load("no/such.plan"), &["no/such.plan"]);
}
