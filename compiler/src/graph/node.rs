//! The graph and its nodes.

use std::any::Any;
use std::fmt::Debug;

use crate::error::Error;
use crate::exact::{Evaluate, Exact};
use crate::front_end::Stages;
use crate::lower::{Layout, Lower, Lowering, NodeId, Site};

/// A model before it is compiled. A [`GraphBuilder`](super::GraphBuilder) makes one.
#[derive(Debug, Default)]
pub struct Graph {
    /// Its stages are the graph's inputs.
    pub(crate) front_end: Option<Stages>,
    /// In an order that computes every input before its use.
    pub(crate) nodes: Vec<Node>,
    pub(crate) outputs: Vec<(String, NodeId)>,
}

/// One value, and how it is computed.
#[derive(Debug)]
pub struct Node {
    /// The layer that it came from.
    pub name: String,
    /// Other layers that were fused into it.
    pub fused: Vec<String>,
    pub op: Box<dyn Op>,
    pub inputs: Vec<NodeId>,
    pub shape: Vec<usize>,
}

/// What a node computes. Each kind has its home in `operators`.
pub trait Op: Lower + Evaluate + Any + Debug + Send + Sync {}

impl<T: Lower + Evaluate + Any + Debug + Send + Sync> Op for T {}

impl Node {
    pub fn is<T: Op>(&self) -> bool {
        self.op::<T>().is_some()
    }

    pub fn op<T: Op>(&self) -> Option<&T> {
        (&*self.op as &dyn Any).downcast_ref()
    }

    pub fn op_mut<T: Op>(&mut self) -> Option<&mut T> {
        (&mut *self.op as &mut dyn Any).downcast_mut()
    }

    pub fn site(&self) -> Site<'_> {
        Site { name: &self.name, fused: &self.fused, inputs: &self.inputs, shape: &self.shape, op: &*self.op }
    }
}

impl Graph {
    /// How many values it computes or is given.
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    /// The name and shape of each output.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, &[usize])> {
        self.outputs.iter().map(|(name, id)| (name.as_str(), &self.nodes[*id].shape[..]))
    }

    /// How many nodes and outputs use each node.
    pub(crate) fn uses(&self) -> Vec<usize> {
        let mut uses = vec![0; self.nodes.len()];
        let inputs = self.nodes.iter().flat_map(|node| &node.inputs);
        inputs.chain(self.outputs.iter().map(|(_, id)| id)).for_each(|&id| uses[id] += 1);
        uses
    }
}

/// One of the network's inputs.
#[derive(Debug)]
pub struct Input;

impl Lower for Input {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        Ok(lowering.network_input())
    }
}

impl Evaluate for Input {
    fn evaluate(&self, given: &[&Exact], _: &[usize]) -> Exact {
        given[0].clone()
    }
}
