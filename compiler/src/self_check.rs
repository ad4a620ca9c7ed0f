//! The test that a plan carries, from the model file's `corehum.test.*` tensors or else from the plan itself.
//!
//! `corehum.test.input.N` is the pattern of input `N`. `corehum.test.stage.NAME` and `corehum.test.output.NAME` are the
//! digests that it should give.

use std::collections::HashMap;

use corehum_engine::format::{LOGITS, Program};
use corehum_engine::operators::Operator;
use corehum_engine::operators::colour::Shading;
use corehum_engine::self_check::{
    DIGEST_LEN, Digests, Expected, Kind, PATTERN_LEN, Reference, SelfCheck, input_lengths, pattern,
};
use corehum_engine::{Isa, Plan};

use crate::array::largest_magnitude;
use crate::described::Tensors;
use crate::error::{Error, ensure};
use crate::lower::Precision;
use crate::options::Options;

const PREFIX: &str = "corehum.test.";
/// A plan with more multiply-adds than this is not run while it compiles, unless it would lose a test by that.
const MOST_TO_RECORD: u64 = 1_000_000_000;

/// The error allowed, as a share of a digest's largest value. Kernel sets differ by under a quarter of it.
const TOLERANCE: f32 = 1e-3;
/// The same for outputs after a coarser rounding: of weights to half precision, or of values to steps of colour.
const COARSE_TOLERANCE: f32 = 1e-2;
/// The same for an image in steps of colour, where the last bit can tip a pixel into the next step.
const STEPPED_TOLERANCE: f32 = 5e-2;
/// The same for outputs after int8 layers, which some CPUs run in integers and some in floats. It is added to a multiple
/// of the difference that this makes to the test.
const INT8_TOLERANCE: (f32, f32) = (1e-2, 4.0);
/// An output near zero is the sum of larger terms and keeps their errors, so it counts as at least this large.
const SMALLEST_OUTPUT: f32 = 0.1;

/// A test before its values become constants.
struct Test {
    reference: Reference,
    patterns: Vec<Vec<f32>>,
    digests: HashMap<(Kind, String), Vec<f32>>,
}

/// A model file's test tensors, by their names after the prefix.
#[derive(Default)]
pub struct StoredTest(HashMap<String, Vec<f32>>);

impl StoredTest {
    pub fn take(tensors: &mut Tensors<'_>) -> Result<Self, Error> {
        let names: Vec<_> = tensors.unused().filter(|name| name.starts_with(PREFIX)).map(String::from).collect();
        let mut stored = HashMap::new();
        for name in names {
            let array = tensors.take(&name)?;
            let count = array.values().len();
            ensure!(count <= PATTERN_LEN, "tensor `{name}` has {count} values; expected at most {PATTERN_LEN}");
            stored.insert(name[PREFIX.len()..].to_owned(), array.values().to_vec());
        }
        Ok(Self(stored))
    }
}

/// Gives the otherwise finished program its test.
pub fn attach(stored: StoredTest, options: &Options, program: &mut Program) -> Result<(), Error> {
    let is_int8 = options.precision == Precision::Int8;
    // What PyTorch gave is no test of a CPU once the weights have been rounded to eight bits.
    let test = match exported(stored, program) {
        _ if options.omit_test => None,
        Some(test) if !is_int8 => Some(test),
        _ if options.expose_layers => None,
        Some(_) => recorded(program, u64::MAX)?,
        None => recorded(program, MOST_TO_RECORD)?,
    };
    let Some(Test { reference, patterns, mut digests }) = test else { return Ok(()) };
    let weights_were_rounded = reference == Reference::Export && options.precision == Precision::F16;
    let rounding = if is_int8 { effect_of_integers(program, &patterns, &digests)? } else { 0.0 };
    let first_stepped = first_stepped_stage(program);

    let mut expected = Vec::new();
    for (index, (kind, name, _)) in in_order(program).into_iter().enumerate() {
        let Some(values) = digests.remove(&(kind, name.clone())) else { continue };
        let largest = largest_magnitude(&values);
        let is_stepped = first_stepped.is_some_and(|first| index >= first);
        let tolerance = match kind {
            Kind::Stage if is_stepped => STEPPED_TOLERANCE * largest,
            Kind::Stage => TOLERANCE * largest,
            Kind::Output if is_int8 => (INT8_TOLERANCE.0 + INT8_TOLERANCE.1 * rounding) * largest.max(SMALLEST_OUTPUT),
            Kind::Output if weights_were_rounded || is_stepped => COARSE_TOLERANCE * largest.max(SMALLEST_OUTPUT),
            Kind::Output => TOLERANCE * largest.max(SMALLEST_OUTPUT),
        };
        expected.push(Expected { name, kind, digest: program.constants.push(&values), tolerance });
    }
    let inputs = patterns.iter().map(|pattern| program.constants.push(pattern)).collect();
    program.self_check = Some(SelfCheck { reference, inputs, expected });
    Ok(())
}

/// The test in the model file, unless another description has replaced the one that it was made for.
fn exported(StoredTest(mut stored): StoredTest, program: &Program) -> Option<Test> {
    let inputs = 0..input_lengths(program).len();
    let patterns = inputs.map(|index| stored.remove(&format!("input.{index}"))).collect::<Option<_>>()?;
    let fitting = |(kind, name, size): (Kind, String, usize)| {
        let values = stored.remove(&format!("{}.{name}", if kind == Kind::Stage { "stage" } else { "output" }))?;
        (values.len() == size.min(DIGEST_LEN)).then_some(((kind, name), values))
    };
    let digests: HashMap<_, _> = in_order(program).into_iter().filter_map(fitting).collect();
    let reaches_the_network = digests.keys().any(|(kind, _)| *kind == Kind::Output);
    reaches_the_network.then_some(Test { reference: Reference::Export, patterns, digests })
}

/// What the portable kernels make of noise, which the other kernel sets can then be held to.
fn recorded(program: &Program, most_multiply_adds: u64) -> Result<Option<Test>, Error> {
    let plan = Plan::from_program(program.clone(), Isa::PORTABLE)?;
    if plan.summary().iter().map(|layer| layer.multiply_adds).sum::<u64>() > most_multiply_adds {
        return Ok(None);
    }
    let patterns: Vec<_> = input_lengths(program).into_iter().zip(0..).map(|(len, seed)| pattern(len, seed)).collect();
    // Weights that overflow on noise may still suit the model's real input.
    let finite = |digests: &Digests<'_>| digests.values().flatten().all(|value| value.is_finite());
    let Some(digests) = plan.digests(&patterns).ok().filter(finite) else { return Ok(None) };
    let digests = digests.into_iter().map(|((kind, name), values)| ((kind, name.to_owned()), values)).collect();
    Ok(Some(Test { reference: Reference::Compiler, patterns, digests }))
}

/// The most that running the int8 layers in integers changes an output's digest, as a share of its largest value.
fn effect_of_integers(
    program: &Program,
    patterns: &[Vec<f32>],
    in_floats: &HashMap<(Kind, String), Vec<f32>>,
) -> Result<f32, Error> {
    let plan = Plan::from_program(program.clone(), Isa::PORTABLE.always_in_integers())?;
    let effect = |((kind, name), values): ((Kind, &str), Vec<f32>)| {
        let before = &in_floats[&(kind, name.to_owned())];
        let change = values.iter().zip(before).map(|(after, before)| (after - before).abs()).fold(0.0, f32::max);
        change / largest_magnitude(before).max(SMALLEST_OUTPUT)
    };
    Ok(plan.digests(patterns)?.into_iter().map(effect).fold(0.0, f32::max))
}

/// The index of the first stage that paints values in steps of colour.
fn first_stepped_stage(program: &Program) -> Option<usize> {
    let is_stepped =
        |operator: &Operator| matches!(operator, Operator::Colour(colour) if colour.shading != Shading::Smooth);
    let layer = program.layers.iter().find(|layer| is_stepped(&layer.operator))?;
    program.stages().iter().position(|stage| stage.name == layer.name)
}

/// The kind, name and size of every stage and output, in the order that they are computed.
fn in_order(program: &Program) -> Vec<(Kind, String, usize)> {
    let stages = program.stages().iter().map(|stage| (Kind::Stage, stage));
    let outputs = program.outputs.iter().map(|output| (Kind::Output, output));
    let mut all: Vec<_> =
        stages.chain(outputs).map(|(kind, tensor)| (kind, tensor.name.clone(), tensor.size())).collect();
    // A plan lists its logits first.
    all.sort_by_key(|(kind, name, _)| *kind == Kind::Output && name == LOGITS);
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compile;

    fn read(path: &str) -> Vec<u8> {
        std::fs::read(std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)).unwrap()
    }

    const EXPORTED: &str = "bindings/python/tests/fixtures/exported.safetensors";

    #[test]
    fn an_exported_file_keeps_the_values_that_pytorch_gave() {
        let program = compile(read(EXPORTED), &Options::default()).unwrap();
        assert_eq!(program.self_check.unwrap().reference, Reference::Export);
    }

    #[test]
    fn models_agree_on_every_kernel_set_in_both_precisions() {
        for model in [EXPORTED, "weights/lightdd-bldc.safetensors", "weights/cwt-cnn-bldc.safetensors"].map(read) {
            for (precision, share) in [(Precision::F32, 0.25), (Precision::F16, 1.0)] {
                let program = compile(&model, &Options { precision, ..Options::default() }).unwrap();
                for isa in Isa::available() {
                    let plan = Plan::from_program(program.clone(), isa).unwrap();
                    let stages = plan.self_check().unwrap().unwrap();
                    assert_eq!(stages.len(), plan.stages().len() + plan.outputs().len());
                    for stage in stages {
                        assert!(stage.error <= share * stage.tolerance, "{stage:?} on {isa} in {precision:?}");
                    }
                }
            }
        }
    }

    #[test]
    fn a_test_that_does_not_fit_its_plan_is_an_error() {
        let program = compile(read(EXPORTED), &Options::default()).unwrap();
        let changes: [fn(&mut SelfCheck); 6] = [
            |check| check.inputs.clear(),
            |check| check.inputs[0].len = 0,
            |check| check.inputs[0].offset = usize::MAX,
            |check| check.expected.clear(),
            |check| check.expected[0].name.push('s'),
            |check| check.expected[0].digest.len -= 1,
        ];
        for (index, change) in changes.into_iter().enumerate() {
            let mut program = program.clone();
            change(program.self_check.as_mut().unwrap());
            assert!(Plan::from_program(program, Isa::best()).unwrap().self_check().is_err(), "change {index}");
        }
    }
}
