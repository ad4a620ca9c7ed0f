//! Sharing a network among threads changes no bit of its results.

use corehum_engine::{Isa, Plan, Session};
use corehum_tests::model::Model;

/// Asserts that `model` takes every number of threads that it is offered, and gives the results of one each time.
fn assert_shared(model: &Model) {
    let (plan, inputs) = (Plan::from_program(model.compile().unwrap(), Isa::best()).unwrap(), model.test_inputs());
    let negated: Vec<Vec<_>> = inputs.iter().map(|input| input.iter().map(|value| -value).collect()).collect();
    let run = |threads| {
        let mut session = Session::with_threads(&plan, threads).unwrap();
        assert_eq!(session.threads(), threads.min(4));
        [&negated, &inputs].map(|inputs| -> Vec<_> {
            session
                .forward(inputs)
                .unwrap()
                .iter()
                .flat_map(|(_, values)| values)
                .map(|value| value.to_bits())
                .collect()
        })
    };
    let alone = run(1);
    assert!(alone[0] != alone[1]);
    for threads in [2, 3, 9] {
        assert!(run(threads) == alone, "{threads} threads differ on\n{}", model.description());
    }
}

#[test]
fn streamed_blocks_with_residuals_and_a_gate() {
    let mut model = Model::new(0);
    model.input("x", &[3, 122, 96]).learnt("in0", r#"op = "conv", stride = 2, padding = 3"#, &[16, 3, 7, 7]);
    for block in 0..2 {
        model.learnt(&format!("expand{block}"), r#"op = "conv""#, &[48, 16, 1, 1]);
        model.layer(&format!("relu{block}"), r#"op = "relu6""#);
        model.learnt(&format!("depthwise{block}"), r#"op = "conv", padding = 1"#, &[48, 1, 3, 3]);
        model.learnt(&format!("project{block}"), r#"op = "conv""#, &[16, 48, 1, 1]);
        model.layer(&format!("in{}", block + 1), &format!(r#"op = "add", inputs = ["in{block}", "project{block}"]"#));
    }
    model.layer("mean", r#"op = "global_average_pool""#).learnt("gate", r#"op = "conv""#, &[16, 16, 1, 1]);
    model.layer("gated", r#"op = "multiply", inputs = ["in2", "gate"]"#);
    assert_shared(model.learnt("out", r#"op = "conv", padding = 1"#, &[8, 16, 3, 3]));
}

#[test]
fn transformed_convolutions_with_pooling() {
    let mut model = Model::new(0);
    model.input("x", &[8, 59, 26]).learnt("rows", r#"op = "conv", padding = 2"#, &[32, 8, 5, 5]);
    model
        .learnt("patches", r#"op = "conv", padding = 1"#, &[32, 32, 3, 3])
        .layer("pool", r#"op = "max_pool", kernel = 3"#);
    assert_shared(model.learnt("small", r#"op = "conv", padding = 1"#, &[32, 32, 3, 3]));
}

#[test]
fn a_large_linear_layer() {
    let mut model = Model::new(0);
    assert_shared(model.input("x", &[4000]).learnt("linear", r#"op = "linear""#, &[1030, 4000]));
}

#[test]
fn a_small_network_starts_no_thread() {
    let mut model = Model::new(0);
    let program = model.input("x", &[8, 16, 16]).learnt("conv", r#"op = "conv""#, &[8, 8, 3, 3]).compile().unwrap();
    assert_eq!(Session::with_threads(&Plan::from_program(program, Isa::best()).unwrap(), 4).unwrap().threads(), 1);
}
