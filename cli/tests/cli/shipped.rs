//! What comes with the binary: the models, the demo, the manual and the completions.

use crate::Scratch;

#[test]
fn the_demo_names_each_clip_s_fault() {
    let outcome = Scratch::new().run("demo").succeeds();
    let summaries: Vec<_> =
        outcome.stdout.lines().filter_map(|line| line.split_once(" s: ")?.1.split(' ').next()).collect();
    assert_eq!(summaries, ["healthy", "bearing", "propeller"]);
}

#[test]
fn the_saved_demo_works_as_it_says_and_overwrites_nothing() {
    let scratch = Scratch::new();
    scratch.run("demo --save .").succeeds().prints("corehum compile lightdd-bldc.safetensors -o motor.plan");
    scratch.run("compile lightdd-bldc.safetensors -o motor.plan").succeeds();
    let from_plan = scratch.run("run motor.plan clips --json").succeeds().stdout;
    assert_eq!(from_plan, scratch.run("run lightdd-bldc.safetensors clips --json").stdout);

    scratch.write("lightdd-bldc.safetensors", "mine");
    scratch.run("demo --save .").fails("already exists");
    assert_eq!(scratch.read("lightdd-bldc.safetensors"), b"mine");
}

#[test]
fn both_models_tell_their_clips_apart() {
    for (model, least) in [("lightdd", 1.0), ("cwt-cnn", 0.75)] {
        let report = Scratch::new()
            .run(&format!("eval weights/{model}-bldc.safetensors weights/clips --json"))
            .succeeds()
            .json();
        assert!(report["accuracy"].as_f64().unwrap() >= least, "{model}: {report}");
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
