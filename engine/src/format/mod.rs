//! A plan as plain data, which the compiler writes and [`Plan`](crate::Plan) verifies.
//!
//! Offsets and lengths count 4-byte floats. `docs/plan-format.md` describes the file.

mod constants;
mod container;

pub use constants::{Constant, Constants, Precision};
pub use container::{MAGIC, VERSION};
pub use corehum_kernels::network::{Activation, Channels, Combine, Grid, LayerShape, Operation, Pool, Window};
use serde::{Deserialize, Serialize};

use crate::front_end::FrontEnd;
use crate::screening::Screening;
use crate::self_check::SelfCheck;

/// The output that a diagnosis is made from.
pub const LOGITS: &str = "logits";

/// Everything in a plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    /// What the logits mean.
    pub labels: Labels,
    /// From samples to the network's inputs, unless the model takes tensors.
    pub front_end: Option<FrontEnd>,
    /// The channel or column that the plan was learnt on: a name, or a number from 1. It is the one to read by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    /// From features to outputs.
    pub network: Network,
    /// What decides whether a window may have a label.
    pub screening: Screening,
    /// A test input, and the values that it should give.
    pub self_check: Option<SelfCheck>,
    /// Floats in the arena.
    pub arena_len: usize,
    /// Weights and tables.
    #[serde(skip)]
    pub constants: Constants,
}

/// A classifier's labels. All three are empty for a model that does not classify.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Labels {
    /// One for each logit.
    pub names: Vec<String>,
    /// Those that need no alarm.
    pub healthy: Vec<String>,
    /// Those that raise an alarm on one confident window.
    pub critical: Vec<String>,
}

/// A named tensor in the arena, without gaps and in PyTorch's order, with no batch axis.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tensor {
    /// Its name in the model description.
    pub name: String,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// Where it starts in the arena.
    pub offset: usize,
}

impl Tensor {
    /// How many values it holds.
    pub fn size(&self) -> usize {
        self.shape.iter().fold(1, |size, &length| size.saturating_mul(length))
    }

    /// Its place in the arena.
    pub fn range(&self) -> std::ops::Range<usize> {
        self.offset..self.offset.saturating_add(self.size())
    }
}

/// A network as a fixed list of kernel calls.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Network {
    /// What must be in the arena before the first step.
    pub inputs: Vec<Tensor>,
    /// What is in the arena after the last step.
    pub outputs: Vec<Tensor>,
    /// The kernels.
    pub layers: Vec<Layer>,
    /// The calls, in an order that is right for one thread.
    pub steps: Vec<Step>,
    /// Steps that two threads may run side by side.
    pub lanes: Option<Lanes>,
}

/// A fused kernel with its weights.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layer {
    /// The model's layer that this computes or serves.
    pub name: String,
    /// The model's other layers that were fused into it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fused: Vec<String>,
    /// The operation and its grids.
    pub shape: LayerShape,
    /// In the order that the operation states.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weights: Option<Constant>,
    /// One for each output channel, always in single precision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bias: Option<Constant>,
}

/// One call: the layer's index, the rows to compute, and the offsets of the output, the input and the other operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step(pub usize, pub usize, pub [usize; 3]);

/// Two independent runs of steps at the start of a network. A worker thread runs the first in an arena of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lanes {
    /// How many steps, from the first, form the side lane.
    pub side_steps: usize,
    /// How many steps after those form the main lane.
    pub main_steps: usize,
    /// The parts of the arena that the side lane reads.
    pub imports: Vec<std::ops::Range<usize>>,
    /// The parts of the arena that hold its results.
    pub exports: Vec<std::ops::Range<usize>>,
}
