//! Sliding windows: their options, their output shapes, and pooling.

use corehum_engine::format::{Combine, Pool, Window};

use super::Builder;
use crate::Error;
use crate::description::{self, NamedPadding, Numbers};
use crate::error::ensure;
use crate::graph::{NodeId, Op, Padding, image_size};

/// How a window slides, as a description gives it.
#[derive(Clone, Copy)]
pub struct Sliding<'a> {
    stride: Option<&'a Numbers>,
    padding: Option<&'a description::Padding>,
    dilation: Option<&'a Numbers>,
}

impl<'a> Sliding<'a> {
    /// Steps of one, with the padding that keeps the size.
    pub const SAME: Self =
        Self { stride: None, padding: Some(&description::Padding::Named(NamedPadding::Same)), dilation: None };

    pub fn new(
        stride: &'a Option<Numbers>,
        padding: &'a Option<description::Padding>,
        dilation: &'a Option<Numbers>,
    ) -> Self {
        Self { stride: stride.as_ref(), padding: padding.as_ref(), dilation: dilation.as_ref() }
    }

    /// The window and padding for a kernel of one or two axes. One axis runs down the rows.
    pub fn resolve(self, kernel: &[usize], default_stride: &[usize]) -> Result<(Window, Padding), Error> {
        let axes = kernel.len();
        let pair = |values: &[usize]| [values[0], values.get(1).copied().unwrap_or(1)];
        let stride = self.stride.map_or(Ok(default_stride.to_vec()), |stride| per_axis("stride", stride, axes))?;
        let dilation = self.dilation.map_or(Ok(vec![1; axes]), |dilation| per_axis("dilation", dilation, axes))?;
        let window = Window { size: pair(kernel), stride: pair(&stride), dilation: pair(&dilation) };

        let mut padding = [0; 4];
        for (side, amount) in padding.iter_mut().enumerate().take(2 * axes) {
            *amount = match self.padding {
                None | Some(description::Padding::Named(NamedPadding::Valid)) => 0,
                Some(description::Padding::Named(NamedPadding::Same)) => (window.reach(side / 2, 1) - 1 + side % 2) / 2,
                Some(description::Padding::Given(given)) => {
                    let given = given.as_slice();
                    ensure!(
                        [1, axes, 2 * axes].contains(&given.len()),
                        "`padding` has {} numbers; expected one, or one for each axis or side",
                        given.len()
                    );
                    given[side * given.len() / (2 * axes)] as usize
                }
            };
        }
        Ok((window, padding))
    }
}

fn per_axis(key: &str, numbers: &Numbers, axes: usize) -> Result<Vec<usize>, Error> {
    let given = numbers.as_slice();
    ensure!(
        [1, axes].contains(&given.len()) && !given.contains(&0),
        "`{key}` is {given:?}; expected one positive number, or one for each of {axes} axes"
    );
    Ok((0..axes).map(|axis| given[axis % given.len()] as usize).collect())
}

/// The shape that `window` makes of `shape`, with `channels` channels.
pub fn slid_shape(shape: &[usize], channels: usize, window: &Window, padding: Padding) -> Result<Vec<usize>, Error> {
    let padded = |axis: usize| shape[axis + 1].saturating_add(padding[2 * axis]).saturating_add(padding[2 * axis + 1]);
    let axes = 0..shape.len() - 1;
    corehum_engine::limits::TENSOR_VALUES.check(axes.clone().map(padded).fold(shape[0], usize::saturating_mul))?;
    let slid: Vec<_> = std::iter::once(channels).chain(axes.map(|axis| window.fits(axis, padded(axis)))).collect();
    ensure!(!slid.contains(&0), "its window is larger than its input of shape {shape:?}");
    Ok(slid)
}

impl Builder<'_, '_> {
    pub(super) fn image_shape(&self, input: NodeId) -> Result<Vec<usize>, Error> {
        let shape = self.shape(input);
        ensure!(
            matches!(shape.len(), 2 | 3),
            "its input has shape {shape:?}; expected [channels, time] or [channels, height, width]"
        );
        Ok(shape.to_vec())
    }

    pub(super) fn global_max_pool(&mut self, input: NodeId) -> Result<NodeId, Error> {
        let [rows, width, _] = image_size(&self.image_shape(input)?, 0);
        self.pool(input, Pool::Max(Window { size: [rows, width], ..Window::POINT }), [0; 4])
    }

    pub(super) fn max_pool(
        &mut self,
        input: NodeId,
        kernel: &Numbers,
        sliding: Sliding<'_>,
        ceil_mode: bool,
    ) -> Result<NodeId, Error> {
        let (window, _, padding) = self.pool_window(input, kernel, sliding, ceil_mode)?;
        self.pool(input, Pool::Max(window), padding)
    }

    pub(super) fn average_pool(
        &mut self,
        input: NodeId,
        kernel: &Numbers,
        sliding: Sliding<'_>,
        ceil_mode: bool,
        count_padding: bool,
    ) -> Result<NodeId, Error> {
        let (window, stated, padding) = self.pool_window(input, kernel, sliding, ceil_mode)?;
        let pooled = self.pool(input, Pool::Average(window), padding)?;
        if padding == if count_padding { stated } else { [0; 4] } {
            return Ok(pooled);
        }
        // The kernel divides by the whole window, so those that hang over what counts are scaled back up.
        let (inputs, outputs) = (image_size(self.shape(input), 0), image_size(self.shape(pooled), 0));
        let correction = |axis: usize, output: usize| {
            let (before, after, start) = (stated[2 * axis], stated[2 * axis + 1], output * window.stride[axis]);
            let counts = if count_padding { 0..before + inputs[axis] + after } else { before..before + inputs[axis] };
            window.size[axis] as f32 / (counts.end.min(start + window.size[axis]) - counts.start.max(start)) as f32
        };
        let pixels = (0..outputs[0]).flat_map(|row| (0..outputs[1]).map(move |column| (row, column)));
        let factors = pixels.map(|(row, column)| correction(0, row) * correction(1, column)).collect();
        let factors = self.push(Op::Constant(factors), &[], self.shape(pooled)[1..].to_vec())?;
        self.combine(Combine::Multiply, pooled, factors)
    }

    /// The window, the padding as stated, and the padding with the extra that ceil mode needs.
    fn pool_window(
        &self,
        input: NodeId,
        kernel: &Numbers,
        sliding: Sliding<'_>,
        ceil_mode: bool,
    ) -> Result<(Window, Padding, Padding), Error> {
        let shape = self.image_shape(input)?;
        let kernel = per_axis("kernel", kernel, shape.len() - 1)?;
        let (window, stated) = sliding.resolve(&kernel, &kernel)?;
        let mut padding = stated;
        for (axis, &length) in shape[1..].iter().enumerate() {
            let (before, after, reach) = (stated[2 * axis], stated[2 * axis + 1], window.reach(axis, 1));
            ensure!(
                before.max(after) <= reach / 2,
                "`padding` is {}; expected at most half of the window",
                before.max(after)
            );
            ensure!(
                before + after == 0 || window.size[axis] == 1 || window.dilation[axis] <= length,
                "`dilation` is {}, so a window could hold only padding; expected at most {length}",
                window.dilation[axis]
            );
            let padded = (before + length).saturating_add(after);
            let whole = window.fits(axis, padded);
            // As in PyTorch, a last partial window counts if it starts before the far padding.
            let partial = whole == 0 || window.reach(axis, whole) < padded;
            if ceil_mode && partial && whole * window.stride[axis] < before + length {
                padding[2 * axis + 1] += window.reach(axis, whole + 1) - padded;
            }
        }
        Ok((window, stated, padding))
    }

    fn pool(&mut self, input: NodeId, pool: Pool, padding: Padding) -> Result<NodeId, Error> {
        let shape = slid_shape(self.shape(input), self.shape(input)[0], &pool.window(), padding)?;
        self.push(Op::Pool(pool, padding), &[input], shape)
    }
}
