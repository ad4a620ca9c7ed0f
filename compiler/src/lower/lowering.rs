//! What an operator lowers itself with: its inputs in the form that a kernel needs, a place for its result, and jobs.

use corehum_engine::format::Layer;
use corehum_engine::limits::{self, Limit};
use corehum_engine::operators::{Channels, Fill, Gather, Operand, Operator};

use super::jobs::{Job, Lowered, Port};
use super::layout::{Axis, Layout, Roles};
use super::pieces::{Piece, pieces};
use super::storage::{Border, NodeId, Place, Storage, View};
use super::store::Store;
use crate::error::Error;

const ADDRESSES: Limit = Limit::new("the number of addresses that rearranged tensors need", 1 << 21);

/// The most calls that one copy is cut into.
const MOST_PIECES: usize = 1024;
/// A call takes about as long as copying this many values one by one.
const VALUES_PER_PIECE: usize = 32;

/// How an operator becomes jobs.
pub trait Lower {
    /// Adds the jobs for the current node, if it needs any, and says where its values then lie.
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error>;
}

/// A node, as lowering sees it.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub name: &'a str,
    pub fused: &'a [String],
    pub inputs: &'a [NodeId],
    pub shape: &'a [usize],
    pub op: &'a dyn Lower,
}

/// What a kernel asks of its input's channels.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Anywhere,
    Adjacent,
}

pub struct Lowering<'a> {
    pub store: Store<'a>,
    pub(super) storage: Storage,
    sites: &'a [Site<'a>],
    lowered: Lowered,
    /// The value of each node so far.
    layouts: Vec<Layout>,
    /// The node being lowered.
    current: NodeId,
    addresses: usize,
    work: u64,
    packed_floats: usize,
}

impl<'a> Lowering<'a> {
    pub(super) fn run(
        sites: &'a [Site<'a>],
        outputs: &[(String, NodeId)],
        storage: Storage,
        store: Store<'a>,
    ) -> Result<Self, Error> {
        let (lowered, layouts) = (Lowered::default(), Vec::new());
        let mut this =
            Self { store, storage, sites, lowered, layouts, current: 0, addresses: 0, work: 0, packed_floats: 0 };
        for (id, site) in sites.iter().enumerate() {
            this.current = id;
            let layout = site.op.lower(&mut this).map_err(|error| this.within_layer(error))?;
            this.addresses += layout.table_len();
            this.layouts.push(layout);
            this.check_limits()?;
        }
        for &(ref name, id) in outputs {
            this.current = id;
            let layout = this.without_gaps(this.layouts[id].clone());
            this.lowered.outputs.push(port(name, &layout));
            this.check_limits()?;
        }
        Ok(this)
    }

    pub(super) fn finish(self) -> Lowered {
        Lowered { buffers: self.storage.buffers, ..self.lowered }
    }

    fn check_limits(&self) -> Result<(), Error> {
        let checks = ADDRESSES
            .check(self.addresses)
            .and(limits::WORK.check(self.work))
            .and(limits::PACKED_BYTES.check(self.packed_floats.saturating_mul(size_of::<f32>())))
            .and(limits::STEPS.check(self.lowered.jobs.len()));
        checks.map_err(|error| self.within_layer(error.into()))
    }

    fn within_layer(&self, error: Error) -> Error {
        let Site { name, fused, .. } = self.site();
        let fused = if fused.is_empty() { String::new() } else { format!(" (with `{}`)", fused.join("`, `")) };
        error.within(format_args!("layer `{name}`{fused}"))
    }

    fn site(&self) -> Site<'a> {
        self.sites[self.current]
    }

    /// The current node's name.
    pub fn name(&self) -> &'a str {
        self.site().name
    }

    /// The current node's shape.
    pub fn shape(&self) -> &'a [usize] {
        self.site().shape
    }

    /// The current node's shape, with its channels on `axis`.
    pub fn roles(&self, axis: usize) -> Roles {
        Roles::around(axis, self.shape().len())
    }

    pub fn input_count(&self) -> usize {
        self.site().inputs.len()
    }

    pub fn input(&self, index: usize) -> Layout {
        self.layouts[self.site().inputs[index]].clone()
    }

    /// The axis to treat as channels where the operator leaves a choice.
    pub fn preferred_channels(&self, layout: &Layout) -> usize {
        // Without a producer to follow, an image has its channels first, and a signal or sequence on its shorter axis.
        let by_convention = usize::from(matches!(layout.shape()[..], [first, second] if second < first));
        self.storage.channel_axis(layout).unwrap_or(by_convention)
    }

    /// Makes the current node an input of the network.
    pub fn network_input(&mut self) -> Layout {
        let Site { name, shape, .. } = self.site();
        let layout = self.storage.temporary(name, shape, &Roles::flat(shape.len()), Border::default());
        self.lowered.inputs.push(port(name, &layout));
        layout
    }

    /// The current node's own place.
    pub fn output(&mut self, roles: &Roles) -> (Layout, View) {
        let layout = self.storage.allocate(self.current, self.site().name, self.shape(), roles);
        let view = self.fresh_view(&layout, roles);
        (layout, view)
    }

    /// A place that only the current node uses.
    pub fn temporary(&mut self, shape: &[usize], roles: &Roles) -> View {
        let layout = self.storage.temporary(self.site().name, shape, roles, Border::default());
        self.fresh_view(&layout, roles)
    }

    /// Like [`Self::output`], for a kernel that leaves no gaps, so that no wish can change the place.
    pub fn dense_output(&mut self, roles: &Roles) -> (Layout, View) {
        let layout = self.storage.temporary(self.site().name, self.shape(), roles, Border::default());
        let view = self.fresh_view(&layout, roles);
        (layout, view)
    }

    /// A place that was just made, as a kernel sees it.
    pub fn fresh_view(&self, layout: &Layout, roles: &Roles) -> View {
        self.storage.view(layout, roles).expect("a buffer suits the roles that it was made for")
    }

    /// `layout` in the form that a kernel needs, with a copy as the last resort.
    pub fn read(&mut self, layout: &Layout, roles: &Roles, need: Need, border: Border) -> View {
        let usable =
            self.storage.view(layout, roles).filter(|view| need == Need::Anywhere || view.has_adjacent_channels());
        usable.and_then(|view| self.storage.with_border(view, border)).unwrap_or_else(|| {
            let copy = self.copy(layout, roles, border);
            self.storage.with_border(self.fresh_view(&copy, roles), border).expect("the copy has the border")
        })
    }

    pub fn read_adjacent(&mut self, layout: &Layout, roles: &Roles) -> View {
        self.read(layout, roles, Need::Adjacent, Border::default())
    }

    /// `layout` as a kernel sees it that takes no gaps.
    pub fn read_dense(&mut self, layout: &Layout, roles: &Roles) -> View {
        let dense = self.dense(layout.clone(), roles);
        self.fresh_view(&dense, roles)
    }

    /// `layout`, or a copy of it, with its values in PyTorch's order and no gaps.
    pub fn without_gaps(&mut self, layout: Layout) -> Layout {
        let rank = layout.axes.len();
        self.dense(layout, &Roles::around(rank - 1, rank))
    }

    /// `layout`, or a copy of it, with its values in the order of `roles` and no gaps.
    fn dense(&mut self, layout: Layout, roles: &Roles) -> Layout {
        let shape = layout.shape();
        let [_, columns, channels] = roles.size(&shape);
        let same = |(has, needs): (&Axis, Axis)| has.len() == 1 || *has == needs;
        if layout.axes.iter().zip(roles.axes(&shape, [columns * channels, channels, 1])).all(same) {
            return layout;
        }
        self.copy(&layout, roles, Border::default())
    }

    fn copy(&mut self, layout: &Layout, roles: &Roles, border: Border) -> Layout {
        let copy = self.storage.temporary(self.site().name, &layout.shape(), roles, border);
        self.copy_into(layout, roles, &self.fresh_view(&copy, roles));
        copy
    }

    /// Adds the jobs that copy `layout` to `target`, unless it is there already.
    pub fn copy_into(&mut self, layout: &Layout, roles: &Roles, target: &View) {
        if self.storage.view(layout, roles).is_none() && self.copy_in_pieces(layout, roles, target).is_some() {
            return;
        }
        let source = self.storage.view(layout, roles).unwrap_or_else(|| {
            // Only channels can be scattered, so uneven columns, and rows if need be, are gathered as channels first.
            let [rows, columns, channels] = roles.0.clone();
            let by_rows = Roles([rows, Vec::new(), [columns, channels].concat()]);
            let at_once = Roles([Vec::new(), Vec::new(), roles.0.concat()]);
            let gathering = if self.storage.view(layout, &by_rows).is_some() { by_rows } else { at_once };
            let gathered = self.copy(layout, &gathering, Border::default());
            self.fresh_view(&gathered, roles)
        });
        if source != *target {
            let job = self.helper(Gather { output: target.operand(), input: source.operand() }, &[target, &source]);
            self.push(job);
        }
    }

    /// Copies unevenly spaced rows and columns a few even pieces at a time, if there are few enough.
    fn copy_in_pieces(&mut self, layout: &Layout, roles: &Roles, target: &View) -> Option<()> {
        let axes = roles.0.iter().map(|role| Axis::merged(role.iter().map(|&axis| &layout.axes[axis]))).collect();
        let (image, roles) = (Layout { axes, ..*layout }, Roles::around(2, 3));
        let most = (image.shape().iter().product::<usize>() / VALUES_PER_PIECE).clamp(4, MOST_PIECES);
        let rows = pieces(&image.axes[0], most)?;
        let columns = pieces(&image.axes[1], most / rows.len())?;
        let cut = |layout: &Layout, axis, Piece { start, step, len }| layout.sliced(axis, start, step, len);
        let mut layers: Vec<([Operand; 2], usize)> = Vec::new();
        for (&rows, &columns) in rows.iter().flat_map(|rows| columns.iter().map(move |columns| (rows, columns))) {
            let source = self.fresh_view(&cut(&cut(&image, 0, rows), 1, columns), &roles);
            let target = target.part([rows.start, columns.start], [rows.step, columns.step], [rows.len, columns.len]);
            let operands = [target.operand(), source.operand()];
            let layer = layers.iter().find(|(known, _)| *known == operands).map(|&(_, layer)| layer);
            let layer = layer.unwrap_or_else(|| {
                let job =
                    self.helper(Gather { output: target.operand(), input: source.operand() }, &[&target, &source]);
                layers.push((operands, job.layer));
                job.layer
            });
            self.push(Job { layer, rows: rows.len, places: vec![target.place, source.place] });
        }
        Some(())
    }

    /// Puts `part` at `channel` of `whole`, which is the current node's place. Its producer is asked to write it there.
    pub fn place_part(&mut self, part: &Layout, roles: &Roles, whole: &View, channel: usize) {
        if let Some(view) = self.storage.view(part, roles) {
            self.storage.wish_for_home(&view, self.current, roles.size(self.shape()), channel);
        }
        let mut target = whole.clone();
        target.place.offset += channel;
        target.operand.channels = Channels::Run(roles.size(&part.shape())[2]);
        self.copy_into(part, roles, &target);
    }

    /// Adds a job that writes zeros to `view`.
    pub fn clear(&mut self, view: &View) {
        let job = self.helper(Fill { output: view.operand(), value: 0.0 }, &[view]);
        self.push(job);
    }

    /// Clears `output`, and returns it as the target that `rows` rows are summed into.
    pub fn accumulator(&mut self, mut output: View, rows: usize) -> View {
        self.clear(&output);
        if output.rows == 1 {
            (output.rows, output.operand.row_stride) = (rows, 0);
        }
        output
    }

    /// Lowers an operator from each pixel of the input to the same pixel of the output, with channels on `axis`.
    ///
    /// `operator` is given the output and the input.
    pub fn per_pixel<O: Into<Operator>>(
        &mut self,
        axis: usize,
        operator: impl FnOnce(Operand, Operand) -> O,
    ) -> Layout {
        let roles = self.roles(axis);
        let input = self.read_adjacent(&self.input(0), &roles);
        let (layout, output) = self.output(&roles);
        self.emit(operator(output.operand(), input.operand()), &[&output, &input]);
        layout
    }

    /// Adds the current node's layer, and a job for all of its rows. `views` are its operands, in order.
    pub fn emit(&mut self, operator: impl Into<Operator>, views: &[&View]) {
        let job = self.layer(operator, views);
        self.push(job);
    }

    /// Like [`Self::emit`], but leaves it to the caller to [`push`](Self::push) the job, or pieces of it.
    pub fn layer(&mut self, operator: impl Into<Operator>, views: &[&View]) -> Job {
        let job = self.helper(operator, views);
        self.lowered.layers[job.layer].layer.fused = self.site().fused.to_vec();
        job
    }

    /// Like [`Self::layer`], for a layer that serves the current node and has nothing fused into it.
    pub fn helper(&mut self, operator: impl Into<Operator>, views: &[&View]) -> Job {
        let operator = operator.into();
        let scattered = views.iter().filter(|view| !view.has_adjacent_channels());
        self.addresses += scattered.map(|view| view.operand.channels.count()).sum::<usize>();
        self.packed_floats = self.packed_floats.saturating_add(operator.footprint().packed_floats);
        let layer = self.lowered.add_layer(Layer { name: self.site().name.to_owned(), fused: Vec::new(), operator });
        Job { layer, rows: views[0].rows, places: views.iter().map(|view| view.place).collect() }
    }

    pub fn push(&mut self, job: Job) {
        self.work = self.work.saturating_add(self.lowered.work(&job));
        self.lowered.jobs.push(job);
    }
}

fn port(name: &str, layout: &Layout) -> Port {
    Port { name: name.to_owned(), shape: layout.shape(), place: Place { buffer: layout.buffer, offset: layout.base } }
}
