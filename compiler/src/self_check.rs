//! The test that a plan carries, from the model file's `corehum.test.*` tensors or else from the plan itself.
//!
//! `corehum.test.input.N` is the pattern of input `N`. `corehum.test.stage.NAME` and `corehum.test.output.NAME` are the
//! digests that it should give.

use std::collections::HashMap;

use corehum_engine::format::{LOGITS, Precision, Program};
use corehum_engine::self_check::{
    DIGEST_LEN, Digests, Expected, Kind, PATTERN_LEN, Reference, SelfCheck, input_lengths, pattern,
};
use corehum_engine::{Isa, Plan};

use crate::error::ensure;
use crate::tensors::Tensors;
use crate::{Error, Options};

const PREFIX: &str = "corehum.test.";
/// A plan with more multiply-adds than this is not run while it compiles.
const MOST_TO_RECORD: u64 = 1_000_000_000;

/// The error allowed, as a share of a digest's largest value. Kernel sets differ by under a tenth of it.
const TOLERANCE: f32 = 1e-3;
/// The same, for outputs that were computed from single-precision weights and are replayed with half.
const HALF_TOLERANCE: f32 = 1e-2;
/// An output near zero is the sum of larger terms and keeps their errors, so it counts as at least this large.
const SMALLEST_OUTPUT: f32 = 0.1;

/// A test before its values become constants.
struct Test {
    reference: Reference,
    patterns: Vec<Vec<f32>>,
    digests: HashMap<(Kind, String), Vec<f32>>,
}

/// Gives the otherwise finished program its test.
pub fn attach(tensors: &mut Tensors<'_>, options: &Options, program: &mut Program) -> Result<(), Error> {
    let test = match exported(tensors, program)? {
        None if !options.expose_layers => recorded(program)?,
        test => test,
    };
    let Some(Test { reference, patterns, mut digests }) = test else { return Ok(()) };
    let weights_were_rounded = reference == Reference::Export && options.precision == Precision::F16;

    let mut expected = Vec::new();
    for (kind, name, _) in in_order(program) {
        let Some(values) = digests.remove(&(kind, name.clone())) else { continue };
        let largest = values.iter().fold(0.0_f32, |largest, value| largest.max(value.abs()));
        let tolerance = match kind {
            Kind::Stage => TOLERANCE * largest,
            Kind::Output if weights_were_rounded => HALF_TOLERANCE * largest.max(SMALLEST_OUTPUT),
            Kind::Output => TOLERANCE * largest.max(SMALLEST_OUTPUT),
        };
        expected.push(Expected { name, kind, digest: program.constants.push(&values), tolerance });
    }
    let inputs = patterns.iter().map(|pattern| program.constants.push(pattern)).collect();
    program.self_check = Some(SelfCheck { reference, inputs, expected });
    Ok(())
}

/// The test in the model file, unless another description has replaced the one that it was made for.
fn exported(tensors: &mut Tensors<'_>, program: &Program) -> Result<Option<Test>, Error> {
    let names: Vec<_> = tensors.unused().filter(|name| name.starts_with(PREFIX)).map(String::from).collect();
    let mut stored = HashMap::new();
    for name in names {
        let values = tensors.take(&name)?.values;
        ensure!(
            values.len() <= PATTERN_LEN,
            "tensor `{name}` has {} values; expected at most {PATTERN_LEN}",
            values.len()
        );
        stored.insert(name[PREFIX.len()..].to_owned(), values);
    }

    let inputs = 0..input_lengths(program).len();
    let Some(patterns) = inputs.map(|index| stored.remove(&format!("input.{index}"))).collect() else {
        return Ok(None);
    };
    let fitting = |(kind, name, size): (Kind, String, usize)| {
        let values = stored.remove(&format!("{}.{name}", if kind == Kind::Stage { "stage" } else { "output" }))?;
        (values.len() == size.min(DIGEST_LEN)).then_some(((kind, name), values))
    };
    let digests: HashMap<_, _> = in_order(program).into_iter().filter_map(fitting).collect();
    let reaches_the_network = digests.keys().any(|(kind, _)| *kind == Kind::Output);
    Ok(reaches_the_network.then_some(Test { reference: Reference::Export, patterns, digests }))
}

/// What the portable kernels make of noise, which the other kernel sets can then be held to.
fn recorded(program: &Program) -> Result<Option<Test>, Error> {
    let plan = Plan::from_program(program.clone(), Isa::PORTABLE)?;
    if plan.summary().iter().map(|layer| layer.multiply_adds).sum::<u64>() > MOST_TO_RECORD {
        return Ok(None);
    }
    let patterns: Vec<_> = input_lengths(program).into_iter().zip(0..).map(|(len, seed)| pattern(len, seed)).collect();
    // Weights that overflow on noise may still suit the model's real input.
    let finite = |digests: &Digests<'_>| digests.values().flatten().all(|value| value.is_finite());
    let Some(digests) = plan.digests(&patterns).ok().filter(finite) else { return Ok(None) };
    let digests = digests.into_iter().map(|((kind, name), values)| ((kind, name.to_owned()), values)).collect();
    Ok(Some(Test { reference: Reference::Compiler, patterns, digests }))
}

/// The kind, name and size of every stage and output, in the order that they are computed.
fn in_order(program: &Program) -> Vec<(Kind, String, usize)> {
    let stages = program.front_end.iter().flat_map(|front_end| &front_end.tensors).map(|stage| (Kind::Stage, stage));
    let outputs = program.network.outputs.iter().map(|output| (Kind::Output, output));
    let mut all: Vec<_> =
        stages.chain(outputs).map(|(kind, tensor)| (kind, tensor.name.clone(), tensor.size())).collect();
    // A plan lists its logits first.
    all.sort_by_key(|(kind, name, _)| *kind == Kind::Output && name == LOGITS);
    all
}
