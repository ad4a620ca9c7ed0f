//! What cannot be compiled is refused by name, and what is too large is refused before it is made.

use corehum_compiler::Options;
use corehum_tests::onnx::{Message, graph, node, tensor};

use crate::folding::running_squares;

#[track_caller]
fn assert_refused(graph: Message, parts: &[&str]) {
    crate::assert_refused(&graph.file(), &Options::default(), parts);
}

fn from_x_to_y(nodes: impl IntoIterator<Item = Message>) -> Message {
    graph(nodes).input("x", "1 1 4").outputs("y")
}

#[test]
fn every_unsupported_operator_is_listed_at_once() {
    let nodes = [
        node("a = Det x").bytes(3, "first"),
        node("b = Relu a"),
        node("c = Det b").bytes(3, "second"),
        node("d = Mystery c").bytes(7, "com.example"),
        node("e = Sin d"),
        node("f = Resize x").with_text("mode", "cubic"),
        node("y = Add e f"),
    ];
    let lines = [
        "5 of its nodes",
        "Det at `first`, `second`",
        "com.example.Mystery at `d`",
        "Sin at `e`",
        "Resize at `f`: `mode`",
    ];
    assert_refused(from_x_to_y(nodes), &lines);
}

#[test]
fn an_unknown_attribute_or_output_is_never_passed_over() {
    assert_refused(from_x_to_y([node("y = Relu x").with("slope", &[2])]), &["Relu at `y`", "attribute `slope`"]);
    assert_refused(from_x_to_y([node("pooled y = MaxPool x").with("kernel_shape", &[2])]), &["MaxPool", "output `y`"]);
}

#[test]
fn a_name_cannot_steer_the_terminal() {
    assert_refused(from_x_to_y([node("y = Det x").bytes(3, "a\x1b[2J\nb")]), &["`a\u{fffd}[2J\u{fffd}b`"]);
}

#[test]
fn a_broken_graph_is_refused() {
    assert_refused(from_x_to_y([node("a = Relu y"), node("y = Relu a")]), &["nothing in the model computes"]);
    assert_refused(from_x_to_y([node("y = Relu x"), node("y = Neg x")]), &["two nodes compute `y`"]);
    assert_refused(from_x_to_y([node("y = Add x w")]).floats("w", &[4], &[1.0]), &["4 bytes; expected 16"]);
}

#[test]
fn a_file_that_is_cut_short_or_too_new_is_refused() {
    let (model, options) = (from_x_to_y([node("y = Relu x")]), Options::default());
    let whole = model.clone().file().0;
    for len in 2..whole.len() {
        crate::assert_refused(&Message(whole[..len].to_vec()), &options, &["not a whole ONNX file"]);
    }
    let too_new = Message::default().integer(1, 8).bytes(7, model).bytes(8, Message::default().integer(2, 99));
    crate::assert_refused(&too_new, &options, &["opset 99"]);
}

#[test]
fn limits_hold() {
    let huge = [1 << 20, 1 << 20];
    let filled = from_x_to_y([node("zeros = ConstantOfShape huge"), node("y = Add x zeros")]).integers("huge", &huge);
    assert_refused(filled, &["ConstantOfShape", "number of values"]);
    assert_refused(from_x_to_y([node("y = Add x w")]).bytes(5, tensor("w", &huge, 1)), &["number of values"]);
    assert_refused(running_squares(i64::MAX), &["number of operations"]);

    let nest = |inner: Message, _| {
        graph([node("y = If yes").with_graph("then_branch", inner).with_graph("else_branch", graph([]))]).outputs("y")
    };
    let nested = |depth: usize| (0..depth).fold(graph([]).outputs("x"), nest).integers("yes", &[1]).input("x", "1");
    assert_refused(nested(1000), &["not a whole ONNX file"]);

    let endless = Message::default().bytes(1, "Again").bytes(4, "x").bytes(5, "y").bytes(7, node("y = Again x"));
    crate::assert_refused(
        &from_x_to_y([node("y = Again x")]).file().bytes(25, endless),
        &Options::default(),
        &["depth"],
    );
}
