//! A plan's layers, described for people.

use serde::Serialize;

use crate::Plan;
use crate::format::{Layer, Operation, Pool, Step};

/// One step of the front end, or one layer of the network over all of its calls.
#[derive(Clone, Debug, Default, Serialize)]
pub struct LayerSummary {
    /// The name in the model description.
    pub name: String,
    /// The kind of kernel.
    pub kernel: String,
    /// The model's other layers that were fused into it.
    pub fused: Vec<String>,
    /// Whether it belongs to the front end.
    pub front_end: bool,
    /// Whether a second thread may run it.
    pub side_lane: bool,
    /// Bands or chunks that it runs in.
    pub calls: usize,
    /// Multiply-adds for one window, as the textbook method counts them.
    pub multiply_adds: u64,
    /// Bytes of weights and tables.
    pub weight_bytes: usize,
}

impl Plan {
    /// The front end's steps, then the network's layers.
    pub fn summary(&self) -> Vec<LayerSummary> {
        let network = &self.program().network;
        let mut layers: Vec<_> = network.layers.iter().map(describe).collect();
        let side_steps = network.lanes.as_ref().map_or(0, |lanes| lanes.side_steps);
        for (step, &Step(index, rows, _)) in network.steps.iter().enumerate() {
            layers[index].calls += 1;
            layers[index].multiply_adds += network.layers[index].shape.multiply_adds(rows);
            layers[index].side_lane |= step < side_steps;
        }
        self.0.front_end.iter().flat_map(|front_end| front_end.summary()).chain(layers).collect()
    }
}

fn describe(layer: &Layer) -> LayerSummary {
    let kernel = match layer.shape.operation {
        Operation::Convolve { window, groups, .. } => {
            let kind = match groups {
                1 => "conv",
                _ if groups == layer.shape.output.channels.count() => "depthwise",
                _ => "grouped conv",
            };
            &format!("{kind} {}x{}", window.size[0], window.size[1])
        }
        Operation::Dense(_) => "dense",
        Operation::Pool(Pool::Max(_)) => "max pool",
        Operation::Pool(Pool::Average(_)) => "average pool",
        Operation::Pool(Pool::Sum(_)) => "mean",
        Operation::Lstm { .. } => "lstm",
        Operation::Elementwise { .. } => "elementwise",
        Operation::Softmax => "softmax",
        Operation::Copy => "copy",
        Operation::Slide => "slide",
        Operation::Fill(_) => "fill",
        Operation::Load => "constant",
    };
    LayerSummary {
        name: layer.name.clone(),
        kernel: kernel.to_owned(),
        fused: layer.fused.clone(),
        weight_bytes: layer.weights.iter().chain(&layer.bias).map(|constant| constant.bytes()).sum(),
        ..LayerSummary::default()
    }
}
