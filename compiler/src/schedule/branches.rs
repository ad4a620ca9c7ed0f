//! Finding two independent branches at the start of a network.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::lower::{BufferId, Lowered};

/// Below this much work, waking a second thread takes longer than it saves.
const WORTHWHILE: u64 = 2_000_000;

/// The jobs of the side branch, of the main branch, and of what follows both.
pub type Sections = [Range<usize>; 3];

/// Moves the best side branch's jobs to the front.
pub fn split(lowered: &mut Lowered) -> Sections {
    let count = lowered.jobs.len();
    let mut groups = Groups::new(lowered);
    let savings: Vec<_> = (0..count).map(|job| groups.add(job)).collect();
    let Some(last) = (0..count).filter(|&job| savings[job] >= WORTHWHILE).max_by_key(|&job| (savings[job], !job))
    else {
        return [0..0, 0..0, 0..count];
    };

    let mut groups = Groups::new(lowered);
    (0..=last).for_each(|job| _ = groups.add(job));
    let roots: Vec<_> = (0..=last).map(|job| groups.root(job)).collect();
    let mut heaviest_first: Vec<_> = (0..=last).filter(|&job| roots[job] == job).collect();
    heaviest_first.sort_by_key(|&root| std::cmp::Reverse(groups.work[root]));
    let (mut loads, mut branch_of) = ([0, 0], BTreeMap::new());
    for root in heaviest_first {
        let branch = usize::from(loads[1] < loads[0]);
        loads[branch] += groups.work[root];
        branch_of.insert(root, branch);
    }
    // The worker starts late, so it gets the lighter branch.
    let side = usize::from(loads[1] <= loads[0]);
    let (side, main): (Vec<_>, Vec<_>) = (0..=last).partition(|&job| branch_of[&roots[job]] == side);
    let reordered: Vec<_> = side.iter().chain(&main).map(|&job| lowered.jobs[job].clone()).collect();
    lowered.jobs[..=last].clone_from_slice(&reordered);
    [0..side.len(), side.len()..last + 1, last + 1..count]
}

/// Both branches may write parts of a single pixel, since each part is one run of floats to copy back.
fn can_be_shared(lowered: &Lowered, buffer: BufferId) -> bool {
    let buffer = &lowered.buffers[buffer];
    buffer.padded_rows() * buffer.row_stride() == buffer.size[2]
}

/// Groups of jobs that depend on each other, as a union-find.
struct Groups<'a> {
    lowered: &'a Lowered,
    parents: Vec<usize>,
    work: Vec<u64>,
    /// For each buffer, a job for each place that has been written.
    writers: Vec<BTreeMap<usize, usize>>,
    total: u64,
    heaviest: u64,
}

impl<'a> Groups<'a> {
    fn new(lowered: &'a Lowered) -> Self {
        let writers = vec![BTreeMap::new(); lowered.buffers.len()];
        Self { lowered, parents: Vec::new(), work: Vec::new(), writers, total: 0, heaviest: 0 }
    }

    fn root(&mut self, mut job: usize) -> usize {
        while self.parents[job] != job {
            self.parents[job] = self.parents[self.parents[job]];
            job = self.parents[job];
        }
        job
    }

    /// Adds the next job, and returns the work that a second thread could take over from all so far.
    fn add(&mut self, index: usize) -> u64 {
        let job = &self.lowered.jobs[index];
        self.parents.push(index);
        self.work.push(self.lowered.work(job));
        self.total += self.work[index];

        let output = job.output();
        let part = if can_be_shared(self.lowered, output.buffer) { output.offset } else { 0 };
        let mut earlier: Vec<_> =
            job.buffers_read().flat_map(|buffer| self.writers[buffer].values().copied()).collect();
        earlier.extend(self.writers[output.buffer].insert(part, index));
        for other in earlier {
            let root = self.root(other);
            if root != index {
                self.parents[root] = index;
                self.work[index] += self.work[root];
            }
        }
        self.heaviest = self.heaviest.max(self.work[index]);
        (self.total - self.heaviest).min(self.total / 2)
    }
}
