//! The checks that a network passes before it may run.

use std::fmt::Display;
use std::ops::Range;

use corehum_kernels::network::{self as kernels, Call};

use crate::format::{Grid, Lanes, Layer, Operation, Program, Step};
use crate::{Error, limits};

pub fn invalid(layer: &Layer, problem: impl Display) -> Error {
    Error::Invalid(format!("layer `{}`: {problem}", layer.name))
}

/// Checks each layer's shape and every limit that can be known before any weight is packed.
pub fn sizes(program: &Program) -> Result<(), Error> {
    let network = &program.network;
    limits::LAYERS.check(network.layers.len())?;
    limits::STEPS.check(network.steps.len())?;
    for layer in &network.layers {
        layer.shape.check().map_err(|problem| invalid(layer, problem))?;
    }
    limits::PACKED_BYTES
        .check(network.layers.iter().map(|layer| layer.shape.packed_bytes()).fold(0, u64::saturating_add))?;
    let mut work = 0_u64;
    for &Step(layer, rows, _) in &network.steps {
        let layer = network.layers.get(layer).ok_or_else(|| Error::Invalid("a step names no layer".into()))?;
        work = work.saturating_add(layer.shape.work(rows));
    }
    limits::WORK.check(work)
}

/// Checks that each step stays in the arena and does not write what it reads, and that the lanes are in order.
pub fn steps(program: &Program, prepared: &[kernels::Layer]) -> Result<(), Error> {
    let network = &program.network;
    for &Step(index, rows, offsets) in &network.steps {
        let layer = &network.layers[index];
        let (grids, ends) = (layer.shape.grids(), prepared[index].ends(Call { rows, offsets }));
        if rows == 0 || ends.into_iter().flatten().any(|end| end > program.arena_len) {
            return Err(invalid(layer, "a step is empty or reaches outside the arena"));
        }
        let [output, input, other] = std::array::from_fn(|operand| {
            grids[operand].zip(ends[operand]).map(|(grid, end)| (grid, offsets[operand]..end))
        });
        let clashes = |read| output.as_ref().is_some_and(|output| overlap(output, read));
        if layer.shape.operation != Operation::Slide && [input, other].iter().flatten().any(clashes) {
            return Err(invalid(layer, "a step writes over what it reads"));
        }
    }
    network.lanes.as_ref().map_or(Ok(()), |lanes| verify_lanes(lanes, program))
}

/// Whether two operands share a value. They may interleave, as the two halves of a concatenation do.
fn overlap((output, written): &(&Grid, Range<usize>), (input, read): &(&Grid, Range<usize>)) -> bool {
    if written.end <= read.start || read.end <= written.start {
        return false;
    }
    // All pixels of both start on multiples of this, so it is enough to compare channels within one period.
    let strides = [output.row_stride, output.pixel_stride, input.row_stride, input.pixel_stride];
    let period = strides.into_iter().fold(0, greatest_common_divisor);
    let period = if period == 0 { written.end.max(read.end) } else { period };
    let phase = read.start + period - written.start % period;
    input.channels.offsets().any(|offset| (phase + offset) % period < output.channels.count())
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

fn verify_lanes(lanes: &Lanes, program: &Program) -> Result<(), Error> {
    let steps_exist = lanes.side_steps.saturating_add(lanes.main_steps) <= program.network.steps.len();
    let fit = |ranges: &[Range<usize>]| {
        ranges.iter().all(|range| range.start <= range.end && range.end <= program.arena_len)
            && ranges.iter().map(|range| range.len() as u64).sum::<u64>() <= program.arena_len as u64
    };
    Error::require(steps_exist && fit(&lanes.imports) && fit(&lanes.exports), "a lane reaches outside the plan")
}
