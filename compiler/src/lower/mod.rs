//! From a graph to kernel jobs on buffers.

mod layout;
mod operands;
mod operators;
mod storage;

use corehum_engine::format::{LayerShape, Operation};
use corehum_engine::limits::{self, Limit};
use layout::{Axis, Layout, Roles};
use storage::{Border, Operand, Storage};
pub use storage::{Buffer, BufferId, Place};

use crate::Error;
use crate::graph::{Graph, Node, NodeId, Op};

const ADDRESSES: Limit = Limit::new("the number of addresses that rearranged tensors need", 1 << 21);

/// A plan's layer whose weights are not yet stored.
pub struct Kernel<'g> {
    pub name: String,
    pub fused: &'g [String],
    pub shape: LayerShape,
    pub parameters: Parameters<'g>,
}

#[derive(Default)]
pub struct Parameters<'g> {
    pub weights: &'g [f32],
    pub bias: &'g [f32],
    /// Normalisation and other constants stay in single precision when weights do not.
    pub may_be_half: bool,
}

/// A kernel run over some rows, with the places of its output, its input and its other operand.
#[derive(Clone, Copy)]
pub struct Job {
    pub kernel: usize,
    pub rows: usize,
    pub places: [Option<Place>; 3],
}

impl Job {
    pub fn output(&self) -> Place {
        self.places[0].expect("every job has an output")
    }

    pub fn buffers(&self) -> impl Iterator<Item = BufferId> + use<> {
        self.places.into_iter().flatten().map(|place| place.buffer)
    }

    pub fn buffers_read(&self) -> impl Iterator<Item = BufferId> + use<> {
        self.buffers().skip(1)
    }
}

/// A tensor without gaps, which the plan names.
pub struct Port {
    pub name: String,
    pub shape: Vec<usize>,
    pub place: Place,
}

#[derive(Default)]
pub struct Lowered<'g> {
    pub buffers: Vec<Buffer>,
    pub kernels: Vec<Kernel<'g>>,
    pub jobs: Vec<Job>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

pub fn lower(graph: &Graph) -> Result<Lowered<'_>, Error> {
    let wishes = Lowering::run(graph, Storage::default())?.storage.wishes;
    let Lowering { storage, lowered, .. } = Lowering::run(graph, Storage::granting(wishes))?;
    Ok(Lowered { buffers: storage.buffers, ..lowered })
}

struct Lowering<'g> {
    graph: &'g Graph,
    storage: Storage,
    lowered: Lowered<'g>,
    /// The value of each node so far.
    layouts: Vec<Layout>,
    /// The node being lowered.
    current: NodeId,
    addresses: usize,
    work: u64,
    packed_bytes: u64,
}

impl<'g> Lowering<'g> {
    fn run(graph: &'g Graph, storage: Storage) -> Result<Self, Error> {
        let mut this = Self {
            graph,
            storage,
            lowered: Lowered::default(),
            layouts: Vec::new(),
            current: 0,
            addresses: 0,
            work: 0,
            packed_bytes: 0,
        };
        for id in 0..graph.nodes.len() {
            this.current = id;
            let layout = this.lower_node();
            this.addresses += layout.table_len();
            this.layouts.push(layout);
            this.check_limits()?;
        }
        for &(ref name, id) in &graph.outputs {
            this.current = id;
            let layout = this.without_gaps(this.layouts[id].clone());
            this.lowered.outputs.push(port(name, &layout));
            this.check_limits()?;
        }
        Ok(this)
    }

    fn check_limits(&self) -> Result<(), Error> {
        let checks = ADDRESSES
            .check(self.addresses)
            .and(limits::WORK.check(self.work))
            .and(limits::PACKED_BYTES.check(self.packed_bytes))
            .and(limits::STEPS.check(self.lowered.jobs.len()));
        checks.map_err(|error| Error::from(error).within(format_args!("layer `{}`", self.node().name)))
    }

    fn node(&self) -> &'g Node {
        &self.graph.nodes[self.current]
    }

    fn input(&self, index: usize) -> Layout {
        self.layouts[self.node().inputs[index]].clone()
    }

    fn lower_node(&mut self) -> Layout {
        let Node { name, shape, op, .. } = self.node();
        match op {
            Op::Input => {
                let layout = self.storage.temporary(name, shape, &in_order(shape), Border::default());
                self.lowered.inputs.push(port(name, &layout));
                layout
            }
            Op::Constant(values) => self.constant(values),
            Op::Conv(conv) => self.conv(conv),
            Op::Pool(pool, padding) => self.pool(*pool, *padding),
            Op::Mean(axes) => self.mean(axes),
            Op::Affine(affine) => self.affine(affine),
            Op::Combine(combine, activation) => self.combine(*combine, *activation),
            Op::Softmax(axis) => self.per_pixel(Operation::Softmax, *axis, Parameters::default()),
            Op::Lstm(lstm) => self.lstm(lstm),
            Op::Concatenate(axis) => self.concatenate(*axis),
            &Op::Slice { axis, start, step } => self.input(0).sliced(axis, start, step, shape[axis]),
            Op::Shuffle(groups) => self
                .input(0)
                .pick(0, (0..shape[0]).map(|channel| channel % groups * (shape[0] / groups) + channel / groups)),
            Op::Transpose(order) => self.input(0).transposed(order),
            Op::Reshape => self.input(0).reshaped(shape).unwrap_or_else(|| {
                self.without_gaps(self.input(0)).reshaped(shape).expect("a tensor without gaps takes any shape")
            }),
        }
    }

    /// `layout`, or a copy of it, with its values in PyTorch's order and no gaps.
    fn without_gaps(&mut self, layout: Layout) -> Layout {
        let (shape, roles) = (layout.shape(), in_order(&layout.shape()));
        let dense = roles.axes(&shape, [0, 0, 1]);
        let same = |(has, needs): (&Axis, &Axis)| has.len() == 1 || has == needs;
        if layout.axes.iter().zip(&dense).all(same) {
            return layout;
        }
        self.copy(&layout, &Roles::around(shape.len() - 1, shape.len()), Border::default())
    }

    /// Adds a kernel for the current node, and returns a job for all of its output's rows.
    fn kernel(&mut self, operation: Operation, operands: [Option<&Operand>; 3], parameters: Parameters<'g>) -> Job {
        let [Some(output), input, other] = operands.map(|operand| operand.map(|operand| operand.grid.clone())) else {
            unreachable!("every kernel has an output")
        };
        let is_the_layer = !matches!(operation, Operation::Copy | Operation::Fill(_));
        let fused = if is_the_layer { &self.node().fused[..] } else { &[] };
        self.addresses +=
            operands[1].filter(|input| !input.has_adjacent_channels()).map_or(0, |input| input.grid.channels.count());
        let shape = LayerShape { operation, output, input, other };
        self.packed_bytes = self.packed_bytes.saturating_add(shape.packed_bytes());
        self.lowered.kernels.push(Kernel { name: self.node().name.clone(), fused, shape, parameters });
        let places = operands.map(|operand| operand.map(|operand| operand.place));
        Job { kernel: self.lowered.kernels.len() - 1, rows: operands[0].map_or(0, |output| output.rows), places }
    }

    fn push(&mut self, job: Job) {
        self.work = self.work.saturating_add(self.lowered.kernels[job.kernel].shape.work(job.rows));
        self.lowered.jobs.push(job);
    }

    fn emit(&mut self, operation: Operation, operands: [Option<&Operand>; 3], parameters: Parameters<'g>) {
        let job = self.kernel(operation, operands, parameters);
        self.push(job);
    }
}

/// All axes as the channels of one pixel.
fn in_order(shape: &[usize]) -> Roles {
    Roles([Vec::new(), Vec::new(), (0..shape.len()).collect()])
}

fn port(name: &str, layout: &Layout) -> Port {
    Port { name: name.to_owned(), shape: layout.shape(), place: Place { buffer: layout.buffer, offset: layout.base } }
}
