//! `corehum eval`

mod scores;
mod tally;

use std::{collections::BTreeMap, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use corehum_recording::{Labelled, Windowing, find_labelled};
use serde::Serialize;

use self::{
    scores::{Scoreboard, Scores},
    tally::{Outcome, Tally},
};
use crate::{
    args::SourceArgs,
    batch::{Batch, Event},
    inputs::Input,
    model, output,
    words::{counted, percent},
};

/// Score a plan on labelled recordings, per window and per recording
#[derive(clap::Args)]
pub struct Args {
    /// A plan, or a self-describing safetensors model
    plan: PathBuf,
    /// Recordings arranged as FOLDER/label/recording
    folder: PathBuf,
    #[command(flatten)]
    source: SourceArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a> {
    labels: &'a [String],
    #[serde(flatten)]
    per_window: Scores<'a>,
    per_recording: Scores<'a>,
    /// How many windows had each status.
    statuses: BTreeMap<&'static str, usize>,
    /// How many recordings could not be read, and so are not scored.
    unreadable: usize,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let plan = model::open(&self.plan)?;
        let (labels, windowing) = (plan.labels(), Windowing::of(&plan)?.whole_windows());
        let recordings = find_labelled(&self.folder).with_context(|| self.folder.display().to_string())?;
        let truth = recordings.iter().map(|recording| class_of(recording, labels)).collect::<Result<Vec<_>>>()?;
        let inputs: Vec<Input> = recordings.into_iter().map(|recording| recording.path.into()).collect();

        let (mut windows, mut wholes) = (Scoreboard::new(labels.len()), Scoreboard::new(labels.len()));
        let (mut statuses, mut tally) = (BTreeMap::new(), Tally::default());
        let unreadable =
            Batch { plan: &plan, windowing, inputs: &inputs, options: self.source.options().for_plan(&plan) }
                .for_each_window(
                    |_, window, session| Ok(Outcome::of(&window.diagnose(session)?)),
                    |input, event| {
                        match event {
                            Event::Started(_) => tally = Tally::default(),
                            Event::Windows(outcomes) => outcomes.into_iter().for_each(|outcome| tally.add(outcome)),
                            Event::Finished(_) => {
                                wholes.add(truth[input], tally.answer(), 1);
                                for (&(status, answer), &count) in &tally.windows {
                                    windows.add(truth[input], answer, count);
                                    *statuses.entry(status).or_default() += count;
                                }
                            }
                            Event::Failed => {}
                        }
                        Ok(())
                    },
                )?;
        ensure!(unreadable < inputs.len(), "no recording could be scored");

        let (per_window, per_recording) = (windows.scores(labels), wholes.scores(labels));
        let report = Report { labels, per_window, per_recording, statuses, unreadable };
        if self.json { output::print_json(&report) } else { output::print(report.to_text()) }?;
        ensure!(unreadable == 0, "the scores leave out {} that could not be read", counted(unreadable, "recording"));
        Ok(ExitCode::SUCCESS)
    }
}

fn class_of(recording: &Labelled, labels: &[String]) -> Result<usize> {
    labels.iter().position(|label| *label == recording.label).with_context(|| {
        format!("the folder `{}` is not one of the model's labels, which are {}", recording.label, labels.join(", "))
    })
}

impl Report<'_> {
    fn to_text(&self) -> String {
        let mut text = format!("{}\n{}", self.per_window.to_text("window"), self.per_recording.to_text("recording"));
        let doubtful = self.statuses.iter().filter(|(status, _)| **status != "ok");
        let doubtful: Vec<_> = doubtful.map(|(status, count)| format!("{count} {status}")).collect();
        if !doubtful.is_empty() {
            let top = percent(self.per_window.by_top_logit.accuracy);
            text += &format!("\nWindows with no label: {}.\n", doubtful.join(", "));
            text += &format!("Were each window given its most probable label regardless, {top} would match.\n");
        }
        text
    }
}
