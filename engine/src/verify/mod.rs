//! The checks that a program passes before any of it is prepared or run.
//!
//! They know operators only through [`Operate`](crate::operators::Operate), so they hold for every operator alike.

mod dataflow;
mod overlap;
mod tensors;
mod written;

use std::fmt::Display;

use crate::constants::Element;
use crate::error::Error;
use crate::format::{Layer, Program, Step};
use crate::limits;
use crate::operators::{Channels, Footprint, Mode, State};

/// Checks `program` whole. Each limit is checked before the time or memory that it guards is spent.
pub fn verify(program: &Program) -> Result<(), Error> {
    limits::ARENA_BYTES.check(program.arena_len.saturating_mul(size_of::<f32>()))?;
    limits::LAYERS.check(program.layers.len())?;
    limits::STEPS.check(program.steps.len())?;
    tensors::verify(program)?;
    verify_sections(program)?;

    let (mut footprints, mut packed_floats) = (Vec::new(), 0_usize);
    for layer in &program.layers {
        let footprint = verify_layer(layer).map_err(|error| within(layer, error))?;
        packed_floats = packed_floats.saturating_add(footprint.packed_floats);
        limits::PACKED_BYTES.check(packed_floats.saturating_mul(size_of::<f32>()))?;
        footprints.push(footprint);
    }
    let mut work = 0_u64;
    for step in &program.steps {
        let layer = program.layers.get(step.layer).ok_or_else(|| Error::Invalid("a step names no layer".into()))?;
        work = work.saturating_add(footprints[step.layer].work(layer.operator.cost(step.rows), step.rows));
        limits::WORK.check(work)?;
    }
    let states: Vec<_> = program.layers.iter().map(|layer| layer.operator.state()).collect();
    for (index, step) in program.steps.iter().enumerate() {
        let window =
            program.front_end.as_ref().filter(|front_end| index < front_end.steps).map(|front_end| front_end.window);
        verify_step(step, &footprints[step.layer], states[step.layer], window, program.arena_len)
            .map_err(|error| within(&program.layers[step.layer], error))?;
    }
    dataflow::verify(program, &footprints)
}

/// Names the layer that made the plan invalid.
pub fn within(layer: &Layer, error: Error) -> Error {
    match error {
        Error::Invalid(problem) => Error::Invalid(format!("layer `{}`: {problem}", layer.name)),
        other => other,
    }
}

/// Checks that the front end and the branches lie within the steps and the arena.
fn verify_sections(program: &Program) -> Result<(), Error> {
    if let Some(front_end) = &program.front_end {
        limits::CHANNELS.check(front_end.channels)?;
        limits::WINDOW.check(front_end.window_len())?;
        let is_shared_out = front_end.channels > 0 && front_end.steps.is_multiple_of(front_end.channels);
        Error::require(is_shared_out, "the front end's channels do not share its steps equally")?;
        limits::STAGES.check(front_end.steps / front_end.channels)?;
        Error::require(front_end.rate > 0 && front_end.window > 0, "the front end's rate or window is zero")?;
        let audible = (0.0..=front_end.rate as f32 / 2.0).contains(&front_end.highest_frequency);
        Error::require(audible, "the front end's band reaches past half its rate")?;
        Error::require(front_end.steps <= program.steps.len(), "the front end has more steps than the plan")?;
    }
    let Some(branches) = &program.branches else { return Ok(()) };
    let steps_exist = branches.side_steps.saturating_add(branches.main_steps) <= program.network_steps().len();
    Error::require(steps_exist, "a branch reaches outside the plan")
}

fn verify_layer(layer: &Layer) -> Result<Footprint<'_>, Error> {
    layer.operator.check()?;
    let footprint = layer.operator.footprint();
    for access in &footprint.operands {
        let require = |holds, problem| require_of(access.name, holds, problem);
        access.operand.grid().check()?;
        require(access.operand.element == Element::F32, "is not f32")?;
        require(access.mode == Mode::Read || matches!(access.operand.channels, Channels::Run(_)), "is scattered")?;
    }
    Ok(footprint)
}

fn verify_step(
    step: &Step,
    footprint: &Footprint<'_>,
    state: State,
    window: Option<usize>,
    arena_len: usize,
) -> Result<(), Error> {
    Error::require(step.offsets.len() == footprint.operands.len(), "a step needs one offset for each operand")?;
    Error::require(step.rows == 1 || (step.rows > 1 && state != State::Whole), "a step has the wrong number of rows")?;
    Error::require(
        footprint.samples.is_none() || footprint.samples == window,
        "a step reads samples that it is not given",
    )?;
    let placed = || {
        footprint.operands.iter().zip(&step.offsets).map(|(access, &offset)| {
            (access, offset..offset.saturating_add(access.operand.span(access.reach.rows(step.rows))))
        })
    };
    for (access, range) in placed() {
        require_of(access.name, range.end <= arena_len, "reaches outside the arena")?;
    }
    for (index, (result, written)) in
        placed().enumerate().filter(|(_, (access, _))| matches!(access.mode, Mode::Write | Mode::Update))
    {
        for (_, (other, range)) in
            placed().enumerate().filter(|&(other, (access, _))| other != index && access.mode != Mode::Move)
        {
            let apart = !overlap::share_a_value((result.operand, &written), (other.operand, &range));
            require_of(result.name, apart, format_args!("writes over its `{}`", other.name))?;
        }
    }
    Ok(())
}

fn require_of(operand: &str, holds: bool, problem: impl Display) -> Result<(), Error> {
    Error::require(holds, format_args!("its `{operand}` {problem}"))
}
