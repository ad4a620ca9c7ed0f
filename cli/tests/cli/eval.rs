use serde_json::json;

use crate::{Scratch, hum, wav};

fn labelled() -> Scratch {
    let scratch = Scratch::new();
    // The last 40 samples are not a whole window.
    scratch.write("set/high/a.wav", wav(8_000, 1, &[hum(240, 0.1), hum(120, -0.1)].concat()));
    scratch.write("set/low/b.wav", wav(8_000, 1, &[hum(80, -0.1), vec![-0.5; 80]].concat()));
    scratch.write("set/low/c.wav", wav(8_000, 1, &hum(160, 0.1)));
    scratch.write("set/low/README.txt", "Taken at 40 kW");
    scratch
}

#[test]
fn the_scores_lead_with_what_run_would_say() {
    let scratch = labelled();
    let report = scratch.run("eval sum.plan set --json").succeeds().json();
    assert_eq!([&report["right"], &report["wrong"], &report["no_label"]], [4, 3, 1]);
    assert_eq!(report["by_label"]["confusion"], json!([[1, 2], [1, 3]]));
    let outcome = scratch.run("eval sum.plan set").prints("3 recordings: 66.7% right, 33.3% wrong").prints("1 stuck");
    assert!(outcome.stdout.starts_with("Of 8 windows: 50.0% right, 37.5% wrong, 12.5% no label\n"), "{outcome:?}");
}

#[test]
fn what_gets_no_label_is_never_right() {
    let scratch = Scratch::new();
    scratch.write("set/low/stuck.wav", wav(8_000, 1, &[vec![-0.5; 160], hum(80, -0.1)].concat()));
    let outcome = scratch.run("eval sum.plan set").succeeds().prints("Of 3 windows: 33.3% right, 0.0% wrong");
    outcome.prints("Of 1 recording: 0.0% right, 0.0% wrong, 100.0% no label");
}

#[test]
fn the_json_also_scores_every_whole_window_by_its_top_logit() {
    let scratch = labelled();
    let report = scratch.run("eval sum.plan set --json").succeeds().json();
    assert_eq!((&report["accuracy"], &report["confusion"]), (&json!(0.625), &json!([[2, 2], [1, 3]])));
    assert_eq!(report["classes"]["high"], json!({ "precision": 0.6, "recall": 0.75, "count": 4 }));
    assert_eq!(report["per_recording"]["confusion"], json!([[1, 1], [0, 1]]));
    assert_eq!(report["statuses"], json!({ "ok": 7, "stuck": 1 }));
}

#[test]
fn a_bad_file_is_left_out_and_reported() {
    let scratch = labelled();
    scratch.write("set/high/bad.wav", "RIFF");
    let report = scratch.run("eval sum.plan set --json").fails("bad.wav").fails("leave out 1 recording").json();
    assert_eq!((&report["accuracy"], &report["unreadable"]), (&json!(0.625), &json!(1)));
}

#[test]
fn folders_must_be_the_models_labels() {
    let scratch = labelled();
    scratch.run("eval sum.plan set/low").fails("one folder for each label");
    scratch.write("set/hihg/d.wav", wav(8_000, 1, &hum(160, 0.1)));
    scratch.run("eval sum.plan set").fails("`hihg` is not one of the model's labels, which are low, high");
}
