//! The shapes of inputs, and the order and shapes of outputs.

use corehum_compiler::{OnnxOptions, Options};
use corehum_engine::format::Tensor;
use corehum_tests::onnx::{graph, node};

use crate::{assert_refused, plan, plan_with, with_onnx};

fn shapes(tensors: &[Tensor]) -> Vec<(&str, &[usize])> {
    tensors.iter().map(|tensor| (tensor.name.as_str(), &tensor.shape[..])).collect()
}

fn with_shape(name: &str, shape: &[usize]) -> Options {
    with_onnx(OnnxOptions { shapes: vec![(name.into(), shape.to_vec())], ..OnnxOptions::default() })
}

#[test]
fn an_open_axis_needs_a_shape_unless_it_is_the_batch() {
    let file = graph([node("y = Add x other")]).input("x", "N 3 time").input("other", "N 1 time").outputs("y").file();
    assert_refused(&file, &Options::default(), &["input `x`", "--shape x=1,3,?"]);
    assert_refused(&file, &with_shape("x", &[1, 2, 5]), &["[?, 3, ?]", "[1, 2, 5]"]);
    assert_refused(&file, &with_shape("z", &[1, 3, 5]), &["no input `z`", "`x`, `other`"]);
    assert_eq!(
        shapes(plan_with(&file, &with_shape("x", &[1, 3, 5])).inputs()),
        [("x", &[3, 5][..]), ("other", &[1, 5])]
    );
    let batch_of_two = plan_with(&file, &with_shape("x", &[2, 3, 5]));
    assert_eq!(shapes(batch_of_two.inputs()), [("x", &[2, 3, 5][..]), ("other", &[2, 1, 5])]);
}

#[test]
fn time_that_comes_first_is_not_taken_for_the_batch() {
    let file = graph([node("y = Relu x")]).input("x", "time batch 3").outputs("y").file();
    assert_refused(&file, &Options::default(), &["--shape x=?,1,3"]);
}

#[test]
fn the_batch_axis_stays_unless_every_tensor_starts_with_it() {
    let plan = plan(graph([node("y = Transpose x")]).input("x", "1 3").outputs("y"));
    assert_eq!([shapes(plan.inputs()), shapes(plan.outputs())], [[("x", &[1, 3][..])], [("y", &[3, 1])]]);
}

#[test]
fn outputs_keep_their_order() {
    let model = graph([node("logits = Relu x"), node("a = Neg logits"), node("z = Identity a")]);
    let plan = plan(model.input("x", "1 3").outputs("z x logits a"));
    assert_eq!(shapes(plan.outputs()), ["z", "x", "logits", "a"].map(|name| (name, &[3][..])));
}

#[test]
fn exposing_layers_adds_every_computed_value() {
    let file = graph([node("size = Shape x"), node("a = Reshape x size"), node("y = Neg a")])
        .input("x", "1 3")
        .outputs("y")
        .file();
    let plan = plan_with(&file, &Options { expose_layers: true, ..Options::default() });
    assert_eq!(shapes(plan.outputs()), [("y", &[3][..]), ("a", &[3])]);
}
