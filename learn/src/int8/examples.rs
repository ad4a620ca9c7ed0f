//! The inputs that ranges are learnt from, and that their cost is measured on.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use std::sync::Mutex;

use corehum_compiler::int8::Ranges;
use corehum_engine::{Plan, Session};
use corehum_recording::Excerpt;

use crate::corpus::{Corpus, Observer, count_windows};
use crate::error::{Error, ensure};

/// The most windows that are kept, and the most samples in all of them.
const MOST_WINDOWS: usize = 2048;
const MOST_SAMPLES: usize = 32 << 20;

/// Typical input for a model.
#[derive(Clone, Debug)]
pub enum Examples<'a> {
    /// Recordings, for a model with a front end.
    Recordings(&'a Corpus<'a>),
    /// For each example, the values of each of the network's inputs.
    Tensors(Vec<Vec<Vec<f32>>>),
}

pub(super) enum Example {
    Window(Vec<f32>),
    Tensors(Vec<Vec<f32>>),
}

impl Examples<'_> {
    /// The examples for `plan`, in an order that mixes the recordings.
    pub(super) fn gather(self, plan: &Plan, observer: Observer<'_>) -> Result<Vec<Example>, Error> {
        match self {
            Self::Recordings(corpus) => windows(corpus, plan, observer),
            Self::Tensors(examples) => {
                ensure!(!examples.is_empty(), "there are no examples to learn ranges from");
                Ok(examples.into_iter().map(Example::Tensors).collect())
            }
        }
    }
}

/// The windows with the lowest hashes, which is a fair sample whatever order the threads read them in.
fn windows(corpus: &Corpus<'_>, plan: &Plan, observer: Observer<'_>) -> Result<Vec<Example>, Error> {
    ensure!(
        plan.window().is_some(),
        "the model takes tensors, not recordings; give it a front end, or pass `examples` to `corehum.Model` in Python"
    );
    let kept = Mutex::new(BTreeMap::new());
    let keep = |excerpt: &Excerpt, sessions: &mut [Session]| {
        let status = excerpt.diagnose(&mut sessions[0])?.status();
        if status.is_sensor_fault() {
            return Ok(Err(status));
        }
        let (samples, mut hasher) = (excerpt.samples(), DefaultHasher::new());
        hasher.write(bytemuck::cast_slice(samples));
        let mut kept = kept.lock().expect("no reader panics");
        kept.insert(hasher.finish(), samples.to_vec());
        if kept.len() > MOST_WINDOWS.min(MOST_SAMPLES.div_ceil(samples.len())) {
            kept.pop_last();
        }
        Ok(Ok(()))
    };
    count_windows(&corpus.for_plan(plan).measure(std::slice::from_ref(plan), keep, observer)?)?;
    Ok(kept.into_inner().expect("no reader panics").into_values().map(Example::Window).collect())
}

/// The ranges that the layers of `plan` see on `examples`.
pub(super) fn observe(plan: &Plan, examples: &[Example]) -> Result<Ranges, Error> {
    let (mut front_end, mut network, mut ranges) = (Session::new(plan), Session::new(plan), Ranges::default());
    for example in examples {
        let inputs: Vec<&[f32]> = match example {
            Example::Window(samples) => {
                let stages = front_end.features(samples)?;
                plan.inputs().iter().filter_map(|input| stages.get(&input.name)).collect()
            }
            Example::Tensors(inputs) => inputs.iter().map(Vec::as_slice).collect(),
        };
        network.observe(&inputs, |layer, step, arena| ranges.observe(layer, step, arena))?;
    }
    Ok(ranges)
}
