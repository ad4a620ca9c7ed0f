//! Pooling with a stencil.

use corehum_engine::operators::{Pool, Pooling, Stencil};

use super::sliding::{Numbers, PaddingRule, Sliding, image_shape, per_axis, slid_shape};
use crate::array::Array;
use crate::described::{DescribedLayer, Reader, keys};
use crate::error::{Error, ensure};
use crate::exact::{Evaluate, Exact, image_size, indices};
use crate::graph::{GraphBuilder, NodeId};
use crate::lower::{Border, Layout, Lower, Lowering, Need, Padding};

/// A pooling over the axes after the first.
#[derive(Debug)]
pub struct PoolOp {
    pub pool: Pool,
    pub padding: Padding,
}

impl PoolOp {
    /// A value for the padding that does not count.
    fn fill(&self) -> f32 {
        match self.pool {
            Pool::Max(_) => f32::MIN,
            Pool::Average(_) | Pool::Sum(_) => 0.0,
        }
    }
}

impl GraphBuilder {
    /// The largest value under a stencil of `size`. In `ceil_mode`, a last partial stencil counts.
    pub fn max_pool(
        &mut self,
        input: NodeId,
        size: &[u32],
        sliding: &Sliding,
        ceil_mode: bool,
    ) -> Result<NodeId, Error> {
        let (stencil, _, padding) = self.pool_stencil(input, size, sliding, ceil_mode)?;
        self.pool(input, Pool::Max(stencil), padding)
    }

    /// Like [`Self::max_pool`], for the mean. With `count_padding`, the zeros of the stated padding count towards it.
    pub fn average_pool(
        &mut self,
        input: NodeId,
        size: &[u32],
        sliding: &Sliding,
        ceil_mode: bool,
        count_padding: bool,
    ) -> Result<NodeId, Error> {
        let (stencil, stated, padding) = self.pool_stencil(input, size, sliding, ceil_mode)?;
        ensure!(stencil.dilation == [1, 1], "an average pool takes no `dilation`");
        let pooled = self.pool(input, Pool::Average(stencil), padding)?;
        if padding == if count_padding { stated } else { [0; 4] } {
            return Ok(pooled);
        }
        // The kernel divides by the whole stencil, so outputs that hang over what counts are scaled back up.
        let (inputs, outputs) = (image_size(self.shape(input), 0), image_size(self.shape(pooled), 0));
        let correction = |axis: usize, output: usize| {
            let (before, after, start) = (stated[2 * axis], stated[2 * axis + 1], output * stencil.stride[axis]);
            let counts = if count_padding { 0..before + inputs[axis] + after } else { before..before + inputs[axis] };
            stencil.size[axis] as f32 / (counts.end.min(start + stencil.size[axis]) - counts.start.max(start)) as f32
        };
        let pixels = (0..outputs[0]).flat_map(|row| (0..outputs[1]).map(move |column| (row, column)));
        let factors: Vec<_> = pixels.map(|(row, column)| correction(0, row) * correction(1, column)).collect();
        let factors = self.constant(&Array::new("corrections", &self.shape(pooled)[1..], factors)?)?;
        self.multiply(pooled, factors)
    }

    /// The stencil, the padding as stated, and the padding with the extra that ceil mode needs.
    fn pool_stencil(
        &self,
        input: NodeId,
        size: &[u32],
        sliding: &Sliding,
        ceil_mode: bool,
    ) -> Result<(Stencil, Padding, Padding), Error> {
        let shape = image_shape(self, input)?;
        let size = per_axis("kernel", size, shape.len() - 1)?;
        let (stencil, stated) = sliding.resolve(&size, &size)?;
        let mut padding = stated;
        for (axis, &length) in shape[1..].iter().enumerate() {
            let (before, after, reach) = (stated[2 * axis], stated[2 * axis + 1], stencil.reach(axis));
            ensure!(
                before.max(after) <= reach.extent / 2,
                "`padding` is {}; expected at most half of the kernel",
                before.max(after)
            );
            ensure!(
                before + after == 0 || stencil.size[axis] == 1 || stencil.dilation[axis] <= length,
                "`dilation` is {}, so the kernel could meet only padding; expected at most {length}",
                stencil.dilation[axis]
            );
            let padded = (before + length).saturating_add(after);
            let whole = stencil.fits(axis, padded);
            // As in PyTorch, a last partial stencil counts if it starts before the far padding.
            let partial = whole == 0 || reach.rows(whole) < padded;
            if ceil_mode && partial && whole * reach.step < before + length {
                padding[2 * axis + 1] += reach.rows(whole + 1) - padded;
            }
        }
        Ok((stencil, stated, padding))
    }

    pub(super) fn pool(&mut self, input: NodeId, pool: Pool, padding: Padding) -> Result<NodeId, Error> {
        let shape = slid_shape(self.shape(input), self.shape(input)[0], &pool.stencil(), padding)?;
        self.push(PoolOp { pool, padding }, &[input], shape)
    }
}

pub const READERS: &[(&str, Reader)] = &[("average_pool", read_average_pool), ("max_pool", read_max_pool)];

fn read_max_pool(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => {
        kernel: Numbers,
        stride: Option<Numbers>,
        padding: Option<PaddingRule>,
        dilation: Option<Numbers>,
        ceil_mode: Option<bool>,
    });
    let sliding = Sliding::described(stride, padding, dilation);
    builder.max_pool(layer.input()?, &Vec::from(kernel), &sliding, ceil_mode.unwrap_or(false))
}

fn read_average_pool(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => {
        kernel: Numbers,
        stride: Option<Numbers>,
        padding: Option<PaddingRule>,
        ceil_mode: Option<bool>,
        count_include_pad: Option<bool>,
    });
    let (sliding, count_padding) = (Sliding::described(stride, padding, None), count_include_pad.unwrap_or(true));
    builder.average_pool(layer.input()?, &Vec::from(kernel), &sliding, ceil_mode.unwrap_or(false), count_padding)
}

impl Lower for PoolOp {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        let (roles, border) = (lowering.roles(0), Border { padding: self.padding, fill: self.fill() });
        let input = lowering.read(&lowering.input(0), &roles, Need::Adjacent, border);
        let (layout, output) = lowering.output(&roles);
        lowering
            .emit(Pooling { output: output.operand(), input: input.operand(), pool: self.pool }, &[&output, &input]);
        Ok(layout)
    }
}

impl Evaluate for PoolOp {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        pooled(self.pool, &inputs[0].to_image(0).padded(self.padding, self.fill().into())).into_shape(shape, 0)
    }
}

/// The naive formula, on `[rows, columns, channels]`.
pub fn pooled(pool: Pool, image: &Exact) -> Exact {
    let mut stencil = pool.stencil();
    if let Pool::Sum(_) = pool {
        stencil.size = [image.shape[0], image.shape[1]];
    }
    Exact::from_fn(&[stencil.fits(0, image.shape[0]), stencil.fits(1, image.shape[1]), image.shape[2]], |index| {
        let position =
            |axis: usize, tap: &[usize]| index[axis] * stencil.stride[axis] + tap[axis] * stencil.dilation[axis];
        let taps = indices(&stencil.size).map(|tap| image.at(&[position(0, &tap), position(1, &tap), index[2]]));
        match pool {
            Pool::Max(_) => taps.fold(f64::NEG_INFINITY, f64::max),
            Pool::Average(_) => taps.sum::<f64>() / stencil.area() as f64,
            Pool::Sum(factor) => taps.sum::<f64>() * f64::from(factor),
        }
    })
}
