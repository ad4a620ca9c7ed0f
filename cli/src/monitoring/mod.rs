//! The commands that learn a machine and watch it over time.

mod act;
mod baseline;
mod calibrate;
mod console;
mod events;
mod known;
mod printer;
mod private;
mod record;
mod report;
mod service;
mod source;
mod spectrogram;
mod status;
mod watch;

use std::process::ExitCode;

pub use known::learn_from;

#[derive(clap::Subcommand)]
pub enum Command {
    Calibrate(calibrate::Args),
    Record(record::Args),
    Baseline(baseline::Args),
    Watch(Box<watch::Args>),
    Status(status::Args),
    Acknowledge(act::Acknowledge),
    Silence(act::Silence),
    MarkNormal(act::MarkNormal),
    Report(report::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Calibrate(args) => args.run(),
            Self::Record(args) => args.run(),
            Self::Baseline(args) => args.run(),
            Self::Watch(args) => args.run(),
            Self::Status(args) => args.run(),
            Self::Acknowledge(args) => args.run(),
            Self::Silence(args) => args.run(),
            Self::MarkNormal(args) => args.run(),
            Self::Report(args) => args.run(),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
