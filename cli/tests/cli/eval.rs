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
fn every_whole_window_is_scored_by_its_top_logit() {
    let scratch = labelled();
    let report = scratch.run("eval sum.plan set --json").succeeds().json();
    assert_eq!((&report["accuracy"], &report["confusion"]), (&json!(0.625), &json!([[2, 2], [1, 3]])));
    assert_eq!(report["classes"]["high"], json!({ "precision": 0.6, "recall": 0.75, "count": 4 }));
    assert_eq!(report["per_recording"]["confusion"], json!([[1, 1], [0, 1]]));
    assert_eq!(report["statuses"], json!({ "ok": 7, "stuck": 1 }));
    scratch.run("eval sum.plan set").prints("62.5% of 8 windows").prints("66.7% of 3 recordings").prints("1 stuck");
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
