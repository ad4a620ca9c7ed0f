//! Damaged plans and descriptions: the quick, seeded form of the fuzzers in `fuzz/`.

use corehum_engine::format::Program;
use corehum_engine::{Isa, Plan};
use corehum_tests::hostile::{
    constant_bytes, exercise_description, exercise_plan, plan_file, victim, with_other_numbers,
};
use corehum_tests::model::Model;

use crate::assert_refused;
use crate::random::seeds;

fn program() -> Program {
    Model::new(0).input("x", &[3, 4, 5]).learnt("conv", r#"op = "conv", padding = 1"#, &[2, 3, 3, 3]).compile().unwrap()
}

#[test]
fn any_flipped_bit_or_lost_tail_is_noticed() {
    let file = program().to_bytes();
    for position in 0..file.len() {
        let mut flipped = file.clone();
        flipped[position] ^= 1 << (position % 8);
        assert!(Plan::from_bytes(&flipped).is_err(), "byte {position}");
        assert!(Plan::from_bytes(&file[..position]).is_err(), "length {position}");
    }
    assert_refused(Plan::from_bytes(&file[..100]), &["cut short"]);
    assert_refused(Plan::from_bytes(&[&file[..8], &[2], &file[9..]].concat()), &["version 2"]);
    assert_refused(Plan::from_bytes(b"RIFF"), &["not a corehum plan"]);
}

#[test]
fn the_verifier_names_what_is_wrong() {
    let load = |change: fn(&mut Program, usize)| {
        let mut program = program();
        let conv =
            program.network.steps.iter().position(|step| program.network.layers[step.0].weights.is_some()).unwrap();
        change(&mut program, conv);
        Plan::from_program(program, Isa::best())
    };
    assert_refused(
        load(|program, conv| program.network.steps[conv].2[0] = program.arena_len - 1),
        &["`conv`", "outside the arena"],
    );
    assert_refused(
        load(|program, conv| program.network.steps[conv].2[0] = program.network.steps[conv].2[1]),
        &["writes over"],
    );
    assert_refused(load(|program, conv| program.network.steps[conv].0 = 99), &["names no layer"]);
    assert_refused(
        load(|program, conv| program.network.layers[program.network.steps[conv].0].shape.output.width += 1),
        &["do not suit"],
    );
    assert_refused(
        load(|program, conv| program.network.layers[program.network.steps[conv].0].bias = None),
        &["number of weights"],
    );
    assert_refused(load(|program, _| program.constants = Default::default()), &["outside the file"]);
    assert_refused(load(|program, _| program.network.outputs[0].offset = usize::MAX), &["`logits`"]);
    assert_refused(load(|program, _| program.labels.names = vec!["one".into()]), &["labels"]);
}

#[test]
fn plans_with_other_numbers_are_refused_or_run() {
    let (mut loaded, mut tried) = (0, 0);
    for seed in seeds(40) {
        let (program, mut random) = (victim(seed as u8).compile().unwrap(), fastrand::Rng::with_seed(seed));
        let (header, constants) = (serde_json::to_string(&program).unwrap(), constant_bytes(&program));
        assert!(exercise_plan(&plan_file(header.as_bytes(), &constants)));
        for _ in 0..if seed % 16 == 0 { 5 } else { 60 } {
            tried += 1;
            loaded +=
                usize::from(exercise_plan(&plan_file(with_other_numbers(&header, &mut random).as_bytes(), &constants)));
        }
    }
    assert!(loaded > tried / 10 && loaded < tried * 9 / 10, "{loaded} of {tried} loaded");
}

#[test]
fn descriptions_with_other_numbers_are_refused_or_run() {
    let (mut compiled, mut tried) = (0, 0);
    for seed in seeds(40).filter(|seed| seed % 16 != 0) {
        let (model, mut random) = (victim(seed as u8), fastrand::Rng::with_seed(seed));
        for _ in 0..30 {
            tried += 1;
            compiled += usize::from(exercise_description(
                &with_other_numbers(&model.description(), &mut random),
                &model.file(),
            ));
        }
    }
    assert!(compiled > tried / 50 && compiled < tried * 9 / 10, "{compiled} of {tried} compiled");
}
