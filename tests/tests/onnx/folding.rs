//! Constants, shape arithmetic, branches, loops and functions are all worked out while compiling.

use corehum_compiler::{OnnxOptions, Options};
use corehum_tests::onnx::{Message, graph, node, tensor};

use crate::{assert_close, assert_refused, forward, plan, plan_with, with_onnx};

pub fn shape_arithmetic() -> Message {
    let nodes = [
        node("shape = Shape x"),
        node("rows = Gather shape one"),
        node("half = Div rows two"),
        node("new = Concat one half rest").with("axis", &[0]),
        node("folded = Reshape x new"),
        node("y = Slice folded rest start rest rest"),
    ];
    let lists = [("one", 1), ("two", 2), ("rest", -1), ("start", i64::MIN)];
    lists
        .iter()
        .fold(graph(nodes), |graph, (name, value)| graph.integers(name, &[*value]))
        .input("x", "batch 5 2")
        .outputs("y")
}

#[test]
fn shape_arithmetic_divides_as_integers_do() {
    let plan = plan(shape_arithmetic());
    assert_eq!(plan.outputs()[0].shape, [2, 5]);
    assert_eq!(forward(&plan, &[&[0., 1., 2., 3., 4., 5., 6., 7., 8., 9.]]), [4., 3., 2., 1., 0., 9., 8., 7., 6., 5.]);
}

#[test]
fn a_branch_is_chosen_by_a_fixed_input_and_the_other_may_hold_anything() {
    let branch = node("y = If is_fast")
        .with_graph("then_branch", graph([node("negated = Neg x")]).outputs("negated"))
        .with_graph("else_branch", graph([node("found = NonZero x")]).outputs("found"));
    let model = graph([node("is_fast = Equal rate fast"), branch]).floats("fast", &[], &[16e3]);
    let file = model.input("x", "2").input("rate", "").outputs("y").file();
    let at = |rate| with_onnx(OnnxOptions { values: vec![("rate".into(), rate)], ..OnnxOptions::default() });
    assert_eq!(forward(&plan_with(&file, &at(16e3)), &[&[1.0, -2.0]]), [-1.0, 2.0]);
    assert_refused(&file, &at(8e3), &["NonZero at `found`"]);
    assert_refused(&file, &Options::default(), &["If at `y`", "--value", "NonZero at `found`"]);
}

pub fn running_squares(turns: i64) -> Message {
    let body = graph([node("next = Mul carried x"), node("seen = Identity next")]);
    let body = body.input("turn", "").input("goes_on", "").input("carried", "2").outputs("goes_on next seen");
    graph([node("last all = Loop turns _ x").with_graph("body", body)])
        .integers("turns", &[turns])
        .input("x", "2")
        .outputs("all")
}

#[test]
fn a_loop_is_written_out() {
    assert_eq!(forward(&plan(running_squares(3)), &[&[2.0, 3.0]]), [4.0, 9.0, 8.0, 27.0, 16.0, 81.0]);
}

#[test]
fn a_function_takes_its_callers_attributes() {
    let axis = Message::default().bytes(1, "axis").bytes(21, "along");
    let function = Message::default().bytes(1, "Twice").bytes(4, "x").bytes(5, "y").bytes(10, "mine");
    let function = function.bytes(7, node("y = Concat x x").bytes(5, axis));
    let call = node("y = Twice input").bytes(7, "mine").with("along", &[1]);
    let file = graph([call]).input("input", "2 1").outputs("y").file().bytes(25, function);
    assert_eq!(forward(&plan_with(&file, &Options::default()), &[&[1.0, 2.0]]), [1.0, 1.0, 2.0, 2.0]);
}

#[test]
fn nodes_may_be_out_of_order_and_unused_ones_are_ignored() {
    let model = graph([node("y = Neg positive"), node("unused = NonZero x"), node("positive = Relu x")]);
    assert_eq!(forward(&plan(model.input("x", "2").outputs("y")), &[&[-1.0, 2.0]]), [0.0, -2.0]);
}

pub fn quantised() -> Message {
    let model = graph([node("q = QuantizeLinear x scale zero"), node("y = DequantizeLinear q scale zero")]);
    model.floats("scale", &[], &[0.5]).bytes(5, tensor("zero", &[], 3).integer(5, -120)).input("x", "6").outputs("y")
}

#[test]
fn quantising_rounds_ties_to_even_and_saturates() {
    let found = forward(&plan(quantised()), &[&[0.25, 0.75, -0.3, -9.0, 500.0, 0.0]]);
    assert_eq!(found, [0.0, 1.0, -0.5, -4.0, 123.5, 0.0]);
}

#[test]
fn every_type_of_stored_number_is_read() {
    let raw: [(i64, &[u8], [f32; 2]); 7] = [
        (10, &[0x00, 0x3c, 0x00, 0xc0], [1.0, -2.0]),
        (16, &[0x80, 0x3f, 0x00, 0xc0], [1.0, -2.0]),
        (2, &[1, 0xfe], [1.0, 254.0]),
        (3, &[1, 0xfe], [1.0, -2.0]),
        (5, &[1, 0, 0xfe, 0xff], [1.0, -2.0]),
        (21, &[0xe1], [1.0, 14.0]),
        (22, &[0xe1], [1.0, -2.0]),
    ];
    for (element, bytes, expected) in raw {
        let model = graph([node("floats = Cast stored").with("to", &[1]), node("y = Add x floats")]);
        let model = model.bytes(5, tensor("stored", &[2], element).bytes(9, bytes)).input("x", "2").outputs("y");
        assert_close(&forward(&plan(model), &[&[0.0; 2]]), &expected);
    }
}
