//! A model that is wrong gets an error that names the culprit and says what was expected.

use corehum_compiler::{Error, Options, Precision, architecture, compile};
use corehum_engine::format::Program;
use corehum_tests::model::Model;
use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use crate::assert_refused;

fn model() -> Model {
    let mut model = Model::new(0);
    model.input("x", &[2, 6, 5]).learnt("conv", r#"op = "conv", stride = 2"#, &[4, 2, 3, 3]);
    model.norm_tensors("norm", 4).layer("norm", r#"op = "batch_norm""#).layer("flat", r#"op = "flatten""#);
    model.learnt("fc", r#"op = "linear""#, &[3, 16]);
    model
}

fn with_tensors(change: impl FnOnce(&mut Model)) -> Result<Program, Error> {
    let mut model = model();
    change(&mut model);
    model.compile()
}

fn with_text(old: &str, new: &str) -> Result<Program, Error> {
    assert!(model().description().contains(old));
    compile(
        model().file(),
        &Options { description: Some(model().description().replacen(old, new, 1)), ..Options::default() },
    )
}

fn with_labels(labels: &[&str], healthy: &[&str]) -> Result<Program, Error> {
    let list = |names: &[&str]| Some(names.iter().map(|&name| name.to_owned()).collect());
    compile(model().file(), &Options { labels: list(labels), healthy: list(healthy), ..Options::default() })
}

#[test]
fn bad_tensors_are_named() {
    let renamed = with_tensors(|model| _ = model.weight("fc.weights", &[3, 16]).tensors.remove("fc.weight"));
    assert_refused(renamed, &["`fc.weight` is missing", "did you mean `fc.weights`"]);
    assert_refused(with_tensors(|model| _ = model.weight("spare.weight", &[1, 1])), &["unused tensor `spare.weight`"]);
    assert_refused(
        with_tensors(|model| _ = model.weight("fc.weight", &[3, 15])),
        &["`fc.weight`", "[3, 15]", "[outputs, 16]"],
    );
    assert_refused(
        with_tensors(|model| _ = model.weight("conv.weight", &[4, 3, 3, 3])),
        &["`conv.weight`", "[4, 3, 3, 3]", "2 / groups"],
    );
    assert_refused(
        with_tensors(|model| _ = model.tensor("norm.bias", &[5], 0.0, 1.0)),
        &["`norm.bias`", "expected [4]"],
    );
    assert_refused(
        with_tensors(|model| _ = model.tensor("norm.running_var", &[4], -2.0, -1.0)),
        &["`norm.running_var`", "more than 0"],
    );
    for value in [f32::NAN, f32::INFINITY] {
        let poisoned = with_tensors(|model| model.tensors.get_mut("conv.bias").unwrap().1[2] = value);
        assert_refused(poisoned, &["`conv.bias`", "index 2", "finite"]);
    }
}

#[test]
fn a_weight_that_overflows_is_named() {
    let mut model = model();
    model.tensors.get_mut("fc.weight").unwrap().1[0] = 7e4;
    model.compile().unwrap();
    assert_refused(
        compile(model.file(), &Options { precision: Precision::F16, ..Options::default() }),
        &["`fc`", "overflows f16", "65504"],
    );
    model.tensor("conv.weight", &[4, 2, 3, 3], 1e30, 2e30).tensor("norm.weight", &[4], 1e30, 2e30);
    assert_refused(model.compile(), &["`conv`", "overflow"]);
}

#[test]
fn typos_get_their_line_and_the_nearest_name() {
    assert_refused(with_text("stride", "strid"), &["line 3", "unknown key `strid`", "did you mean `stride`"]);
    assert_refused(
        with_text("batch_norm", "BatchNorm"),
        &["line 4", "unknown operator `BatchNorm`", "did you mean `batch_norm`"],
    );
    assert_refused(with_text("\"flatten\"", "\"flatten\", inptu = \"norm\""), &["line 5", "did you mean `input`"]);
    assert_refused(
        with_text("\"flatten\"", "\"flatten\", input = \"nrom\""),
        &["line 5", "`nrom`", "did you mean `norm`"],
    );
    assert_refused(with_text("layers", "lables = []\nlayers"), &["line 2", "did you mean `labels`"]);
    assert_refused(with_text("shape", "shap"), &["line 1", "did you mean `shape`"]);
    assert_refused(with_text("stride = 2", "stride = 0"), &["line 3", "`stride`", "positive"]);
    assert_refused(with_text("stride = 2", "stride = \"2\""), &["line 3", "without quotes"]);
    assert_refused(with_text("name = \"flat\"", "name = \"conv\""), &["line 5", "`conv` is taken"]);
    assert_refused(architecture("lightfd"), &["did you mean `lightdd`"]);
}

#[test]
fn what_is_unsupported_is_named_with_its_layer() {
    assert_refused(with_text("batch_norm", "box_norm"), &["line 4", "layer `norm`", "unknown operator `box_norm`"]);
    assert_refused(
        with_text("stride = 2", "padding_mode = 'reflect'"),
        &["layer `conv`", "unknown key `padding_mode`"],
    );
}

#[test]
fn a_value_of_the_wrong_kind_is_explained_in_the_manuals_words() {
    assert_refused(with_text("[2, 6, 5]", "[2, 6.0, 5]"), &["line 1", "`6.0`", "expected a whole number"]);
    assert_refused(with_text("layers", "healthy = 'a'\nlayers"), &["line 2", "a list in square brackets"]);
    assert_refused(with_text("\"batch_norm\"", "'batch_norm', eps = '1e-5'"), &["layer `norm`", "expected a number"]);
}

#[test]
fn a_key_that_is_added_below_a_heading_is_sent_above_it() {
    let text = format!("{}labels = ['a']", architecture("cwt-cnn").unwrap());
    let line = format!("line {}: `labels` must stand above", text.lines().count());
    assert_refused(compile(model().file(), &Options { description: Some(text), ..Options::default() }), &[&line]);
}

#[test]
fn the_manuals_example_compiles() {
    let (_, example) = include_str!("../../../docs/model-description.md").split_once("```toml").unwrap();
    let options = Options { description: example.split("```").next().map(String::from), ..Options::default() };
    let mut model = Model::new(0);
    model.weight("conv.weight", &[4, 3, 3, 3]).norm_tensors("norm", 4).weight("classify.weight", &[2, 4]);
    assert_eq!(compile(model.file(), &options).unwrap().labels.healthy, ["normal"]);
}

#[test]
fn valid_padding_is_none() {
    let valid = with_text("stride = 2", "stride = 2, padding = 'valid'").unwrap();
    assert!(valid.to_bytes() == model().compile().unwrap().to_bytes());
}

#[test]
fn labels_must_fit_the_logits() {
    assert_refused(with_labels(&["a", "b"], &[]), &["2 labels", "expected 3"]);
    assert_refused(with_labels(&["a", "b", "a"], &[]), &["`a` appears twice"]);
    assert_refused(with_labels(&["a", " ", "c"], &[]), &["empty"]);
    assert_refused(with_labels(&["normal", "b", "c"], &["norml"]), &["`norml`", "did you mean `normal`"]);
    assert_refused(with_text("layers", "labels = ['a']\noutputs.logit = 'fc'\nlayers"), &["no output `logits`"]);
    assert_eq!(model().compile().unwrap().labels.names, ["0", "1", "2"]);
}

#[test]
fn files_that_are_no_model_are_explained() {
    let (file, options) = (model().file(), Options::default());
    assert_refused(compile(&file[..file.len() - 1], &options), &["not a whole safetensors file"]);
    assert_refused(compile(b"", &options), &["not a whole safetensors file"]);
    assert_refused(compile(b"PK\x03\x04", &options), &["torch.save"]);
    assert_refused(compile(model().compile().unwrap().to_bytes(), &options), &["compiled plan"]);
    assert_refused(
        compile(safetensors::serialize::<&str, TensorView<'_>, _>([], None).unwrap(), &options),
        &["--arch"],
    );
}

/// Such a file starts with the bytes `PK`.
#[test]
fn a_header_of_19280_bytes_is_not_taken_for_an_archive() {
    let padded = |spaces| {
        let (file, mut header) = (model().file(), Vec::new());
        let (length, rest) = file.split_first_chunk().unwrap();
        let (json, data) = rest.split_at(u64::from_le_bytes(*length) as usize);
        header.extend(json);
        header.resize(spaces, b' ');
        [&(spaces as u64).to_le_bytes(), &header[..], data].concat()
    };
    assert!(padded(19_280).starts_with(b"PK"));
    // An odd length also leaves the tensors unaligned.
    for length in [19_280, 19_281] {
        assert!(
            compile(padded(length), &Options::default()).unwrap().to_bytes() == model().compile().unwrap().to_bytes()
        );
    }
}

#[test]
fn every_float_type_is_read_and_no_other() {
    let values = [0.5_f32, -3.0];
    let compiled = |dtype, bytes: &[u8]| {
        let file =
            safetensors::serialize([("fc.weight", TensorView::new(dtype, vec![1, 2], bytes).unwrap())], None).unwrap();
        let description = "inputs = [{ name = 'x', shape = [2] }]\nlayers = [{ name = 'fc', op = 'linear' }]";
        compile(&file, &Options { description: Some(description.into()), ..Options::default() })
            .map(|program| program.to_bytes())
    };
    let single = compiled(Dtype::F32, bytemuck::cast_slice(&values)).unwrap();
    assert_eq!(compiled(Dtype::F16, bytemuck::cast_slice(&values.map(f16::from_f32))).unwrap(), single);
    assert_eq!(compiled(Dtype::BF16, bytemuck::cast_slice(&values.map(bf16::from_f32))).unwrap(), single);
    assert_eq!(compiled(Dtype::F64, bytemuck::cast_slice(&values.map(f64::from))).unwrap(), single);
    assert_refused(compiled(Dtype::F64, bytemuck::cast_slice(&[1e300, 0.0])), &["`fc.weight`", "finite"]);
    assert_refused(compiled(Dtype::I32, &[0; 8]), &["`fc.weight` is I32", "F32"]);
}

#[test]
fn a_description_saved_on_windows_compiles_alike() {
    let windows = format!("\u{feff}{}", model().description().replace('\n', "\r\n"));
    let program = compile(model().file(), &Options { description: Some(windows), ..Options::default() }).unwrap();
    assert_eq!(program.to_bytes(), model().compile().unwrap().to_bytes());
}
