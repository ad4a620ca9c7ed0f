//! The ranges that int8 weights need.

use corehum_compiler::{Options, prepare};
use corehum_learn::{Examples, LearntRanges, Observer, learn_ranges};
use numpy::PyReadonlyArrayDyn;
use pyo3::prelude::*;

use crate::batch::Batch;
use crate::error::of_learning;
use crate::learning::{Recordings, corpus_of, observed};
use crate::plan::{Plan, Source, options_of};

/// Ranges that were learnt for one model.
#[pyclass(frozen, module = "corehum._native")]
pub struct Ranges(pub LearntRanges);

#[pymethods]
impl Ranges {
    /// Learns them from recordings.
    #[staticmethod]
    fn of_recordings(model: &[u8], source: Source, corpus: Recordings<'_>, warn: Bound<'_, PyAny>) -> PyResult<Self> {
        learn(model, source, Examples::Recordings(&corpus_of(&corpus)?), warn)
    }

    /// Learns them from one array for each input of `exact`, which is the model's f32 plan.
    #[staticmethod]
    fn of_examples(
        model: &[u8],
        source: Source,
        exact: &Plan,
        arrays: Vec<PyReadonlyArrayDyn<'_, f32>>,
        warn: Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let batch = Batch::new(exact.engine().inputs(), &arrays)?;
        let examples = batch.rows().map(|inputs| inputs.into_iter().map(<[f32]>::to_vec).collect()).collect();
        learn(model, source, Examples::Tensors(examples), warn)
    }

    fn remarks(&self) -> Vec<String> {
        self.0.remarks().collect()
    }

    /// A copy of the safetensors file `model` that carries them.
    fn stored_in(&self, model: &[u8]) -> PyResult<Vec<u8>> {
        self.0.stored_in(model).map_err(of_learning)
    }
}

fn learn(model: &[u8], source: Source, examples: Examples<'_>, warn: Bound<'_, PyAny>) -> PyResult<Ranges> {
    let (options, compile) = (options_of(source), |options: &Options, isa| prepare(model, options, isa));
    observed(warn, move |observer: Observer<'_>| learn_ranges(&compile, &options, examples, observer)).map(Ranges)
}
