//! Packing weights of eight bits into the panels that integer tiles walk.
//!
//! As with floats, a panel has a list of offsets, here one for each quad. Its quads cover every byte that any of its
//! channels reads, and a channel has a weight of zero where it does not read.

use std::ops::Range;

use super::tile::{self, Panel};
use super::weights::Quantised;
use crate::AlignedFloats;
use crate::dot::{BYTE_BIAS, Multiplier, QUAD};

/// Where, among the rounded inputs, each output channel reads.
pub struct Sources {
    /// Each tap's offset, in bytes.
    pub taps: Vec<usize>,
    /// Each input channel's offset in its pixel.
    pub positions: Vec<usize>,
    pub groups: usize,
    pub outputs: usize,
    /// Whether the layer has one pixel, so that a panel can take all of the registers.
    pub has_one_pixel: bool,
}

/// A panel before its weights are packed.
pub struct Outline {
    pub channels: Range<usize>,
    pub quads: Vec<u32>,
}

impl Sources {
    pub fn outlines(&self, multiplier: &Multiplier) -> Vec<Outline> {
        let (lanes, per_group) = (multiplier.lanes, self.outputs / self.groups);
        // Groups narrower than a vector share one, with zeros for each other's inputs.
        let block = per_group * (lanes / per_group).max(1);
        let mut outlines: Vec<Outline> = Vec::new();
        for first in (0..self.outputs).step_by(block) {
            let (end, mut start) = ((first + block).min(self.outputs), first);
            let quads = self.quads(first..end);
            for vectors in tile::widths(multiplier, (end - first).div_ceil(lanes), self.has_one_pixel) {
                outlines.push(Outline { channels: start..end.min(start + vectors * lanes), quads: quads.clone() });
                start += vectors * lanes;
            }
        }
        outlines
    }

    fn groups_of(&self, channels: &Range<usize>) -> Range<usize> {
        let per_group = self.outputs / self.groups;
        channels.start / per_group..channels.end.div_ceil(per_group)
    }

    /// The input channel and the offset of each byte that `group` reads, in the order of the weights.
    fn reads(&self, group: usize) -> impl Iterator<Item = (usize, usize)> {
        let per_group = self.positions.len() / self.groups;
        let inputs = move || group * per_group..(group + 1) * per_group;
        self.taps.iter().flat_map(move |tap| inputs().map(move |input| (input, tap + self.positions[input])))
    }

    /// The first byte of the fewest quads that cover all that `channels` read.
    fn quads(&self, channels: Range<usize>) -> Vec<u32> {
        let reads = self.groups_of(&channels).flat_map(|group| self.reads(group));
        let mut quads: Vec<_> = reads.map(|(_, at)| u32::try_from(at).expect("a checked shape is smaller")).collect();
        quads.sort_unstable();
        quads.dedup_by(|byte, quad| *byte < *quad + QUAD as u32);
        quads
    }

    pub fn pack(&self, multiplier: &Multiplier, outline: Outline, weights: &Quantised<'_>, bias: &[f32]) -> Panel {
        let (Outline { channels, quads }, lanes, per_group) = (outline, multiplier.lanes, self.outputs / self.groups);
        let width = channels.len().next_multiple_of(lanes);
        let mut packed = AlignedFloats::zeroed((1 + quads.len()) * width);
        let (starts, rows) = packed.split_at_mut(width);
        let (starts, rows): (&mut [i32], &mut [i8]) =
            (bytemuck::cast_slice_mut(starts), bytemuck::cast_slice_mut(rows));
        let place = |index, lane: usize| (lane - lane % lanes) * QUAD + multiplier.position(lane % lanes, index);
        let places: [Vec<_>; QUAD] = std::array::from_fn(|index| (0..width).map(|lane| place(index, lane)).collect());
        // What each sum would be if every input were zero, and the most that it can be.
        let (mut at_zero, mut largest) = (vec![0_i64; width], vec![0; width]);
        for group in self.groups_of(&channels) {
            let own = (group * per_group).max(channels.start)..((group + 1) * per_group).min(channels.end);
            for ((input, offset), values) in self.reads(group).zip(weights.values.chunks(self.outputs)) {
                let quad = quads.partition_point(|&first| first as usize <= offset) - 1;
                let (row, places) = (&mut rows[quad * width * QUAD..], &places[offset - quads[quad] as usize]);
                let zero = weights.zeros[input] as i64;
                for (lane, &value) in (own.start - channels.start..).zip(&values[own.clone()]) {
                    row[places[lane]] = value;
                    starts[lane] -= if multiplier.is_unsigned { 128 * i32::from(value) } else { 0 };
                    at_zero[lane] += i64::from(value) * zero;
                    largest[lane] += 128 * i32::from(value).abs();
                }
            }
        }
        let sums_are_floats = largest.iter().all(|&largest| largest < 1 << 22);
        let (mut line, start) = (AlignedFloats::zeroed(2 * width), if sums_are_floats { BYTE_BIAS } else { 0.0 });
        for (lane, output) in channels.clone().enumerate() {
            line[lane] = weights.scales[output];
            let unwanted = f64::from(line[lane]) * (at_zero[lane] as f64 + f64::from(start));
            line[width + lane] = (f64::from(bias[output]) - unwanted) as f32;
            starts[lane] += start.to_bits() as i32;
        }
        Panel { channels, quads, weights: packed, sums_are_floats, line }
    }
}
