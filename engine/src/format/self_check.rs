//! The test that a plan carries.

use serde::{Deserialize, Serialize};

use crate::constants::Constant;

/// A test input, and the values that it should give.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SelfCheck {
    /// What computed the expected values.
    pub reference: Reference,
    /// One pattern that repeats to fill a window, or else one for each of the network's inputs.
    pub inputs: Vec<Constant>,
    /// Stages of the front end and outputs of the network, in the order that they are computed.
    pub expected: Vec<Expected>,
}

/// What computed a test's expected values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reference {
    /// The model file carried them: PyTorch's outputs, and the features on the computer that exported it.
    Export,
    /// The model file had none, so the compiler ran the plan on the portable kernels.
    Compiler,
}

/// What one stage should give.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expected {
    /// The stage or output.
    pub name: String,
    /// Which of the two it is, since they may share a name.
    pub kind: Kind,
    /// The [digest](crate::self_check::digest) of its values.
    pub digest: Constant,
    /// The largest absolute error allowed in the digest.
    pub tolerance: f32,
}

/// The part of a plan that computes a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A stage of the front end.
    Stage,
    /// An output of the network.
    Output,
}
