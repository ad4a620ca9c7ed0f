//! `corehum inspect`

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use corehum_engine::{
    LayerSummary, Plan, Task,
    format::{Screening, Tensor},
};
use corehum_learn::Sensitivity;
use serde_json::json;

use crate::{model, output, table::Table, words::size};

/// Show a plan's steps, what was fused, and its work and memory
#[derive(clap::Args)]
pub struct Args {
    /// A plan, or a self-describing safetensors or ONNX model
    plan: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let plan = model::open(&self.plan)?;
        let (steps, sensitivity) = (plan.summary(), Sensitivity::of(&plan)?);
        if self.json {
            output::print_json(&to_json(&plan, &steps, sensitivity))?;
        } else {
            output::print(format!("{}\n{}", overview(&plan, &steps, sensitivity), step_table(&steps)))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The network's multiply-adds and bytes of weights.
fn network_totals(steps: &[LayerSummary]) -> (u64, usize) {
    let layers = steps.iter().filter(|step| !step.front_end);
    (layers.clone().map(|layer| layer.multiply_adds).sum(), layers.map(|layer| layer.weight_bytes).sum())
}

/// The error that scores 1, for a calibrated autoencoder.
fn error_threshold(plan: &Plan) -> Option<f32> {
    if let Screening::Reconstruction(judged) = &plan.program().screening { judged.threshold } else { None }
}

fn to_json(plan: &Plan, steps: &[LayerSummary], sensitivity: Option<Sensitivity>) -> serde_json::Value {
    let shapes = |tensors: &[Tensor]| -> Vec<_> {
        tensors.iter().map(|tensor| json!({ "name": tensor.name, "shape": tensor.shape })).collect()
    };
    let (program, (multiply_adds, weight_bytes)) = (plan.program(), network_totals(steps));
    json!({
        "rate": plan.rate(),
        "window": plan.window(),
        "channels": plan.channels(),
        "highest_frequency": program.front_end.as_ref().map(|front_end| front_end.highest_frequency),
        "task": plan.task().map(Task::name),
        "labels": program.labels.names,
        "healthy": program.labels.healthy,
        "critical": program.labels.critical,
        "thresholds": program.labels.thresholds,
        "error_threshold": error_threshold(plan),
        "channel": plan.channel(),
        "sensitivity": sensitivity.map(|Sensitivity { mains_hz, whole_db, single_db, discharge_db, .. }| {
            json!({ "mains_hz": mains_hz, "whole_db": whole_db, "single_db": single_db, "discharge_db": discharge_db })
        }),
        "stages": shapes(plan.stages()),
        "inputs": shapes(plan.inputs()),
        "outputs": shapes(plan.outputs()),
        "multiply_adds": multiply_adds,
        "weight_bytes": weight_bytes,
        "arena_bytes": plan.arena_bytes(),
        "session_bytes": plan.session_len() * size_of::<f32>(),
        "self_check": program.self_check.is_some(),
        "isa": plan.isa().name(),
        "steps": steps,
    })
}

fn overview(plan: &Plan, steps: &[LayerSummary], sensitivity: Option<Sensitivity>) -> Table {
    let shapes = |tensors: &[Tensor]| {
        tensors.iter().map(|tensor| format!("{} {:?}", tensor.name, tensor.shape)).collect::<Vec<_>>().join(", ")
    };
    let (program, (multiply_adds, weight_bytes)) = (plan.program(), network_totals(steps));
    let mut table = Table::new(2);
    if let Some(front_end) = &program.front_end {
        let (window, rate, top) = (front_end.window, front_end.rate, front_end.highest_frequency);
        let seconds = window as f64 / f64::from(rate);
        let each = if plan.channels() > 1 { format!("{} channels of ", plan.channels()) } else { String::new() };
        table.row(["Window", &format!("{each}{window} samples at {rate} Hz ({seconds} s), listening up to {top} Hz")]);
    }
    if let Some(task) = plan.task() {
        table.row(["Task", task.name()]);
    }
    if let Some(threshold) = error_threshold(plan) {
        table.row(["Threshold", &format!("an error of {threshold:.3e}")]);
    }
    let labels = &program.labels;
    for (heading, names) in [("Labels", &labels.names), ("Healthy", &labels.healthy), ("Critical", &labels.critical)] {
        if !names.is_empty() {
            table.row([heading, &names.join(", ")]);
        }
    }
    if let Some(channel) = plan.channel() {
        table.row(["Channel", channel]);
    }
    if let Some(sensitivity) = sensitivity {
        table.row(["Catches", &sensitivity.to_string()]);
    }
    let session = size(plan.session_len() * size_of::<f32>());
    table
        .row(["Inputs", &shapes(plan.inputs())])
        .row(["Outputs", &shapes(plan.outputs())])
        .row(["Network", &format!("{} multiply-adds, {} of weights", amount(multiply_adds), size(weight_bytes))])
        .row(["Arena", &format!("{}; a session on {} takes {session}", size(plan.arena_bytes()), plan.isa().name())]);
    table
}

/// Whether a kernel only pads or moves a band's rows. Tables leave those to the JSON.
pub fn is_housekeeping(kernel: &str) -> bool {
    matches!(kernel, "fill" | "slide")
}

fn step_table(steps: &[LayerSummary]) -> Table {
    let mut table = Table::new(4);
    table.row(["Step", "Kernel", "Part", "Fused", "Calls", "Multiply-adds", "Weights"]);
    for step in steps.iter().filter(|step| !is_housekeeping(&step.kernel)) {
        let part = match (step.front_end, step.side_branch) {
            (true, _) => "front end",
            (_, true) => "side branch",
            _ => "network",
        };
        let or_blank = |text: String, is_zero: bool| if is_zero { String::new() } else { text };
        table.row([
            &step.name,
            &step.kernel,
            part,
            &step.fused.join(", "),
            &step.calls.to_string(),
            &or_blank(amount(step.multiply_adds), step.multiply_adds == 0),
            &or_blank(size(step.weight_bytes), step.weight_bytes == 0),
        ]);
    }
    table
}

fn amount(count: u64) -> String {
    match count {
        0..1_000 => count.to_string(),
        1_000..1_000_000 => format!("{:.1} k", count as f64 / 1e3),
        _ => format!("{:.1} M", count as f64 / 1e6),
    }
}
