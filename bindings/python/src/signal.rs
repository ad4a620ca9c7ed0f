//! Recordings and arrays as windows.

use std::num::NonZero;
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
/// The stretch in which an array's channels are compared, as a sound file's are.
const TRIAL_SECONDS: f64 = 0.5;

/// A signal as Python passes it.
#[derive(FromPyObject)]
pub enum Signal<'py> {
    /// Interleaved samples, their rate, the bits of the converter if they were integers, and the number of channels.
    Array(PyReadonlyArray1<'py, f32>, f64, Option<u32>, usize),
    File(PathBuf, Options),
}

/// How to read a file: the channel, the rate if it states none, and whether to ignore its times.
#[derive(FromPyObject)]
pub struct Options(Option<String>, Option<f64>, bool);

impl Options {
    pub fn for_reading(&self) -> ReadOptions {
        ReadOptions { channel: parse(self.0.as_deref()), rate: self.1, ignore_times: self.2 }
    }
}

fn parse(channel: Option<&str>) -> Option<Channel> {
    channel.and_then(|channel| channel.parse().ok())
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
            Self::Array(.., channels) if *channels != plan.channels() => {
                let wanted = plan.channels();
                return Err(refused(format_args!("the model takes {wanted} of the array's channels, not {channels}")));
            }
            Self::Array(samples, rate, bits, _) => Reader::Array(source(samples, *bits)?, *rate),
            Self::File(path, options) => Reader::File(path, options.for_reading().for_plan(plan)),
        })
    }

    /// The same signal, to learn from. Its channel and a file's rate are those of the whole corpus.
    pub fn for_learning(&self) -> PyResult<corehum_learn::Signal<'_>> {
        Ok(match self {
            Self::Array(samples, rate, bits, channels) => {
                corehum_learn::Signal::Frames(source(samples, *bits)?, *rate, *channels)
            }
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
            && (rate, source.samples.len(), 1) == (windowing.rate, windowing.window, windowing.channels)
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

/// What a file's chosen channels are called.
#[pyfunction]
pub fn channel_names(py: Python<'_>, path: PathBuf, options: Options) -> PyResult<Vec<String>> {
    let recording = py.detach(|| Recording::open(&path, &options.for_reading()));
    Ok(recording
        .map_err(|cause| error::of_recording(&path, cause))?
        .info()
        .channels
        .iter()
        .map(Channel::text)
        .collect())
}

/// The stretches between a file's gaps, each with one channel after another.
type Stretches<'py> = Vec<Bound<'py, PyArray1<f32>>>;

/// Reads a whole file, and returns its stretches, the number of its channels, its rate and the notes.
#[pyfunction]
pub fn read_recording(
    py: Python<'_>,
    path: PathBuf,
    options: Options,
) -> PyResult<(Stretches<'_>, usize, f64, Vec<String>)> {
    let read = || {
        let mut recording = Recording::open(&path, &options.for_reading())?;
        let (channels, rate) = (recording.info().channels.len(), recording.info().rate);
        Ok((stretches(&mut recording, |samples| samples)?, channels, rate, recording.notes().to_vec()))
    };
    let (stretches, channels, rate, notes) = py.detach(read).map_err(|cause| error::of_recording(&path, cause))?;
    Ok((stretches.into_iter().map(|stretch| PyArray1::from_vec(py, stretch)).collect(), channels, rate, notes))
}

/// Reads the channels that `plan` takes from a whole file, at its rate. Returns the stretches and the notes.
#[pyfunction]
pub fn read_stretches<'py>(
    py: Python<'py>,
    path: PathBuf,
    options: Options,
    plan: &crate::plan::Plan,
) -> PyResult<(Stretches<'py>, Vec<String>)> {
    let windowing = plan.windowing(None, true)?;
    let read = || {
        let mut recording = Recording::open(&path, &options.for_reading().for_plan(plan.engine()))?;
        // This refuses the wrong channels before the file is read.
        recording.stream(&windowing)?;
        let resampler = windowing.resampler(recording.info().rate)?;
        let resample = |samples: Vec<f32>| {
            let channels = samples.chunks((samples.len() / windowing.channels).max(1));
            channels.map(|channel| resampler.resample(channel)).collect::<Vec<_>>().concat()
        };
        Ok((stretches(&mut recording, resample)?, recording.notes().to_vec()))
    };
    let (stretches, notes) = py.detach(read).map_err(|cause| error::of_recording(&path, cause))?;
    Ok((stretches.into_iter().map(|stretch| PyArray1::from_vec(py, stretch)).collect(), notes))
}

/// What `finish` makes of each stretch between the gaps of `recording`.
fn stretches(
    recording: &mut Recording,
    finish: impl Fn(Vec<f32>) -> Vec<f32>,
) -> corehum_recording::Result<Vec<Vec<f32>>> {
    let (channels, mut stretches, mut frames) = (recording.info().channels.len(), Vec::new(), Vec::new());
    while let count @ 1.. = recording.read(&mut frames)? {
        if recording.gap().is_some() {
            let after = frames.split_off(frames.len() - count);
            stretches.push(finish(one_after_another(std::mem::replace(&mut frames, after), channels)));
        }
    }
    stretches.push(finish(one_after_another(frames, channels)));
    Ok(stretches)
}

fn one_after_another(frames: Vec<f32>, channels: usize) -> Vec<f32> {
    if channels == 1 {
        return frames;
    }
    (0..channels).flat_map(|channel| frames.iter().skip(channel).step_by(channels)).copied().collect()
}

/// The positions, from 0, that `channel` means among `count` channels. It `is_learnt` if a plan gave it.
#[pyfunction]
pub fn channel_indices(channel: Option<&str>, is_learnt: bool, count: usize) -> PyResult<Vec<usize>> {
    let channel = parse(channel).map(|channel| if is_learnt { Channel::Learnt(Box::new(channel)) } else { channel });
    Channel::indices(channel.as_ref(), count).map_err(refused)
}

/// The positions, from 0, of the channels of interleaved `frames` that hold a signal when any first does.
#[pyfunction]
pub fn live_channels(
    frames: PyReadonlyArray1<'_, f32>,
    channels: NonZero<usize>,
    rate: f64,
    bits: Option<u32>,
) -> PyResult<Vec<usize>> {
    let (Source { samples, quantisation }, channels) = (source(&frames, bits)?, channels.get());
    let trials = samples.chunks(((TRIAL_SECONDS * rate) as usize).max(1).saturating_mul(channels));
    let mut live = trials.map(|trial| corehum_recording::live_channels(trial, channels, quantisation));
    Ok(live.find(|live| !live.is_empty()).unwrap_or_default())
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

/// The label and path of each recording that `calibrate` finds at `path`. One that is in no label's folder has "".
#[pyfunction]
pub fn find_known(py: Python<'_>, path: PathBuf) -> PyResult<Vec<(String, PathBuf)>> {
    let found = py.detach(|| corehum_learn::find_known(&path)).map_err(error::of_learning)?;
    Ok(found.into_iter().map(|recording| (recording.label, recording.path)).collect())
}
