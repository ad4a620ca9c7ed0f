use corehum_engine::format::Program;

use crate::Scratch;

#[test]
fn a_sound_plan_passes_and_a_wrong_stage_is_named() {
    let scratch = Scratch::new();
    scratch.run("verify sum.plan").succeeds().prints("every stage agrees with the portable kernels");

    let mut program = Program::from_bytes(&scratch.read("sum.plan")).unwrap();
    program.self_check.as_mut().unwrap().expected.last_mut().unwrap().tolerance = -1.0;
    scratch.write("wrong.plan", program.to_bytes());
    scratch.run("verify wrong.plan").fails("`logits` is the first stage that disagrees").prints("DISAGREES");

    program.self_check = None;
    scratch.write("bare.plan", program.to_bytes());
    scratch.run("verify bare.plan").fails("carries no test signal");
}
