//! `corehum eval`

mod scores;

use std::{collections::BTreeMap, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use corehum_recording::{Labelled, Windowing, find_labelled};
use serde::Serialize;

use self::scores::{Confusion, Scores};
use crate::{
    args::SourceArgs,
    batch::{Batch, Event},
    inputs::Input,
    model, output,
    words::counted,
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

/// One window's status, top class and probabilities.
type Outcome = (&'static str, Option<usize>, Vec<f32>);

/// The windows of one recording, which count only once it has been read to its end.
#[derive(Default)]
struct Tally {
    predictions: BTreeMap<(&'static str, Option<usize>), usize>,
    probability_sums: Vec<f64>,
}

impl Tally {
    fn add(&mut self, (status, class, probabilities): Outcome) {
        *self.predictions.entry((status, class)).or_default() += 1;
        self.probability_sums.resize(self.probability_sums.len().max(probabilities.len()), 0.0);
        self.probability_sums.iter_mut().zip(probabilities).for_each(|(sum, value)| *sum += f64::from(value));
    }

    /// The class with the highest mean probability.
    fn prediction(&self) -> Option<usize> {
        let sums = &self.probability_sums;
        (0..sums.len()).rev().max_by(|a, b| sums[*a].total_cmp(&sums[*b]))
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let plan = model::open(&self.plan)?;
        let (labels, windowing) = (plan.labels(), Windowing::of(&plan)?.whole_windows());
        let recordings = find_labelled(&self.folder).with_context(|| self.folder.display().to_string())?;
        let truth = recordings.iter().map(|recording| class_of(recording, labels)).collect::<Result<Vec<_>>>()?;
        let inputs: Vec<Input> = recordings.into_iter().map(|recording| recording.path.into()).collect();

        let (mut windows, mut wholes) = (Confusion::new(labels.len()), Confusion::new(labels.len()));
        let (mut statuses, mut tally) = (BTreeMap::new(), Tally::default());
        let unreadable = Batch { plan: &plan, windowing, inputs: &inputs, options: self.source.options() }
            .for_each_window(
                |_, window, session| {
                    let diagnosis = window.diagnose(session)?;
                    Ok((diagnosis.status().name(), diagnosis.top_class(), diagnosis.probabilities().to_vec()))
                },
                |input, event| {
                    match event {
                        Event::Started(_) => tally = Tally::default(),
                        Event::Windows(outcomes) => outcomes.into_iter().for_each(|outcome| tally.add(outcome)),
                        Event::Finished(_) => {
                            wholes.add(truth[input], tally.prediction(), 1);
                            for (&(status, class), &count) in &tally.predictions {
                                windows.add(truth[input], class, count);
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
            text += &format!("\nThe scores include windows that `run` would give no label: {}.\n", doubtful.join(", "));
        }
        text
    }
}
