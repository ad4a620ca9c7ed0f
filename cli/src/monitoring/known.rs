//! The embeddings of recordings that a calibration or a baseline is learnt from.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use corehum_engine::Plan;
use corehum_learn::{Known, embedding};
use corehum_recording::{ReadOptions, Windowing};

use crate::{
    args::SourceArgs,
    batch::{Batch, Event},
    inputs::Input,
    output::tell,
    words::counted,
};

/// The arguments that `calibrate` and `baseline` share.
#[derive(clap::Args)]
pub struct LearningArgs {
    /// How many times further than usual input may lie from what was learnt
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    pub tolerance: f32,
    #[command(flatten)]
    pub source: SourceArgs,
}

/// What some recordings gave.
pub struct Gathered {
    /// One for each input, without a label.
    pub known: Vec<Known>,
    /// Windows from a working sensor.
    pub windows: usize,
    /// The seconds that they last.
    seconds: f64,
}

impl Gathered {
    /// `12 s from 3 recordings`
    pub fn extent(&self) -> String {
        format!("{:.0} s from {}", self.seconds, counted(self.known.len(), "recording"))
    }
}

/// Runs `plan` over `inputs`, and says which windows the sensor check left out. Every input must be readable.
pub fn gather(plan: &Plan, inputs: &[Input], options: ReadOptions) -> Result<Gathered> {
    let windowing = Windowing::of(plan)?.whole_windows();
    let (mut known, mut windows) = (vec![Known::default(); inputs.len()], 0);
    let mut left_out = BTreeMap::<_, usize>::new();
    let failures = Batch { plan, windowing, inputs, options }.for_each_window(
        |_, window, session| {
            let diagnosis = window.diagnose(session)?;
            Ok(embedding(&diagnosis).map(<[f32]>::to_vec).ok_or(diagnosis.status().name()))
        },
        |input, event| {
            let Event::Windows(results) = event else { return Ok(()) };
            for result in results {
                windows += usize::from(result.is_ok());
                match result {
                    Ok(embedding) => known[input].embeddings.extend(embedding),
                    Err(status) => *left_out.entry((input, status)).or_default() += 1,
                }
            }
            Ok(())
        },
    )?;
    for ((input, status), count) in left_out {
        tell(format_args!(
            "warning: {}: left out {} as {status}",
            inputs[input].path.display(),
            counted(count, "window")
        ));
    }
    ensure!(failures == 0, "{} could not be read, so nothing was written", counted(failures, "recording"));
    Ok(Gathered { known, windows, seconds: windows as f64 * windowing.window_seconds() })
}
