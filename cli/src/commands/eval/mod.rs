//! `corehum eval`

mod board;
mod confusion;
mod independent;
mod ranking;
mod tally;

use std::{collections::BTreeMap, path::PathBuf, process::ExitCode};

use anyhow::{Context, Result, ensure};
use corehum_engine::{Plan, Task, format::Labels};
use corehum_recording::{Labelled, Windowing, find_labelled};
use serde::Serialize;

use self::{
    board::{Scoreboard, Scores},
    confusion::OneLabel,
    independent::ManyLabels,
    ranking::{Auc, Ranking},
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
    /// A plan, or a self-describing safetensors or ONNX model
    plan: PathBuf,
    /// Recordings arranged as FOLDER/label/recording. A multi-label model's folders may be `a+b` and `none`.
    folder: PathBuf,
    #[command(flatten)]
    source: SourceArgs,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Report<'a, S> {
    labels: &'a [String],
    #[serde(flatten)]
    per_window: S,
    per_recording: S,
    /// For a plan that gives a score, and recordings of both kinds.
    #[serde(skip_serializing_if = "Option::is_none")]
    auc: Option<Auc>,
    /// How many windows had each status.
    statuses: BTreeMap<&'static str, usize>,
    /// How many recordings could not be read, and so are not scored.
    unreadable: usize,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let plan = model::open(&self.plan)?;
        plan.check_calibrated()?;
        match plan.task().ok_or(corehum_engine::Error::NoLabels)? {
            Task::MultiLabel => self.score::<ManyLabels>(&plan),
            _ => self.score::<OneLabel>(&plan),
        }
    }

    fn score<Board: Scoreboard>(&self, plan: &Plan) -> Result<ExitCode> {
        let (labels, windowing) = (plan.labels(), Windowing::of(plan)?.whole_windows());
        let recordings = find_labelled(&self.folder).with_context(|| self.folder.display().to_string())?;
        let truth = recordings.iter().map(|recording| classes_of(recording, &plan.program().labels));
        let truth = truth.collect::<Result<Vec<_>>>()?;
        let inputs: Vec<Input> = recordings.into_iter().map(|recording| recording.path.into()).collect();

        let (mut windows, mut wholes) = (Board::new(labels.len()), Board::new(labels.len()));
        let (mut ranked_windows, mut ranked_wholes) = (Ranking::default(), Ranking::default());
        let mut statuses = BTreeMap::new();
        let mut finish = |truth: &[usize], tally: &Tally| {
            wholes.add(truth, &tally.answer(), 1);
            for ((status, answer), &count) in &tally.windows {
                windows.add(truth, answer, count);
                *statuses.entry(*status).or_default() += count;
            }
            if !tally.scores.is_empty() {
                // A plan that gives a score has two labels, of which the second is the abnormal one.
                ranked_windows.add(truth == [1], &tally.scores);
                ranked_wholes.add(truth == [1], &[tally.scores.iter().sum::<f32>() / tally.scores.len() as f32]);
            }
        };
        let (options, mut tally) = (self.source.options().for_plan(plan), Tally::default());
        let unreadable = Batch { plan, windowing, inputs: &inputs, options }.for_each_window(
            |_, window, session| Ok(Outcome::of(&window.diagnose(session)?)),
            |input, event| {
                match event {
                    Event::Started(_) => tally = Tally::default(),
                    Event::Windows(outcomes) => outcomes.into_iter().for_each(|outcome| tally.add(outcome)),
                    Event::Finished(_) => finish(&truth[input], &tally),
                    Event::Failed => {}
                }
                Ok(())
            },
        )?;
        ensure!(unreadable < inputs.len(), "no recording could be scored");

        let (per_window, per_recording) = (windows.scores(labels), wholes.scores(labels));
        let areas = ranked_windows.area().zip(ranked_wholes.area());
        let auc = areas.map(|(per_window, per_recording)| Auc { per_window, per_recording });
        let report = Report { labels, per_window, per_recording, auc, statuses, unreadable };
        if self.json { output::print_json(&report) } else { output::print(report.to_text()) }?;
        ensure!(unreadable == 0, "the scores leave out {} that could not be read", counted(unreadable, "recording"));
        Ok(ExitCode::SUCCESS)
    }
}

fn classes_of(Labelled { label, .. }: &Labelled, labels: &Labels) -> Result<Vec<usize>> {
    labels.classes_of(label).with_context(|| {
        let others = if labels.are_independent() { ", nor several of them joined by `+`, nor `none`" } else { "" };
        format!("the folder `{label}` is not one of the model's labels, which are {}{others}", labels.names.join(", "))
    })
}

impl<S: Scores> Report<'_, S> {
    fn to_text(&self) -> String {
        let mut text = format!("{}\n{}", self.per_window.to_text("window"), self.per_recording.to_text("recording"));
        if let Some(Auc { per_window, per_recording }) = self.auc {
            text +=
                &format!("\nArea under the ROC curve: {per_window:.3} by window, {per_recording:.3} by recording.\n");
        }
        let doubtful = self.statuses.iter().filter(|(status, _)| **status != "ok");
        let doubtful: Vec<_> = doubtful.map(|(status, count)| format!("{count} {status}")).collect();
        if !doubtful.is_empty() {
            text += &format!("\nWindows with no label: {}.\n", doubtful.join(", "));
            if let Some(top) = self.per_window.top_accuracy().map(percent) {
                text += &format!("Were each window given its most probable label regardless, {top} would match.\n");
            }
        }
        text
    }
}
