//! From a graph to a program: addresses become arena offsets, and jobs become steps.

use std::collections::HashMap;

use corehum_engine::format::{Branches, Program, Step, Tensor};

use crate::error::Error;
use crate::front_end::Stages;
use crate::graph::{Graph, Node};
use crate::lower::{self, Lowered, Place, Port, Storing};
use crate::schedule::arena::{self, Lifetime};
use crate::schedule::{self, Schedule};

/// The program that computes `graph`, with no labels, screening or test yet.
pub fn program(mut graph: Graph, storing: Storing<'_>) -> Result<Program, Error> {
    let mut program = Program::default();
    let mut stages = graph.front_end.take();
    program.constants = stages.as_mut().map(|stages| std::mem::take(&mut stages.constants)).unwrap_or_default();
    let sites: Vec<_> = graph.nodes.iter().map(Node::site).collect();
    let mut lowered = lower::lower(&sites, &graph.outputs, storing, &mut program.constants)?;
    // The constants now hold the weights.
    drop(graph);

    let schedule = schedule::schedule(&mut lowered)?;
    let lifetimes = lifetimes(&lowered, &schedule);
    let offsets;
    (offsets, program.arena_len) = arena::lay_out(&lifetimes);
    let address = |place: &Place| offsets[place.buffer] + place.offset;
    let tensor =
        |port: &Port| Tensor { name: port.name.clone(), shape: port.shape.clone(), offset: address(&port.place) };
    let is_needed = |input: &&Port| stages.is_none() || *lifetimes[input.place.buffer].time.end() > 0;
    program.inputs = lowered.inputs.iter().filter(is_needed).map(tensor).collect();
    program.outputs = lowered.outputs.iter().map(tensor).collect();
    if let Some(stages) = stages {
        add_front_end(stages, lowered.inputs.iter().map(tensor).collect(), &mut program);
    }

    // Layers are listed as they first run.
    let mut listed = HashMap::new();
    for job in &schedule.steps {
        let layer = *listed.entry(job.layer).or_insert_with(|| {
            program.layers.push(lowered.layers[job.layer].layer.clone());
            program.layers.len() - 1
        });
        program.steps.push(Step { layer, rows: job.rows, offsets: job.places.iter().map(address).collect() });
    }
    let [side_steps, main_steps] = schedule.branch_steps;
    program.branches = (side_steps > 0).then_some(Branches { side_steps, main_steps });
    Ok(program)
}

/// Starts the program with the front end's steps. Its stages are the graph's inputs, which are now `placed`.
fn add_front_end(Stages { mut front_end, steps, .. }: Stages, placed: Vec<Tensor>, program: &mut Program) {
    for channel in 0..front_end.channels {
        let offset = |&stage: &usize| placed[stage].offset + channel * (placed[stage].size() / front_end.channels);
        for (layer, step) in steps.iter().enumerate() {
            program.steps.push(Step { layer, rows: step.rows, offsets: step.stages.iter().map(offset).collect() });
        }
    }
    program.layers.extend(steps.into_iter().map(|step| step.layer));
    (front_end.stages, front_end.steps) = (placed, program.steps.len());
    program.front_end = Some(front_end);
}

/// When each buffer is live. Time 0 is the front end, and the network's steps count from 1.
fn lifetimes(lowered: &Lowered, schedule: &Schedule) -> Vec<Lifetime> {
    let starts = lowered.inputs.iter().map(|input| (input.place.buffer, 0));
    let steps =
        schedule.steps.iter().zip(1..).flat_map(|(step, time)| step.buffers().map(move |buffer| (buffer, time)));
    let ends = lowered.outputs.iter().map(|output| (output.place.buffer, usize::MAX));
    let mut times = vec![None; lowered.buffers.len()];
    for (buffer, time) in starts.chain(steps).chain(ends) {
        times[buffer] = Some((times[buffer].map_or(time, |(first, _)| first), time));
    }
    let lifetime =
        |(time, &len): (Option<_>, _)| Lifetime { len, time: time.map_or(0..=0, |(first, last)| first..=last) };
    times.into_iter().zip(&schedule.buffer_lens).map(lifetime).collect()
}
