//! Keeping each buffer's live rows in memory: sliding streamed rows up, and filling borders.

use std::collections::BTreeMap;
use std::ops::Range;

use corehum_engine::format::Layer;
use corehum_engine::operators::{Channels, Fill, Operand, Slide};

use super::bands::{Band, buffer_rows};
use crate::lower::{BufferId, Job, Lowered, Place};

/// Rows that should be computed between two slides for each that is carried over, so that slides cost little.
const ROWS_PER_CARRIED_ROW: usize = 3;
/// More rows than this are not a stencil's overlap but a reader that lags, and room for those would fill the cache.
const MOST_CARRIED: usize = 2;

pub struct Schedule {
    /// Jobs for single bands, with places in the rows that each buffer keeps.
    pub steps: Vec<Job>,
    /// Steps in the side branch, then in the main branch. The rest follow both.
    pub branch_steps: [usize; 2],
    /// Floats that each buffer takes.
    pub buffer_lens: Vec<usize>,
}

/// The rows of one buffer that are in memory, border included.
#[derive(Clone, Default)]
struct HeldRows {
    capacity: usize,
    held: Range<usize>,
}

/// Turns bands into steps.
pub fn place(lowered: &mut Lowered, streamed: &[bool], sections: &[Vec<Band>; 3]) -> Schedule {
    let live = live_rows(lowered, streamed, sections.iter().flatten());
    let mut held_rows = vec![HeldRows::default(); streamed.len()];
    let mut previous = vec![0..0; streamed.len()];
    for (buffer, rows) in live.iter().flatten() {
        let before = std::mem::replace(&mut previous[*buffer], rows.clone());
        let roomy = room(&before, rows).min(lowered.buffers[*buffer].padded_rows());
        held_rows[*buffer].capacity = held_rows[*buffer].capacity.max(rows.len()).max(roomy);
    }
    for port in &lowered.inputs {
        held_rows[port.place.buffer].capacity = 1;
    }

    let mut placer = Placer { lowered, held_rows, upkeep: BTreeMap::new(), steps: Vec::new() };
    let mut live = live.into_iter();
    let section_steps = sections.each_ref().map(|bands| {
        let before = placer.steps.len();
        for (band, live) in bands.iter().zip(live.by_ref()) {
            live.into_iter().for_each(|(buffer, rows)| placer.hold(buffer, rows));
            placer.call(band);
        }
        placer.steps.len() - before
    });
    let lens =
        placer.held_rows.iter().zip(&placer.lowered.buffers).map(|(rows, buffer)| rows.capacity * buffer.row_stride());
    Schedule { buffer_lens: lens.collect(), steps: placer.steps, branch_steps: [section_steps[0], section_steps[1]] }
}

/// The rows that a buffer should have room for, if its live rows move on from `before` to `after`.
fn room(before: &Range<usize>, after: &Range<usize>) -> usize {
    let (advance, carried) = (after.start.saturating_sub(before.start), before.end.saturating_sub(after.start));
    let carried = carried.min(MOST_CARRIED);
    (ROWS_PER_CARRIED_ROW * carried).checked_next_multiple_of(advance).map_or(0, |computed| computed + carried)
}

/// For each band, the rows of each of its buffers that must be in memory: from the first that any job has yet to use
/// to the last that any has touched.
fn live_rows<'a>(
    lowered: &Lowered,
    streamed: &[bool],
    bands: impl Iterator<Item = &'a Band>,
) -> Vec<Vec<(BufferId, Range<usize>)>> {
    let mut next_rows = vec![BTreeMap::new(); streamed.len()];
    let advance = |next_rows: &mut [BTreeMap<_, _>], index: usize, row: usize| {
        let job = &lowered.jobs[index];
        for (operand, buffer) in job.buffers().enumerate().filter(|&(_, buffer)| streamed[buffer]) {
            let next =
                if row < job.rows { buffer_rows(lowered, job, operand, &(row..row + 1)).start } else { usize::MAX };
            next_rows[buffer].insert((index, operand), next);
        }
    };
    (0..lowered.jobs.len()).for_each(|job| advance(&mut next_rows, job, 0));

    let mut ends = vec![0; streamed.len()];
    let live = bands.map(|band| {
        let job = &lowered.jobs[band.job];
        let live = job.buffers().enumerate().map(|(operand, buffer)| {
            if !streamed[buffer] {
                return (buffer, 0..lowered.buffers[buffer].padded_rows());
            }
            ends[buffer] = buffer_rows(lowered, job, operand, &band.rows).end.max(ends[buffer]);
            (buffer, next_rows[buffer].values().copied().min().unwrap_or(0)..ends[buffer])
        });
        let live = live.collect();
        advance(&mut next_rows, band.job, band.rows.end);
        live
    });
    live.collect()
}

/// The kinds of step that a buffer needs beside those of the network.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Upkeep {
    Slide,
    /// Fills this many floats of each row.
    Fill(usize),
}

struct Placer<'a> {
    lowered: &'a mut Lowered,
    held_rows: Vec<HeldRows>,
    /// The layers made for upkeep so far.
    upkeep: BTreeMap<(BufferId, Upkeep), usize>,
    steps: Vec<Job>,
}

impl Placer<'_> {
    /// Adds the steps that bring `rows` of a buffer into memory.
    fn hold(&mut self, id: BufferId, rows: Range<usize>) {
        let (buffer, HeldRows { capacity, mut held }) = (&self.lowered.buffers[id], self.held_rows[id].clone());
        let ([top, _, left, right], [height, width, channels], stride) =
            (buffer.border.padding, buffer.size, buffer.row_stride());
        if held.is_empty() {
            // Nothing writes the side borders afterwards, and a slide carries them along.
            self.keep_up(id, Upkeep::Fill(left * channels), capacity, 0, None);
            self.keep_up(id, Upkeep::Fill(right * channels), capacity, (left + width) * channels, None);
        }
        if rows.end > held.start + capacity {
            self.keep_up(
                id,
                Upkeep::Slide,
                held.end.saturating_sub(rows.start),
                0,
                Some((rows.start - held.start) * stride),
            );
            held = rows.start..held.end.max(rows.start);
        }
        for border in [0..top, top + height..usize::MAX] {
            let new = border.start.max(held.end)..border.end.min(rows.end);
            self.keep_up(id, Upkeep::Fill(stride), new.len(), (new.start - held.start) * stride, None);
        }
        self.held_rows[id].held = held.start..held.end.max(rows.end);
    }

    fn keep_up(&mut self, id: BufferId, upkeep: Upkeep, rows: usize, target: usize, source: Option<usize>) {
        if rows == 0 || upkeep == Upkeep::Fill(0) {
            return;
        }
        let layer = *self.upkeep.entry((id, upkeep)).or_insert_with(|| {
            let buffer = &self.lowered.buffers[id];
            let row = Operand::dense(1, buffer.row_stride());
            let operator = match upkeep {
                Upkeep::Slide => Slide { output: row.clone(), input: row }.into(),
                Upkeep::Fill(floats) => {
                    Fill { output: Operand { channels: Channels::Run(floats), ..row }, value: buffer.border.fill }
                        .into()
                }
            };
            self.lowered.add_layer(Layer { name: buffer.name.clone(), fused: Vec::new(), operator })
        });
        let places = std::iter::once(target).chain(source).map(|offset| Place { buffer: id, offset }).collect();
        self.steps.push(Job { layer, rows, places });
    }

    fn call(&mut self, band: &Band) {
        let (lowered, job) = (&*self.lowered, &self.lowered.jobs[band.job]);
        let places = job.places.iter().zip(lowered.operands(job)).map(|(place, access)| {
            let skipped = band.rows.start * access.reach.step * access.operand.row_stride;
            let dropped = self.held_rows[place.buffer].held.start * lowered.buffers[place.buffer].row_stride();
            Place { offset: place.offset + skipped - dropped, ..*place }
        });
        self.steps.push(Job { layer: job.layer, rows: band.rows.len(), places: places.collect() });
    }
}
