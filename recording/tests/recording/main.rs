//! Recordings as users save them, through the public API.

mod arrays;
mod audio;
mod channels;
mod clocks;
mod damage;
mod folders;
mod formats;
mod loggers;
mod text;
mod windows;

use std::{io::Cursor, path::PathBuf};

use corehum_recording::{Info, ReadOptions, Recording, Result};

/// The signal in every fixture.
fn counts(length: usize) -> Vec<f32> {
    (0..length).map(|n| (n * n * 37 % 2001) as f32 - 1000.0).collect()
}

fn scaled(samples: &[f32], factor: f32) -> Vec<f32> {
    samples.iter().map(|sample| sample * factor).collect()
}

fn fixture_path(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests", "fixtures", name].iter().collect()
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(fixture_path(name)).unwrap()
}

/// Empty text stands for no channel, and 0 for no rate.
fn options(channel: &str, rate: f64) -> ReadOptions {
    ReadOptions {
        channel: (!channel.is_empty()).then(|| channel.parse().unwrap()),
        rate: (rate != 0.0).then_some(rate),
        ..ReadOptions::default()
    }
}

#[derive(Debug)]
struct Contents {
    info: Info,
    samples: Vec<f32>,
    notes: String,
}

fn contents(mut recording: Recording) -> Result<Contents> {
    let samples = recording.read_to_end()?;
    Ok(Contents { info: recording.info().clone(), samples, notes: recording.notes().join("\n") })
}

fn read(bytes: impl Into<Vec<u8>>, channel: &str, rate: f64) -> Result<Contents> {
    contents(Recording::from_reader(Cursor::new(bytes.into()), &options(channel, rate))?)
}

#[track_caller]
fn assert_noted(result: Result<Contents>, expected: &str) {
    let notes = result.unwrap().notes;
    assert!(notes.contains(expected), "{expected:?} is not in: {notes}");
}

#[track_caller]
fn assert_refused<T>(result: std::result::Result<T, impl std::fmt::Display>, expected: &str) {
    let Err(error) = result else { panic!("accepted, where {expected:?} was expected") };
    assert!(error.to_string().contains(expected), "{expected:?} is not in: {error}");
}
