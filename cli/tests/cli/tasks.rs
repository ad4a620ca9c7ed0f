//! Autoencoders, several labels at once and several channels, from `compile` to `eval`.

use std::f32::consts::TAU;

use safetensors::{Dtype, tensor::TensorView};
use serde_json::json;

use crate::{SPEC, Scratch, WINDOW, hum, wav};

/// Compiles `NAME.plan`, whose one linear layer has these `rows` of weights.
fn compile(scratch: &Scratch, name: &str, spec: &str, rows: &[Vec<f32>], flags: &str) {
    let weights = rows.concat();
    let tensor = TensorView::new(Dtype::F32, vec![rows.len(), rows[0].len()], bytemuck::cast_slice(&weights)).unwrap();
    scratch.write("weights.safetensors", safetensors::serialize([("sum.weight", tensor)], None).unwrap());
    scratch.write("spec.toml", spec);
    scratch.run(&format!("compile weights.safetensors --spec spec.toml -o {name}.plan{flags}")).succeeds();
}

fn unlabelled() -> String {
    SPEC.replace("labels = [\"low\", \"high\"]", "")
}

#[test]
fn an_autoencoder_has_no_label_until_it_is_calibrated_on_healthy_recordings() {
    // It gives back 0.9 of its input, so its error is a hundredth of the mean square.
    let row = |row: usize| (0..WINDOW).map(|column| if column == row { 0.9 } else { 0.0 }).collect();
    let scratch = Scratch::new();
    compile(&scratch, "raw", &unlabelled(), &Vec::from_iter((0..WINDOW).map(row)), "");
    scratch.write("set/normal/a.wav", wav(8_000, 1, &hum(10 * WINDOW, 0.0)));
    scratch.write("set/abnormal/b.wav", wav(8_000, 1, &hum(2 * WINDOW, 0.5)));

    let outcome = scratch.run("run raw.plan set/normal --json").succeeds();
    let line = &outcome.json_lines()[0];
    assert!(
        outcome.stderr.contains("corehum calibrate") && line["status"] == "uncalibrated" && line["label"].is_null()
    );
    assert!((line["reconstruction_error"].as_f64().unwrap() - 0.01 * 0.53125 / 8.0).abs() < 1e-8, "{line}");
    scratch.run("eval raw.plan set").fails("corehum calibrate");

    for healthy in ["set", "set/normal", "set/normal/a.wav"] {
        scratch.run(&format!("calibrate raw.plan {healthy} -o ready.plan")).succeeds().prints("from 1 recording\n");
        scratch.run("run ready.plan set").succeeds().prints("normal in 10 of 10").prints("abnormal in 2 of 2");
    }
    let report = scratch.run("eval ready.plan set --json").succeeds().json();
    assert_eq!([&report["right"], &report["auc"]["per_window"]], [&json!(12), &json!(1.0)]);
    scratch.run("inspect ready.plan").prints("autoencoder").prints("an error of 8.301e-4");
}

#[test]
fn several_labels_hold_at_once_or_none() {
    // `early` holds if the first half of a window lies above zero, and `late` if the second does.
    let half = |late: bool| (0..WINDOW).map(|index| f32::from((index >= WINDOW / 2) == late)).collect();
    let scratch = Scratch::new();
    compile(&scratch, "two", &unlabelled(), &[half(false), half(true)], " --task multi-label --labels early,late");
    let window = |early: f32, late: f32| [hum(WINDOW / 2, early), hum(WINDOW / 2, late)].concat();
    scratch.write(
        "set/early+late/a.wav",
        wav(8_000, 1, &[window(0.1, 0.2), window(0.1, 0.2), window(0.1, -0.1)].concat()),
    );
    scratch.write("set/none/b.wav", wav(8_000, 1, &window(-0.1, -0.1)));

    let lines = scratch.run("run two.plan set --json").succeeds().json_lines();
    let said = Vec::from_iter(lines.iter().map(|line| json!([line["status"], line["label"], line["labels"]])));
    let both = json!(["ok", "late", ["early", "late"]]);
    assert_eq!(said, [both.clone(), both, json!(["ok", "early", ["early"]]), json!(["ok", null, []])]);
    scratch.run("run two.plan set").prints("early+late in 2 of 3 windows, early in 1").prints("none in 1 of 1");

    let report = scratch.run("eval two.plan set --json").succeeds().json();
    assert_eq!([&report["right"], &report["wrong"], &report["per_recording"]["right"]], [3, 1, 2]);
    assert_eq!(report["classes"]["late"], json!({ "precision": 1.0, "recall": 2.0 / 3.0, "count": 3 }));
    scratch.write("set/early+soon/c.wav", wav(8_000, 1, &window(0.1, 0.1)));
    scratch.run("eval two.plan set").fails("`early+soon`");
}

/// A table of a hum on three axes, with gravity on z, whose 200 Hz on z is `z_gain` times as strong as usual.
fn accelerometer(seconds: usize, z_gain: f32) -> String {
    let mut random = fastrand::Rng::with_seed(seconds as u64);
    let row = |index: usize| {
        let time = index as f32 / 1_000.0;
        let mut axis = |gain: f32| {
            0.02 * (TAU * 100.0 * time).sin() + gain * 0.01 * (TAU * 200.0 * time).sin() + 0.002 * random.f32()
        };
        format!("{time:.3},{:.5},{:.5},{:.5}\n", axis(1.0), axis(0.5), 9.81 + axis(z_gain))
    };
    ["time (s),x,y,z\n".to_owned()].into_iter().chain((0..seconds * 1_000).map(row)).collect()
}

#[test]
fn a_baseline_of_an_x_y_z_file_finds_a_fault_on_z_alone() {
    let scratch = Scratch::new();
    scratch.write("healthy.csv", accelerometer(10, 1.0));
    scratch.write("later.csv", accelerometer(4, 1.0));
    scratch.write("loose.csv", accelerometer(4, 3.0));
    scratch
        .run("baseline healthy.csv -o xyz.plan")
        .succeeds()
        .prints("of the channels x,y,z")
        .prints("On channel z it catches");
    scratch.run("run xyz.plan later.csv").succeeds().prints(": normal in 2 of 2");
    scratch
        .run("run xyz.plan loose.csv")
        .succeeds()
        .prints("abnormal in 2 of 2")
        .prints("(200 Hz) +9.5 dB on channel z");
    assert_eq!(scratch.run("run xyz.plan loose.csv --json").json_lines()[0]["findings"][0]["channel"], 3);
    scratch.run("run xyz.plan loose.csv --channel z").fails("takes 3 channels");
    scratch.run("features xyz.plan loose.csv -o picture.png --stage spectrogram").succeeds();

    let dead = (0..2_000)
        .map(|index| format!("{:.3},{},0,{}\n", index as f32 / 1e3, (index as f32).sin(), (index as f32).cos()));
    scratch.write("dead.csv", format!("time (s),x,y,z\n{}", dead.collect::<String>()));
    scratch.run("run xyz.plan dead.csv").succeeds().prints("no diagnosis (silent on channel y)");

    scratch.run("baseline healthy.csv --channel x -o x.plan").succeeds().prints("a baseline at");
    scratch.run("run x.plan loose.csv").succeeds().prints(": normal in 2 of 2");
}
