//! `corehum baseline`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use corehum_learn::BaselineLearner;

use super::known::{LearningArgs, gather};
use crate::{
    args::positive,
    inputs, output,
    words::{counted, printable},
};

/// Make a detector from one machine's healthy recordings alone
#[derive(clap::Args)]
pub struct Args {
    /// Files or folders, from every load and season that is to count as normal
    #[arg(required = true, value_name = "RECORDING")]
    recordings: Vec<PathBuf>,
    /// The plan, whose labels are `normal` and `abnormal`
    #[arg(short, long, value_name = "PLAN")]
    output: PathBuf,
    /// The length of a window [default: 1, or longer at rates below 4 kHz]
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    window: Option<f64>,
    /// The plan's rate [default: 16000, or the recordings' lowest if that is less]
    #[arg(long, value_name = "HZ")]
    plan_rate: Option<u32>,
    #[command(flatten)]
    learning: LearningArgs,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let (inputs, options) = (inputs::expand(&self.recordings), self.learning.source.options());
        let sources: Vec<_> = inputs.iter().map(|input| &*input.path).collect();
        output::refuse_to_overwrite(&self.output, &sources)?;

        let mut rate = self.plan_rate.unwrap_or(BaselineLearner::USUAL_RATE);
        for input in inputs.iter().filter(|_| self.plan_rate.is_none()) {
            let (path, name) = (&input.path, input.path.display());
            let is_stream = path == Path::new("-") || path.exists() && !path.is_file() && !path.is_dir();
            ensure!(!is_stream, "{name} can be read only once, so its rate cannot be looked up; give --plan-rate HZ");
            rate = rate.min(input.open(&options).context(name.to_string())?.info().rate.round() as u32);
        }
        let learner = BaselineLearner::new(rate, self.window)?.with_tolerance(self.learning.tolerance);
        let gathered = gather(learner.plan(), &inputs, options)?;
        output::write_file(&self.output, &sources, learner.learn(&gathered.known)?.to_bytes())?;

        if gathered.windows < BaselineLearner::ENOUGH_WINDOWS {
            let windows = counted(gathered.windows, "window");
            output::tell(format_args!("warning: {windows} show little of a machine; record minutes at each load"));
        }
        let name = printable(self.output.display());
        output::print(format!("{name}: a baseline at {rate} Hz, learnt on {}\n", gathered.extent()))
    }
}
