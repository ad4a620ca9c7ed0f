//! Building a graph. The method for each operator is in that operator's module.

use std::collections::{HashMap, HashSet};

use corehum_engine::format::LOGITS;
use corehum_engine::limits::{self, Limit};

use super::node::{Graph, Input, Node, Op};
use crate::array::size_of_shape;
use crate::error::{Error, ensure};
use crate::front_end::{FrontEndSpec, Stages};
use crate::lower::NodeId;

const RANK: Limit = Limit::new("the number of axes in a tensor", 8);
const NODES: Limit = Limit::new("the number of operations in the network", 8192);
const INDICES: Limit = Limit::new("the number of indices that are gathered one by one", 1 << 21);

/// Builds a [`Graph`], checking every shape on the way. Every importer goes through it.
///
/// Shapes and axes are PyTorch's without the batch axis, and a negative axis counts from the end. A method panics if it
/// is given a [`NodeId`] that this builder did not give out.
///
/// ```
/// use corehum_compiler::{Activation, Array, GraphBuilder, Options, compile_graph};
/// use corehum_engine::{Isa, Plan, Session};
///
/// let mut builder = GraphBuilder::default();
/// let x = builder.input("x", &[2])?;
/// let weight = Array::new("mix.weight", &[2, 2], vec![1.0, 1.0, 1.0, -1.0])?;
/// let mixed = builder.named("mix").linear(x, &weight, None)?;
/// let y = builder.named("y").activate(mixed, Activation::Relu)?;
/// builder.output("y", y)?;
///
/// let plan = Plan::from_program(compile_graph(builder.finish(), &Options::default())?, Isa::best())?;
/// assert_eq!(Session::new(&plan).forward(&[[2.0, 3.0]])?.get("y"), Some(&[5.0, 0.0][..]));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Default)]
pub struct GraphBuilder {
    graph: Graph,
    inputs: HashMap<String, NodeId>,
    outputs: HashSet<String>,
    /// The name of the layer that is being added.
    name: String,
    /// How many indices have been listed one by one.
    indices: usize,
}

impl GraphBuilder {
    /// A builder whose inputs are the stages of a front end. [`Self::stage`] finds them.
    pub fn with_front_end(spec: &FrontEndSpec) -> Result<Self, Error> {
        let (mut builder, stages) = (Self::default(), Stages::derive(spec)?);
        for stage in &stages.front_end.stages {
            builder.input(&stage.name, &stage.shape)?;
        }
        builder.graph.front_end = Some(stages);
        Ok(builder)
    }

    /// Adds an input, to a model that has no front end.
    pub fn input(&mut self, name: &str, shape: &[usize]) -> Result<NodeId, Error> {
        ensure!(self.graph.front_end.is_none(), "a model has `front_end` or `inputs`, not both");
        let id = self.named(name).push(Input, &[], shape.to_vec());
        let id = id.map_err(|error| error.within(format_args!("input `{name}`")))?;
        ensure!(self.inputs.insert(name.to_owned(), id).is_none(), "two inputs are called `{name}`");
        Ok(id)
    }

    /// The front end's stage, or the input, that is called `name`.
    pub fn stage(&self, name: &str) -> Result<NodeId, Error> {
        self.inputs
            .get(name)
            .copied()
            .ok_or_else(|| Error::unknown("stage", name, self.inputs.keys().map(String::as_str)))
    }

    /// Names what is added from now on, for messages and for `corehum inspect`.
    pub fn named(&mut self, name: &str) -> &mut Self {
        name.clone_into(&mut self.name);
        self
    }

    /// The shape of a value.
    pub fn shape(&self, id: NodeId) -> &[usize] {
        &self.graph.nodes[id].shape
    }

    /// Makes a value one of the model's outputs. A diagnosis is made from the one called `logits`.
    pub fn output(&mut self, name: &str, id: NodeId) -> Result<(), Error> {
        assert!(id < self.graph.nodes.len());
        ensure!(self.outputs.insert(name.to_owned()), "two outputs are called `{name}`");
        self.graph.outputs.push((name.to_owned(), id));
        Ok(())
    }

    /// The graph. Its logits come first, and its other outputs in the order that they are computed.
    pub fn finish(mut self) -> Graph {
        self.graph.outputs.sort_by_key(|(name, id)| (name != LOGITS, *id));
        self.graph
    }

    pub(crate) fn inputs(&self) -> &HashMap<String, NodeId> {
        &self.inputs
    }

    /// What `id` computes, if that is a `T`.
    pub(crate) fn op<T: Op>(&self, id: NodeId) -> Option<&T> {
        self.graph.nodes[id].op()
    }

    /// Checks that `count` more indices may be listed. Few words of a description can ask for very many.
    pub(crate) fn reserve_indices(&mut self, count: usize) -> Result<(), Error> {
        self.indices = self.indices.saturating_add(count);
        Ok(INDICES.check(self.indices)?)
    }

    /// Runs `add` under the current name followed by `suffix`.
    pub(crate) fn part<T>(&mut self, suffix: &str, add: impl FnOnce(&mut Self) -> T) -> T {
        let whole = self.name.clone();
        let added = add(self.named(&format!("{whole}.{suffix}")));
        self.name = whole;
        added
    }

    /// An axis of `id` that may count from the end.
    pub(crate) fn axis(&self, id: NodeId, axis: isize) -> Result<usize, Error> {
        let (shape, rank) = (self.shape(id), self.shape(id).len() as isize);
        ensure!(
            (-rank..rank).contains(&axis),
            "its input has shape {shape:?} without the batch axis, and so no axis {axis}"
        );
        Ok(axis.rem_euclid(rank) as usize)
    }

    /// Adds a node with the shape of its one input.
    pub(crate) fn push_alike(&mut self, op: impl Op, input: NodeId) -> Result<NodeId, Error> {
        self.push(op, &[input], self.shape(input).to_vec())
    }

    /// Adds a node. A scalar gets one axis, so that every value has at least that.
    pub(crate) fn push(&mut self, op: impl Op, inputs: &[NodeId], shape: Vec<usize>) -> Result<NodeId, Error> {
        RANK.check(shape.len())?;
        NODES.check(self.graph.nodes.len() + 1)?;
        ensure!(!shape.contains(&0), "it has shape {shape:?}; expected at least one value");
        limits::TENSOR_VALUES.check(size_of_shape(&shape))?;
        let shape = if shape.is_empty() { vec![1] } else { shape };
        let node =
            Node { name: self.name.clone(), fused: Vec::new(), op: Box::new(op), inputs: inputs.to_vec(), shape };
        self.graph.nodes.push(node);
        Ok(self.graph.nodes.len() - 1)
    }
}
