//! `corehum verify`

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, bail};
use corehum_engine::self_check::Reference;

use crate::{model, output, table::Table};

/// Replay the model's own test signal on this CPU, and compare every stage
#[derive(clap::Args)]
pub struct Args {
    /// A plan, or a self-describing safetensors or ONNX model
    plan: PathBuf,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let plan = model::open(&self.plan)?;
        let comparisons = plan.self_check()?.with_context(|| {
            format!(
                "{} carries no test signal. The compiler makes none for a model that overflows on noise, nor for one \
                 of more than 1,000,000,000 multiply-adds unless it came from corehum.export or corehum-train",
                self.plan.display()
            )
        })?;
        let mut table = Table::new(2);
        table.row(["Stage", "Result", "Largest error", "Allowed"]);
        for stage in &comparisons {
            let result = if stage.agrees() { "agrees" } else { "DISAGREES" };
            table.row([&stage.name, result, &format!("{:.1e}", stage.error), &format!("{:.1e}", stage.tolerance)]);
        }
        let (isa, printed) = (plan.isa().name(), output::print(table.to_string()));
        if let Some(stage) = comparisons.iter().find(|stage| !stage.agrees()) {
            bail!("`{}` is the first stage that disagrees on {isa}", stage.name);
        }
        printed?;
        let reference = match plan.program().self_check.as_ref().map(|check| check.reference) {
            Some(Reference::Export) => "the values stored when the model was exported",
            _ if plan.summary().iter().any(|layer| layer.int8) => {
                "the portable kernels. That checks this CPU; to compare the model with PyTorch, verify its f32 plan"
            }
            _ => {
                "the portable kernels. That checks this CPU; the model file has no values from PyTorch to compare with"
            }
        };
        output::print(format!("On {isa}, every stage agrees with {reference}.\n"))?;
        Ok(ExitCode::SUCCESS)
    }
}
