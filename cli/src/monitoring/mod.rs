//! The commands that learn a machine and watch it over time.

mod baseline;
mod calibrate;
mod console;
mod known;
mod printer;
mod record;
mod report;
mod source;
mod watch;

use std::process::ExitCode;

pub use known::learn_from;

#[derive(clap::Subcommand)]
pub enum Command {
    Calibrate(calibrate::Args),
    Record(record::Args),
    Baseline(baseline::Args),
    Watch(Box<watch::Args>),
    Report(report::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Calibrate(args) => args.run(),
            Self::Record(args) => args.run(),
            Self::Baseline(args) => args.run(),
            Self::Watch(args) => args.run(),
            Self::Report(args) => args.run(),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
