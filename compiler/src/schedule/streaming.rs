//! Choosing the buffers that never exist whole, and hold only the rows that are still needed.

use corehum_engine::format::Operation;

use super::lanes::Sections;
use crate::lower::{BufferId, Job, Lowered};

/// Floats that a band should read or write: a good part of L1, and enough to dwarf the cost of a call.
const BAND_FLOATS: usize = 10 * 1024;
/// Pixels that a band should cover at least, so that each packed weight is used many times.
const BAND_PIXELS: usize = 48;
/// Floats of rows and weights that one chain may cycle through: half of a Pi 4's L2.
const CHAIN_FLOATS: usize = 128 * 1024;

/// The most rows of `job` to compute in one call.
pub fn band_rows(lowered: &Lowered<'_>, job: &Job) -> usize {
    let shape = &lowered.kernels[job.kernel].shape;
    let grids = || shape.grids().into_iter().flatten();
    let row_floats = grids().map(|grid| grid.width * grid.channels.count()).max().unwrap_or(1);
    let width = grids().map(|grid| grid.width).max().unwrap_or(1);
    // Powers of two divide each other, so a reader's band takes whole bands of its writer.
    let rows = (BAND_FLOATS / row_floats + 1).next_power_of_two() / 2;
    rows.max(BAND_PIXELS.div_ceil(width).next_power_of_two()).next_multiple_of(shape.preferred_rows())
}

/// For each buffer, whether it is streamed.
pub fn choose(lowered: &Lowered<'_>, sections: &Sections) -> Vec<bool> {
    let mut users = vec![Vec::new(); lowered.buffers.len()];
    for (index, job) in lowered.jobs.iter().enumerate() {
        job.places
            .iter()
            .enumerate()
            .for_each(|(operand, place)| place.iter().for_each(|place| users[place.buffer].push((index, operand))));
    }
    lowered.inputs.iter().chain(&lowered.outputs).for_each(|port| users[port.place.buffer].clear());
    let mut calls = vec![0; lowered.kernels.len()];
    lowered.jobs.iter().for_each(|job| calls[job.kernel] += 1);

    let floats = |buffer: BufferId| lowered.buffers[buffer].padded_rows() * lowered.buffers[buffer].row_stride();
    let mut streamed = vec![false; users.len()];
    let mut chain: Vec<(BufferId, usize)> = Vec::new();
    let mut in_order: Vec<_> = (0..users.len()).filter(|&buffer| !users[buffer].is_empty()).collect();
    in_order.sort_by_key(|&buffer| users[buffer][0]);
    for buffer in in_order {
        let users = &users[buffer];
        let in_one_section = sections.iter().any(|section| users.iter().all(|(job, _)| section.contains(job)));
        // An LSTM's kernels are already cut into chunks, which may run backwards.
        let row_by_row = |&(job, operand): &(usize, usize)| {
            calls[lowered.jobs[job].kernel] == 1 && goes_by_rows(lowered, &lowered.jobs[job], operand)
        };
        if !in_one_section || !users.iter().all(row_by_row) {
            continue;
        }
        let shape = |job: usize| &lowered.kernels[lowered.jobs[job].kernel].shape;
        let rows = users
            .iter()
            .map(|&(job, operand)| shape(job).rows_touched(band_rows(lowered, &lowered.jobs[job]))[operand]);
        let window = rows.max().unwrap_or(0).saturating_mul(lowered.buffers[buffer].row_stride());
        let weights: usize =
            users.iter().filter(|&&(_, operand)| operand > 0).map(|&(job, _)| shape(job).parameter_counts().0).sum();
        // Every band reads the weights again, which must not cost more than the rows that streaming keeps in cache.
        if floats(buffer) <= 2 * window.max(BAND_FLOATS) || floats(buffer) <= 2 * weights {
            continue;
        }
        let continues = |&(last, _): &(BufferId, usize)| {
            users.iter().any(|&(job, _)| lowered.jobs[job].buffers().any(|other| other == last))
        };
        if !chain.iter().any(continues) {
            chain.clear();
        }
        streamed[buffer] = true;
        chain.push((buffer, window.max(BAND_FLOATS) + weights));
        while chain.len() > 1 && chain.iter().map(|(_, cost)| cost).sum::<usize>() > CHAIN_FLOATS {
            // Cutting at the smallest buffer puts the least back into memory.
            let cut = (0..chain.len()).rev().min_by_key(|&link| floats(chain[link].0)).unwrap_or(0);
            streamed[chain[cut].0] = false;
            chain.drain(..=cut);
        }
    }
    streamed
}

/// Whether the rows of a job's operand are the rows of its buffer, and a written one covers them all.
fn goes_by_rows(lowered: &Lowered<'_>, job: &Job, operand: usize) -> bool {
    let shape = &lowered.kernels[job.kernel].shape;
    let (Some(place), Some(grid)) = (job.places[operand], shape.grids()[operand]) else { return false };
    let buffer = &lowered.buffers[place.buffer];
    let within_rows =
        grid.row_stride == buffer.row_stride() && place.offset % grid.row_stride + grid.row_span() <= grid.row_stride;
    let is_stateless = !matches!(shape.operation, Operation::Fill(_) | Operation::Lstm { .. });
    within_rows && is_stateless && (operand > 0 || job.rows == buffer.size[0])
}
