//! Writing results, messages and files.

use std::{
    fmt::Display,
    fs::File,
    io::{self, IsTerminal, Write},
    path::Path,
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::{progress, words::printable};

/// Writes to standard output. Unlike `print!`, it returns an error if the pipe is closed or the disk is full.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let is_terminal = stdout.is_terminal();
    let mut write = || stdout.write_all(text.as_ref()).and_then(|()| stdout.flush());
    if is_terminal { progress::suspend(write) } else { write() }.context("cannot write to standard output")
}

/// Writes `value` to standard output as one line of JSON.
pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(serde_json::to_string(value)? + "\n")
}

/// Writes a message to standard error. If that fails, there is nowhere left to say so.
pub fn tell(message: impl Display) {
    let lines: Vec<String> = message.to_string().lines().map(printable).collect();
    let _ = progress::suspend(|| writeln!(io::stderr(), "{}", lines.join("\n")));
}

pub fn exit_code(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Refuses an output that is one of the command's `inputs`, under any name or link.
pub fn refuse_to_overwrite(path: &Path, inputs: &[&Path]) -> Result<()> {
    // Comparing opens both files, which would block on a named pipe.
    let is_input =
        |input: &&Path| path.is_file() && input.is_file() && same_file::is_same_file(path, input).unwrap_or(false);
    ensure!(!inputs.iter().any(is_input), "{} is an input of this command; choose another output", path.display());
    Ok(())
}

/// Writes a file whole or not at all, and never over one of `inputs`.
pub fn write_file(path: &Path, inputs: &[&Path], bytes: impl AsRef<[u8]>) -> Result<()> {
    write_file_with(path, inputs, |file| file.write_all(bytes.as_ref()))
}

/// Like [`write_file`], for content that is too large to hold in memory.
pub fn write_file_with(path: &Path, inputs: &[&Path], write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    refuse_to_overwrite(path, inputs)?;
    Ok(corehum_files::write_atomically_with(path, write)?)
}
