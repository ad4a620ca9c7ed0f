//! From a graph to the network of a plan: addresses become arena offsets, and weights become constants.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use corehum_engine::Isa;
use corehum_engine::format::{Constant, Constants, Lanes, Layer, Network, Operation, Precision, Program, Step, Tensor};
use corehum_kernels::network::dense_layout;
use corehum_kernels::signal::extremes;
use half::f16;

use crate::Error;
use crate::error::ensure;
use crate::graph::Graph;
use crate::lower::{self, Kernel, Lowered, Place, Port};
use crate::schedule::arena::{self, Lifetime};
use crate::schedule::{self, Schedule, lanes};

/// Fills in `program`'s network and arena, and places its front end's stages there.
pub fn network(graph: &Graph, precision: Precision, program: &mut Program) -> Result<(), Error> {
    let mut lowered = lower::lower(graph)?;
    let schedule = schedule::schedule(&mut lowered)?;
    let stages = program.front_end.as_mut().map_or(&mut [][..], |front_end| &mut front_end.tensors);

    // Each stage is an input of the graph, unless the graph is empty.
    let mut requests = lifetimes(&lowered, &schedule);
    let buffers: HashMap<_, _> = lowered.inputs.iter().map(|input| (&input.name, input.place.buffer)).collect();
    let mut buffer_of = |stage: &Tensor| {
        buffers.get(&stage.name).copied().unwrap_or_else(|| {
            requests.push(Lifetime { len: stage.size(), time: 0..=0 });
            requests.len() - 1
        })
    };
    let stage_buffers: Vec<_> = stages.iter().map(&mut buffer_of).collect();
    let (offsets, arena_len) = arena::lay_out(&requests);
    stages.iter_mut().zip(stage_buffers).for_each(|(stage, buffer)| stage.offset = offsets[buffer]);

    let address = |place: Place| offsets[place.buffer] + place.offset;
    let tensor =
        |port: &Port| Tensor { name: port.name.clone(), shape: port.shape.clone(), offset: address(port.place) };
    let is_needed = |input: &&Port| stages.is_empty() || *requests[input.place.buffer].time.end() > 0;
    let inputs = lowered.inputs.iter().filter(is_needed).map(tensor).collect();
    let mut network = Network { inputs, outputs: lowered.outputs.iter().map(tensor).collect(), ..Network::default() };

    // Layers are listed as they first run.
    let mut layer_of = BTreeMap::new();
    for step in &schedule.steps {
        let layer = *layer_of.entry(step.kernel).or_insert(network.layers.len());
        if layer == network.layers.len() {
            network.layers.push(store(&lowered.kernels[step.kernel], precision, &mut program.constants)?);
        }
        network.steps.push(Step(layer, step.rows, step.places.map(|place| place.map_or(0, address))));
    }
    let [side_steps, main_steps] = schedule.lane_steps;
    if side_steps > 0 {
        let (side, rest) = (&schedule.steps[..side_steps], &schedule.steps[side_steps + main_steps..]);
        let ranges = |runs: Vec<(Place, usize)>| {
            runs.into_iter().map(|(place, len)| address(place)..address(place) + len).collect()
        };
        let [imports, exports] = lanes::traffic(&lowered, side, rest, &schedule.buffer_lens).map(ranges);
        network.lanes = Some(Lanes { side_steps, main_steps, imports, exports });
    }
    (program.network, program.arena_len) = (network, arena_len);
    Ok(())
}

/// When each buffer is live. Time 0 is the front end, and the steps count from 1.
fn lifetimes(lowered: &Lowered<'_>, schedule: &Schedule) -> Vec<Lifetime> {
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

fn store(kernel: &Kernel<'_>, precision: Precision, constants: &mut Constants) -> Result<Layer, Error> {
    let Kernel { name, fused, shape, parameters } = kernel;
    let mut push = |values: &[f32], precision| -> Result<Option<Constant>, Error> {
        if values.is_empty() {
            return Ok(None);
        }
        let [low, high] = extremes(Isa::best(), values);
        let largest = high.max(-low);
        ensure!(largest.is_finite(), "layer `{name}`: its weights overflow once normalisation is folded into them");
        if precision == Precision::F32 {
            return Ok(Some(constants.push(values)));
        }
        let tensors = std::iter::once(name).chain(*fused).map(String::as_str).collect::<Vec<_>>().join("`, `");
        ensure!(
            f16::from_f32(largest).is_finite(),
            "layer `{name}`: a weight of {largest:e} (from `{tensors}`) overflows f16; expected at most 65504, or else --weights f32"
        );
        Ok(Some(constants.push_f16(&values.iter().map(|&value| f16::from_f32(value)).collect::<Vec<_>>())))
    };
    let weights: Cow<[f32]> = match shape.operation {
        Operation::Dense(_) => dense_layout(parameters.weights, parameters.bias.len()).into(),
        _ => parameters.weights.into(),
    };
    let weights = push(&weights, if parameters.may_be_half { precision } else { Precision::F32 })?;
    let bias = push(parameters.bias, Precision::F32)?;
    Ok(Layer { name: name.clone(), fused: fused.to_vec(), shape: shape.clone(), weights, bias })
}
