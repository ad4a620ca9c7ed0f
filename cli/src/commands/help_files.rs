//! `corehum manual` and `corehum completions`, for packagers.

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, Result};
use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Cli, output};

/// Print the man page, or write one for each command
#[derive(clap::Args)]
pub struct Manual {
    /// Where to write corehum.1 and corehum-COMMAND.1
    folder: Option<PathBuf>,
}

/// Print a shell's completion script
#[derive(clap::Args)]
pub struct Completions {
    shell: Shell,
}

impl Manual {
    pub fn run(self) -> Result<ExitCode> {
        if let Some(folder) = &self.folder {
            let written =
                std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Cli::command(), folder));
            written.with_context(|| format!("cannot write to {}", folder.display()))?;
        } else {
            let mut page = Vec::new();
            clap_mangen::Man::new(Cli::command()).render(&mut page)?;
            output::print(page)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Completions {
    pub fn run(self) -> Result<ExitCode> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "corehum", &mut script);
        output::print(script)?;
        Ok(ExitCode::SUCCESS)
    }
}
