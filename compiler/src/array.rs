//! The weights and constants that a graph is built from.

use std::borrow::Cow;

use crate::error::{Error, ensure};

/// Finite values with a shape, in PyTorch's order, and a name for messages.
#[derive(Clone, Debug)]
pub struct Array<'a> {
    name: String,
    shape: Vec<usize>,
    values: Cow<'a, [f32]>,
}

impl<'a> Array<'a> {
    /// Refuses values that are not finite, or do not fill `shape`.
    pub fn new(name: &str, shape: &[usize], values: impl Into<Cow<'a, [f32]>>) -> Result<Self, Error> {
        let (values, size) = (values.into(), size_of_shape(shape));
        ensure!(size > 0, "tensor `{name}` has shape {shape:?}; expected at least one value");
        ensure!(
            size == values.len(),
            "tensor `{name}` has {} values; expected {size} for shape {shape:?}",
            values.len()
        );
        if !largest_magnitude(&values).is_finite() {
            let index = values.iter().take_while(|value| value.is_finite()).count();
            return Err(Error::new(format_args!(
                "tensor `{name}` holds {} at index {index}; expected finite values",
                values[index]
            )));
        }
        Ok(Self { name: name.to_owned(), shape: shape.to_vec(), values })
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its values.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    pub(crate) fn into_owned(self) -> Array<'static> {
        Array { name: self.name, shape: self.shape, values: self.values.into_owned().into() }
    }

    /// Its values, if it has `shape`.
    pub(crate) fn shaped(&self, shape: &[usize]) -> Result<&[f32], Error> {
        ensure!(self.shape == shape, "tensor `{}` has shape {:?}; expected {shape:?}", self.name, self.shape);
        Ok(&self.values)
    }

    /// The values of a vector of `len`, or `default` for each if there is none.
    pub(crate) fn vector_or(array: Option<&Self>, len: usize, default: f32) -> Result<Vec<f32>, Error> {
        array.map_or_else(|| Ok(vec![default; len]), |array| array.shaped(&[len]).map(Vec::from))
    }

    /// The rows of a matrix of `columns` columns, and its transpose.
    pub(crate) fn transposed_matrix(&self, columns: usize) -> Result<(usize, Vec<f32>), Error> {
        let Self { name, shape, values } = self;
        ensure!(
            shape.len() == 2 && shape[1] == columns,
            "tensor `{name}` has shape {shape:?}; expected [outputs, {columns}]"
        );
        Ok((shape[0], with_axes_reversed(values, [shape[0], columns, 1])))
    }
}

/// The number of values in `shape`, or more than any limit if that overflows.
pub(crate) fn size_of_shape(shape: &[usize]) -> usize {
    shape.iter().fold(1, |size, &length| size.saturating_mul(length))
}

/// The largest magnitude, which is NaN if any value is.
pub(crate) fn largest_magnitude(values: &[f32]) -> f32 {
    // Magnitudes are in the order of their bits, with NaN above infinity, and comparing integers vectorises.
    f32::from_bits(values.iter().map(|value| value.abs().to_bits().cast_signed()).fold(0, i32::max).cast_unsigned())
}

/// Reorders values from `[outputs, inputs, taps]` to `[taps, inputs, outputs]`.
pub(crate) fn with_axes_reversed(values: &[f32], [outputs, inputs, taps]: [usize; 3]) -> Vec<f32> {
    /// Outputs that move together, so that each cache line is read and written once.
    const BLOCK: usize = 16;
    let (mut reordered, row_len) = (vec![0.0; values.len()], inputs * taps);
    for (block, rows) in values.chunks(BLOCK * row_len).enumerate() {
        for (input, tap) in (0..inputs).flat_map(|input| (0..taps).map(move |tap| (input, tap))) {
            let targets = &mut reordered[(tap * inputs + input) * outputs + block * BLOCK..];
            targets
                .iter_mut()
                .zip(rows[input * taps + tap..].iter().step_by(row_len))
                .for_each(|(target, &value)| *target = value);
        }
    }
    reordered
}
