//! A plan's layers, described for people.

use serde::Serialize;

use crate::format::{Element, Layer};
use crate::plan::Plan;

/// One layer of the front end or the network, over all of its steps.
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
    pub side_branch: bool,
    /// Bands or chunks that it runs in.
    pub calls: usize,
    /// Multiply-adds for one window, as the textbook method counts them.
    pub multiply_adds: u64,
    /// Bytes of weights and tables.
    pub weight_bytes: usize,
    /// Whether its weights are int8.
    pub int8: bool,
}

impl Plan {
    /// The front end's layers, then the network's.
    pub fn summary(&self) -> Vec<LayerSummary> {
        let program = self.program();
        let mut layers: Vec<_> = program.layers.iter().map(describe).collect();
        let [side_branch, ..] = program.branch_steps();
        for (index, step) in program.steps.iter().enumerate() {
            let (layer, cost) = (&mut layers[step.layer], program.layers[step.layer].operator.cost(step.rows));
            layer.calls += 1;
            layer.multiply_adds = layer.multiply_adds.saturating_add(cost.multiply_adds);
            layer.front_end |= program.front_end_steps().contains(&index);
            layer.side_branch |= side_branch.contains(&index);
        }
        layers
    }
}

fn describe(layer: &Layer) -> LayerSummary {
    let constants = layer.operator.footprint().constants;
    LayerSummary {
        name: layer.name.clone(),
        kernel: layer.operator.kind(),
        fused: layer.fused.clone(),
        weight_bytes: constants.iter().map(|constant| constant.bytes()).sum(),
        int8: constants.iter().any(|constant| constant.element == Element::I8),
        ..LayerSummary::default()
    }
}
