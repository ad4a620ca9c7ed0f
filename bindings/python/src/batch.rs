//! The batch axis, which NumPy arrays have and a plan's tensors do not.

use corehum_engine::Tensors;
use corehum_engine::format::Tensor;
use numpy::ndarray::ArrayD;
use numpy::{IntoPyArray, PyArrayDyn, PyReadonlyArrayDyn, PyUntypedArrayMethods};
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

use crate::error::refused;

pub type Array<'py> = Bound<'py, PyArrayDyn<f32>>;

/// The length of the batch axis of an array with the shape `found`, or `None` if it is one tensor of `shape`.
pub fn batch_of(name: &str, shape: &[usize], found: &[usize]) -> PyResult<Option<usize>> {
    match found {
        _ if found == shape => Ok(None),
        [count, rest @ ..] if rest == shape => Ok(Some(*count)),
        _ => Err(refused(format_args!("`{name}` must have the shape {shape:?}, or a batch of those, not {found:?}"))),
    }
}

fn names(tensors: &[Tensor]) -> String {
    tensors.iter().map(|tensor| format!("`{}`", tensor.name)).collect::<Vec<_>>().join(", ")
}

/// One array for each of a network's inputs.
pub struct Batch<'a> {
    inputs: &'a [Tensor],
    arrays: Vec<&'a [f32]>,
    /// The length of the batch axis, if the arrays have one.
    pub count: Option<usize>,
}

impl<'a> Batch<'a> {
    pub fn new(inputs: &'a [Tensor], arrays: &'a [PyReadonlyArrayDyn<'_, f32>]) -> PyResult<Self> {
        if arrays.len() != inputs.len() {
            return Err(refused(format_args!("the model takes {}, but got {} arrays", names(inputs), arrays.len())));
        }
        let counts = inputs.iter().zip(arrays).map(|(input, array)| batch_of(&input.name, &input.shape, array.shape()));
        let counts = counts.collect::<PyResult<Vec<_>>>()?;
        let count = counts.first().copied().flatten();
        if counts.iter().any(|&other| other != count) {
            return Err(refused(format_args!("the batch sizes of {} differ", names(inputs))));
        }
        Ok(Self { inputs, arrays: arrays.iter().map(|array| array.as_slice()).collect::<Result<_, _>>()?, count })
    }

    /// The inputs of each run.
    pub fn rows(&self) -> impl Iterator<Item = Vec<&'a [f32]>> {
        (0..self.count.unwrap_or(1)).map(|row| {
            let sizes = self.inputs.iter().map(Tensor::size);
            self.arrays.iter().zip(sizes).map(|(array, size)| &array[row * size..][..size]).collect()
        })
    }
}

/// Chosen tensors, each gathered over many runs.
pub struct Stacks<'a>(Vec<(&'a Tensor, Vec<f32>)>);

impl<'a> Stacks<'a> {
    /// Chooses among `tensors`, which are of some `kind`, and makes room for `runs` of each.
    pub fn new(tensors: &'a [Tensor], chosen: &[String], kind: &str, runs: usize) -> PyResult<Self> {
        let stack = |name: &String| {
            let unknown = || refused(format_args!("there is no {kind} `{name}`; the {kind}s are {}", names(tensors)));
            let tensor = tensors.iter().find(|tensor| tensor.name == *name).ok_or_else(unknown)?;
            let mut values = Vec::new();
            let room = values.try_reserve_exact(tensor.size().saturating_mul(runs));
            room.map_err(|cause| PyMemoryError::new_err(cause.to_string()))?;
            Ok((tensor, values))
        };
        chosen.iter().map(stack).collect::<PyResult<_>>().map(Self)
    }

    pub fn push(&mut self, computed: Tensors<'_>) {
        for (tensor, values) in &mut self.0 {
            values.extend_from_slice(computed.get(&tensor.name).unwrap_or_default());
        }
    }

    /// Hands the memory to NumPy. Unless `batched`, there must have been one run.
    pub fn into_arrays(self, py: Python<'_>, batched: bool) -> PyResult<Vec<Array<'_>>> {
        let array = |(tensor, values): (&Tensor, Vec<f32>)| {
            let runs = batched.then(|| values.len() / tensor.size());
            let shape: Vec<_> = runs.into_iter().chain(tensor.shape.iter().copied()).collect();
            Ok(ArrayD::from_shape_vec(shape, values).map_err(refused)?.into_pyarray(py))
        };
        self.0.into_iter().map(array).collect()
    }
}
