//! A table of windows and a summary for each recording.

use std::{cmp::Reverse, collections::BTreeMap, fmt::Write};

use anyhow::Result;
use corehum_engine::{Diagnosis, Status};
use corehum_recording::Info;
use unicode_width::UnicodeWidthStr;

use crate::{
    batch::{Batch, Event},
    output,
    words::{self, counted, percent, printable},
};

/// What one window came to: the index of its label, or why it has none.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Verdict {
    Label(usize),
    Status(&'static str),
}

impl Verdict {
    fn of(diagnosis: &Diagnosis) -> Self {
        match diagnosis.top_class() {
            Some(class) if diagnosis.status() == Status::Ok => Self::Label(class),
            _ => Self::Status(diagnosis.status().name()),
        }
    }

    fn name(self, labels: &[String]) -> String {
        match self {
            Self::Label(class) => labels[class].clone(),
            Self::Status(status) => format!("no diagnosis ({status})"),
        }
    }
}

/// Prints a summary of each recording, after its windows if asked. Returns how many recordings failed.
pub fn print(batch: &Batch, with_windows: bool) -> Result<usize> {
    let labels: Vec<String> = batch.plan.labels().iter().map(printable).collect();
    let width = labels.iter().map(|label| label.width()).fold("diagnosis".len(), usize::max);
    let (mut tally, mut heading, mut separator) = (BTreeMap::new(), String::new(), "");
    batch.for_each_window(
        |_, window, session| {
            let diagnosis = window.diagnose(session)?;
            let verdict = Verdict::of(&diagnosis);
            let name = verdict.name(&labels);
            let mut line = format!("{:9.2} s  {name}", window.start());
            if let Verdict::Label(class) = verdict {
                let (probability, room) =
                    (percent(f64::from(diagnosis.probabilities()[class])), width - name.width() + 11);
                write!(line, "  {probability:>room$}")?;
                if let Some(score) = diagnosis.score() {
                    write!(line, "  score {score:.2}")?;
                }
                for finding in diagnosis.findings() {
                    write!(line, ", {}", words::moved(&finding))?;
                }
                line += if diagnosis.clipping() { "  (clipping)" } else { "" };
            }
            Ok((verdict, line + "\n"))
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
                windows.iter().for_each(|(verdict, _)| *tally.entry(*verdict).or_default() += 1);
                if with_windows {
                    output::print(windows.into_iter().map(|window| window.1).collect::<String>())
                } else {
                    Ok(())
                }
            }
            Event::Finished(seconds) => {
                let subject = if with_windows { &format!("  Over {seconds:.1} s") } else { &heading };
                output::print(format!("{subject}: {}\n", summarise(&tally, &labels)))
            }
            Event::Failed => Ok(()),
        },
    )
}

/// `healthy in 7 of 9 windows, bearing in 2`
fn summarise(tally: &BTreeMap<Verdict, usize>, labels: &[String]) -> String {
    let mut counts: Vec<_> = tally.iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(**count));
    let mut parts: Vec<_> =
        counts.iter().map(|(verdict, count)| format!("{} in {count}", verdict.name(labels))).collect();
    if let Some(first) = parts.first_mut() {
        *first += &format!(" of {}", counted(tally.values().sum(), "window"));
    }
    parts.join(", ")
}
