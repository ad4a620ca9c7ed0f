//! The plan's header. Offsets and lengths in the arena count 4-byte floats.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize, Serializer};

use super::screening::Screening;
use super::self_check::SelfCheck;
use crate::constants::Constants;
use crate::error::Error;
use crate::operators::{Operand, Operator};

/// The output that a diagnosis is made from.
pub const LOGITS: &str = "logits";
/// The output that calibration and a baseline are learnt on.
pub const EMBEDDING: &str = "embedding";

/// What stands for none of the labels of a multi-label model.
const NO_LABEL: &str = "none";

/// Everything in a plan.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    /// What the logits mean.
    pub labels: Labels,
    /// The samples that the first steps read, unless the model takes tensors.
    pub front_end: Option<FrontEnd>,
    /// The channel or column that the plan was learnt on: a name, a number from 1, or several with commas between them.
    /// It is what to read by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub channel: Option<String>,
    /// What the network's steps start from.
    pub inputs: Vec<Tensor>,
    /// What is in the arena after the last step.
    pub outputs: Vec<Tensor>,
    /// What the steps call.
    pub layers: Vec<Layer>,
    /// The front end's steps and then the network's, in an order that is right for one thread.
    pub steps: Vec<Step>,
    /// Steps that two threads may run side by side.
    pub branches: Option<Branches>,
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

impl Program {
    /// What the front end leaves in the arena. The network's inputs are among these.
    pub fn stages(&self) -> &[Tensor] {
        self.front_end.as_ref().map_or(&[], |front_end| &front_end.stages)
    }

    /// Where an output that screening reads lies in the arena.
    pub(crate) fn place_of_output(&self, name: &str) -> Result<Range<usize>, Error> {
        let output = self.outputs.iter().find(|output| output.name == name);
        output.map(Tensor::range).ok_or_else(|| Error::Invalid(format!("it has no `{name}` to screen")))
    }

    /// The steps from samples to stages.
    pub fn front_end_steps(&self) -> Range<usize> {
        0..self.front_end.as_ref().map_or(0, |front_end| front_end.steps)
    }

    /// The steps from inputs to outputs.
    pub fn network_steps(&self) -> Range<usize> {
        self.front_end_steps().end..self.steps.len()
    }

    /// The network's steps in three parts: the side branch, the main branch, and what follows both.
    pub fn branch_steps(&self) -> [Range<usize>; 3] {
        let Range { start, end } = self.network_steps();
        let [side, main] = self.branches.as_ref().map_or([0; 2], |branches| [branches.side_steps, branches.main_steps]);
        [start..start + side, start + side..start + side + main, start + side + main..end]
    }
}

/// The signal that a model takes, and what is made of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FrontEnd {
    /// Samples in a second.
    pub rate: u32,
    /// Samples of each channel in a window.
    pub window: usize,
    /// Channels in a window, which holds one after another.
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub channels: usize,
    /// The top of the band that the features depend on, in hertz.
    pub highest_frequency: f32,
    /// Every stage's result.
    pub stages: Vec<Tensor>,
    /// How many of the plan's steps, from the first, compute the stages. Only these may read the samples.
    ///
    /// Each channel in turn has an equal share of them, which reads that channel alone.
    pub steps: usize,
}

impl FrontEnd {
    /// Samples in a window, over all of its channels.
    pub fn window_len(&self) -> usize {
        self.window.saturating_mul(self.channels)
    }

    /// The part of a window that the step with this index reads.
    pub fn samples_of(&self, step: usize) -> Range<usize> {
        let start = step * self.channels / self.steps * self.window;
        start..start + self.window
    }
}

fn one() -> usize {
    1
}

fn is_one(count: &usize) -> bool {
    *count == 1
}

/// A model's labels. All is empty for a model that gives no diagnosis.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Labels {
    /// One for each logit.
    pub names: Vec<String>,
    /// Those that need no alarm.
    pub healthy: Vec<String>,
    /// Those that raise an alarm on one confident window.
    pub critical: Vec<String>,
    /// For labels that are independent, the probability above which each holds. Empty if exactly one label holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub thresholds: Vec<f32>,
}

impl Labels {
    /// `normal` and `abnormal`, for a plan that judges by a score.
    pub fn normal_and_abnormal() -> Self {
        Self { names: vec!["normal".into(), "abnormal".into()], healthy: vec!["normal".into()], ..Self::default() }
    }

    /// Whether any number of them may hold at once, each by the sigmoid of its own logit.
    pub fn are_independent(&self) -> bool {
        !self.thresholds.is_empty()
    }

    /// The name that [`classes_of`](Self::classes_of) takes for these `classes`.
    pub fn name_of(&self, classes: &[usize]) -> String {
        let names: Vec<_> = classes.iter().map(|&class| self.names[class].as_str()).collect();
        if names.is_empty() { NO_LABEL.into() } else { names.join("+") }
    }

    /// The indices, in order, of the labels that a folder called `name` stands for, unless one is unknown.
    ///
    /// Independent labels may be joined by `+`, and `none` is none of them.
    pub fn classes_of(&self, name: &str) -> Option<Vec<usize>> {
        let class = |name: &str| self.names.iter().position(|label| label == name);
        match class(name) {
            Some(class) => Some(vec![class]),
            None if !self.are_independent() => None,
            None if name == NO_LABEL => Some(Vec::new()),
            None => name.split('+').map(|part| class(part.trim())).collect::<Option<BTreeSet<_>>>().map(Vec::from_iter),
        }
    }
}

/// Named floats in the arena, without gaps and in PyTorch's order, with no batch axis.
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

    /// The tensor as a front end's operators see it: how many matrices its last two axes make, and their layout.
    pub fn matrices(&self) -> (usize, Operand) {
        let mut axes = self.shape.iter().rev().copied();
        let (columns, rows) = (axes.next().unwrap_or(1), axes.next().unwrap_or(1));
        (axes.fold(1, usize::saturating_mul), Operand::dense(rows, columns))
    }

    /// Its place in the arena.
    pub fn range(&self) -> Range<usize> {
        self.offset..self.offset.saturating_add(self.size())
    }
}

/// An operator with its operands and constants, under a name from the model.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layer {
    /// The model's layer or stage that this computes or serves.
    pub name: String,
    /// The model's other layers or stages that were fused into it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fused: Vec<String>,
    /// What it computes.
    pub operator: Operator,
}

/// One call of a layer. Steps are many, so each is stored as a list of its three fields.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// The layer's index.
    pub layer: usize,
    /// Rows to compute.
    pub rows: usize,
    /// Where each of the layer's operands starts in the arena, in the order that its operator lists them.
    pub offsets: Vec<usize>,
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.layer, self.rows, &self.offsets).serialize(serializer)
    }
}

/// Two independent runs of steps at the start of the network. A worker thread runs the first in an arena of its own.
///
/// Older plans also list what the threads send each other. A session works that out itself, so other keys are ignored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Branches {
    /// How many of the network's steps, from its first, form the side branch.
    pub side_steps: usize,
    /// How many steps after those form the main branch.
    pub main_steps: usize,
}
