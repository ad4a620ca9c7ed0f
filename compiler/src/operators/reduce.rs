//! Reductions over whole axes, or over the blocks that give an axis a stated length.

use std::ops::Range;

use corehum_engine::limits;
use corehum_engine::operators::{Pool, Pooling, Stencil, Total};

use super::sliding::{Numbers, image_shape, per_axis};
use crate::array::Array;
use crate::described::{DescribedLayer, OneOrMany, Reader, keys};
use crate::error::{Error, ensure};
use crate::exact::{Evaluate, Exact, image_size, indices};
use crate::graph::{GraphBuilder, NodeId};
use crate::lower::{Axis, Layout, Lower, Lowering, Roles};

/// The mean over these axes, which are in order and shrink to length one.
#[derive(Debug)]
pub struct Mean(pub Vec<usize>);

impl GraphBuilder {
    /// The mean over `axes`. With `keep` they shrink to length one, and otherwise they go.
    pub fn mean(&mut self, input: NodeId, axes: &[isize], keep: bool) -> Result<NodeId, Error> {
        let axes = self.distinct_axes(input, axes)?;
        let [shrunk, kept] = [true, false].map(|keep| reduced_shape(self.shape(input), &axes, keep));
        let mean = self.push(Mean(axes), &[input], shrunk)?;
        if keep { Ok(mean) } else { self.reshape_to(mean, kept) }
    }

    /// Like [`Self::mean`], for the sum.
    pub fn sum(&mut self, input: NodeId, axes: &[isize], keep: bool) -> Result<NodeId, Error> {
        let mean = self.mean(input, axes, keep)?;
        let [before, after] = [input, mean].map(|id| self.shape(id).iter().product::<usize>());
        self.affine(mean, (before / after) as f32, 0.0)
    }

    /// Like [`Self::mean`], for the largest value.
    pub fn max(&mut self, input: NodeId, axes: &[isize], keep: bool) -> Result<NodeId, Error> {
        let (axes, shape) = (self.distinct_axes(input, axes)?, self.shape(input).to_vec());
        let others = (0..shape.len()).filter(|axis| !axes.contains(axis));
        let order: Vec<_> = others.clone().chain(axes.iter().copied()).map(|axis| axis as isize).collect();
        let reduced: Vec<_> = axes.iter().map(|&axis| shape[axis]).collect();
        let image = vec![others.map(|axis| shape[axis]).product(), reduced[0], reduced[1..].iter().product()];
        let turned = self.transpose(input, &order)?;
        let image = self.reshape_to(turned, image)?;
        let largest = self.adaptive_max_pool(image, &[1])?;
        self.reshape_to(largest, reduced_shape(&shape, &axes, keep))
    }

    /// Gives the axes after the first the lengths in `size`, by the means of blocks that lie as in PyTorch.
    pub fn adaptive_average_pool(&mut self, mut input: NodeId, size: &[u32]) -> Result<NodeId, Error> {
        let shape = image_shape(self, input)?;
        let size = per_axis("size", size, shape.len() - 1)?;
        if size.iter().all(|&count| count == 1) {
            return self.mean(input, &[1, 2][..size.len()], true);
        } else if let Some(stencil) = even_blocks(&shape, &size) {
            return self.pool(input, Pool::Average(stencil), [0; 4]);
        }
        for (axis, count) in (1..).zip(size) {
            let length = shape[axis];
            limits::TENSOR_VALUES.check(count * length)?;
            let row =
                |block: Range<usize>| (0..length).map(move |at| f32::from(block.contains(&at)) / block.len() as f32);
            let weight = Array::new("blocks", &[count, length], Vec::from_iter(blocks(length, count).flat_map(row)))?;
            input = self.linear_along(input, axis, &weight, None)?;
        }
        Ok(input)
    }

    /// Like [`Self::adaptive_average_pool`], for the largest value.
    pub fn adaptive_max_pool(&mut self, mut input: NodeId, size: &[u32]) -> Result<NodeId, Error> {
        let shape = image_shape(self, input)?;
        let size = per_axis("size", size, shape.len() - 1)?;
        if let Some(stencil) = even_blocks(&shape, &size) {
            return self.pool(input, Pool::Max(stencil), [0; 4]);
        }
        for (axis, count) in (1..).zip(size) {
            // A short block repeats its last index, which makes all of them as long as the longest.
            self.reserve_indices(count)?;
            let blocks: Vec<_> = blocks(shape[axis], count).collect();
            let longest = blocks.iter().map(Range::len).max().unwrap_or(1);
            let index = |at: usize| (blocks[at / longest].start + at % longest).min(blocks[at / longest].end - 1);
            let picked = self.take(input, axis, (0..count * longest).map(index))?;
            let mut stencil = Stencil::POINT;
            (stencil.size[axis - 1], stencil.stride[axis - 1]) = (longest, longest);
            input = self.pool(picked, Pool::Max(stencil), [0; 4])?;
        }
        Ok(input)
    }

    fn distinct_axes(&self, input: NodeId, axes: &[isize]) -> Result<Vec<usize>, Error> {
        let mut axes = axes.iter().map(|&axis| self.axis(input, axis)).collect::<Result<Vec<_>, _>>()?;
        axes.sort_unstable();
        ensure!(
            !axes.is_empty() && axes.is_sorted_by(|a, b| a < b),
            "its axes are {axes:?}; expected one or more, each once"
        );
        Ok(axes)
    }
}

fn reduced_shape(shape: &[usize], axes: &[usize], keep: bool) -> Vec<usize> {
    let length = |(axis, &length)| if axes.contains(&axis) { keep.then_some(1) } else { Some(length) };
    shape.iter().enumerate().filter_map(length).collect()
}

/// The inputs behind each of `count` outputs. They overlap unless `count` divides `length`.
fn blocks(length: usize, count: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).map(move |block| block * length / count..((block + 1) * length).div_ceil(count))
}

/// The stencil that cuts an image of `shape` into `size` equal blocks, if there is one.
fn even_blocks(shape: &[usize], size: &[usize]) -> Option<Stencil> {
    let ([rows, columns, _], counts) = (image_size(shape, 0), [size[0], size.get(1).copied().unwrap_or(1)]);
    let block = [rows / counts[0], columns / counts[1]];
    let is_even = rows.is_multiple_of(counts[0]) && columns.is_multiple_of(counts[1]);
    // A single block takes no stride. With one, it would be fused into a convolution, which would then hold all of it.
    is_even.then_some(Stencil { size: block, stride: if counts == [1, 1] { [1, 1] } else { block }, ..Stencil::POINT })
}

pub const READERS: &[(&str, Reader)] = &[
    ("adaptive_average_pool", |builder, layer| builder.adaptive_average_pool(layer.input()?, &read_size(layer)?)),
    ("adaptive_max_pool", |builder, layer| builder.adaptive_max_pool(layer.input()?, &read_size(layer)?)),
    ("global_average_pool", read_global_average_pool),
    ("global_max_pool", |builder, layer| builder.adaptive_max_pool(layer.input()?, &[1])),
    ("max", |builder, layer| read_reduction(builder, layer, GraphBuilder::max)),
    ("mean", |builder, layer| read_reduction(builder, layer, GraphBuilder::mean)),
    ("sum", |builder, layer| read_reduction(builder, layer, GraphBuilder::sum)),
];

fn read_size(layer: &mut DescribedLayer<'_, '_>) -> Result<Vec<u32>, Error> {
    keys!(layer => { size: Numbers });
    Ok(size.into())
}

fn read_global_average_pool(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    let input = layer.input()?;
    builder.mean(input, &Vec::from_iter(1..builder.shape(input).len() as isize), true)
}

pub fn read_reduction(
    builder: &mut GraphBuilder,
    layer: &mut DescribedLayer<'_, '_>,
    reduce: impl FnOnce(&mut GraphBuilder, NodeId, &[isize], bool) -> Result<NodeId, Error>,
) -> Result<NodeId, Error> {
    keys!(layer => { axes: OneOrMany<isize>, keep: Option<bool> });
    reduce(builder, layer.input()?, &Vec::from(axes), keep.unwrap_or(false))
}

impl Lower for Mean {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        let (source, reduced) = (lowering.input(0), &self.0[..]);
        let mut kept: Vec<_> = (0..lowering.shape().len()).filter(|axis| !reduced.contains(axis)).collect();
        let share = 1.0 / reduced.iter().map(|&axis| source.axes[axis].len()).product::<usize>() as f32;
        let mut by_stride = reduced.to_vec();
        by_stride.sort_by_key(|&axis| std::cmp::Reverse(source.axes[axis].at(source.axes[axis].len().min(2) - 1)));
        if let Axis::Even { len: 4.., stride: 1 } = Axis::merged(by_stride.iter().map(|&axis| &source.axes[axis])) {
            // The values of each mean lie side by side.
            let (rows, columns) = kept.split_at(kept.len().min(1));
            let roles = Roles([rows.to_vec(), columns.to_vec(), by_stride]);
            let input = lowering.read_adjacent(&source, &roles);
            let (layout, output) = lowering.output(&roles);
            let total = Total { output: output.operand(), input: input.operand(), factor: share };
            lowering.emit(total, &[&output, &input]);
            return Ok(layout);
        }
        let preferred = lowering.preferred_channels(&source);
        let channels =
            kept.iter().position(|&axis| axis == preferred).or(kept.len().checked_sub(1)).map(|at| kept.remove(at));
        // The kernel sums the columns, and the rows too if no axis is left for them to keep.
        let (rows, columns) = if kept.is_empty() { reduced.split_at(1) } else { (&kept[..], reduced) };
        let roles = Roles([rows.to_vec(), columns.to_vec(), channels.into_iter().collect()]);

        let input = lowering.read_adjacent(&source, &roles);
        let (layout, output) = lowering.output(&roles);
        let output = lowering.accumulator(output, input.rows);
        let pool = Pool::Sum(share);
        lowering.emit(Pooling { output: output.operand(), input: input.operand(), pool }, &[&output, &input]);
        Ok(layout)
    }
}

impl Evaluate for Mean {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        let block: Vec<_> = inputs[0].shape.iter().zip(shape).map(|(from, to)| from / to).collect();
        Exact::from_fn(shape, |index| {
            let within =
                |step: Vec<usize>| inputs[0].at(&index.iter().zip(step).map(|(a, b)| a + b).collect::<Vec<_>>());
            indices(&block).map(within).sum::<f64>() / block.iter().product::<usize>() as f64
        })
    }
}
