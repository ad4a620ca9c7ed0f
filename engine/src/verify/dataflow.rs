//! Checking that each step reads only what was written, so that no result depends on an earlier window.

use std::ops::Range;

use super::written::Written;
use crate::error::Error;
use crate::format::{LOGITS, Program, Tensor};
use crate::operators::{Footprint, Mode};

/// Follows the front end from an empty arena, and the network from its inputs alone, on one thread and on two.
///
/// The steps must already be known to lie in the arena. `footprints` has one for each layer.
pub fn verify(program: &Program, footprints: &[Footprint<'_>]) -> Result<(), Error> {
    let follow = |steps, written: &mut Written| follow(program, footprints, steps, written);
    let nothing = Written::nothing(program.arena_len);

    let mut features = nothing.clone();
    follow(program.front_end_steps(), &mut features)?;
    require_computed(program.stages().iter(), &features)?;

    let mut inputs = nothing;
    program.inputs.iter().for_each(|input| inputs.insert(input.range()));
    let outputs =
        || program.outputs.iter().filter(|output| output.name != LOGITS || !program.screening.writes_logits());
    let mut alone = inputs.clone();
    follow(program.network_steps(), &mut alone)?;
    require_computed(outputs(), &alone)?;

    if program.branches.is_some() {
        // The side branch came first above, so only the main one could still lean on the other.
        let [_, main, _] = program.branch_steps();
        follow(main, &mut inputs)?;
    }
    Ok(())
}

fn follow(
    program: &Program,
    footprints: &[Footprint<'_>],
    steps: Range<usize>,
    written: &mut Written,
) -> Result<(), Error> {
    for step in &program.steps[steps] {
        let operands = || footprints[step.layer].operands.iter().zip(step.offsets.iter().copied());
        let mut moved = None;
        for (access, offset) in operands() {
            let rows = access.reach.rows(step.rows);
            match access.mode {
                Mode::Read | Mode::Update => Error::require(
                    written.holds_operand(access.operand, offset, rows),
                    format_args!(
                        "layer `{}` reads its `{}` before it is written",
                        program.layers[step.layer].name, access.name
                    ),
                )?,
                Mode::Move => moved = Some(offset..offset + access.operand.span(rows)),
                Mode::Write => {}
            }
        }
        match moved {
            Some(source) => written.shift(source, step.offsets[0]),
            None => operands().filter(|(access, _)| access.mode == Mode::Write).for_each(|(access, offset)| {
                written.insert_operand(access.operand, offset, access.reach.rows(step.rows));
            }),
        }
    }
    Ok(())
}

fn require_computed<'a>(mut tensors: impl Iterator<Item = &'a Tensor>, written: &Written) -> Result<(), Error> {
    tensors.try_for_each(|tensor| {
        Error::require(written.holds(tensor.range()), format_args!("no step computes all of `{}`", tensor.name))
    })
}
