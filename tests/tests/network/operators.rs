//! Operators that random networks seldom reach, or cannot hold because they jump, against the naive reference.

use corehum_engine::format::Program;
use corehum_engine::{Isa, Plan, Session};
use corehum_tests::model::Model;

use crate::assert_refused;

fn kinds(program: &Program) -> Vec<String> {
    program.layers.iter().map(|layer| layer.operator.kind()).filter(|kind| kind != "fill").collect()
}

#[test]
fn functions_that_jump_or_need_a_positive_input() {
    let pairs = ["divide", "power", "less", "less_or_equal", "equal"]
        .into_iter()
        .flat_map(|op| ["'positive', 'y'", "'y', 'positive'"].map(|inputs| format!("'{op}', inputs = [{inputs}]")));
    let singles = ["sqrt", "exp", "log", "sign", "round", "floor"].map(|op| format!("'{op}'"));
    let powers = [-2.0, -0.5, 0.0, 0.3, 3.0, 5.0].map(|exponent| format!("'power', exponent = {exponent}"));
    let norms = ["0", "1", "3", "inf", "-inf"].map(|order| format!("'norm', axes = 1, order = {order}"));
    for op in pairs.chain(singles).chain(powers).chain(norms) {
        let mut model = Model::new(1);
        model.input("x", &[3, 5, 9]).input("column", &[5, 1]).layer("y", "op = 'exp', input = 'column'");
        model.layer("positive", "op = 'affine', input = 'x', shift = 2.5").layer("out", &format!("op = {op}"));
        model.assert_matches_reference();
    }
}

#[test]
fn a_nan_that_is_not_chosen_does_no_harm() {
    let mut model = Model::new(0);
    model.input("x", &[3]).layer("above", "op = 'relu'").layer("root", "op = 'sqrt', input = 'x'");
    let program = model.layer("out", "op = 'where', inputs = ['above', 'root', 'x']").compile().unwrap();
    for isa in Isa::available() {
        let mut session = Session::new(&Plan::from_program(program.clone(), isa).unwrap());
        assert_eq!(session.forward(&[[4.0, -9.0, 0.0]]).unwrap().get("logits").unwrap(), [2.0, -9.0, 0.0]);
    }
}

#[test]
fn attention_that_is_spelt_out_becomes_one_kernel_with_no_copy_around_it() {
    let mut model = Model::new(2);
    model.input("x", &[19, 8]).learnt("qkv", "op = 'linear'", &[36, 8]);
    model
        .layer("split", "op = 'reshape', shape = [19, 3, 2, 6]")
        .layer("heads", "op = 'transpose', axes = [1, 2, 0, 3]");
    for (index, name) in ["q", "k", "v"].into_iter().enumerate() {
        model.layer(name, &format!("op = 'slice', input = 'heads', start = {index}, end = {}", index + 1));
    }
    model.layer("scores", "op = 'einsum', inputs = ['q', 'k'], equation = 'bhid,bhjd->bhij'");
    model.tensor("root", &[1], 2.0, 3.0).layer("root", "op = 'constant'");
    model.layer("scaled", "op = 'divide', inputs = ['scores', 'root']").layer("weights", "op = 'softmax'");
    model
        .layer("mixed", "op = 'matmul', inputs = ['weights', 'v']")
        .layer("back", "op = 'transpose', axes = [0, 2, 1, 3]");
    model.layer("joined", "op = 'reshape', shape = [19, 12]").learnt("out", "op = 'linear'", &[8, 12]);
    assert_eq!(kinds(&model.assert_matches_reference()), ["conv 1x1", "attention", "conv 1x1"]);
    // Weights that are wanted too must exist.
    assert!(kinds(&model.output("out").output("weights").assert_matches_reference()).contains(&"softmax".into()));
}

#[test]
fn attention_broadcasts_its_heads_and_takes_a_mask() {
    for inputs in ["'q', 'k', 'v'", "'q', 'k', 'v', 'mask'"] {
        let mut model = Model::new(3);
        model.input("q", &[2, 3, 5, 4]).input("k", &[1, 1, 7, 4]).input("v", &[3, 7, 9]).input("mask", &[5, 7]);
        model.layer("out", &format!("op = 'attention', inputs = [{inputs}]")).assert_matches_reference();
    }
}

#[test]
fn a_product_with_a_constant_and_a_sum_with_another_are_one_linear_layer() {
    let mut model = Model::new(4);
    model.input("x", &[6, 5]).weight("w", &[5, 7]).weight("b", &[7]);
    model.layer("w", "op = 'constant'").layer("b", "op = 'constant'").layer("y", "op = 'matmul', inputs = ['x', 'w']");
    model.layer("out", "op = 'subtract', inputs = ['b', 'y']");
    assert_eq!(kinds(&model.assert_matches_reference()), ["conv 1x1"]);
}

#[test]
fn recurrent_layers_start_from_given_states_for_one_sequence_or_several() {
    let lstm = "op = 'lstm', inputs = ['x', 'hidden', 'cell'], output = 'sequence_and_cell'";
    for (gates, keys) in [(4, lstm), (3, "op = 'gru', inputs = ['x', 'hidden'], output = 'final'")] {
        for (input, hidden) in [(&[50, 3][..], &[4, 5][..]), (&[3, 50, 3], &[4, 3, 5]), (&[2, 1, 3], &[4, 5])] {
            let mut model = Model::new(7);
            model.input("x", input).input("hidden", hidden).input("cell", &[4, 1, 5]);
            model.recurrent_tensors("out", gates, [3, 5], [2, 2]).layer("out", keys).assert_matches_reference();
        }
    }
}

#[test]
fn long_reflections_and_large_upsamplings_keep_a_plan_small() {
    let mut signal = Model::new(5);
    signal.input("x", &[1, 100_000]).layer("out", "op = 'pad', padding = [[0, 0], [512, 2048]], mode = 'reflect'");
    let mut image = Model::new(6);
    image.input("x", &[1, 60, 60]).learnt("wide", "op = 'conv'", &[8, 1, 1, 1]);
    image.layer("up", "op = 'upsample', size = [120, 120]").learnt("out", "op = 'conv', padding = 1", &[1, 8, 3, 3]);
    for model in [signal, image] {
        assert!(model.assert_matches_reference().to_bytes().len() < 32 << 10);
    }
}

#[test]
fn mistakes_are_explained() {
    for (keys, words) in [
        ("'matmul', inputs = ['x', 'x']", "cannot be multiplied"),
        ("'einsum', equation = 'ii'", "each once"),
        ("'einsum', equation = 'ijk'", "does not fit"),
        ("'einsum', equation = 'ij->k'", "no input has"),
        ("'einsum', equation = 'ij,jk'", "has 1 inputs"),
        ("'group_norm', groups = 0", "divisor of its 4 channels"),
        ("'variance', axes = 0, correction = 4", "less than its 4 values"),
        ("'upsample', size = [8], scales = [0.0]", "not finite"),
        ("'upsample', size = [0]", "`out`"),
        ("'norm', axes = 0, order = nan", "finite"),
    ] {
        assert_refused(Model::new(0).input("x", &[4, 3]).layer("out", &format!("op = {keys}")).compile(), &[words]);
    }
    for (keys, words) in [("padding = 9", "leaves nothing"), ("stride = 5000", "strides"), ("groups = 3", "groups")] {
        let mut model = Model::new(0);
        model.input("x", &[4, 3]).weight("out.weight", &[4, 2, 3]);
        assert_refused(model.layer("out", &format!("op = 'conv_transpose', {keys}")).compile(), &[words]);
    }
}
