//! What lowering gives, and scheduling takes.

use corehum_engine::format::Layer;
use corehum_engine::operators::{Access, Mode, Operator, Reach, State};

use super::layout::BufferId;
use super::storage::{Buffer, Place};

#[derive(Default)]
pub struct Lowered {
    pub buffers: Vec<Buffer>,
    pub layers: Vec<LoweredLayer>,
    pub jobs: Vec<Job>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

/// A plan's layer, with what the scheduler asks of it for every band.
pub struct LoweredLayer {
    pub layer: Layer,
    /// One for each operand.
    pub reaches: Vec<Reach>,
    pub state: State,
}

/// A layer run over some rows, with the place of each operand. The first is its result, and it reads the rest.
#[derive(Clone)]
pub struct Job {
    pub layer: usize,
    pub rows: usize,
    pub places: Vec<Place>,
}

/// A tensor without gaps, which the plan names.
pub struct Port {
    pub name: String,
    pub shape: Vec<usize>,
    pub place: Place,
}

impl Lowered {
    /// Adds a layer, and returns its index.
    pub fn add_layer(&mut self, layer: Layer) -> usize {
        let operands = layer.operator.footprint().operands;
        let is_read = |access: &Access<'_>| access.mode != Mode::Write;
        assert!(operands[0].mode != Mode::Read && operands[1..].iter().all(is_read), "a job has one result, first");
        let (reaches, state) = (operands.iter().map(|access| access.reach).collect(), layer.operator.state());
        self.layers.push(LoweredLayer { layer, reaches, state });
        self.layers.len() - 1
    }

    pub fn operator(&self, job: &Job) -> &Operator {
        &self.layers[job.layer].layer.operator
    }

    pub fn operands(&self, job: &Job) -> Vec<Access<'_>> {
        self.operator(job).footprint().operands
    }

    pub fn work(&self, job: &Job) -> u64 {
        let operator = self.operator(job);
        operator.footprint().work(operator.cost(job.rows), job.rows)
    }
}

impl Job {
    pub fn output(&self) -> Place {
        self.places[0]
    }

    pub fn buffers(&self) -> impl Iterator<Item = BufferId> {
        self.places.iter().map(|place| place.buffer)
    }

    pub fn buffers_read(&self) -> impl Iterator<Item = BufferId> {
        self.buffers().skip(1)
    }
}
