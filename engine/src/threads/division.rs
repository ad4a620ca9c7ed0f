//! Deciding which thread computes which rows, and what they send each other.
//!
//! The steps are cut into *legs*, and parcels are exchanged only between those. A leg is one large layer, a chain of
//! layers whose bands alternate, or several small ones. What outlasts a leg is dealt out by rows, the top ones to the
//! first thread. Going backwards through the leg, each thread then takes on whatever its own rows are made from, so the
//! few rows at a boundary inside a chain are computed twice. A step that cannot be cut, such as a sum over all rows,
//! falls to the first thread, and the others relay their rows to it as they compute them.

use std::collections::BTreeMap;
use std::ops::Range;

use super::demand::{Demand, Supply, Threads, each};
use super::network::{Leg, Network, Piece};
use crate::format::Step;
use crate::operators::{Access, Mode};
use crate::plan::Loaded;

/// The work that takes as long as waking a thread, as sending or receiving a parcel, and as copying each of its floats.
const WAKE_WORK: u64 = 1_500_000;
const PARCEL_WORK: u64 = 10_000;
const FLOAT_WORK: u64 = 4;
/// The most floats in all the parcels of a run: 64 MiB.
const MOST_SENT: usize = 16 << 20;

/// One entry of a thread's agenda.
pub enum Task {
    /// Some rows of a step, or only these channels of its result.
    Compute(Step, Option<Range<usize>>),
    Send(usize),
    Receive(usize),
}

pub struct Division {
    /// The caller's comes first. Every other starts by receiving its inputs.
    pub agendas: Vec<Vec<Task>>,
    /// The parts of the arena that each parcel holds.
    pub parcels: Vec<Vec<Range<usize>>>,
}

impl Division {
    /// The quickest way to run the network on up to `threads` threads, if that is clearly quicker than on one.
    pub fn best(plan: &Loaded, threads: usize) -> Option<Self> {
        if threads < 2 {
            return None;
        }
        let (network, steps) = (Network::new(plan), plan.program.network_steps());
        let alone = network.work_of(steps.clone());
        if alone < 2 * WAKE_WORK {
            return None;
        }
        let by_rows = network.legs(steps, 0..threads);
        let by_branches = plan.program.branches.as_ref().map(|_| {
            let [side, main, rest] = plan.program.branch_steps();
            let side = Leg { steps: side, crew: threads - 1..threads, delivery: main.end };
            [side].into_iter().chain(network.legs(main, 0..threads - 1)).chain(network.legs(rest, 0..threads)).collect()
        });
        let divisions =
            by_branches.into_iter().chain([by_rows]).filter_map(|legs| Self::along(&network, &legs, threads));
        let (time, best) =
            divisions.map(|division| (division.time(&network), division)).min_by_key(|&(time, _)| time)?;
        (time <= alone - alone / 8).then_some(best)
    }

    /// Follows the demand for the outputs back through `legs`, unless that makes too much to send.
    fn along(network: &Network<'_>, legs: &[Leg], threads: usize) -> Option<Self> {
        let program = &network.plan.program;
        let mut divider = Divider {
            network,
            demand: Demand::none(program.arena_len),
            tasks: Vec::from_iter((0..threads).map(|_| Vec::new())),
            parcels: Vec::new(),
            sent: 0,
        };
        program.outputs.iter().for_each(|output| divider.demand.read(output.range(), 0, Supply::Own));
        for leg in legs.iter().rev() {
            divider.demand.exchange();
            let mut exchanged = Pending::new();
            for index in leg.steps.clone().rev() {
                divider.deal(index, &leg.crew, &mut exchanged);
                if divider.sent > MOST_SENT {
                    return None;
                }
            }
            divider.post(exchanged, leg.steps.end, leg.delivery);
        }
        divider.demand.exchange();
        let workers: Vec<_> = (1..threads).filter(|&worker| !divider.tasks[worker].is_empty()).collect();
        let inputs =
            |&worker| ([0, worker], divider.demand.parts(0..program.arena_len, worker, Supply::Exchanged).collect());
        let inputs = workers.iter().map(inputs).collect();
        divider.post(inputs, 0, 0);
        // An empty parcel tells the caller that a worker is done, so that no run overlaps the next.
        divider.post(workers.iter().map(|&worker| ([worker, 0], Vec::new())).collect(), usize::MAX, usize::MAX);

        let agendas = divider.tasks.into_iter().enumerate().filter(|(thread, tasks)| *thread == 0 || !tasks.is_empty());
        let in_order = |(_, mut tasks): (_, Vec<(usize, Task)>)| {
            // Sending comes before receiving, so that no two threads can wait for each other.
            tasks
                .sort_by_key(|(step, task)| (*step, !matches!(task, Task::Send(_)), matches!(task, Task::Compute(..))));
            tasks.into_iter().map(|(_, task)| task).collect()
        };
        Some(Self { agendas: agendas.map(in_order).collect(), parcels: divider.parcels })
    }

    /// The work that takes as long as a run, waits included.
    fn time(&self, network: &Network<'_>) -> u64 {
        let handling = |parcel: usize| {
            PARCEL_WORK + FLOAT_WORK * self.parcels[parcel].iter().map(|range| range.len() as u64).sum::<u64>()
        };
        let (mut clocks, mut done) = (vec![0; self.agendas.len()], vec![0; self.agendas.len()]);
        let mut sent = vec![None; self.parcels.len()];
        while done[0] < self.agendas[0].len() {
            for ((agenda, clock), done) in self.agendas.iter().zip(&mut clocks).zip(&mut done) {
                for task in &agenda[*done..] {
                    match *task {
                        Task::Compute(ref step, ref channels) => *clock += network.work(step, channels.as_ref()),
                        Task::Send(parcel) => {
                            *clock += handling(parcel);
                            sent[parcel] = Some(*clock);
                        }
                        Task::Receive(parcel) => {
                            let Some(sent) = sent[parcel] else { break };
                            *clock = (*clock).max(sent) + handling(parcel) + if *done == 0 { WAKE_WORK } else { 0 };
                        }
                    }
                    *done += 1;
                }
            }
        }
        clocks[0]
    }
}

/// A division that is being made, from the last step to the first.
struct Divider<'a> {
    network: &'a Network<'a>,
    demand: Demand,
    /// For each thread, its tasks with the index of the step that each belongs to or comes before.
    tasks: Vec<Vec<(usize, Task)>>,
    parcels: Vec<Vec<Range<usize>>>,
    /// Floats in all of those.
    sent: usize,
}

/// The floats that are to go from one thread to another.
type Pending = BTreeMap<[usize; 2], Vec<Range<usize>>>;

impl Divider<'_> {
    /// Gives each piece of a step to the threads that need it, or else to the one of the `crew` that it falls to.
    fn deal(&mut self, index: usize, crew: &Range<usize>, exchanged: &mut Pending) {
        let step = &self.network.plan.program.steps[index];
        let operands = || self.network.footprints[step.layer].operands.iter().zip(step.offsets.iter().copied());
        if let Some((access, offset)) = operands().find(|(access, _)| access.mode == Mode::Move) {
            let source = offset..offset + access.operand.span(access.reach.rows(step.rows));
            for thread in each(self.demand.shift(source, step.offsets[0])) {
                self.tasks[thread].push((index, Task::Compute(step.clone(), None)));
            }
            return;
        }
        // A border or a constant is quicker to write again than to send.
        let is_free = operands().all(|(access, _)| access.mode == Mode::Write);
        let mut shares = vec![Vec::<Piece>::new(); self.tasks.len()];
        let (pieces, mut relayed) = (self.network.pieces(index), Pending::new());
        let is_whole = pieces.is_none();
        for piece in pieces.unwrap_or_else(|| vec![Piece { rows: 0..step.rows, channels: None, position: [0, 1] }]) {
            let results = || {
                let results = operands().filter(|(access, _)| access.mode != Mode::Read);
                results.flat_map(|(access, offset)| runs(access, offset, &piece.rows, piece.channels.as_ref()))
            };
            let [own, soon, later] = self.demand.of(results());
            let takers: Threads = match (own, soon | later) {
                (_, others) if is_free => own | others,
                (0, 1..) => 1 << (crew.start + piece.position[0] * crew.len() / piece.position[1]),
                _ => own,
            };
            let deliveries = [(soon, Supply::Relayed, &mut relayed), (later, Supply::Exchanged, &mut *exchanged)];
            for (receivers, supply, pending) in deliveries {
                for receiver in each(receivers & !takers) {
                    let parcel = pending.entry([takers.trailing_zeros() as usize, receiver]).or_default();
                    for range in results().flat_map(|run| self.demand.parts(run, receiver, supply)) {
                        self.sent += range.len();
                        parcel.push(range);
                    }
                }
            }
            results().for_each(|run| self.demand.write(run));
            for thread in each(takers) {
                if !shares[thread].last_mut().is_some_and(|last| last.join(&piece)) {
                    shares[thread].push(piece.clone());
                }
            }
        }
        self.post(relayed, index + 1, index + 1);
        for (thread, pieces) in shares.into_iter().enumerate() {
            // Any other thread would wait for the top rows before it started on its own.
            let supply = if is_whole && thread == crew.start { Supply::Relayed } else { Supply::Own };
            for Piece { rows, channels, .. } in pieces {
                for (access, offset) in operands().filter(|(access, _)| access.mode != Mode::Write) {
                    runs(access, offset, &rows, None).for_each(|run| self.demand.read(run, thread, supply));
                }
                let offsets = operands().map(|(access, offset)| first_float(access, offset, rows.start)).collect();
                let part = Step { layer: step.layer, rows: rows.len(), offsets };
                self.tasks[thread].push((index, Task::Compute(part, channels)));
            }
        }
    }

    /// Makes parcels of what is pending, to be sent before one step and received before another.
    fn post(&mut self, pending: Pending, sending: usize, delivery: usize) {
        for ([sender, receiver], mut ranges) in pending {
            ranges.sort_unstable_by_key(|range| range.start);
            ranges.dedup_by(|next, last| {
                let touches = next.start == last.end;
                last.end = if touches { next.end } else { last.end };
                touches
            });
            self.tasks[sender].push((sending, Task::Send(self.parcels.len())));
            self.tasks[receiver].push((delivery, Task::Receive(self.parcels.len())));
            self.parcels.push(ranges);
        }
    }
}

/// Where an operand that starts at `offset` starts for a step's rows from `row` on.
fn first_float(access: &Access<'_>, offset: usize, row: usize) -> usize {
    offset + row * access.reach.step * access.operand.row_stride
}

/// The floats of an operand that go with `rows` of a step, or else some `channels` of its only pixel.
fn runs<'a>(
    access: &Access<'a>,
    offset: usize,
    rows: &Range<usize>,
    channels: Option<&Range<usize>>,
) -> Box<dyn Iterator<Item = Range<usize>> + 'a> {
    match channels {
        Some(some) => Box::new(std::iter::once(offset + some.start..offset + some.end)),
        None => Box::new(access.operand.runs(first_float(access, offset, rows.start), access.reach.rows(rows.len()))),
    }
}
