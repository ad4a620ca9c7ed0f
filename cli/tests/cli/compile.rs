use serde_json::json;

use crate::{Outcome, SPEC, Scratch};

#[test]
fn the_same_input_compiles_to_the_same_bytes() {
    let scratch = Scratch::new();
    scratch.run("compile sum.safetensors --spec sum.toml -o again.plan").succeeds();
    assert_eq!(scratch.read("sum.plan"), scratch.read("again.plan"));
}

#[test]
fn inspect_shows_what_the_flags_asked_for() {
    let scratch = Scratch::new();
    scratch
        .run("compile sum.safetensors --spec sum.toml --labels a,b --healthy a --critical b --weights f16 -o half.plan")
        .succeeds();
    let (full, half) = (scratch.run("inspect sum.plan --json").json(), scratch.run("inspect half.plan --json").json());
    assert_eq!(
        [&half["labels"], &half["healthy"], &half["critical"]],
        [&json!(["a", "b"]), &json!(["a"]), &json!(["b"])]
    );
    assert_eq!([&half["rate"], &half["window"], &half["multiply_adds"]], [8_000, 80, 160]);
    assert!(half["weight_bytes"].as_f64().unwrap() < 0.6 * full["weight_bytes"].as_f64().unwrap());
    scratch.run("inspect sum.plan").succeeds().prints("80 samples at 8000 Hz (0.01 s)").prints("dense");
}

#[test]
fn int8_takes_its_ranges_from_the_model_or_from_recordings_and_says_what_they_cost() {
    let scratch = Scratch::new();
    let compile = "compile weights/cwt-cnn-simulated.safetensors -o small.plan --weights int8";
    let labels = |plan: &str| {
        let lines = scratch.run(&format!("run {plan} weights/clips --stride 2 --json")).succeeds().json_lines();
        lines.iter().map(|line| line["label"].clone()).collect::<Vec<_>>()
    };
    scratch.run("simulate -o known --recordings 1 --seconds 1").succeeds();
    for (ranges, remark) in [("", "when it was trained"), (" --recordings known", "windows keep their top label")] {
        let told = scratch.run(&format!("{compile}{ranges}")).succeeds().stderr;
        assert!(told.contains("int8 in ") && told.contains(remark), "{told}");
        scratch.run("verify small.plan").succeeds();
        assert_eq!(labels("small.plan"), labels("weights/cwt-cnn-simulated.safetensors"));
    }
    scratch.run("compile sum.safetensors --spec sum.toml --weights int8 -o new.plan").fails("--recordings FOLDER");
    scratch.run("compile sum.safetensors --spec sum.toml --recordings known -o new.plan").fails("--weights int8");
    scratch.run("compile sum.safetensors --spec sum.toml --rate 8000 -o new.plan").fails("--recordings");
    scratch.run(&format!("{compile} --recordings absent")).fails("absent");
    assert!(!scratch.path("new.plan").exists());
}

#[test]
fn a_failed_compile_says_why_and_leaves_the_old_plan() {
    let scratch = Scratch::new();
    let plan = scratch.read("sum.plan");
    scratch.write("typo.toml", SPEC.replace("linear", "linaer"));
    scratch.run("compile sum.safetensors --spec typo.toml -o sum.plan").fails("typo.toml").fails("linear");
    scratch.run("compile sum.safetensors --spec sum.toml --labels a,b,c -o sum.plan").fails("labels");
    scratch.run("compile sum.safetensors --arch lightd -o sum.plan").fails("lightdd");
    scratch.run("compile sum.safetensors -o sum.plan").fails("--arch");
    scratch.run("compile absent.safetensors -o sum.plan").fails("absent.safetensors");
    scratch.run("compile sum.safetensors --spec sum.toml -o absent/sum.plan").fails("absent/sum.plan");
    assert_eq!(scratch.read("sum.plan"), plan);
}

#[test]
fn no_input_is_overwritten_under_any_name() {
    let scratch = Scratch::new();
    let model = scratch.read("sum.safetensors");
    std::fs::hard_link(scratch.path("sum.safetensors"), scratch.path("link.safetensors")).unwrap();
    for output in ["./sum.safetensors", "link.safetensors", "sum.toml"] {
        scratch.run(&format!("compile sum.safetensors --spec sum.toml -o {output}")).fails("is an input");
    }
    scratch.write("model.onnx.data", "weights");
    scratch.run("compile model.onnx -o model.onnx.data").fails("is not a plan");
    scratch.run("features sum.safetensors any.wav -o link.safetensors").fails("is an input");
    assert_eq!((scratch.read("sum.safetensors"), scratch.read("sum.toml")), (model, SPEC.into()));
}

#[test]
fn what_is_not_a_plan_is_explained() {
    let scratch = Scratch::new();
    scratch.write("cut.plan", &scratch.read("sum.plan")[..100]);
    scratch.run("inspect cut.plan").fails("cut.plan: the plan is damaged");
    scratch.run("inspect sum.toml").fails("not a corehum plan");
    scratch.run("inspect sum.safetensors").fails("--arch");
    Outcome::from(scratch.command("inspect sum.plan").env("COREHUM_ISA", "mmx").output().unwrap()).fails("mmx");
}
