//! Ordering the work so that streamed rows are made just before they are used.
//!
//! A job whose output is kept whole runs where it stands. A job whose output is streamed runs only when, and only as
//! far as, a reader asks.

use std::ops::Range;

use corehum_engine::limits;

use super::branches::Sections;
use super::streaming::{band_rows, preferred_rows};
use crate::error::Error;
use crate::lower::{Job, Lowered};

/// Some rows of one job.
#[derive(Clone)]
pub struct Band {
    pub job: usize,
    pub rows: Range<usize>,
}

/// The rows of an operand's buffer, border included, that computing `rows` of a job touches.
pub fn buffer_rows(lowered: &Lowered, job: &Job, operand: usize, rows: &Range<usize>) -> Range<usize> {
    let (place, reach) = (job.places[operand], lowered.layers[job.layer].reaches[operand]);
    let first = place.offset / lowered.buffers[place.buffer].row_stride();
    first + rows.start * reach.step..first + reach.rows(rows.end)
}

/// The bands of each section, in order.
pub fn order(lowered: &Lowered, streamed: &[bool], sections: &Sections) -> Result<[Vec<Band>; 3], Error> {
    let mut writers = vec![Vec::new(); streamed.len()];
    for (index, job) in lowered.jobs.iter().enumerate().filter(|(_, job)| streamed[job.output().buffer]) {
        writers[job.output().buffer].push(index);
    }
    let mut demand =
        Demand { lowered, streamed, writers: &writers, done: vec![0; lowered.jobs.len()], bands: Vec::new() };
    let mut ordered = [const { Vec::new() }; 3];
    for (section, bands) in sections.iter().zip(&mut ordered) {
        for job in section.clone().filter(|&job| !streamed[lowered.jobs[job].output().buffer]) {
            demand.produce(job, lowered.jobs[job].rows)?;
        }
        *bands = std::mem::take(&mut demand.bands);
    }
    Ok(ordered)
}

struct Demand<'a> {
    lowered: &'a Lowered,
    streamed: &'a [bool],
    /// The jobs that write each streamed buffer.
    writers: &'a [Vec<usize>],
    done: Vec<usize>,
    bands: Vec<Band>,
}

impl Demand<'_> {
    /// Schedules at least the first `wanted` rows of a job, after all that they depend on.
    fn produce(&mut self, index: usize, wanted: usize) -> Result<(), Error> {
        let (lowered, job) = (self.lowered, &self.lowered.jobs[index]);
        let preferred = preferred_rows(lowered, job);
        let most = if job.buffers().any(|buffer| self.streamed[buffer]) { band_rows(lowered, job) } else { job.rows };
        let wanted = wanted.next_multiple_of(preferred).min(job.rows);
        while self.done[index] < wanted {
            let rows = self.done[index]..wanted.min(self.done[index] + most);
            for (operand, place) in job.places.iter().enumerate().skip(1) {
                let needed = buffer_rows(lowered, job, operand, &rows)
                    .end
                    .saturating_sub(lowered.buffers[place.buffer].border.padding[0]);
                // A later writer fills other channels of a concatenation.
                for &writer in self.writers[place.buffer].iter().filter(|&&writer| writer < index) {
                    self.produce(writer, needed)?;
                }
            }
            self.done[index] = rows.end;
            self.bands.push(Band { job: index, rows });
            limits::STEPS.check(self.bands.len())?;
        }
        Ok(())
    }
}
