//! Keeping each buffer's live rows in memory: sliding streamed rows up, and filling borders.

use std::collections::BTreeMap;
use std::ops::Range;

use corehum_engine::format::{Channels, Grid, LayerShape, Operation};

use super::Schedule;
use super::bands::{Band, buffer_rows, rows_skipped};
use crate::lower::{BufferId, Job, Kernel, Lowered, Parameters, Place};

/// The rows of one buffer that are in memory, border included.
#[derive(Clone, Default)]
struct Window {
    capacity: usize,
    held: Range<usize>,
}

/// Turns bands into steps.
pub fn place(lowered: &mut Lowered<'_>, streamed: &[bool], sections: &[Vec<Band>; 3]) -> Schedule {
    let live = live_rows(lowered, streamed, sections.iter().flatten());
    let mut windows = vec![Window::default(); streamed.len()];
    for (buffer, rows) in live.iter().flatten() {
        windows[*buffer].capacity = windows[*buffer].capacity.max(rows.len());
    }
    for port in &lowered.inputs {
        windows[port.place.buffer].capacity = 1;
    }

    let mut placer = Placer { lowered, windows, upkeep: BTreeMap::new(), steps: Vec::new() };
    let mut live = live.into_iter();
    let section_steps = sections.each_ref().map(|bands| {
        let before = placer.steps.len();
        for (band, live) in bands.iter().zip(live.by_ref()) {
            live.into_iter().for_each(|(buffer, rows)| placer.hold(buffer, rows));
            placer.call(band);
        }
        placer.steps.len() - before
    });
    let lens = placer
        .windows
        .iter()
        .zip(&placer.lowered.buffers)
        .map(|(window, buffer)| window.capacity * buffer.row_stride());
    Schedule { buffer_lens: lens.collect(), steps: placer.steps, lane_steps: [section_steps[0], section_steps[1]] }
}

/// For each band, the rows of each of its buffers that must be in memory: from the first that any job has yet to use
/// to the last that any has touched.
fn live_rows<'a>(
    lowered: &Lowered<'_>,
    streamed: &[bool],
    bands: impl Iterator<Item = &'a Band>,
) -> Vec<Vec<(BufferId, Range<usize>)>> {
    let operands =
        |job: &Job| job.places.into_iter().enumerate().filter_map(|(operand, place)| Some((operand, place?.buffer)));
    let mut next_rows = vec![BTreeMap::new(); streamed.len()];
    let advance = |next_rows: &mut [BTreeMap<_, _>], index: usize, row: usize| {
        let job = &lowered.jobs[index];
        for (operand, buffer) in operands(job).filter(|&(_, buffer)| streamed[buffer]) {
            let next =
                if row < job.rows { buffer_rows(lowered, job, operand, &(row..row + 1)).start } else { usize::MAX };
            next_rows[buffer].insert((index, operand), next);
        }
    };
    (0..lowered.jobs.len()).for_each(|job| advance(&mut next_rows, job, 0));

    let mut ends = vec![0; streamed.len()];
    let live = bands.map(|band| {
        let job = &lowered.jobs[band.job];
        let live = operands(job).map(|(operand, buffer)| {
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

struct Placer<'a, 'g> {
    lowered: &'a mut Lowered<'g>,
    windows: Vec<Window>,
    /// The kernels made for upkeep so far.
    upkeep: BTreeMap<(BufferId, Upkeep), usize>,
    steps: Vec<Job>,
}

impl Placer<'_, '_> {
    /// Adds the steps that bring `rows` of a buffer into memory.
    fn hold(&mut self, id: BufferId, rows: Range<usize>) {
        let (buffer, Window { capacity, mut held }) = (&self.lowered.buffers[id], self.windows[id].clone());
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
        self.windows[id].held = held.start..held.end.max(rows.end);
    }

    fn keep_up(&mut self, id: BufferId, upkeep: Upkeep, rows: usize, target: usize, source: Option<usize>) {
        if rows == 0 || upkeep == Upkeep::Fill(0) {
            return;
        }
        let Lowered { buffers, kernels, .. } = &mut *self.lowered;
        let kernel = *self.upkeep.entry((id, upkeep)).or_insert_with(|| {
            let row = Grid::dense(1, buffers[id].row_stride());
            let (operation, output, input) = match upkeep {
                Upkeep::Slide => (Operation::Slide, row.clone(), Some(row)),
                Upkeep::Fill(floats) => {
                    (Operation::Fill(buffers[id].border.fill), Grid { channels: Channels::Run(floats), ..row }, None)
                }
            };
            let shape = LayerShape { operation, output, input, other: None };
            kernels.push(Kernel {
                name: buffers[id].name.clone(),
                fused: &[],
                shape,
                parameters: Parameters::default(),
            });
            kernels.len() - 1
        });
        let place = |offset| Place { buffer: id, offset };
        self.steps.push(Job { kernel, rows, places: [Some(place(target)), source.map(place), None] });
    }

    fn call(&mut self, band: &Band) {
        let (lowered, job) = (&*self.lowered, &self.lowered.jobs[band.job]);
        let grids = lowered.kernels[job.kernel].shape.grids();
        let places = std::array::from_fn(|operand| {
            let place = job.places[operand]?
                .after(rows_skipped(lowered, job, operand, band.rows.start) * grids[operand]?.row_stride);
            let dropped = self.windows[place.buffer].held.start * lowered.buffers[place.buffer].row_stride();
            Some(Place { offset: place.offset - dropped, ..place })
        });
        self.steps.push(Job { kernel: job.kernel, rows: band.rows.len(), places });
    }
}
