//! Feeding damaged plans and descriptions to the loader and the compiler. Each function passes by not panicking.

use corehum_compiler::{Options, compile, compile_front_end};
use corehum_engine::format::{MAGIC, Program, Step};
use corehum_engine::{Isa, Plan, Session};
use fastrand::Rng;

use crate::footprints::assert_steps_keep_to_their_footprints;
use crate::model::Model;

/// Plans that are within the limits may still run for seconds, which would starve a search.
const QUICK_WORK: u64 = 20_000_000;
const QUICK_FLOATS: usize = 1 << 20;

/// A plan file with a correct checksum, so that only the verifier stands in its way.
pub fn plan_file(version: u32, header: &[u8], constants: &[u8]) -> Vec<u8> {
    let body = [header, constants].concat();
    let numbers = [version, crc32fast::hash(&body), header.len() as u32, constants.len() as u32];
    [&MAGIC, bytemuck::cast_slice(&numbers), &body].concat()
}

/// The part of `program`'s file that follows the header.
pub fn constant_bytes(program: &Program) -> Vec<u8> {
    let mut file = program.to_bytes();
    file.split_off(file.len() - program.constants.bytes())
}

/// Loads a plan file on every kernel set, and runs it in every way if it loads, also between guard pages. Returns
/// whether it did.
pub fn exercise_plan(file: &[u8]) -> bool {
    Program::from_bytes(file).is_ok_and(|program| exercise(&program))
}

/// Compiles `description` against the tensors of `model`, and runs the result. Returns whether it compiled.
pub fn exercise_description(description: &str, model: &[u8]) -> bool {
    let options = Options { description: Some(description.to_owned()), ..Options::default() };
    let programs: Vec<_> = [compile(model, &options), compile_front_end(description)].into_iter().flatten().collect();
    for program in &programs {
        assert!(exercise(program), "the compiler wrote a plan that does not load");
    }
    !programs.is_empty()
}

/// Compiles an ONNX file, and runs the result. Returns whether it compiled.
pub fn exercise_onnx(file: &[u8]) -> bool {
    let program = compile(file, &Options::default());
    program.inspect(|program| assert!(exercise(program), "the compiler wrote a plan that does not load")).is_ok()
}

fn exercise(program: &Program) -> bool {
    Isa::available().all(|isa| {
        let Ok(plan) = Plan::from_program(program.clone(), isa) else { return false };
        let work = |step: &Step| {
            let operator = &program.layers[step.layer].operator;
            operator.footprint().work(operator.cost(step.rows), step.rows)
        };
        if program.steps.iter().map(work).sum::<u64>() <= QUICK_WORK
            && plan.session_len().max(plan.window_len().unwrap_or(0)) <= QUICK_FLOATS
        {
            assert_steps_keep_to_their_footprints(program, isa);
            let wave = |len: usize| (0..len).map(|index| (index % 7) as f32 - 3.0).collect::<Vec<_>>();
            let mut session = Session::with_threads(&plan, 2).unwrap();
            session.forward(&plan.inputs().iter().map(|input| wave(input.size())).collect::<Vec<_>>()).unwrap();
            let samples = wave(plan.window_len().unwrap_or(0));
            _ = session.diagnose(&samples).map(|diagnosis| (diagnosis.label(), diagnosis.moved_bands().count()));
            _ = session.features(&samples).map(|stages| stages.iter().count());
            _ = plan.self_check();
        }
        true
    })
}

/// `text` with a few of its numbers changed, often to values at which arithmetic goes wrong.
pub fn with_other_numbers(text: &str, random: &mut Rng) -> String {
    const EDGES: [u64; 10] = [0, 1, 2, 17, 1 << 16, 1 << 24, 1 << 28, u32::MAX as u64, i64::MAX as u64, u64::MAX];
    let is_digit = |byte: &u8| byte.is_ascii_digit();
    let mut pieces: Vec<Vec<u8>> = text.as_bytes().chunk_by(|a, b| is_digit(a) == is_digit(b)).map(Vec::from).collect();
    let numbers: Vec<_> = (0..pieces.len()).filter(|&piece| is_digit(&pieces[piece][0])).collect();
    for _ in 0..random.usize(1..=2) {
        let Some(&piece) = random.choice(&numbers) else { break };
        let old: u64 = String::from_utf8_lossy(&pieces[piece]).parse().unwrap_or(0);
        let near = [old.wrapping_add(1), old.saturating_sub(1), old.saturating_mul(2), old / 2];
        let new = if random.bool() { random.choice(near) } else { random.choice(EDGES) };
        pieces[piece] = new.unwrap_or(0).to_string().into_bytes();
    }
    String::from_utf8_lossy(&pieces.concat()).into_owned()
}

/// The models whose plans and descriptions are damaged: small ones that between them use every operator.
pub fn victim(index: u8) -> Model {
    crate::random_network::random_network(index.into(), 8, if index.is_multiple_of(16) { 60_000 } else { 400 })
}
