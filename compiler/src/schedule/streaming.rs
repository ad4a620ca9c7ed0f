//! Choosing the buffers that never exist whole, and hold only the rows that are still needed.

use corehum_engine::operators::{Mode, State};

use super::branches::Sections;
use crate::lower::{BufferId, Job, Lowered};

/// Floats that a band should read or write: a good part of L1, and enough to dwarf the cost of a call.
const BAND_FLOATS: usize = 10 * 1024;
/// Pixels that a band should cover at least, so that each packed weight is used many times.
const BAND_PIXELS: usize = 48;
/// Floats of rows and weights that one chain may cycle through: half of a Pi 4's L2.
const CHAIN_FLOATS: usize = 128 * 1024;

/// The most rows of `job` to compute in one call.
pub fn band_rows(lowered: &Lowered, job: &Job) -> usize {
    let operands = lowered.operands(job);
    let row_floats = operands.iter().map(|access| access.operand.values(1) as usize).max().unwrap_or(1);
    let width = operands.iter().map(|access| access.operand.width).max().unwrap_or(1);
    // Powers of two divide each other, so a reader's band takes whole bands of its writer.
    let rows = (BAND_FLOATS / row_floats + 1).next_power_of_two() / 2;
    rows.max(BAND_PIXELS.div_ceil(width).next_power_of_two()).next_multiple_of(preferred_rows(lowered, job))
}

/// A band of `job` should have a multiple of this many rows.
pub fn preferred_rows(lowered: &Lowered, job: &Job) -> usize {
    match lowered.layers[job.layer].state {
        State::Independent(rows) => rows,
        State::Carried | State::Whole => job.rows,
    }
}

/// For each buffer, whether it is streamed.
pub fn choose(lowered: &Lowered, sections: &Sections) -> Vec<bool> {
    let mut users = vec![Vec::new(); lowered.buffers.len()];
    for (index, job) in lowered.jobs.iter().enumerate() {
        job.buffers().enumerate().for_each(|(operand, buffer)| users[buffer].push((index, operand)));
    }
    lowered.inputs.iter().chain(&lowered.outputs).for_each(|port| users[port.place.buffer].clear());
    let mut calls = vec![0; lowered.layers.len()];
    lowered.jobs.iter().for_each(|job| calls[job.layer] += 1);

    let floats = |buffer: BufferId| lowered.buffers[buffer].padded_rows() * lowered.buffers[buffer].row_stride();
    let mut streamed = vec![false; users.len()];
    let mut chain: Vec<(BufferId, usize)> = Vec::new();
    let mut in_order: Vec<_> = (0..users.len()).filter(|&buffer| !users[buffer].is_empty()).collect();
    in_order.sort_by_key(|&buffer| users[buffer][0]);
    for buffer in in_order {
        let users = &users[buffer];
        let in_one_section = sections.iter().any(|section| users.iter().all(|(job, _)| section.contains(job)));
        // A layer with several jobs is already cut into chunks, which may run backwards.
        let row_by_row = |&(job, operand): &(usize, usize)| {
            calls[lowered.jobs[job].layer] == 1 && goes_by_rows(lowered, &lowered.jobs[job], operand)
        };
        if !in_one_section || !users.iter().all(row_by_row) {
            continue;
        }
        let users_jobs = || users.iter().map(|&(job, operand)| (&lowered.jobs[job], operand));
        let rows =
            users_jobs().map(|(job, operand)| lowered.layers[job.layer].reaches[operand].rows(band_rows(lowered, job)));
        let held = rows.max().unwrap_or(0).saturating_mul(lowered.buffers[buffer].row_stride());
        let weights: usize =
            users_jobs().filter(|&(_, operand)| operand > 0).map(|(job, _)| weight_count(lowered, job)).sum();
        // Every band reads the weights again, which must not cost more than the rows that streaming keeps in cache.
        if floats(buffer) <= 2 * held.max(BAND_FLOATS) || floats(buffer) <= 2 * weights {
            continue;
        }
        let continues = |&(last, _): &(BufferId, usize)| {
            users.iter().any(|&(job, _)| lowered.jobs[job].buffers().any(|other| other == last))
        };
        if !chain.iter().any(continues) {
            chain.clear();
        }
        streamed[buffer] = true;
        chain.push((buffer, held.max(BAND_FLOATS) + weights));
        while chain.len() > 1 && chain.iter().map(|(_, cost)| cost).sum::<usize>() > CHAIN_FLOATS {
            // Cutting at the smallest buffer puts the least back into memory.
            let cut = (0..chain.len()).rev().min_by_key(|&link| floats(chain[link].0)).unwrap_or(0);
            streamed[chain[cut].0] = false;
            chain.drain(..=cut);
        }
    }
    streamed
}

fn weight_count(lowered: &Lowered, job: &Job) -> usize {
    lowered.operator(job).footprint().constants.iter().map(|constant| constant.len).max().unwrap_or(0)
}

/// Whether a job can go through an operand by bands: its rows are its buffer's, and a written one covers them all.
fn goes_by_rows(lowered: &Lowered, job: &Job, operand: usize) -> bool {
    let (place, access) = (job.places[operand], lowered.operands(job)[operand]);
    let (buffer, stride) = (&lowered.buffers[place.buffer], access.operand.row_stride);
    let within_rows = stride == buffer.row_stride() && place.offset % stride + access.operand.span(1) <= stride;
    let is_independent = match lowered.layers[job.layer].state {
        State::Independent(_) => true,
        State::Carried | State::Whole => false,
    };
    let covers = match access.mode {
        Mode::Read => true,
        Mode::Write => job.rows == buffer.size[0],
        Mode::Update | Mode::Move => false,
    };
    within_rows && is_independent && covers
}
