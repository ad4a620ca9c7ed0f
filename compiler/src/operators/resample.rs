//! Operators that take indices of an axis in any order: gathers, flips, rolls, repeats and padding.

use std::ops::Range;

use corehum_engine::limits::{self, Limit};
use serde::Deserialize;

use crate::array::{Array, size_of_shape};
use crate::described::{DescribedLayer, OneOrMany, Reader, keys};
use crate::error::{Error, ensure};
use crate::exact::{Evaluate, Exact};
use crate::graph::{GraphBuilder, NodeId};
use crate::lower::{Layout, Lower, Lowering};

/// Up to this many runs of neighbours are joined as slices. More go through a table of addresses.
const MOST_RUNS: usize = 4;
const REPEATS: Limit = Limit::new("the number of repeats", 1 << 16);

/// These indices of one axis.
#[derive(Debug)]
struct Pick {
    axis: usize,
    indices: Vec<usize>,
}

/// Its first input, which is its second with these many zeros before and after each axis.
///
/// A convolution that reads it can take the second instead, and add the zeros for nothing.
#[derive(Debug)]
pub struct ZeroPadded(pub Vec<[usize; 2]>);

/// What padding is made of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PadMode {
    /// One value.
    #[default]
    Constant,
    /// The mirror image, without the end value itself.
    Reflect,
    /// The end value.
    Replicate,
    /// The values at the other end.
    Circular,
}

impl GraphBuilder {
    /// The `indices` of `axis`, in their order. A negative index counts from the end.
    pub fn gather(&mut self, input: NodeId, axis: isize, indices: &[isize]) -> Result<NodeId, Error> {
        let axis = self.axis(input, axis)?;
        let length = self.shape(input)[axis] as isize;
        if let Some(index) = indices.iter().find(|index| !(-length..length).contains(index)) {
            return Err(Error::new(format_args!("index {index} lies outside an axis of length {length}")));
        }
        self.take(input, axis, indices.iter().map(|index| index.rem_euclid(length) as usize))
    }

    /// Reverses `axis`.
    pub fn flip(&mut self, input: NodeId, axis: isize) -> Result<NodeId, Error> {
        let axis = self.axis(input, axis)?;
        self.take(input, axis, (0..self.shape(input)[axis]).rev())
    }

    /// Moves each index of `axis` on by `shift`. Those that leave at one end come back at the other.
    pub fn roll(&mut self, input: NodeId, axis: isize, shift: isize) -> Result<NodeId, Error> {
        let axis = self.axis(input, axis)?;
        let length = self.shape(input)[axis];
        let cut = length - shift.rem_euclid(length as isize) as usize;
        let parts = [cut..length, 0..cut].into_iter().filter(|part| !part.is_empty());
        let parts = parts.map(|part| self.slice_range(input, axis, part, 1)).collect::<Result<Vec<_>, _>>()?;
        self.concatenate(&parts, axis as isize)
    }

    /// Repeats the whole of `axis` `count` times.
    pub fn repeat(&mut self, input: NodeId, axis: isize, count: usize) -> Result<NodeId, Error> {
        REPEATS.check(count)?;
        self.concatenate(&vec![input; count], axis)
    }

    /// Adds the `margins` before and after each axis. A negative margin cuts, and `value` serves [`PadMode::Constant`].
    pub fn pad(&mut self, input: NodeId, margins: &[[i32; 2]], mode: PadMode, value: f32) -> Result<NodeId, Error> {
        let rank = self.shape(input).len();
        ensure!(margins.len() == rank, "`padding` has {} pairs; expected one for each of {rank} axes", margins.len());
        let added: Vec<_> = margins.iter().map(|sides| sides.map(|side| side.max(0) as usize)).collect();
        let (mut padded, is_cut) = (input, margins.as_flattened().iter().any(|&side| side < 0));
        for (axis, (sides, &added)) in margins.iter().zip(&added).enumerate() {
            let [start, end] = sides.map(|side| side.min(0).unsigned_abs() as usize);
            padded = self.slice_range(padded, axis, start..self.shape(padded)[axis].saturating_sub(end), 1)?;
            if added != [0, 0] {
                padded = self.pad_axis(padded, axis, added, mode, value)?;
            }
        }
        if mode != PadMode::Constant || value != 0.0 || is_cut {
            return Ok(padded);
        }
        self.push(ZeroPadded(added), &[padded, input], self.shape(padded).to_vec())
    }

    fn pad_axis(
        &mut self,
        input: NodeId,
        axis: usize,
        [before, after]: [usize; 2],
        mode: PadMode,
        value: f32,
    ) -> Result<NodeId, Error> {
        let mut shape = self.shape(input).to_vec();
        let length = shape[axis] as isize;
        shape[axis] += before + after;
        limits::TENSOR_VALUES.check(size_of_shape(&shape))?;
        let period = (2 * length - 2).max(1);
        let source = |at: isize| match mode {
            PadMode::Reflect => at.rem_euclid(period).min((-at).rem_euclid(period)),
            PadMode::Circular => at.rem_euclid(length),
            PadMode::Replicate | PadMode::Constant => at.clamp(0, length - 1),
        };
        let mut margin = |positions: Range<isize>| {
            shape[axis] = positions.len();
            (!positions.is_empty()).then(|| match mode {
                PadMode::Constant => self.constant(&Array::new("padding", &shape, vec![value; size_of_shape(&shape)])?),
                _ => self.take(input, axis, positions.map(|at| source(at) as usize)),
            })
        };
        let parts = [margin(-(before as isize)..0), Some(Ok(input)), margin(length..length + after as isize)];
        self.concatenate(&parts.into_iter().flatten().collect::<Result<Vec<_>, _>>()?, axis as isize)
    }

    pub(super) fn take(
        &mut self,
        input: NodeId,
        axis: usize,
        indices: impl ExactSizeIterator<Item = usize>,
    ) -> Result<NodeId, Error> {
        self.reserve_indices(indices.len())?;
        let indices: Vec<_> = indices.collect();
        let runs = || indices.chunk_by(|a, b| a + 1 == *b);
        if runs().count() <= MOST_RUNS {
            let parts = runs().map(|run| self.slice_range(input, axis, run[0]..run[0] + run.len(), 1));
            let parts = parts.collect::<Result<Vec<_>, _>>()?;
            return self.concatenate(&parts, axis as isize);
        }
        let mut shape = self.shape(input).to_vec();
        shape[axis] = indices.len();
        self.push(Pick { axis, indices }, &[input], shape)
    }
}

pub const READERS: &[(&str, Reader)] =
    &[("flip", read_flip), ("gather", read_gather), ("pad", read_pad), ("repeat", read_repeat), ("roll", read_roll)];

fn read_flip(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { axes: OneOrMany<isize> });
    Vec::from(axes).into_iter().try_fold(layer.input()?, |input, axis| builder.flip(input, axis))
}

fn read_gather(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { axis: Option<isize>, indices: Vec<isize> });
    builder.gather(layer.input()?, axis.unwrap_or(0), &indices)
}

fn read_pad(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { padding: Vec<[i32; 2]>, mode: Option<PadMode>, value: Option<f32> });
    builder.pad(layer.input()?, &padding, mode.unwrap_or_default(), value.unwrap_or(0.0))
}

fn read_repeat(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { counts: Vec<usize> });
    let (input, rank) = (layer.input()?, builder.shape(layer.input()?).len());
    ensure!(counts.len() == rank, "`counts` has {} numbers; expected one for each of {rank} axes", counts.len());
    (0..).zip(counts).try_fold(input, |input, (axis, count)| builder.repeat(input, axis, count))
}

fn read_roll(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { axis: Option<isize>, shift: isize });
    builder.roll(layer.input()?, axis.unwrap_or(0), shift)
}

impl Lower for Pick {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        Ok(lowering.input(0).pick(self.axis, self.indices.iter().copied()))
    }
}

impl Evaluate for Pick {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        Exact::from_fn(shape, |index| inputs[0].along(index, self.axis, self.indices[index[self.axis]]))
    }
}

impl Lower for ZeroPadded {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        Ok(lowering.input(0))
    }
}

impl Evaluate for ZeroPadded {
    fn evaluate(&self, inputs: &[&Exact], _: &[usize]) -> Exact {
        inputs[0].clone()
    }
}
