//! Models and plans past a limit are refused by name.

use corehum_compiler::{Options, compile, verified};
use corehum_engine::format::{Element, Step};
use corehum_engine::limits::WORK;
use corehum_engine::{Isa, Plan};
use corehum_tests::model::Model;

use crate::assert_refused;

#[test]
fn models_past_a_limit_are_refused() {
    let relu = r#"op = "relu""#;
    assert_refused(
        Model::new(0).input("x", &[1 << 13, 1 << 13]).layer("out", relu).compile(),
        &["values in a tensor", "33554432"],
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
        .layer("flat", r#"op = "flatten""#)
        .output("flat");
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
    assert_refused(load(|program| program.steps = vec![program.steps[0].clone(); 300_000]), &["steps"]);
    assert_refused(load(|program| program.steps = vec![program.steps[0].clone(); 250_000]), &["operations"]);
    assert_refused(load(|program| program.layers = vec![program.layers[0].clone(); 2000]), &["packed weights"]);

    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 32).unwrap();
    assert_refused(Plan::read_file(file.path()), &["file's size"]);
    let mut bytes = program.to_bytes();
    bytes[20..24].fill(0xff);
    assert_refused(Plan::from_bytes(&bytes), &["file's size"]);
}

#[test]
fn the_front_end_and_the_network_share_one_budget() {
    let description = r#"layers = [{ name = "conv", op = "conv" }]
        front_end = { rate = 100, window = 400000, stages = [{ op = "stft", length = 4096, hop = 4 }, { op = "spectrogram", last_bin = 15 }] }"#;
    let options = Options { description: Some(description.into()), ..Options::default() };
    let program = compile(Model::new(0).weight("conv.weight", &[1, 1, 1, 1]).file(), &options).unwrap();
    let work = |step: &Step| {
        let operator = &program.layers[step.layer].operator;
        operator.footprint().work(operator.cost(step.rows), step.rows)
    };
    let (front_end, last) = (work(&program.steps[0]), program.steps.last().unwrap());
    assert!((WORK.most / 4..WORK.most).contains(&front_end), "{front_end}");
    let mut heavier = program.clone();
    heavier.steps.extend(vec![last.clone(); ((WORK.most - front_end / 2) / work(last)) as usize]);
    assert_refused(Plan::from_program(heavier, Isa::best()), &["operations"]);
}

#[test]
fn too_many_classes_are_refused_and_the_same_values_under_another_name_are_not() {
    let model = |classes| Model::new(0).input("x", &[classes]).layer("out", r#"op = "relu""#).clone();
    assert_eq!(model(65_536).compile().unwrap().labels.names.len(), 65_536);
    assert_refused(model(65_537).compile(), &["classes is 65537", "another name"]);
    assert!(
        Model::new(0)
            .input("x", &[1, 65_537])
            .layer("out", r#"op = "relu""#)
            .compile()
            .unwrap()
            .labels
            .names
            .is_empty()
    );
    assert!(model(65_537).output("out").compile().unwrap().labels.names.is_empty());
}

#[test]
fn no_plan_is_written_that_is_too_large_to_read() {
    let mut program = Model::new(0).input("x", &[3]).layer("out", r#"op = "relu""#).compile().unwrap();
    let mut wordy = program.clone();
    wordy.layers[0].name = "x".repeat(16 << 20);
    assert_refused(verified(wordy), &["header"]);
    program.constants.push_pieces(Element::F32, 1 << 26, []);
    assert_refused(verified(program), &["plan file's size", "268435456"]);
}
