//! What `calibrate` and `baseline` share.

use std::{ops::ControlFlow, path::PathBuf};

use anyhow::{Result, anyhow};
use corehum_learn::{Corpus, Error, Event, Observer, Signal};

use crate::{args::SourceArgs, output::tell, progress::Progress, words::counted};

#[derive(clap::Args)]
pub struct LearningArgs {
    /// How many times further than usual input may lie from what was learnt [default: 1]
    #[arg(long, value_name = "FACTOR")]
    pub tolerance: Option<f32>,
    #[command(flatten)]
    source: SourceArgs,
}

impl LearningArgs {
    /// [`learn_from`], with these options for the recordings.
    pub fn learn<T>(&self, paths: &[PathBuf], learn: impl FnOnce(&Corpus, Observer) -> Result<T, Error>) -> Result<T> {
        learn_from(paths, &self.source, learn)
    }
}

/// Has `learn` read the files at `paths`, and shows its progress and its warnings.
pub fn learn_from<T>(
    paths: &[PathBuf],
    source: &SourceArgs,
    learn: impl FnOnce(&Corpus, Observer) -> Result<T, Error>,
) -> Result<T> {
    let corpus = Corpus { signals: paths.iter().cloned().map(Signal::File).collect(), options: source.options() };
    let progress = Progress::start();
    let learnt = learn(&corpus, &mut |event| {
        match event {
            Event::Progress(share) => progress.show(share, String::new),
            Event::Warning(text) => tell(format_args!("warning: {text}")),
        }
        ControlFlow::Continue(())
    });
    learnt.map_err(|error| match error {
        Error::Recording { .. } => anyhow!("{error}\nA recording could not be read, so nothing was written."),
        error => error.into(),
    })
}

/// `12 s from 3 recordings`
pub fn extent(seconds: f64, recordings: usize) -> String {
    format!("{seconds:.*} s from {}", usize::from(seconds < 2.0), counted(recordings, "recording"))
}
