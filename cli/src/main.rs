//! The `corehum` command: arguments in, tables and JSON out.

mod args;
mod batch;
mod commands;
mod inputs;
mod model;
mod monitoring;
mod output;
mod picture;
mod progress;
mod table;
mod window_line;
mod words;

use std::{io, process::ExitCode};

use clap::{Parser, Subcommand};

use commands::{bench, compile, demo, eval, features, help_files, inspect, run, simulate, verify};

/// Diagnoses power transformers from their sound and vibration
#[derive(Parser)]
#[command(name = "corehum", version, max_term_width = 100)]
#[command(after_help = "Try `corehum demo`. COREHUM_ISA=portable|avx2|avx512|neon forces a kernel set.")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Simulate(simulate::Args),
    Compile(compile::Args),
    Run(run::Args),
    Features(features::Args),
    Inspect(inspect::Args),
    Bench(bench::Args),
    Verify(verify::Args),
    Eval(eval::Args),
    #[command(flatten)]
    Monitoring(monitoring::Command),
    #[command(hide = true)]
    Manual(help_files::Manual),
    #[command(hide = true)]
    Completions(help_files::Completions),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Demo(args) => args.run(),
        Command::Simulate(args) => args.run(),
        Command::Compile(args) => args.run(),
        Command::Run(args) => args.run(),
        Command::Features(args) => args.run(),
        Command::Inspect(args) => args.run(),
        Command::Bench(args) => args.run(),
        Command::Verify(args) => args.run(),
        Command::Eval(args) => args.run(),
        Command::Monitoring(command) => command.run(),
        Command::Manual(args) => args.run(),
        Command::Completions(args) => args.run(),
    };
    result.unwrap_or_else(|error| {
        // The reader has what it wanted, as with `corehum run ... | head`.
        if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        output::tell(format_args!("error: {error:#}"));
        ExitCode::FAILURE
    })
}
