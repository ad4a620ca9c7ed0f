//! Models and plans past a limit are refused by name.

use corehum_engine::{Isa, Plan};
use corehum_tests::model::Model;

use crate::assert_refused;

#[test]
fn models_past_a_limit_are_refused() {
    let relu = r#"op = "relu""#;
    assert_refused(
        Model::new(0).input("x", &[1 << 13, 1 << 12]).layer("out", relu).compile(),
        &["values in a tensor", "16777216"],
    );

    let mut deep = Model::new(0);
    (0..4097).for_each(|layer| _ = deep.layer(&layer.to_string(), relu));
    assert_refused(deep.input("x", &[1]).compile(), &["layers", "4096"]);

    let mut heavy = Model::new(0);
    heavy.input("x", &[1, 4000, 4000]).learnt("conv", r#"op = "conv""#, &[1, 1, 40, 40]);
    assert_refused(heavy.compile(), &["`conv`", "operations"]);

    let mut wide = Model::new(0);
    (0..5).for_each(|layer| _ = wide.layer(&layer.to_string(), relu).output(&layer.to_string()));
    assert_refused(wide.input("x", &[1 << 24]).compile(), &["arena"]);

    let mut scattered = Model::new(0);
    scattered
        .input("x", &[4096, 4096])
        .layer("turned", r#"op = "transpose", axes = [1, 0]"#)
        .layer("flat", r#"op = "flatten""#);
    assert_refused(scattered.compile(), &["`flat`", "addresses"]);
}

#[test]
fn plans_past_a_limit_are_refused() {
    let mut model = Model::new(0);
    let program = model.input("x", &[300]).learnt("fc", r#"op = "linear""#, &[300, 300]).compile().unwrap();
    let load = |change: fn(&mut corehum_engine::format::Program)| {
        let mut program = program.clone();
        change(&mut program);
        Plan::from_program(program, Isa::best())
    };
    assert_refused(load(|program| program.arena_len = usize::MAX), &["arena"]);
    assert_refused(load(|program| program.network.steps = vec![program.network.steps[0]; 300_000]), &["steps"]);
    assert_refused(load(|program| program.network.steps = vec![program.network.steps[0]; 250_000]), &["operations"]);
    assert_refused(
        load(|program| program.network.layers = vec![program.network.layers[0].clone(); 2000]),
        &["packed weights"],
    );

    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 32).unwrap();
    assert_refused(Plan::read_file(file.path()), &["file's size"]);
    let mut bytes = program.to_bytes();
    bytes[20..24].fill(0xff);
    assert_refused(Plan::from_bytes(&bytes), &["file's size"]);
}
