//! `corehum calibrate`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use corehum_engine::Plan;
use corehum_learn::{CalibrationOptions, calibrate};
use corehum_recording::find_labelled;

use super::known::{LearningArgs, extent};
use crate::{output, words::printable};

/// Learn what familiar input looks like, so that anything else gets no label
#[derive(clap::Args)]
pub struct Args {
    /// A plan, or a self-describing safetensors model
    plan: PathBuf,
    /// Recordings of every class, as FOLDER/label/recording
    folder: PathBuf,
    /// The calibrated plan. A name that ends in .safetensors keeps a model a model.
    #[arg(short, long, value_name = "PLAN")]
    output: PathBuf,
    #[command(flatten)]
    learning: LearningArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let model = Plan::read_file(&self.plan)?;
        let found = find_labelled(&self.folder).with_context(|| self.folder.display().to_string())?;
        let (labels, paths): (Vec<_>, Vec<_>) = found.into_iter().map(|found| (found.label, found.path)).unzip();
        let sources: Vec<_> = paths.iter().chain([&self.plan]).map(PathBuf::as_path).collect();
        output::refuse_to_overwrite(&self.output, &sources)?;

        let keeps_model = self.output.extension().is_some_and(|extension| extension == "safetensors");
        let options = CalibrationOptions { tolerance: self.learning.tolerance, keeps_model };
        let learnt =
            self.learning.learn(&paths, |known, observer| calibrate(&model, known, &labels, options, observer))?;
        output::write_file(&self.output, &sources, learnt.result)?;
        let (name, extent) = (printable(self.output.display()), extent(learnt.seconds, paths.len()));
        output::print(format!("{name}: calibrated on {extent}\n"))
    }
}
