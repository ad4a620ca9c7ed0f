//! What a description's author is told, and what the plan records.

use corehum_compiler::{Options, compile, compile_front_end};
use corehum_tests::model::Model;

use crate::bundled;

#[test]
fn a_mistake_is_named_with_what_was_expected() {
    for (architecture, old, new, message) in [
        ("lightdd", "hop = 160", "hopp = 160", "unknown key `hopp`"),
        ("lightdd", r#"op = "dct""#, r#"op = "dtc""#, "did you mean `dct`?"),
        ("lightdd", r#"op = "dynamics""#, r#"op = "dynamics", width = 3"#, "unknown key `width`"),
        (
            "lightdd",
            r#"input = "frames""#,
            r#"input = "frame""#,
            "stage `mel`: unknown input `frame`; did you mean `frames`?",
        ),
        ("lightdd", r#"input = "frames", "#, "", "must be an `stft` stage, and `spectrogram` is not one"),
        ("lightdd", r#"name = "mfcc""#, r#"name = "mel""#, "another stage has this name"),
        ("lightdd", "64000", "300", "a frame of 400 samples does not fit in a window of 300"),
        ("lightdd", "64000", "99999999999", "the limit is 16777216"),
        ("lightdd", "fft = 512", "fft = 256", "`length` must be from 1 to `fft`, which is 256"),
        ("lightdd", "hop = 160", "hop = 0", "`hop` must be from 1"),
        ("lightdd", "offset = 1e-8", "offset = 0", "needs a positive `offset` or `floor`"),
        ("lightdd", "bands = 24", "bands = 24, high = 9000", "from 0 to 8000 Hz"),
        ("lightdd", "bands = 24", "bands = 0", "which is empty"),
        ("lightdd", "bands = 24", "bands = 12", "at most its input's 12 columns"),
        ("lightdd", "30, 31]", "30, 36]", "its input has columns 0 to 35"),
        ("cwt-cnn", "cmor3-3", "cmor", "unknown wavelet `cmor`"),
        ("cwt-cnn", "count = 256", "count = 255", "must divide the 255 scales"),
        ("cwt-cnn", "count = 256", "cuont = 256", "did you mean `count`?"),
        ("cwt-cnn", "count = 256", "count = 4000000000", "the limit is 16384"),
        ("cwt-cnn", "1280", "16000000", "the limit is"),
        ("cwt-cnn", "to = 15.625", "to = 0", "from above 0 to 4000 Hz"),
        ("cwt-cnn", "rate = 8000", "rate = 4000", "from above 0 to 2000 Hz"),
        ("cwt-cnn", "hop = 5", "scales = [1]", "either `scales` or `frequencies`"),
        ("cwt-cnn", r#"colours = "viridis""#, "range = [1, nan]", "`range` must be two finite numbers"),
        ("cwt-cnn", r#"colours = "viridis""#, "canvas = [0, 9]", "which is empty"),
        ("cwt-cnn", r#"colours = "viridis""#, "canvas = [9, 9999999999]", "the limit is"),
    ] {
        let error = compile_front_end(&bundled(architecture, &[(old, new)])).unwrap_err().to_string();
        assert!(error.contains(message), "`{new}` gave: {error}");
    }
}

#[test]
fn the_plan_records_the_band_that_the_features_depend_on() {
    let highest =
        |name, changes| compile_front_end(&bundled(name, changes)).unwrap().front_end.unwrap().highest_frequency;
    assert_eq!(highest("lightdd", &[]), 8000.0);
    assert_eq!(
        highest("lightdd", &[("first_bin = 1", "last_bin = 64"), ("bands = 24", "bands = 24, high = 3e3")]),
        3e3
    );
    assert_eq!(highest("cwt-cnn", &[("from = 4000", "from = 1000")]), 1000.0);
}

#[test]
fn a_first_layer_that_names_no_input_reads_the_last_stage() {
    let description = r#"
        layers = [{ op = "mean", axes = [-1] }]
        front_end = { rate = 100, window = 64, stages = [
            { op = "stft", length = 16, hop = 16 }, { op = "mel", bands = 4 }, { op = "dct", count = 3 },
        ] }"#;
    let options = Options { description: Some(description.into()), ..Options::default() };
    let inputs = compile(Model::new(0).file(), &options).unwrap().inputs;
    assert_eq!(Vec::from_iter(inputs.iter().map(|input| &input.name)), ["dct"]);
}

#[test]
fn a_plan_holds_an_exact_wavelet_as_its_formula() {
    assert!(compile_front_end(&bundled("cwt-cnn", &[])).unwrap().to_bytes().len() < 20_000);
}

#[test]
fn every_example_in_the_manual_compiles() {
    let examples: Vec<_> = include_str!("../../../docs/front-end.md").split("```toml").skip(1).collect();
    assert!(examples.len() >= 2);
    for example in examples {
        compile_front_end(example.split("```").next().unwrap()).unwrap();
    }
}
