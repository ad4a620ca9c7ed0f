//! Tensors in double precision, for the naive formula that each operator is tested against.

use crate::lower::Padding;

/// The textbook formula of an operator. It shares no code with lowering or the kernels.
pub trait Evaluate {
    /// The operator's result, which has `shape`.
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact;
}

#[derive(Clone)]
pub struct Exact {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
}

impl Exact {
    pub fn new(shape: &[usize], values: &[f32]) -> Self {
        Self { shape: shape.to_vec(), values: values.iter().map(|&value| value.into()).collect() }
    }

    pub fn from_fn(shape: &[usize], value: impl Fn(&[usize]) -> f64) -> Self {
        Self { shape: shape.to_vec(), values: indices(shape).map(|index| value(&index)).collect() }
    }

    /// The value at `index`, broadcasting as NumPy does.
    pub fn at(&self, index: &[usize]) -> f64 {
        let index = &index[index.len() - self.shape.len()..];
        self.values[index.iter().zip(&self.shape).fold(0, |flat, (&index, &length)| flat * length + index % length)]
    }

    /// The value at `index` with `axis` replaced by `position`.
    pub fn along(&self, index: &[usize], axis: usize, position: usize) -> f64 {
        let mut index = index.to_vec();
        index[axis] = position;
        self.at(&index)
    }

    pub fn transposed(&self, order: &[usize]) -> Self {
        let shape: Vec<_> = order.iter().map(|&axis| self.shape[axis]).collect();
        Self::from_fn(&shape, |index| {
            let mut source = vec![0; order.len()];
            order.iter().zip(index).for_each(|(&axis, &index)| source[axis] = index);
            self.at(&source)
        })
    }

    /// As `[rows, columns, channels]`.
    pub fn to_image(&self, axis: usize) -> Self {
        let order: Vec<_> = (0..self.shape.len()).filter(|&other| other != axis).chain([axis]).collect();
        Self { shape: image_size(&self.shape, axis).to_vec(), ..self.transposed(&order) }
    }

    /// The inverse of [`Self::to_image`].
    pub fn into_shape(self, shape: &[usize], axis: usize) -> Self {
        let mut channels_last = shape.to_vec();
        channels_last[axis..].rotate_left(1);
        let mut order: Vec<_> = (0..shape.len()).collect();
        order[axis..].rotate_right(1);
        Self { shape: channels_last, ..self }.transposed(&order)
    }

    pub fn padded(&self, [top, bottom, left, right]: Padding, fill: f64) -> Self {
        let [rows, width, channels] = [self.shape[0], self.shape[1], self.shape[2]];
        Self::from_fn(&[top + rows + bottom, left + width + right, channels], |index| {
            let inside = (top..top + rows).contains(&index[0]) && (left..left + width).contains(&index[1]);
            if inside { self.at(&[index[0] - top, index[1] - left, index[2]]) } else { fill }
        })
    }
}

pub fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (0..shape.iter().product()).map(move |mut flat: usize| {
        let mut index = shape.to_vec();
        for position in index.iter_mut().rev() {
            (*position, flat) = (flat % *position, flat / *position);
        }
        index
    })
}

/// The rows, columns and channels of `shape`, with its channels on `axis`.
pub fn image_size(shape: &[usize], axis: usize) -> [usize; 3] {
    let mut others = shape.iter().enumerate().filter(|&(other, _)| other != axis).map(|(_, &length)| length);
    [others.next().unwrap_or(1), others.product(), shape[axis]]
}
