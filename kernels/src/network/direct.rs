//! Direct convolution: packing weights into panels, and running the tiles over them.

use std::ops::Range;

use super::plane::Sweep;
use super::tile::{self, Panel, Tap};
use super::{Activation, Channels, Grid, Window};
use crate::{AlignedFloats, Isa};

/// Floats that can stay in L1 beside those that stream through it.
const CACHED_FLOATS: usize = 4608;

/// A convolution as a model states it.
#[derive(Clone, Copy)]
pub struct Filter<'a> {
    pub window: Window,
    pub groups: usize,
    pub input: &'a Grid,
    pub output: &'a Grid,
    /// Ordered by tap, input channel within the group, and output channel.
    pub weights: &'a [f32],
    pub bias: &'a [f32],
    pub activation: Activation,
    pub has_residual: bool,
}

impl Filter<'_> {
    /// Whether each output channel reads its own input channel, and those lie side by side.
    pub fn is_depthwise(&self) -> bool {
        self.groups > 1 && self.groups == self.bias.len() && self.input.channels == Channels::Run(self.groups)
    }
}

/// A convolution or a window pooling, packed for the tiles of one instruction set.
pub struct Direct {
    tap: Tap,
    activation: Activation,
    stride: [usize; 2],
    /// Neighbouring pixels that are computed as one pixel with more channels, to fill the vectors.
    fold: usize,
    /// Pixels that every panel covers before the next ones are touched.
    pixels_per_block: usize,
    panels: Vec<Packed>,
    offsets: Vec<u32>,
    weights: AlignedFloats,
}

struct Packed {
    channels: Range<usize>,
    offsets: Range<usize>,
    weights: Range<usize>,
}

#[derive(Default)]
struct Packer {
    panels: Vec<Packed>,
    offsets: Vec<u32>,
    weights: Vec<f32>,
}

impl Direct {
    pub fn convolution(isa: Isa, filter: &Filter<'_>) -> Self {
        let outputs = filter.bias.len();
        let mut packer = Packer::default();
        if filter.is_depthwise() {
            let offsets = packer.add_offsets(&filter.window.offsets(filter.input));
            for channels in split_into_panels(isa, 0..outputs) {
                let rows = std::iter::once(filter.bias).chain(filter.weights.chunks(outputs));
                let packed = packer.add_panel(isa, channels.clone(), offsets.clone());
                for (row, packed) in rows.zip(packed) {
                    packed[..channels.len()].copy_from_slice(&row[channels.clone()]);
                }
            }
            return packer.finish(Tap::Depthwise, filter.window, filter.activation, 1);
        }

        let sources = Sources::new(filter);
        let fold = sources.best_fold(isa);
        // Groups narrower than a vector share one, with zeros for each other's inputs.
        let per_group = outputs / filter.groups;
        let block = if fold > 1 { fold * outputs } else { per_group * (isa.lanes() / per_group).max(1) };
        for first in (0..fold * outputs).step_by(block) {
            for channels in split_into_panels(isa, first..(first + block).min(fold * outputs)) {
                sources.pack(isa, channels, &mut packer);
            }
        }
        packer.finish(Tap::Broadcast, filter.window, filter.activation, fold)
    }

    pub fn max_pool(isa: Isa, window: Window, input: &Grid) -> Self {
        let mut packer = Packer::default();
        let offsets = packer.add_offsets(&window.offsets(input));
        let panels = split_into_panels(isa, 0..input.channels.count());
        packer.panels.extend(panels.map(|channels| Packed { channels, offsets: offsets.clone(), weights: 0..0 }));
        packer.finish(Tap::Max, window, Activation::Identity, 1)
    }

    /// Computes the output pixels of `sweep`, whose input strides are those of the input grid.
    ///
    /// # Safety
    /// The planes must be valid for the grids that this was packed for, and readable a vector beyond them.
    pub unsafe fn run(&self, isa: Isa, sweep: Sweep) {
        let input = sweep.input.every(self.stride[0], self.stride[1] * self.fold);
        let mut sweep = Sweep { input, ..sweep };
        if self.fold > 1 {
            (sweep.pixels, sweep.output) = (sweep.pixels / self.fold, sweep.output.every(1, self.fold));
        }
        sweep = sweep.joined();
        if sweep.pixels < 6 && sweep.lines > sweep.pixels {
            sweep = sweep.transposed();
        }
        for block in sweep.blocks(self.pixels_per_block) {
            for packed in &self.panels {
                let first = packed.channels.start;
                let panel = Panel {
                    tap: self.tap,
                    offsets: &self.offsets[packed.offsets.clone()],
                    weights: &self.weights[packed.weights.clone()],
                    channels: packed.channels.len(),
                    activation: self.activation,
                };
                let (output, other) = (block.output.skip_channels(first), block.other.skip_channels(first));
                let input = if self.tap == Tap::Broadcast { block.input } else { block.input.skip_channels(first) };
                // SAFETY: the offsets and channels were derived from the grids that the caller vouches for.
                unsafe { tile::compute(isa, &panel, Sweep { output, input, other, ..block }) };
            }
        }
    }
}

/// Splits `channels` into panels of nearly equal numbers of vectors.
fn split_into_panels(isa: Isa, channels: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let vectors = channels.len().div_ceil(isa.lanes());
    let panels = vectors.div_ceil(tile::widest(isa));
    let edge =
        move |panel: usize| (channels.start + (panel * vectors).div_ceil(panels) * isa.lanes()).min(channels.end);
    (0..panels).map(move |panel| edge(panel)..edge(panel + 1))
}

impl Packer {
    fn add_offsets(&mut self, offsets: &[usize]) -> Range<usize> {
        let start = self.offsets.len();
        self.offsets.extend(offsets.iter().map(|&offset| u32::try_from(offset).expect("a checked shape is smaller")));
        start..self.offsets.len()
    }

    /// Adds a panel of zeros, and returns its rows: the biases, then one for each offset.
    fn add_panel(&mut self, isa: Isa, channels: Range<usize>, offsets: Range<usize>) -> Vec<&mut [f32]> {
        let (start, row) = (self.weights.len(), channels.len().next_multiple_of(isa.lanes()));
        self.weights.resize(start + (offsets.len() + 1) * row, 0.0);
        self.panels.push(Packed { channels, offsets, weights: start..self.weights.len() });
        self.weights[start..].chunks_mut(row).collect()
    }

    fn finish(self, tap: Tap, window: Window, activation: Activation, fold: usize) -> Direct {
        let Self { panels, offsets, weights } = self;
        // Small weights stay in the cache anyway, so there the panels share a few pixels. Large ones are read only once.
        let channels = panels.last().map_or(1, |panel| panel.channels.end);
        let is_blocked = panels.len() > 1 && weights.len() <= CACHED_FLOATS;
        let pixels_per_block =
            if is_blocked { (CACHED_FLOATS / 2 / channels).max(1).next_multiple_of(24) } else { usize::MAX };
        Direct {
            tap,
            activation,
            stride: window.stride,
            fold,
            pixels_per_block,
            panels,
            offsets,
            weights: weights[..].into(),
        }
    }
}

/// Finds the inputs behind each output channel. In a fold, channel c is channel c % n of pixel c / n.
struct Sources<'a> {
    filter: &'a Filter<'a>,
    taps: Vec<usize>,
    channels: Vec<usize>,
}

impl<'a> Sources<'a> {
    fn new(filter: &'a Filter<'a>) -> Self {
        Self { filter, taps: filter.window.offsets(filter.input), channels: filter.input.channels.offsets().collect() }
    }

    /// Splits `channels` into runs that have the same inputs.
    fn runs(&self, channels: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let per_group = self.filter.bias.len() / self.filter.groups;
        (channels.start / per_group..channels.end.div_ceil(per_group))
            .map(move |run| (run * per_group).max(channels.start)..((run + 1) * per_group).min(channels.end))
    }

    /// The offsets that `channel` reads, in the order of the weights.
    fn offsets(&self, channel: usize) -> impl Iterator<Item = usize> {
        let Filter { groups, window, input, bias, .. } = self.filter;
        let shift = channel / bias.len() * window.stride[1] * input.pixel_stride;
        let (group, per_group) = (channel % bias.len() / (bias.len() / groups), self.channels.len() / groups);
        let inputs = &self.channels[group * per_group..][..per_group];
        self.taps.iter().flat_map(move |tap| inputs.iter().map(move |input| shift + tap + input))
    }

    /// Every offset that any of `channels` reads, in address order.
    fn union(&self, channels: Range<usize>) -> Vec<usize> {
        let mut offsets: Vec<usize> = self.runs(channels).flat_map(|run| self.offsets(run.start)).collect();
        offsets.sort_unstable();
        offsets.dedup();
        offsets
    }

    /// The fold that needs the fewest vector operations for a pixel.
    fn best_fold(&self, isa: Isa) -> usize {
        const STORE_COST: usize = 3;
        let Filter { groups, output, weights, bias, has_residual, .. } = self.filter;
        let is_wasteful = !bias.len().is_multiple_of(isa.lanes()) && weights.len() <= CACHED_FLOATS;
        if *groups > 1 || *has_residual || !output.has_dense_rows() || !is_wasteful {
            return 1;
        }
        let pixels_per_row = |fold: usize| output.width / fold;
        let row_cost = |&fold: &usize| {
            let operations = self.union(0..fold * bias.len()).len() + STORE_COST;
            // Tiles of fewer than eight pixels leave the multipliers waiting.
            operations * (fold * bias.len()).div_ceil(isa.lanes()) * pixels_per_row(fold).max(8)
        };
        let widest = tile::widest(isa) * isa.lanes() / bias.len();
        (1..=widest.min(16)).filter(|&fold| output.width.is_multiple_of(fold)).min_by_key(row_cost).unwrap_or(1)
    }

    fn pack(&self, isa: Isa, channels: Range<usize>, packer: &mut Packer) {
        let Filter { weights, bias, .. } = self.filter;
        let union = self.union(channels.clone());
        let offsets = packer.add_offsets(&union);
        let mut rows = packer.add_panel(isa, channels.clone(), offsets);
        for run in self.runs(channels.clone()) {
            let lanes = run.start - channels.start..run.end - channels.start;
            let first = run.start % bias.len();
            rows[0][lanes.clone()].copy_from_slice(&bias[first..][..run.len()]);
            for (offset, weights) in self.offsets(run.start).zip(weights.chunks(bias.len())) {
                let row = &mut rows[1 + union.partition_point(|&earlier| earlier < offset)];
                // Added, because a broadcast input has several channels at one address.
                row[lanes.clone()].iter_mut().zip(&weights[first..]).for_each(|(packed, weight)| *packed += weight);
            }
        }
    }
}
