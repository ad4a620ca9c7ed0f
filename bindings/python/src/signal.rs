//! Recordings and arrays as windows.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use corehum_engine::Plan;
use corehum_engine::screening::Source;
use corehum_engine::stream::{Excerpt, Stream, Windowing};
use corehum_recording::{Channel, ReadOptions, Recording, pcm_quantisation};
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::error::{self, refused};

/// How long a job runs between looks for Ctrl-C.
const PATIENCE: Duration = Duration::from_millis(200);

/// A signal as Python passes it.
#[derive(FromPyObject)]
pub enum Signal<'py> {
    /// Samples, their rate, and the bits of the converter if they were integers.
    Array(PyReadonlyArray1<'py, f32>, f64, Option<u32>),
    /// A path, a channel, and the rate if the file states none.
    File(PathBuf, Option<String>, Option<f64>),
}

/// A signal that can be read with the GIL released.
pub enum Reader<'a> {
    Array(Source<'a>, f64),
    File(&'a PathBuf, ReadOptions),
}

impl Signal<'_> {
    /// A file is read on the channel that `plan` was learnt on, unless another was chosen.
    pub fn reader(&self, plan: &Plan) -> PyResult<Reader<'_>> {
        Ok(match self {
            Self::Array(samples, rate, bits) => Reader::Array(source(samples, *bits)?, *rate),
            Self::File(path, channel, rate) => Reader::File(path, options(channel.as_deref(), *rate).for_plan(plan)),
        })
    }

    /// The same signal, to learn from. Its channel and a file's rate are those of the whole corpus.
    pub fn for_learning(&self) -> PyResult<corehum_learn::Signal<'_>> {
        Ok(match self {
            Self::Array(samples, rate, bits) => corehum_learn::Signal::Samples(source(samples, *bits)?, *rate),
            Self::File(path, ..) => corehum_learn::Signal::File(path.clone()),
        })
    }
}

fn source<'a>(samples: &'a PyReadonlyArray1<'_, f32>, bits: Option<u32>) -> PyResult<Source<'a>> {
    Ok(Source { samples: samples.as_slice()?, quantisation: bits.map(pcm_quantisation) })
}

impl Reader<'_> {
    /// Calls `visit` with each window's start, its samples at the plan's rate, and its source. Returns the notes.
    pub fn for_each_window(
        &self,
        windowing: &Windowing,
        mut visit: impl FnMut(f64, &[f32], Source<'_>) -> Result<(), corehum_engine::Error>,
    ) -> PyResult<Vec<String>> {
        if let Self::Array(source, rate) = *self
            && (rate, source.samples.len()) == (windowing.rate, windowing.window)
        {
            // Copying one window would cost more than the rest of the call.
            return visit(0.0, source.samples, source).map(|()| Vec::new()).map_err(refused);
        }
        let mut looked = Instant::now();
        let mut visit = |window: Excerpt| {
            if looked.elapsed() > PATIENCE {
                Python::attach(|py| py.check_signals())?;
                looked = Instant::now();
            }
            visit(window.start(), window.samples(), window.source()).map_err(refused)
        };
        match *self {
            Self::Array(Source { mut samples, quantisation }, rate) => {
                let mut stream = Stream::from_windowing(windowing, rate).map_err(refused)?;
                if let Some(quantisation) = quantisation {
                    stream.set_quantisation(quantisation);
                }
                while let Some(window) = stream.next_excerpt(&mut samples) {
                    visit(window)?;
                }
                while let Some(window) = stream.next_excerpt_at_end().map_err(refused)? {
                    visit(window)?;
                }
                Ok(Vec::new())
            }
            Self::File(path, ref options) => {
                let failed = |cause| error::of_recording(path, cause);
                let recording = Recording::open(path, options).map_err(failed)?;
                let mut windows = recording.windows(windowing).map_err(failed)?;
                windows.try_for_each(|window| visit(window.map_err(failed)?))?;
                Ok(windows.recording().notes().to_vec())
            }
        }
    }
}

pub fn options(channel: Option<&str>, rate: Option<f64>) -> ReadOptions {
    ReadOptions { channel: channel.and_then(|channel| channel.parse().ok()), rate, ..ReadOptions::default() }
}

/// One channel of a file, its rate and the notes. With a `plan`, the samples are resampled to the plan's rate.
#[pyfunction]
pub fn read_recording<'py>(
    py: Python<'py>,
    path: PathBuf,
    channel: Option<&str>,
    rate: Option<f64>,
    plan: Option<&crate::plan::Plan>,
) -> PyResult<(Bound<'py, PyArray1<f32>>, f64, Vec<String>)> {
    let windowing = plan.map(|plan| plan.windowing(None, true)).transpose()?;
    let read = || {
        let options = plan.iter().fold(options(channel, rate), |options, plan| options.for_plan(plan.engine()));
        let mut recording = Recording::open(&path, &options)?;
        let rate = recording.info().rate;
        let resampler = windowing.map(|windowing| windowing.resampler(rate)).transpose()?;
        let samples = recording.read_to_end()?;
        let notes = recording.notes().to_vec();
        Ok(match resampler.zip(windowing) {
            Some((resampler, windowing)) => (resampler.resample(&samples), windowing.rate, notes),
            None => (samples, rate, notes),
        })
    };
    let (samples, rate, notes) = py.detach(read).map_err(|cause| error::of_recording(&path, cause))?;
    Ok((PyArray1::from_vec(py, samples), rate, notes))
}

/// The position, from 0, that `channel` means among `count` channels.
#[pyfunction]
pub fn channel_index(channel: Option<&str>, count: usize) -> PyResult<usize> {
    Channel::index(options(channel, None).channel.as_ref(), count).map_err(refused)
}

/// Every recording under `folder`.
#[pyfunction]
pub fn find_recordings(py: Python<'_>, folder: PathBuf) -> PyResult<Vec<PathBuf>> {
    py.detach(|| corehum_recording::find_recordings(&folder)).map_err(|cause| error::of_recording(&folder, cause))
}

/// The label and path of every `folder/label/recording`.
#[pyfunction]
pub fn find_labelled(py: Python<'_>, folder: PathBuf) -> PyResult<Vec<(String, PathBuf)>> {
    let found = py.detach(|| corehum_recording::find_labelled(&folder));
    let found = found.map_err(|cause| error::of_recording(&folder, cause))?;
    Ok(found.into_iter().map(|recording| (recording.label, recording.path)).collect())
}
