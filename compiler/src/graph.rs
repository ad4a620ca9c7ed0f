//! A network as a typed graph with static shapes. Shapes are PyTorch's, without the batch axis.

use corehum_engine::format::{Activation, Combine, Pool, Window};

/// A node's position in its graph.
pub type NodeId = usize;

/// Rows above and below, then columns left and right.
pub type Padding = [usize; 4];

/// Nodes in an order that computes every input before its use.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// The nodes.
    pub nodes: Vec<Node>,
    /// The values that the network gives, by name.
    pub outputs: Vec<(String, NodeId)>,
}

/// One value, and how it is computed.
#[derive(Clone, Debug)]
pub struct Node {
    /// The layer that it came from.
    pub name: String,
    /// Other layers that were fused into it.
    pub fused: Vec<String>,
    /// What it computes.
    pub op: Op,
    /// What it computes that from.
    pub inputs: Vec<NodeId>,
    /// The length of each axis.
    pub shape: Vec<usize>,
}

/// What a node computes.
#[derive(Clone, Debug)]
pub enum Op {
    /// One of the network's inputs.
    Input,
    /// These values.
    Constant(Vec<f32>),
    /// A convolution or a linear layer. A second input is a residual.
    Conv(Conv),
    /// A window pooling over the axes after the first.
    Pool(Pool, Padding),
    /// The mean over these axes, which shrink to length one.
    Mean(Vec<usize>),
    /// A scale, a shift and an activation.
    Affine(Affine),
    /// Two broadcast inputs, combined and activated.
    Combine(Combine, Activation),
    /// The softmax along this axis.
    Softmax(usize),
    /// One direction of one LSTM layer.
    Lstm(Lstm),
    /// The inputs, joined along this axis.
    Concatenate(usize),
    /// Evenly spaced indices of one axis, as many as the node's shape says.
    Slice {
        /// The axis.
        axis: usize,
        /// The first index.
        start: usize,
        /// From one index to the next.
        step: usize,
    },
    /// The first axis, viewed as this many groups and transposed.
    Shuffle(usize),
    /// The same values in the node's shape.
    Reshape,
    /// The input's axes in this order.
    Transpose(Vec<usize>),
}

/// A convolution, with all that can be fused into it. A linear layer is one with a window of a single point.
#[derive(Clone, Debug)]
pub struct Conv {
    /// The axis of the channels. The first other axis holds the rows, and the rest the columns.
    pub axis: usize,
    /// The filter's taps.
    pub window: Window,
    /// Zeros around the input.
    pub padding: Padding,
    /// Independent groups of channels.
    pub groups: usize,
    /// Ordered by tap, input channel within the group, and output channel.
    pub weights: Vec<f32>,
    /// One for each output channel.
    pub bias: Vec<f32>,
    /// Applied after the bias and the residual.
    pub activation: Activation,
    /// Applied last. A sum covers every row and column.
    pub pool: Option<Pool>,
}

/// `activation(x * scale + shift)`, as BatchNorm and the plain activations compute it.
#[derive(Clone, Debug)]
pub struct Affine {
    /// The axis along which the scale and the shift vary, unless there is only one of each.
    pub axis: usize,
    /// The factors.
    pub scale: Vec<f32>,
    /// The addends.
    pub shift: Vec<f32>,
    /// Applied last.
    pub activation: Activation,
}

/// One direction of one LSTM layer, over `[time, features]`. A node of one axis keeps only the final state.
#[derive(Clone, Debug)]
pub struct Lstm {
    /// From features to the gates i, f, g and o, with both of PyTorch's biases.
    pub projection: Conv,
    /// Ordered by hidden unit, then gate.
    pub recurrent: Vec<f32>,
    /// Whether it runs from the last step to the first.
    pub reverse: bool,
}

impl Conv {
    /// A linear layer on `axis`, with weights ordered by input, then output.
    pub fn linear(axis: usize, weights: Vec<f32>, bias: Vec<f32>) -> Self {
        let activation = Activation::Identity;
        Self { axis, window: Window::POINT, padding: [0; 4], groups: 1, weights, bias, activation, pool: None }
    }
}

impl Affine {
    /// The same scale and shift for every value.
    pub fn uniform(scale: f32, shift: f32, activation: Activation) -> Self {
        Self { axis: 0, scale: vec![scale], shift: vec![shift], activation }
    }

    /// Whether every value gets the same scale and shift.
    pub fn is_uniform(&self) -> bool {
        self.scale.len() == 1
    }

    /// The scale and the shift at `index` along the axis.
    pub fn at(&self, index: usize) -> (f32, f32) {
        (self.scale[index % self.scale.len()], self.shift[index % self.shift.len()])
    }
}

impl Graph {
    /// How many nodes and outputs use each node.
    pub fn uses(&self) -> Vec<usize> {
        let mut uses = vec![0; self.nodes.len()];
        let inputs = self.nodes.iter().flat_map(|node| &node.inputs);
        inputs.chain(self.outputs.iter().map(|(_, id)| id)).for_each(|&id| uses[id] += 1);
        uses
    }
}

/// The rows, columns and channels of `shape`, with its channels on `axis`.
pub fn image_size(shape: &[usize], axis: usize) -> [usize; 3] {
    let mut others = shape.iter().enumerate().filter(|&(other, _)| other != axis).map(|(_, &length)| length);
    [others.next().unwrap_or(1), others.product(), shape[axis]]
}
