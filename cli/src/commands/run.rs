//! `corehum run`

use std::{cmp::Reverse, collections::BTreeMap, fmt::Write, path::PathBuf, process::ExitCode};

use anyhow::Result;
use corehum_engine::{
    Diagnosis, Session, Status,
    screening::{Mains, Meter},
};
use corehum_recording::{Framing, Info};

use crate::{
    args::{SourceArgs, positive},
    batch::{Batch, Event},
    inputs, model,
    output::{self, counted, printable},
    table::percent,
    window_line::WindowLine,
};

/// Diagnose recordings, window by window
#[derive(clap::Args)]
pub struct Args {
    /// A plan, or a self-describing safetensors model
    plan: PathBuf,
    /// WAV, FLAC, CSV or other text tables, .lvm, .npy or .mat files; folders of them; or - for standard input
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
        let framing = Framing::of(&plan)?.with_stride(self.stride)?;
        let batch = Batch { plan: &plan, framing, inputs: &inputs, options: self.source.options() };
        let failures = if self.json { print_json(&batch, self.mains) } else { print_tables(&batch, !self.summary) }?;
        if failures > 0 && inputs.len() > 1 {
            output::tell(format_args!("error: {failures} of {} recordings could not be read", inputs.len()));
        }
        Ok(output::exit_code(failures == 0))
    }
}

fn print_json(batch: &Batch, mains: Option<Mains>) -> Result<usize> {
    batch.for_each_window_with(
        || Ok((Session::new(batch.plan), Meter::new(batch.plan, mains)?)),
        |input, window, (session, meter)| {
            let file = batch.inputs[input].path.to_string_lossy();
            let (diagnosis, indicators) = (window.diagnose(session)?, meter.measure(window.samples())?);
            let line = WindowLine::new(&file, window.start(), batch.plan.labels(), &diagnosis, indicators);
            Ok(serde_json::to_string(&line)?)
        },
        |input, event| match event {
            Event::Started(info) => {
                // The lines have no place to say which channel was read, which matters if there was a choice.
                if batch.options.channel.is_none() && !info.is_only_channel {
                    output::tell(format_args!("{}: reading {}", batch.inputs[input].path.display(), info.channel));
                }
                Ok(())
            }
            Event::Windows(lines) => output::print(lines.join("\n") + "\n"),
            Event::Finished(_) | Event::Failed => Ok(()),
        },
    )
}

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
pub fn print_tables(batch: &Batch, with_windows: bool) -> Result<usize> {
    let labels: Vec<String> = batch.plan.labels().iter().map(printable).collect();
    let width = labels.iter().map(|label| label.chars().count()).fold("diagnosis".len(), usize::max);
    let (mut tally, mut heading, mut separator) = (BTreeMap::new(), String::new(), "");
    batch.for_each_window(
        |_, window, session| {
            let diagnosis = window.diagnose(session)?;
            let verdict = Verdict::of(&diagnosis);
            let mut line = format!("{:9.2} s  {:width$}", window.start(), verdict.name(&labels));
            if let Verdict::Label(class) = verdict {
                write!(line, "  {:>11}", percent(f64::from(diagnosis.probabilities()[class])))?;
                if let Some(score) = diagnosis.score() {
                    write!(line, "  score {score:.2}")?;
                }
                for band in diagnosis.moved_bands() {
                    write!(line, ", {:+.0} dB at {:.0}-{:.0} Hz", band.change_db, band.low_hz, band.high_hz)?;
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
