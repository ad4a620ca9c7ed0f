use crate::{Outcome, Scratch, hum, wav};

#[test]
fn the_report_covers_the_stage_and_input_asked_for() {
    let scratch = Scratch::new();
    scratch.write("a.wav", wav(8_000, 1, &hum(250, 0.1)));
    for (stage, has_network) in [("all", true), ("front-end", false), ("network", true)] {
        let mut command =
            scratch.command(&format!("bench sum.plan --input a.wav --stage {stage} --iterations 7 --budget 60 --json"));
        let report = Outcome::from(command.env("COREHUM_ISA", "portable").output().unwrap()).succeeds().json();
        assert_eq!([&report["stage"], &report["isa"]], [stage, "portable"]);
        assert_eq!([&report["iterations"], &report["windows"]], [7, 3]);
        assert!(["min_ms", "median_ms", "p99_ms", "max_ms"].map(|key| report[key].as_f64().unwrap()).is_sorted());
        assert_eq!(report["profile"].as_array().unwrap().iter().any(|step| step["kernel"] == "dense"), has_network);
    }
}

#[test]
fn a_marked_run_makes_no_profile() {
    let report = Scratch::new().run("bench sum.plan --iterations 2 --budget 60 --marked --json").succeeds().json();
    assert_eq!(report["iterations"], 2);
    assert!(report["profile"].as_array().unwrap().is_empty());
}

#[test]
fn a_missed_budget_fails_after_the_report() {
    let scratch = Scratch::new();
    scratch.run("bench sum.plan --iterations 3 --budget 1e-12").fails("over the budget").prints("EXCEEDED");
    scratch.run("bench sum.plan --iterations 0").fails("--iterations");
}

#[test]
fn a_model_that_takes_tensors_can_be_timed_but_not_run() {
    let scratch = Scratch::new();
    scratch
        .write("tensors.toml", "inputs = [{ name = 'x', shape = [80] }]\nlayers = [{ name = 'sum', op = 'linear' }]");
    scratch.run("compile sum.safetensors --spec tensors.toml -o tensors.plan").succeeds();
    assert_eq!(
        scratch.run("bench tensors.plan --iterations 3 --budget 60 --json").succeeds().json()["stage"],
        "network"
    );
    scratch.write("three.f32", [0; 3 * 80 * 4]);
    let report = scratch.run("bench tensors.plan --tensors three.f32 --iterations 3 --budget 60 --json");
    assert_eq!(report.succeeds().json()["windows"], 3);
    scratch.write("short.f32", [0; 79 * 4]);
    scratch.run("bench tensors.plan --tensors short.f32").fails("a multiple of 320");
    scratch.run("bench tensors.plan --stage front-end").fails("no front end");
    scratch.run("run tensors.plan a.wav").fails("no front end");
}
