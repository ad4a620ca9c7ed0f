//! `corehum calibrate`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use corehum_engine::{Plan, format::MAGIC};
use corehum_learn::Calibration;
use corehum_recording::find_labelled;

use super::known::{LearningArgs, gather};
use crate::{inputs::Input, model, output, words::printable};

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
        let plan = model::open(&self.plan)?;
        let width = Calibration::width(plan.program())?;
        let keeps_model = self.output.extension().is_some_and(|extension| extension == "safetensors");
        let model = keeps_model.then(|| Plan::read_file(&self.plan)).transpose()?;
        let from_plan = model.as_ref().is_some_and(|model| model.starts_with(&MAGIC));
        ensure!(!from_plan, "a plan cannot become a safetensors model again; name the output NAME.plan");

        let found = find_labelled(&self.folder).with_context(|| self.folder.display().to_string())?;
        let sources: Vec<_> = found.iter().map(|found| &*found.path).chain([&*self.plan]).collect();
        output::refuse_to_overwrite(&self.output, &sources)?;
        for label in plan.labels().iter().filter(|label| found.iter().all(|found| found.label != **label)) {
            output::tell(format_args!(
                "warning: no folder is named {label:?}; unless another holds it, it will be unfamiliar"
            ));
        }

        let inputs: Vec<_> = found.iter().map(|found| Input::from(found.path.clone())).collect();
        let mut gathered = gather(&plan, &inputs, self.learning.source.options())?;
        gathered.known.iter_mut().zip(&found).for_each(|(known, found)| known.label.clone_from(&found.label));
        let calibration = Calibration::learn(width, &gathered.known)?.with_tolerance(self.learning.tolerance)?;
        let bytes = match model {
            Some(model) => calibration.store(&model)?,
            None => calibration.apply(plan.program().clone())?.to_bytes(),
        };
        output::write_file(&self.output, &sources, bytes)?;
        output::print(format!("{}: calibrated on {}\n", printable(self.output.display()), gathered.extent()))
    }
}
