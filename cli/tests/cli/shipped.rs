//! What comes with the binary: the models, the demo, the manual and the completions.

use std::{f32::consts::TAU, path::Path};

use serde_json::Value;

use crate::{Scratch, samples_of, wav};

const MODELS: [&str; 4] = ["lightdd-simulated", "cwt-cnn-simulated", "lightdd-bldc", "cwt-cnn-bldc"];
const LABELS: [&str; 4] = ["normal", "loose-core", "dc-bias", "discharge"];
const RATE: u32 = 16_000;
/// One window of LightDD.
const LENGTH: usize = 64_000;

fn clip(label: &str) -> Vec<f32> {
    samples_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../weights/clips/{label}/simulated-001.flac")))
}

/// What `model` says of one window from each of `signals`, which are [`LENGTH`] long.
fn diagnose(model: &str, signals: &[Vec<f32>]) -> Vec<Value> {
    let scratch = Scratch::new();
    scratch.write("signals.wav", wav(RATE, 1, &signals.concat()));
    let mut lines =
        scratch.run(&format!("run weights/{model}.safetensors signals.wav --stride 4 --json")).succeeds().json_lines();
    assert!(lines.len() >= signals.len());
    lines.truncate(signals.len());
    lines
}

#[test]
fn the_demo_names_each_clip_s_fault() {
    let outcome = Scratch::new().run("demo").succeeds().prints("no evidence about real transformers");
    let summaries: Vec<_> =
        outcome.stdout.lines().filter_map(|line| line.split_once(" s: ")?.1.split(' ').next()).collect();
    assert_eq!(summaries, ["normal", "loose-core", "dc-bias", "discharge"]);
}

#[test]
fn the_saved_demo_works_as_it_says_and_overwrites_nothing() {
    let scratch = Scratch::new();
    scratch.run("demo --save .").succeeds().prints("corehum compile lightdd-simulated.safetensors -o demo.plan");
    scratch.run("compile lightdd-simulated.safetensors -o demo.plan").succeeds();
    let from_plan = scratch.run("run demo.plan clips --json").succeeds().stdout;
    assert_eq!(from_plan, scratch.run("run lightdd-simulated.safetensors clips --json").stdout);

    scratch.write("lightdd-simulated.safetensors", "mine");
    scratch.run("demo --save .").fails("already exists");
    assert_eq!(scratch.read("lightdd-simulated.safetensors"), b"mine");
}

#[test]
fn both_simulated_models_tell_the_clips_apart() {
    for (model, least) in [("lightdd", 8), ("cwt-cnn", 196)] {
        let command = format!("eval weights/{model}-simulated.safetensors weights/clips --json");
        let report = Scratch::new().run(&command).succeeds().json();
        assert!(report["right"].as_u64().unwrap() >= least && report["wrong"] == 0, "{model}: {report}");
    }
}

#[test]
fn the_clips_are_what_the_simulator_writes() {
    let scratch = Scratch::new();
    scratch.run("simulate -o clips --recordings 1 --seconds 8 --seed 1").succeeds();
    for label in LABELS {
        let (shipped, fresh) = (clip(label), samples_of(&scratch.path(&format!("clips/{label}/simulated-001.flac"))));
        assert_eq!(shipped.len(), fresh.len());
        // Platforms round a sine's last bit differently.
        assert!(shipped.iter().zip(fresh).all(|(a, b)| (a - b).abs() <= 1.0 / 32_768.0), "{label}");
    }
}

#[test]
fn no_model_heeds_the_gain() {
    let sound = clip("loose-core");
    let signals = [1.0, 0.1, 10.0].map(|gain| sound[..LENGTH].iter().map(|sample| gain * sample).collect());
    for model in MODELS {
        let lines = diagnose(model, &signals);
        let logits = |line: &Value| serde_json::from_value::<Vec<f32>>(line["logits"].clone()).unwrap();
        for line in &lines[1..] {
            let same = logits(line).iter().zip(logits(&lines[0])).all(|(a, b)| (a - b).abs() < 0.01);
            assert!(same && line["label"] == lines[0]["label"], "{model}: {line} is not {}", lines[0]);
        }
    }
}

#[test]
fn no_model_labels_hiss_buzz_or_a_dead_sensor() {
    let mut random = fastrand::Rng::with_seed(0);
    let mut signal = |sample: &dyn Fn(f32, f32) -> f32| -> Vec<f32> {
        let mut hiss = || (0..12).map(|_| random.f32()).sum::<f32>() - 6.0;
        (0..LENGTH).map(|at| sample(at as f32 / RATE as f32, hiss())).collect()
    };
    let signals = [
        signal(&|_, hiss| 0.001 * hiss),
        signal(&|_, hiss| (2.0 * hiss).round() * 5.0 / 4_096.0),
        signal(&|time, hiss| 0.02 * (TAU * 50.0 * time).sin() + 0.01 * hiss),
        signal(&|time, hiss| 0.05 * (TAU * 60.0 * time).sin().signum() + 0.001 * hiss),
        signal(&|time, hiss| 0.1 * (100.0 * time).fract() + 0.003 * hiss),
    ];
    for model in MODELS {
        diagnose(model, &signals).iter().for_each(|line| assert!(line["label"].is_null(), "{model}: {line}"));
    }
}

#[test]
fn the_manual_and_completions_cover_the_commands() {
    let scratch = Scratch::new();
    scratch.run("manual").succeeds().prints(".TH corehum 1");
    scratch.run("manual pages").succeeds();
    assert!(String::from_utf8(scratch.read("pages/corehum-run.1")).unwrap().contains("stride"));
    scratch.run("completions fish").succeeds().prints("-l iterations");
    assert!(!scratch.run("--help").succeeds().prints("features").stdout.contains("completions"));
}
