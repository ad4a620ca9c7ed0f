//! Damaged plans and descriptions: the quick, seeded form of the fuzzers in `fuzz/`.

use corehum_engine::format::{Branches, Element, Program, Step, VERSION};
use corehum_engine::operators::{Convolution, Operator, Pool, Stencil};
use corehum_engine::{Isa, Plan};
use corehum_tests::hostile::{
    constant_bytes, exercise_description, exercise_plan, plan_file, victim, with_other_numbers,
};
use corehum_tests::model::Model;

use crate::random::seeds;
use crate::{assert_refused, read};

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
    assert_refused(Plan::from_bytes(&[&file[..8], &[3], &file[9..]].concat()), &["version 3"]);
    assert_refused(Plan::from_bytes(b"RIFF"), &["not a corehum plan"]);
}

#[test]
fn the_verifier_names_what_is_wrong() {
    let load = |change: fn(&mut Program, usize)| {
        let mut program = program();
        let conv =
            program.steps.iter().position(|step| program.layers[step.layer].operator.kind() == "conv 3x3").unwrap();
        change(&mut program, conv);
        Plan::from_program(program, Isa::best())
    };
    assert_refused(
        load(|program, conv| program.steps[conv].offsets[0] = program.arena_len - 1),
        &["`conv`", "`output`", "outside the arena"],
    );
    assert_refused(
        load(|program, conv| program.steps[conv].offsets[0] = program.steps[conv].offsets[1]),
        &["writes over its `input`"],
    );
    assert_refused(load(|program, conv| program.steps[conv].layer = 99), &["names no layer"]);
    assert_refused(load(|program, conv| program.steps[conv].offsets.push(0)), &["one offset for each"]);
    assert_refused(load(|program, _| convolution(program).output.width += 1), &["do not suit"]);
    assert_refused(load(|program, _| convolution(program).input.element = Element::F16), &["`input` is not f32"]);
    assert_refused(load(|program, _| convolution(program).bias.len = 0), &["number of weights"]);
    assert_refused(load(|program, _| program.constants = Default::default()), &["outside the file"]);
    assert_refused(load(|program, _| program.outputs[0].offset = usize::MAX), &["`logits`"]);
    assert_refused(load(|program, _| program.labels.names = vec!["one".into()]), &["labels"]);
}

fn convolution(program: &mut Program) -> &mut Convolution {
    let found = program
        .layers
        .iter_mut()
        .find_map(|layer| if let Operator::Convolution(conv) = &mut layer.operator { Some(conv) } else { None });
    found.unwrap()
}

#[test]
fn a_step_may_read_only_what_was_written() {
    let sound = program();
    let is_before_the_convolution = |step: &&Step| sound.layers[step.layer].operator.kind() != "conv 3x3";
    let preparing = sound.steps.iter().take_while(is_before_the_convolution).count();
    assert!(preparing >= 5, "four borders and a copy");
    for dropped in 0..preparing {
        let mut program = sound.clone();
        program.steps.remove(dropped);
        assert_refused(Plan::from_program(program, Isa::best()), &["`conv` reads its `input` before it is written"]);
    }
    let mut program = sound.clone();
    program.outputs[0].offset = std::mem::replace(&mut program.arena_len, 1 << 12);
    assert_refused(Plan::from_program(program, Isa::best()), &["no step computes all of `logits`"]);
}

#[test]
fn one_branch_may_not_read_what_the_other_writes() {
    let sound = Program::from_bytes(&read("tests/fixtures/stored/v1-lightdd.plan")).unwrap();
    let steps = sound.network_steps().len();
    let load = |side_steps| {
        let branches = Some(Branches { side_steps, main_steps: steps - side_steps });
        Plan::from_program(Program { branches, ..sound.clone() }, Isa::best())
    };
    load(steps).unwrap();
    assert_refused((1..steps).map(load).find(Result::is_err).unwrap(), &["before it is written"]);
}

/// Strips are convolved afresh, so a pool that is 1,000 rows high would run 1,000 times as long as its stated cost.
#[test]
fn the_rows_of_a_fused_pool_may_not_overlap() {
    let mut model = Model::new(0);
    model
        .input("x", &[1, 2000, 4])
        .learnt("conv", r#"op = "conv""#, &[2, 1, 1, 1])
        .layer("pool", r#"op = "max_pool", kernel = [2, 1]"#);
    for height in [10, 1000] {
        let mut program = model.compile().unwrap();
        convolution(&mut program).pool = Some(Pool::Max(Stencil { size: [height, 1], ..Stencil::POINT }));
        assert_refused(Plan::from_bytes(&program.to_bytes()), &["`conv`", "fused pool overlap"]);
    }
}

#[test]
fn version_1_plans_with_other_numbers_are_refused_or_run() {
    let (mut loaded, mut tried) = (0, 0);
    for name in ["images", "sequences", "cwt-cnn-f16"] {
        let (file, mut random) = (read(&format!("tests/fixtures/stored/v1-{name}.plan")), fastrand::Rng::with_seed(0));
        let (header, constants) = file[24..].split_at(u32::from_le_bytes(file[16..20].try_into().unwrap()) as usize);
        for _ in seeds(if name == "cwt-cnn-f16" { 10 } else { 150 }) {
            let changed = with_other_numbers(str::from_utf8(header).unwrap(), &mut random);
            (loaded, tried) =
                (loaded + usize::from(exercise_plan(&plan_file(1, changed.as_bytes(), constants))), tried + 1);
        }
    }
    assert!(loaded > tried / 10 && loaded < tried * 9 / 10, "{loaded} of {tried} loaded");
}

#[test]
fn plans_with_other_numbers_are_refused_or_run() {
    let (mut loaded, mut tried) = (0, 0);
    for seed in seeds(40) {
        let (program, mut random) = (victim(seed as u8).compile().unwrap(), fastrand::Rng::with_seed(seed));
        let (header, constants) = (serde_json::to_string(&program).unwrap(), constant_bytes(&program));
        assert!(exercise_plan(&plan_file(VERSION, header.as_bytes(), &constants)));
        for _ in 0..if seed % 16 == 0 { 5 } else { 60 } {
            tried += 1;
            loaded += usize::from(exercise_plan(&plan_file(
                VERSION,
                with_other_numbers(&header, &mut random).as_bytes(),
                &constants,
            )));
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
