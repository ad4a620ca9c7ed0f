//! A network as a graph with static shapes. Shapes are PyTorch's, without the batch axis.

mod builder;
mod node;

pub use builder::GraphBuilder;
pub use node::Graph;
pub(crate) use node::{Input, Node};

pub use crate::lower::NodeId;
