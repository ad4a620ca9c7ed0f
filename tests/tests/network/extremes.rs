//! Overflows and long sequences, through the whole compiler.

use corehum_compiler::Activation;
use corehum_engine::{Isa, Plan, Session};
use corehum_tests::model::Model;

/// A model whose layer `x` is channels-last, as it is in the middle of a network.
fn image(channels: usize, rows: usize, width: usize) -> Model {
    let mut model = Model::new((channels * 1000 + rows * 100 + width) as u64);
    model.input("input", &[rows, width, channels]).layer("x", r#"op = "transpose", axes = [2, 0, 1]"#);
    model
}

/// A ReLU follows, because it turns the minus infinity that a lost NaN may leave into a harmless-looking zero.
#[test]
fn no_operator_hides_an_overflow() {
    let simple = Activation::NAMED.iter().map(|(name, _)| *name).chain([
        "leaky_relu",
        "elu",
        "softmax",
        "log_softmax",
        "layer_norm",
        "group_norm",
    ]);
    let pools = ["'max_pool', kernel = 2", "'average_pool', kernel = 2", "'global_max_pool'", "'global_average_pool'"];
    let pairs = ["maximum", "minimum", "power", "less", "less_or_equal", "equal", "matmul"]
        .into_iter()
        .flat_map(|op| ["'x', 'nan'", "'nan', 'x'"].map(|inputs| format!("'{op}', inputs = [{inputs}]")));
    let triples = ["where", "attention"].map(|op| format!("'{op}', inputs = ['nan', 'x', 'x']"));
    for op in simple.map(|op| format!("'{op}'")).chain(pools.map(String::from)).chain(pairs).chain(triples) {
        let mut model = image(1, 2, 2);
        model.layer("huge", "op = 'affine', scale = 1e30").layer("opposite", "op = 'affine', scale = -1");
        model.layer("nan", "op = 'add', inputs = ['huge', 'opposite']").layer("y", &format!("op = {op}"));
        let program = model.layer("out", "op = 'relu'").compile().unwrap();
        for (isa, place) in Isa::available().flat_map(|isa| (0..4).map(move |place| (isa, place))) {
            let mut session = Session::new(&Plan::from_program(program.clone(), isa).unwrap());
            let input: [f32; 4] = std::array::from_fn(|at| if at == place { 1e30 } else { 0.0 });
            let output = session.forward(&[input]).unwrap().get("logits").unwrap();
            assert!(output.iter().any(|value| value.is_nan()), "{op} on {isa} lost a NaN at {place}: {output:?}");
        }
    }
}

#[test]
fn an_lstm_carries_its_state_across_the_edges_of_its_chunks() {
    for time in [1, 47, 48, 49, 97] {
        let mut model = Model::new(time as u64);
        model
            .input("x", &[time, 3])
            .lstm_tensors("lstm", 3, 5, 1, 2)
            .layer("lstm", r#"op = "lstm""#)
            .assert_matches_reference();
    }
}

#[test]
fn a_variance_that_overflows_is_not_taken_for_a_steady_input() {
    let program = Model::new(0).input("x", &[2]).layer("out", "op = 'layer_norm'").compile().unwrap();
    for isa in Isa::available() {
        let mut session = Session::new(&Plan::from_program(program.clone(), isa).unwrap());
        assert!(session.forward(&[[1e30, -1e30]]).unwrap().get("logits").unwrap()[0].is_nan(), "{isa}");
    }
}
