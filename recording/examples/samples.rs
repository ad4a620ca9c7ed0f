//! Prints the rate of a recording and then its samples, one to a line.
//!
//! `cargo run -p corehum-recording --example samples -- FILE [CHANNEL [RATE]]`

use std::{
    env,
    error::Error,
    io::{BufWriter, Write, stdout},
    process::ExitCode,
};

use corehum_recording::{ReadOptions, Recording};

fn print_samples() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args().skip(1);
    let path = arguments.next().ok_or("usage: samples FILE [CHANNEL [RATE]]")?;
    let channel = arguments.next().filter(|channel| !channel.is_empty()).map(|channel| channel.parse()).transpose()?;
    let rate = arguments.next().map(|rate| rate.parse()).transpose()?;

    let mut recording = Recording::open(path, &ReadOptions { channel, rate, ..ReadOptions::default() })?;
    let mut out = BufWriter::new(stdout().lock());
    writeln!(out, "{}", recording.info().rate)?;
    let mut chunk = Vec::new();
    while recording.read(&mut chunk)? > 0 {
        chunk.drain(..).try_for_each(|sample| writeln!(out, "{sample:e}"))?;
    }
    recording.notes().iter().for_each(|note| eprintln!("note: {note}"));
    Ok(out.flush()?)
}

fn main() -> ExitCode {
    print_samples().inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
