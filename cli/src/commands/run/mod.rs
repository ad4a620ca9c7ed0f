//! `corehum run`

mod json;
pub mod tables;

use std::{path::PathBuf, process::ExitCode};

use anyhow::Result;
use corehum_engine::screening::Mains;
use corehum_recording::Windowing;

use crate::{
    args::{SourceArgs, positive},
    batch::Batch,
    inputs, model, output,
};

/// Diagnose recordings, window by window
#[derive(clap::Args)]
pub struct Args {
    /// A plan, or a self-describing safetensors or ONNX model
    plan: PathBuf,
    /// Sound, text, Excel, NumPy, MATLAB, TDMS, UFF or COMTRADE files; folders of them; or - for standard input
    #[arg(value_name = "RECORDING", required = true)]
    recordings: Vec<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
    /// The time from one window to the next [default: one window]
    #[arg(long, value_name = "SECONDS", value_parser = positive)]
    stride: Option<f64>,
    /// The mains frequency for the indicators in JSON [default: whichever fits each window]
    #[arg(long, value_name = "50|60")]
    mains: Option<Mains>,
    /// Print one line of JSON for each window
    #[arg(long)]
    json: bool,
    /// Print only one line for each recording
    #[arg(long, conflicts_with = "json")]
    summary: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (plan, inputs) = (model::open(&self.plan)?, inputs::expand(&self.recordings));
        let windowing = Windowing::of(&plan)?.with_stride(self.stride)?;
        if let Err(uncalibrated) = plan.check_calibrated() {
            output::tell(format_args!("warning: {uncalibrated}"));
        }
        let batch = Batch { plan: &plan, windowing, inputs: &inputs, options: self.source.options().for_plan(&plan) };
        let failures = if self.json { json::print(&batch, self.mains) } else { tables::print(&batch, !self.summary) }?;
        if failures > 0 && inputs.len() > 1 {
            output::tell(format_args!("error: {failures} of {} recordings could not be read", inputs.len()));
        }
        Ok(output::exit_code(failures == 0))
    }
}
