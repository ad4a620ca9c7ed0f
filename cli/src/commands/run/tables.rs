//! A table of windows and a summary for each recording.

use std::{cmp::Reverse, collections::BTreeMap};

use anyhow::Result;
use corehum_engine::{Diagnosis, Plan, Status, Task};
use corehum_recording::Info;
use unicode_width::UnicodeWidthStr;

use crate::{
    batch::{Batch, Event},
    output,
    words::{self, counted, percent, printable},
};

/// What one window came to: the indices of its labels, or why it has none.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Labels(Vec<usize>),
    /// With the channel that is at fault, if there are several.
    Status(&'static str, Option<usize>),
}

impl Verdict {
    fn of(diagnosis: &Diagnosis) -> Self {
        match diagnosis.status() {
            Status::Ok => Self::Labels(diagnosis.classes().collect()),
            status => Self::Status(status.name(), diagnosis.faulty_channel()),
        }
    }

    fn name(&self, plan: &Plan) -> String {
        printable(match self {
            Self::Labels(classes) => plan.program().labels.name_of(classes),
            Self::Status(status, None) => format!("no diagnosis ({status})"),
            Self::Status(status, Some(index)) => {
                format!("no diagnosis ({status} on channel {})", plan.channel_name(*index))
            }
        })
    }
}

/// What follows the diagnosis in a window's row. The probability has `room` columns.
fn details(diagnosis: &Diagnosis, plan: &Plan, room: usize) -> String {
    let mut text = String::new();
    if diagnosis.status() == Status::Ok {
        let probabilities = diagnosis.classes().map(|class| percent(f64::from(diagnosis.probabilities()[class])));
        text += &format!("  {:>room$}", probabilities.collect::<Vec<_>>().join(" "));
        text.extend(diagnosis.score().map(|score| format!("  score {score:.2}")));
        for finding in diagnosis.findings() {
            text += &format!(", {}", words::moved(&finding));
            text.extend(
                finding.channel.map(|number| format!(" on channel {}", plan.channel_name(number as usize - 1))),
            );
        }
    }
    if !diagnosis.status().is_sensor_fault() {
        text.extend(diagnosis.reconstruction_error().map(|error| format!("  error {error:.3e}")));
    }
    text += if diagnosis.status() == Status::Ok && diagnosis.clipping() { "  (clipping)" } else { "" };
    printable(text.trim_end())
}

/// Prints a summary of each recording, after its windows if asked. Returns how many recordings failed.
pub fn print(batch: &Batch, with_windows: bool) -> Result<usize> {
    let widths = batch.plan.labels().iter().map(|label| printable(label).width());
    let longest = widths.fold("diagnosis".len(), usize::max);
    // Two labels at once keep the columns straight. More are rare.
    let width = if batch.plan.task() == Some(Task::MultiLabel) { 2 * longest + 1 } else { longest };
    let (mut tally, mut heading, mut separator) = (BTreeMap::new(), String::new(), "");
    batch.for_each_window(
        |_, window, session| {
            let diagnosis = window.diagnose(session)?;
            let verdict = Verdict::of(&diagnosis);
            let name = verdict.name(batch.plan);
            let details = details(&diagnosis, batch.plan, (width + 11).saturating_sub(name.width()));
            Ok((verdict, format!("{:9.2} s  {name}{details}\n", window.start())))
        },
        |input, event| match event {
            Event::Started(Info { channel, rate, .. }) => {
                tally.clear();
                heading = printable(format_args!("{} ({channel}, {rate} Hz)", batch.inputs[input].path.display()));
                let before = std::mem::replace(&mut separator, "\n");
                let columns = format!("{:>11}  {:width$}  probability", "start", "diagnosis");
                if with_windows { output::print(format!("{before}{heading}\n{columns}\n")) } else { Ok(()) }
            }
            Event::Windows(windows) => {
                windows.iter().for_each(|(verdict, _)| *tally.entry(verdict.clone()).or_default() += 1);
                if with_windows {
                    output::print(windows.into_iter().map(|window| window.1).collect::<String>())
                } else {
                    Ok(())
                }
            }
            Event::Finished(seconds) => {
                let subject = if with_windows { &format!("  Over {seconds:.1} s") } else { &heading };
                output::print(format!("{subject}: {}\n", summarise(&tally, batch.plan)))
            }
            Event::Failed => Ok(()),
        },
    )
}

/// `healthy in 7 of 9 windows, bearing in 2`
fn summarise(tally: &BTreeMap<Verdict, usize>, plan: &Plan) -> String {
    let mut counts: Vec<_> = tally.iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(**count));
    let mut parts: Vec<_> =
        counts.iter().map(|(verdict, count)| format!("{} in {count}", verdict.name(plan))).collect();
    if let Some(first) = parts.first_mut() {
        *first += &format!(" of {}", counted(tally.values().sum(), "window"));
    }
    parts.join(", ")
}
