//! A network as threads see it: legs of steps, and the pieces that each step can be cut into.
//!
//! Operators are known only by their footprint, state and cost, so every one of them can be shared.

use std::ops::Range;

use crate::format::Step;
use crate::operators::{Access, Footprint, Mode, State};
use crate::plan::Loaded;

/// The least work in a leg, so that its parcels cost little beside it.
const LEG_WORK: u64 = 200_000;

/// Steps between two exchanges of parcels.
pub struct Leg {
    pub steps: Range<usize>,
    /// The threads that its results are dealt out to.
    pub crew: Range<usize>,
    /// Its parcels are received before this step.
    pub delivery: usize,
}

/// A plan's network, with what is asked of each layer for every step.
pub struct Network<'a> {
    pub plan: &'a Loaded,
    pub footprints: Vec<Footprint<'a>>,
    states: Vec<State>,
    /// For each step, the rows of its layer that come before it, and all the layer's rows.
    positions: Vec<[usize; 2]>,
}

/// A part of a step that cannot be cut further.
#[derive(Clone)]
pub struct Piece {
    pub rows: Range<usize>,
    pub channels: Option<Range<usize>>,
    /// How far through its layer its middle lies, as a fraction.
    pub position: [usize; 2],
}

impl<'a> Network<'a> {
    pub fn new(plan: &'a Loaded) -> Self {
        let operators = || plan.program.layers.iter().map(|layer| &layer.operator);
        let mut rows = vec![0; plan.program.layers.len()];
        let advance = |step: &Step| {
            rows[step.layer] += step.rows;
            rows[step.layer] - step.rows
        };
        let before: Vec<_> = plan.program.steps.iter().map(advance).collect();
        Self {
            plan,
            footprints: operators().map(|operator| operator.footprint()).collect(),
            states: operators().map(|operator| operator.state()).collect(),
            positions: plan.program.steps.iter().zip(before).map(|(step, before)| [before, rows[step.layer]]).collect(),
        }
    }

    pub fn work(&self, step: &Step, channels: Option<&Range<usize>>) -> u64 {
        let footprint = &self.footprints[step.layer];
        let whole = footprint.work(self.plan.program.layers[step.layer].operator.cost(step.rows), step.rows);
        channels.map_or(whole, |some| whole * some.len() as u64 / footprint.operands[0].operand.channels.count() as u64)
    }

    pub fn work_of(&self, steps: Range<usize>) -> u64 {
        self.plan.program.steps[steps].iter().map(|step| self.work(step, None)).sum()
    }

    /// Cuts `steps` wherever no layer is half done, and enough work has passed.
    pub fn legs(&self, steps: Range<usize>, crew: Range<usize>) -> Vec<Leg> {
        // Planning an exchange takes a pass over the arena.
        let least_work = LEG_WORK.max(self.plan.program.arena_len as u64 / 8);
        let (mut legs, mut start, mut work, mut half_done) = (Vec::new(), steps.start, 0, 0_isize);
        for index in steps.clone() {
            let (step, [before, rows]) = (&self.plan.program.steps[index], self.positions[index]);
            half_done += isize::from(before == 0) - isize::from(before + step.rows == rows);
            work += self.work(step, None);
            if (half_done == 0 && work >= least_work) || index + 1 == steps.end {
                // A small leg is not worth dealing out.
                let crew = if work >= LEG_WORK { crew.clone() } else { crew.start..crew.start + 1 };
                legs.push(Leg { steps: start..index + 1, crew, delivery: index + 1 });
                (start, work) = (index + 1, 0);
            }
        }
        legs
    }

    /// Cuts a step into groups of rows if they are independent, or a lone row into blocks of channels if it has any.
    pub fn pieces(&self, index: usize) -> Option<Vec<Piece>> {
        let step = &self.plan.program.steps[index];
        let (operands, [before, total]) = (&self.footprints[step.layer].operands, self.positions[index]);
        let cut = |len: usize, unit: usize| (0..len).step_by(unit).map(move |first| first..len.min(first + unit));
        let has_own_rows =
            |access: &Access<'_>| access.reach.extent <= access.reach.step && access.operand.row_stride > 0;
        let are_apart = operands.iter().all(|access| access.mode == Mode::Read || has_own_rows(access));
        match (self.plan.layers.channel_block(step.layer), self.states[step.layer]) {
            (Some(block), _) if total == 1 => {
                let count = operands[0].operand.channels.count();
                let piece = |some: Range<_>| Piece { rows: 0..1, position: [some.start, count], channels: Some(some) };
                Some(cut(count, block).map(piece).collect())
            }
            (_, State::Independent(group)) if are_apart => {
                let middle = |rows: &Range<usize>| before + rows.start.midpoint(rows.end);
                let piece = |rows| Piece { position: [middle(&rows), total], rows, channels: None };
                Some(cut(step.rows, group).map(piece).collect())
            }
            _ => None,
        }
    }
}

impl Piece {
    /// Takes in `next` if it follows on directly.
    pub fn join(&mut self, next: &Self) -> bool {
        let own = self.channels.as_mut().unwrap_or(&mut self.rows);
        let next = next.channels.as_ref().unwrap_or(&next.rows);
        let follows = own.end == next.start;
        own.end = if follows { next.end } else { own.end };
        follows
    }
}
