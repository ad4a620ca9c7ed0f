//! `corehum baseline`.

use std::path::PathBuf;

use anyhow::Result;
use corehum_learn::{BaselineOptions, Detector, Sensitivity, extend_baseline, learn_baseline};

use super::known::{LearningArgs, extent};
use crate::{args::positive, inputs, model, output, words::printable};

/// Make a detector from one machine's healthy recordings alone
#[derive(clap::Args)]
pub struct Args {
    /// Files or folders, from every load and season that is to count as normal
    #[arg(required = true, value_name = "RECORDING")]
    recordings: Vec<PathBuf>,
    /// The plan, whose labels are `normal` and `abnormal`
    #[arg(short, long, value_name = "PLAN")]
    output: PathBuf,
    /// Add the recordings to this baseline: a new season, or the sound behind a false alarm
    #[arg(long, value_name = "PLAN", conflicts_with_all = ["detector", "window", "plan_rate", "tolerance"])]
    extend: Option<PathBuf>,
    /// `hum` for sound that is locked to the mains, or `broadband` [default: hum, if the recordings hold one]
    #[arg(long, value_name = "KIND")]
    detector: Option<Detector>,
    /// The length of a window [default: 1, longer at rates below 4 kHz, and shorter for snapshots]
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
        let paths: Vec<_> = inputs::expand(&self.recordings).into_iter().map(|input| input.path).collect();
        let sources: Vec<_> = paths.iter().chain(&self.extend).map(PathBuf::as_path).collect();
        output::refuse_to_overwrite(&self.output, &sources)?;

        let old = self.extend.as_deref().map(model::open).transpose()?;
        let (detector, tolerance) = (self.detector, self.learning.tolerance);
        let options = BaselineOptions { detector, rate: self.plan_rate, window_seconds: self.window, tolerance };
        let learnt = self.learning.learn(&paths, |corpus, observer| match &old {
            Some(old) => extend_baseline(old, corpus, observer),
            None => learn_baseline(corpus, &options, observer),
        })?;
        let (plan, extent) = (learnt.result, extent(learnt.seconds, learnt.recordings));
        output::write_file(&self.output, &sources, plan.program().to_bytes())?;

        let (name, rate) = (printable(self.output.display()), plan.rate().unwrap_or(0));
        let how = if old.is_some() { "extended with" } else { "learnt on" };
        let channels = plan.channel().filter(|_| plan.channels() > 1).map(printable);
        let channels = channels.map(|channels| format!(" of the channels {channels}")).unwrap_or_default();
        output::print(format!("{name}: a baseline{channels} at {rate} Hz, {how} {extent}\n"))?;
        for (index, sensitivity) in Sensitivity::of_each_channel(&plan)?.iter().enumerate() {
            let subject =
                if plan.channels() > 1 { &format!("On channel {} it", plan.channel_name(index)) } else { "It" };
            output::print(format!("{} catches {sensitivity}\n", printable(subject)))?;
        }
        Ok(())
    }
}
