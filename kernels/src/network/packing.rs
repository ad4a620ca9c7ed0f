//! Packing a convolution's weights into the panels that tiles walk.
//!
//! A tile knows nothing of taps, groups or strides. It is given a list of offsets from an input pixel, and for each a
//! row of weights with one for every output channel in its panel. Packing works out that list.
//!
//! Output channel `c` reads `tap + input` for each tap's offset and for the offset of each input channel in its group,
//! which is group `c / (outputs / groups)`. The channels of a panel may read different offsets. The panel then lists
//! the union, and a channel has a weight of zero where it does not read.
//!
//! A *fold* fills the vectors of a narrow layer by treating `f` neighbouring pixels as one pixel of `f * outputs`
//! channels. Folded channel `c` is channel `c % outputs` of pixel `c / outputs`, so its offsets are those of that
//! channel, moved along by that many strides. For example, take taps `a b c` along a row of single values, with two
//! outputs and a fold of two:
//!
//! ```text
//! offset   pixel 0    pixel 1
//!   0      a0  a1     0   0
//!   1      b0  b1     a0  a1
//!   2      c0  c1     b0  b1
//!   3      0   0      c0  c1
//! ```
//!
//! Four rows of four lanes replace six rows of two.

use std::ops::Range;

use super::activation::Activation;
use super::grid::Grid;
use super::stencil::Stencil;
use super::tile::{self, Panel, Tap};
use super::unpacked::Unpacked;
use crate::{AlignedFloats, Isa};

/// The most weights for which folding pixels, which multiplies them, is worth trying.
const MOST_TO_FOLD: usize = 4096;

/// The panels of a convolution, and how many neighbouring pixels they compute as one pixel with more channels.
pub fn convolution(isa: Isa, filter: &Unpacked<'_>) -> (Vec<Panel>, usize) {
    let outputs = filter.bias.len();
    if filter.is_depthwise() {
        let offsets = filter.stencil.offsets(filter.input);
        let pack = |channels: Range<usize>| {
            let mut panel = empty_panel(isa, Tap::Depthwise, channels.clone(), &offsets, filter.activation);
            filter.pack_depthwise(channels, isa.lanes(), &mut panel.weights);
            panel
        };
        return (split_into_panels(isa, 0..outputs).map(pack).collect(), 1);
    }

    let sources = Sources::new(filter);
    let fold = sources.best_fold(isa);
    // Groups narrower than a vector share one, with zeros for each other's inputs.
    let per_group = outputs / filter.groups;
    let block = if fold > 1 { fold * outputs } else { per_group * (isa.lanes() / per_group).max(1) };
    let blocks = (0..fold * outputs).step_by(block).map(|first| first..(first + block).min(fold * outputs));
    let panels = blocks.flat_map(|block| split_into_panels(isa, block)).map(|channels| sources.pack(isa, channels));
    (panels.map(|panel| sources.in_pairs(isa, &panel).unwrap_or(panel)).collect(), fold)
}

pub fn max_pool(isa: Isa, stencil: Stencil, input: &Grid) -> Vec<Panel> {
    let offsets = stencil.offsets(input);
    let panel = |channels| empty_panel(isa, Tap::Max, channels, &offsets, Activation::Identity);
    split_into_panels(isa, 0..input.channels.count()).map(panel).collect()
}

fn empty_panel(isa: Isa, tap: Tap, channels: Range<usize>, offsets: &[usize], activation: Activation) -> Panel {
    let vectors = tap.weight_vectors(offsets.len(), channels.len().div_ceil(isa.lanes()));
    let offsets = offsets.iter().map(|&offset| u32::try_from(offset).expect("a checked shape is smaller")).collect();
    Panel { tap, offsets, weights: AlignedFloats::zeroed(vectors * isa.lanes()), channels, activation }
}

/// Splits `channels` into panels of nearly equal numbers of vectors.
fn split_into_panels(isa: Isa, channels: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let vectors = channels.len().div_ceil(isa.lanes());
    let panels = vectors.div_ceil(tile::widest(isa));
    let edge =
        move |panel: usize| (channels.start + (panel * vectors).div_ceil(panels) * isa.lanes()).min(channels.end);
    (0..panels).map(move |panel| edge(panel)..edge(panel + 1))
}

/// Finds the inputs behind each output channel. In a fold, channel c is channel c % n of pixel c / n.
struct Sources<'a> {
    filter: &'a Unpacked<'a>,
    taps: Vec<usize>,
    channels: Vec<usize>,
}

impl<'a> Sources<'a> {
    fn new(filter: &'a Unpacked<'a>) -> Self {
        Self { filter, taps: filter.stencil.offsets(filter.input), channels: filter.input.channels.offsets().collect() }
    }

    /// Splits `channels` into runs that have the same inputs.
    fn runs(&self, channels: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let per_group = self.filter.bias.len() / self.filter.groups;
        (channels.start / per_group..channels.end.div_ceil(per_group))
            .map(move |run| (run * per_group).max(channels.start)..((run + 1) * per_group).min(channels.end))
    }

    /// The offsets that `channel` reads, in the order of the weights.
    fn offsets(&self, channel: usize) -> impl Iterator<Item = usize> {
        let Unpacked { groups, stencil, input, bias, .. } = self.filter;
        let shift = channel / bias.len() * stencil.stride[1] * input.pixel_stride;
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
        let Unpacked { groups, output, weights, bias, has_residual, .. } = self.filter;
        let is_wasteful = !bias.len().is_multiple_of(isa.lanes()) && weights.len() <= MOST_TO_FOLD;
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

    fn pack(&self, isa: Isa, channels: Range<usize>) -> Panel {
        let Unpacked { weights, bias, activation, .. } = self.filter;
        let union = self.union(channels.clone());
        let mut panel = empty_panel(isa, Tap::Broadcast, channels.clone(), &union, *activation);
        let mut rows: Vec<_> = panel.weights.chunks_mut(channels.len().next_multiple_of(isa.lanes())).collect();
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
        panel
    }

    /// The first of each two neighbouring offsets that `channels` read, if all of them pair up.
    fn pairs(&self, channels: Range<usize>) -> Option<Vec<usize>> {
        let union = self.union(channels);
        union.chunks(2).map(|pair| (pair.get(1) == Some(&(pair[0] + 1))).then_some(pair[0])).collect()
    }

    /// A panel of one vector loads an input for every multiply. This repacks it to take two inputs with each load.
    ///
    /// The load repeats inputs `x y` across a vector, so channel `c` takes lanes `2c` and `2c + 1` of a row two vectors
    /// long, with its weights for `x` and `y`. The tile adds each pair of lanes at the end. If the two halves of the
    /// channels read different inputs, as two groups do, each vector of the row gets an offset of its own.
    fn in_pairs(&self, isa: Isa, single: &Panel) -> Option<Panel> {
        let (lanes, Range { start, end }) = (isa.lanes(), single.channels.clone());
        if end - start > lanes || single.offsets.len() < 8 {
            return None;
        }
        let middle = end.min(start + lanes / 2);
        let (tap, offsets) = match (self.pairs(start..middle), self.pairs(middle..end)) {
            (Some(low), Some(high))
                if middle < end && low.len() == high.len() && 4 * low.len() <= single.offsets.len() =>
            {
                (Tap::SplitPair, low.into_iter().zip(high).flat_map(<[usize; 2]>::from).collect())
            }
            // AVX2 takes so long to add the pairs of lanes that only many taps make up for it.
            _ if lanes == 8 && single.offsets.len() < 48 => return None,
            _ => (Tap::Pair, self.pairs(start..end)?),
        };
        let mut paired = empty_panel(isa, tap, start..end, &offsets, single.activation);
        let (bias, rows) = paired.weights.split_at_mut(2 * lanes);
        for lane in 0..lanes {
            bias[2 * lane] = single.weights[lane];
            for (row, offsets) in rows.chunks_mut(2 * lanes).zip(offsets.chunks(tap.offsets_per_row())) {
                let offset = offsets[lane * offsets.len() / lanes];
                let tap = 1 + single.offsets.partition_point(|&earlier| (earlier as usize) < offset);
                row[2 * lane] = single.weights[tap * lanes + lane];
                row[2 * lane + 1] = single.weights[(tap + 1) * lanes + lane];
            }
        }
        Some(paired)
    }
}
