//! Int8 plans, with ranges learnt from examples, against the naive reference.

use std::ops::ControlFlow;

use corehum_compiler::{Options, Precision, compile, import, prepare, reference};
use corehum_engine::format::{Element, Program};
use corehum_engine::operators::{IntegerConvolution, Operator};
use corehum_engine::{Isa, Plan, Session};
use corehum_learn::{Error, Examples, LearntRanges, learn_ranges};
use corehum_tests::model::{Model, assert_close, uniform};
use corehum_tests::random_network::random_network;

use crate::assert_refused;
use crate::random::seeds;

fn learn(model: &Model, examples: Vec<Vec<Vec<f32>>>) -> Result<LearntRanges, Error> {
    let file = model.file();
    let compile = |options: &Options, isa| prepare(&file, options, isa);
    learn_ranges(&compile, &Options::default(), Examples::Tensors(examples), &mut |_| ControlFlow::Continue(()))
}

fn examples(model: &Model, count: usize) -> Vec<Vec<Vec<f32>>> {
    let (mut random, inputs) = (fastrand::Rng::with_seed(1), model.test_inputs());
    (0..count).map(|_| inputs.iter().map(|input| uniform(&mut random, input.len(), -2.0, 2.0)).collect()).collect()
}

fn in_int8(model: &Model, learnt: LearntRanges) -> Program {
    let options = Options { precision: Precision::Int8, ranges: Some(learnt.ranges), ..Options::default() };
    Program::from_bytes(&compile(model.file(), &options).unwrap().to_bytes()).unwrap()
}

/// Every way that a CPU may run `program`: as it likes, and wholly in integers.
fn plans(program: &Program) -> impl Iterator<Item = Plan> {
    let sets = Isa::available().flat_map(|isa| [isa, isa.always_in_integers()]);
    sets.map(|isa| Plan::from_program(program.clone(), isa).unwrap())
}

fn assert_near_reference(model: &Model, program: &Program, inputs: &[Vec<f32>], tolerance: f64) {
    let expected = reference::evaluate(&import(model.file(), &Options::default()).unwrap(), inputs);
    for plan in plans(program) {
        for ((tensor, found), expected) in Session::new(&plan).forward(inputs).unwrap().iter().zip(&expected) {
            let what = format_args!("`{}` on {} of\n{}", tensor.name, plan.isa(), model.description());
            assert_close(found, expected, tolerance, what);
        }
    }
}

fn int8_layers(program: &Program) -> Vec<String> {
    let summary = Plan::from_program(program.clone(), Isa::PORTABLE).unwrap().summary();
    summary.into_iter().filter(|layer| layer.int8).map(|layer| format!("{}: {}", layer.name, layer.kernel)).collect()
}

/// A convolution, a depthwise one, an LSTM and a linear layer.
fn mixed() -> Model {
    let mut model = Model::new(5);
    model.input("x", &[24, 30]).learnt("wide", "op = \"conv\", padding = 1, stride = 2", &[32, 24, 3]);
    model.layer("relu", "op = \"relu\"").learnt("thin", "op = \"conv\", padding = 1", &[32, 1, 3]);
    model.layer("steps", "op = \"transpose\", axes = [1, 0]");
    model.lstm_tensors("lstm", 32, 24, 1, 1).layer("lstm", "op = \"lstm\", output = \"final\"");
    model.learnt("last", "op = \"linear\"", &[40, 24]);
    model
}

fn linear() -> Model {
    let mut model = Model::new(0);
    model.input("x", &[64]).learnt("a", "op = \"linear\"", &[64, 64]);
    model
}

#[test]
fn each_layer_that_gains_is_int8_and_the_plan_verifies_everywhere() {
    let model = mixed();
    let program = in_int8(&model, learn(&model, examples(&model, 8)).unwrap());
    let expected = ["wide: int8 conv 3x1", "lstm.l0: int8 conv 1x1", "lstm.l0: int8 lstm", "last: int8 dense"];
    assert_eq!(int8_layers(&program), expected);
    assert_near_reference(&model, &program, &model.test_inputs(), 0.02);
    for plan in plans(&program) {
        assert!(plan.self_check().unwrap().unwrap().iter().all(|stage| stage.agrees()), "{}", plan.isa());
    }
}

#[test]
fn the_test_of_an_int8_plan_notices_wrong_weights() {
    let model = mixed();
    let mut program = in_int8(&model, learn(&model, examples(&model, 8)).unwrap());
    let Operator::IntegerConvolution(last) = &mut program.layers.last_mut().unwrap().operator else { panic!() };
    last.convolution.weights.offset -= 1;
    assert!(!Plan::from_program(program, Isa::best()).unwrap().self_check().unwrap().unwrap()[0].agrees());
}

#[test]
fn random_networks_stay_near_the_reference() {
    let mut layers = 0;
    for model in seeds(60).map(|seed| random_network(seed, 5, 4_000)) {
        let Ok(learnt) = learn(&model, [examples(&model, 3), vec![model.test_inputs()]].concat()) else { continue };
        let program = in_int8(&model, learnt);
        layers += int8_layers(&program).len();
        assert_near_reference(&model, &program, &model.test_inputs(), 0.1);
    }
    assert!(layers >= 10, "only {layers} layers were int8");
}

#[test]
fn input_far_outside_the_ranges_does_not_saturate() {
    let model = linear();
    let program = in_int8(&model, learn(&model, examples(&model, 20)).unwrap());
    for gain in [3.0, -100.0, 1e12] {
        assert_near_reference(&model, &program, &[model.test_inputs()[0].iter().map(|x| x * gain).collect()], 0.02);
    }
}

#[test]
fn a_channel_that_the_examples_never_roused_still_counts() {
    let model = linear();
    let mut quiet = examples(&model, 20);
    quiet.iter_mut().for_each(|inputs| inputs[0][7] = 0.0);
    let (program, mut inputs) = (in_int8(&model, learn(&model, quiet).unwrap()), model.test_inputs());
    inputs[0][7] = 4.0;
    assert_near_reference(&model, &program, &inputs, 0.1);
}

/// `a` takes small differences between inputs that swing widely together, which eight bits cannot hold.
fn differencing() -> (Model, Vec<Vec<Vec<f32>>>) {
    let mut model = linear();
    model.tensors.get_mut("a.weight").unwrap().1.chunks_mut(2).for_each(|pair| pair[1] = -pair[0]);
    let mut examples = examples(&model, 20);
    for (index, inputs) in examples.iter_mut().enumerate() {
        inputs[0].iter_mut().for_each(|value| *value += 100.0 * index as f32);
    }
    (model, examples)
}

#[test]
fn a_layer_that_int8_hurts_stays_f32_and_a_lost_model_is_refused() {
    let (mut model, examples) = differencing();
    assert_refused(learn(&model, examples.clone()), &["lose this model", "off by"]);
    model.layer("relu", "op = \"relu\"").learnt("b", "op = \"linear\"", &[32, 64]);
    let learnt = learn(&model, examples.clone()).unwrap();
    assert_eq!(learnt.spared, ["a"]);
    let program = in_int8(&model, learnt);
    assert_eq!(int8_layers(&program), ["b: int8 dense"]);
    assert_near_reference(&model, &program, &examples[9], 0.02);
}

#[test]
fn a_model_file_carries_its_ranges() {
    let (model, int8) = (mixed(), Options { precision: Precision::Int8, ..Options::default() });
    assert_refused(compile(model.file(), &int8), &["--recordings"]);
    let learnt = learn(&model, examples(&model, 4)).unwrap();
    let file = learnt.stored_in(&learnt.stored_in(&model.file()).unwrap()).unwrap();
    assert!((0..16).all(|_| learnt.stored_in(&model.file()).unwrap() == file));
    assert_eq!(compile(&file, &int8).unwrap().to_bytes(), in_int8(&model, learnt).to_bytes());
    assert_eq!(compile(&file, &Options::default()).unwrap().to_bytes(), model.compile().unwrap().to_bytes());
}

#[test]
fn a_damaged_int8_layer_is_refused() {
    let model = linear();
    let program = in_int8(&model, learn(&model, examples(&model, 4)).unwrap());
    let changes: [fn(&mut IntegerConvolution); 6] = [
        |layer| layer.convolution.weights.element = Element::F32,
        |layer| layer.convolution.weights.offset = usize::MAX / 4,
        |layer| layer.convolution.bias.element = Element::I8,
        |layer| layer.quantisation.scales.len -= 1,
        |layer| layer.quantisation.steps = layer.quantisation.zeros,
        |layer| layer.quantisation.zeros = layer.quantisation.steps,
    ];
    for (index, change) in changes.into_iter().enumerate() {
        let mut program = program.clone();
        let Operator::IntegerConvolution(layer) = &mut program.layers[0].operator else { panic!() };
        change(layer);
        assert!(Plan::from_program(program, Isa::best()).is_err(), "change {index}");
    }
}
