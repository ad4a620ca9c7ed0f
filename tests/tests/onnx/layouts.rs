//! What exporters put around a layer costs nothing.

use corehum_engine::Plan;
use corehum_tests::onnx::{Message, graph, node, wave};

use crate::{assert_close, forward, plan};

/// Two convolutions with a residual, a pooling and a mean, after `input` makes a signal of `[1, 4, 16]`.
fn with_weights(nodes: Vec<Message>, kernel: &[i64], bias: &[i64]) -> Message {
    let model = graph([node("signal = Transpose x").with("perm", &[0, 2, 1])].into_iter().chain(nodes));
    model.weights("w", kernel).weights("b", bias).integers("row", &[1]).input("x", "batch 16 4").outputs("y")
}

fn channels_first() -> Message {
    let conv = |text| node(text).with("pads", &[1, 1]);
    let nodes = vec![
        conv("first = Conv signal w b"),
        node("active = Relu first"),
        conv("second = Conv active w b"),
        node("sum = Add second active"),
        node("block = Relu sum"),
        node("pooled = MaxPool block").with("kernel_shape", &[2]).with("strides", &[2]),
        node("y = ReduceMean pooled").with("axes", &[2]).with("keepdims", &[0]),
    ];
    with_weights(nodes, &[4, 4, 3], &[4])
}

/// The same as tf2onnx writes it: channels last, and each layer on an image of one row.
pub fn channels_last() -> Message {
    let on_image = |output: &str, op: &str, input: &str, weights: &str, describe: &dyn Fn(Message) -> Message| {
        [
            node(&format!("{output}1 = Unsqueeze {input} row")),
            node(&format!("{output}2 = Transpose {output}1")).with("perm", &[0, 3, 1, 2]),
            describe(node(&format!("{output}3 = {op} {output}2{weights}"))),
            node(&format!("{output}4 = Transpose {output}3")).with("perm", &[0, 2, 3, 1]),
            node(&format!("{output} = Squeeze {output}4 row")),
        ]
    };
    let conv = |output, input| on_image(output, "Conv", input, " w", &|conv| conv.with_text("auto_pad", "SAME_UPPER"));
    let pool = |pool: Message| pool.with("kernel_shape", &[1, 2]).with("strides", &[1, 2]);
    let nodes = [
        &conv("first", "x")[..],
        &[node("biased = Add first b"), node("active = Relu biased")],
        &conv("second", "active"),
        &[node("shifted = Add second b"), node("sum = Add shifted active"), node("block = Relu sum")],
        &on_image("pooled", "MaxPool", "block", "", &pool),
        &[node("y = ReduceMean pooled row").with("keepdims", &[0])],
    ];
    with_weights(nodes.concat(), &[4, 4, 1, 3], &[1, 1, 4])
}

fn operators(plan: &Plan) -> Vec<String> {
    plan.program().layers.iter().map(|layer| format!("{:?}", layer.operator)).collect()
}

#[test]
fn channels_last_gives_the_same_layers_as_channels_first() {
    let [first, last] = [channels_first(), channels_last()].map(plan);
    assert_eq!(operators(&last), operators(&first));
    assert_close(&forward(&last, &[&wave(64)]), &forward(&first, &[&wave(64)]));
}

#[test]
fn an_activation_that_is_spelt_out_is_one_step_unless_it_differs() {
    let gelu = |root: f32| {
        let steps = ["a = Div x root", "b = Erf a", "c = Add b one", "d = Mul x c", "y = Mul d half"];
        let numbers = [("root", root), ("one", 1.0), ("half", 0.5)];
        let model =
            numbers.iter().fold(graph(steps.map(node)), |model, (name, value)| model.floats(name, &[], &[*value]));
        plan(model.input("x", "1 2").outputs("y"))
    };
    let (exact, other) = (gelu(std::f32::consts::SQRT_2), gelu(1.4));
    assert_eq!(operators(&exact).len(), 1);
    assert_close(&forward(&exact, &[&[1.0, -1.0]]), &[0.841_344_7, -0.158_655_3]);
    assert_close(&forward(&other, &[&[1.0, -1.0]]), &[0.843_789, -0.156_211]);
}
