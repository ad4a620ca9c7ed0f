//! `corehum calibrate`.

use std::path::PathBuf;

use anyhow::Result;
use corehum_engine::Plan;
use corehum_learn::{CalibrationOptions, calibrate, find_known};

use super::known::{LearningArgs, extent};
use crate::{output, words::printable};

/// Learn what input is familiar to a classifier, or what error is healthy for an autoencoder
#[derive(clap::Args)]
pub struct Args {
    /// A plan, or a self-describing safetensors or ONNX model
    plan: PathBuf,
    /// Recordings of every class, as FOLDER/label/recording. For an autoencoder, a folder or a file of healthy sound.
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
        let found = find_known(&self.folder)?;
        let (labels, paths): (Vec<_>, Vec<_>) = found.into_iter().map(|found| (found.label, found.path)).unzip();
        let sources: Vec<_> = paths.iter().chain([&self.plan]).map(PathBuf::as_path).collect();
        output::refuse_to_overwrite(&self.output, &sources)?;

        let keeps_model = self.output.extension().is_some_and(|extension| extension == "safetensors");
        let options = CalibrationOptions { tolerance: self.learning.tolerance, keeps_model };
        let learnt =
            self.learning.learn(&paths, |known, observer| calibrate(&model, known, &labels, options, observer))?;
        output::write_file(&self.output, &sources, learnt.result)?;
        let (name, extent) = (printable(self.output.display()), extent(learnt.seconds, learnt.recordings));
        output::print(format!("{name}: calibrated on {extent}\n"))
    }
}
