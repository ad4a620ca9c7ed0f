//! The `corehum` command.

mod monitoring;

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Option<monitoring::Command>,
}

fn main() -> anyhow::Result<ExitCode> {
    Cli::parse().command.map_or(Ok(ExitCode::FAILURE), monitoring::Command::run)
}
