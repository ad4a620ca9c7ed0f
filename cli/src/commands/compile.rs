//! `corehum compile`

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use clap::ValueEnum;
use corehum_compiler::{ModelFile, Options, Precision, Task};
use corehum_engine::{Isa, Plan};

use crate::{
    args::label,
    output,
    words::{counted, size},
};

/// Compile a safetensors model into a plan that runs on any CPU
#[derive(clap::Args)]
pub struct Args {
    /// The weights, with their description unless --arch or --spec gives it
    #[arg(value_name = "MODEL.safetensors")]
    model: PathBuf,
    /// A bundled description: lightdd or cwt-cnn
    #[arg(long, value_name = "NAME", conflicts_with = "spec")]
    arch: Option<String>,
    /// A model description in TOML
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// classifier, multi-label or autoencoder [default: what the model's description or its form says]
    #[arg(long, value_name = "TASK")]
    task: Option<Task>,
    /// The name of each class, in the order of the logits
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', value_parser = label)]
    labels: Option<Vec<String>>,
    /// The labels that need no alarm
    #[arg(long, value_name = "A", value_delimiter = ',', value_parser = label)]
    healthy: Option<Vec<String>>,
    /// The labels that raise an alarm on one confident window
    #[arg(long, value_name = "C", value_delimiter = ',', value_parser = label)]
    critical: Option<Vec<String>>,
    /// How the weights are stored
    #[arg(long, value_enum, default_value = "f32")]
    weights: Weights,
    /// Fuse nothing and make every layer an output, for debugging
    #[arg(long)]
    expose_layers: bool,
    /// The plan to write
    #[arg(short, long, value_name = "PLAN")]
    output: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Weights {
    F32,
    F16,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let description = match (&self.arch, &self.spec) {
            (Some(name), _) => Some(corehum_compiler::architecture(name)?.to_owned()),
            (_, Some(path)) => {
                let text = String::from_utf8(Plan::read_file(path)?);
                Some(text.with_context(|| format!("{} is not UTF-8 text", path.display()))?)
            }
            _ => None,
        };
        let options = Options {
            description,
            task: self.task,
            labels: self.labels,
            healthy: self.healthy,
            critical: self.critical,
            precision: match self.weights {
                Weights::F32 => Precision::F32,
                Weights::F16 => Precision::F16,
            },
            expose_layers: self.expose_layers,
        };
        let inputs: Vec<_> = self.spec.iter().chain([&self.model]).map(PathBuf::as_path).collect();
        let (model, isa) = (ModelFile::open(&self.model)?, Isa::from_environment()?);
        // A plan that would not load is better not written.
        let plan = corehum_compiler::prepare(model, &options, isa).with_context(|| {
            let described = self.spec.as_ref().map(|spec| format!(" with {}", spec.display()));
            format!("cannot compile {}{}", self.model.display(), described.unwrap_or_default())
        })?;
        let mut bytes = 0;
        output::write_file_with(&self.output, &inputs, |file| {
            plan.program().write(file).map(|written| bytes = written)
        })?;
        output::tell(format_args!(
            "wrote {}: {}, {}, arena {}",
            self.output.display(),
            size(bytes),
            counted(plan.labels().len(), "label"),
            size(plan.arena_bytes())
        ));
        Ok(ExitCode::SUCCESS)
    }
}
