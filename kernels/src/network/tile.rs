//! The register tile behind every convolution and pooling.
//!
//! A tile is a few neighbouring pixels by a few vectors of output channels. It stays in registers while the loop walks
//! a table of tap offsets, so kernel size, stride, dilation, groups and channel order are all just data.

use std::ops::Range;

use super::activation::Activation;
use super::epilogue::Epilogue;
use super::plane::{Plane, Sweep};
use super::raw::{self, RawKernel};
use crate::simd::{Simd, Vector};
use crate::{AlignedFloats, Isa};

/// What a tap contributes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tap {
    /// One input value, times a weight for each output channel.
    Broadcast,
    /// Two neighbouring input values. A panel of one vector spreads over two, which halves its loads.
    Pair,
    /// As [`Self::Pair`], with an offset for each half of the channels, so two groups need no zeros for each other.
    SplitPair,
    /// Each channel's own input value, times its weight.
    Depthwise,
    /// Each channel's own input value, if it is the largest so far.
    Max,
}

impl Tap {
    /// Offsets that go with one row of weights.
    pub const fn offsets_per_row(self) -> usize {
        if matches!(self, Self::SplitPair) { 2 } else { 1 }
    }

    /// Vectors of biases and weights in a panel that has `offsets` offsets and is `vectors` across.
    #[inline(always)]
    pub fn weight_vectors(self, offsets: usize, vectors: usize) -> usize {
        let row = match self {
            Self::Broadcast | Self::Depthwise => vectors,
            Self::Pair | Self::SplitPair => 2,
            Self::Max => 0,
        };
        (offsets / self.offsets_per_row() + 1) * row
    }
}

/// The output channels that one pass over the pixels computes.
pub struct Panel {
    pub tap: Tap,
    pub offsets: Vec<u32>,
    /// A row of biases, then a row of weights for each tap. Rows are padded to whole vectors.
    pub weights: AlignedFloats,
    pub channels: Range<usize>,
    pub activation: Activation,
}

/// Stands for [`Tap::Broadcast`] in tiles that fetch ahead.
const FETCHING: u8 = u8::MAX;

const fn is_per_channel(tap: u8) -> bool {
    tap == Tap::Depthwise as u8 || tap == Tap::Max as u8
}

const fn is_paired(tap: u8) -> bool {
    tap == Tap::Pair as u8 || tap == Tap::SplitPair as u8
}

/// Vectors across the widest tile.
pub fn widest(isa: Isa) -> usize {
    isa.registers() / 8
}

/// Pixels down the tallest tile that is `vectors` across: all the registers that weights and inputs leave over, or
/// as many row addresses as x86 can hold.
const fn tallest<S: Simd>(tap: u8, vectors: usize) -> usize {
    let vectors = if is_paired(tap) { 2 } else { vectors };
    if vectors * 8 < S::REGISTERS { 8 } else { 6 }
}

/// Computes `panel` for every pixel of `sweep`, whose `other` operand is a residual. Meanwhile it fetches the weights
/// of any `upcoming` panel, which would otherwise keep that panel's first tile waiting for memory.
///
/// # Safety
/// Each pixel of the input must be readable at every offset, for one float, two, or the panel's whole vectors, as its
/// tap needs. The residual must be absent or readable for whole vectors, and the output writable for the channels.
#[inline]
pub unsafe fn compute(isa: Isa, panel: &Panel, sweep: &Sweep, upcoming: Option<&Panel>) {
    // SAFETY: passed on from the caller.
    unsafe { raw::dispatch(isa, Select { panel, sweep, upcoming }) };
}

/// Tile heights and counts that add up to `pixels`. A tile of one pixel wastes most of the CPU, so it comes last.
#[inline(always)]
fn cover(pixels: usize, tall: usize) -> [(usize, usize); 4] {
    let awkward = pixels > tall && matches!(pixels % tall, 1 | 2 | 5);
    let whole = pixels / tall - usize::from(awkward);
    let rest = pixels - whole * tall;
    let threes = (4 - rest % 4) % 4;
    match rest.checked_sub(3 * threes) {
        Some(in_fours) => [(tall, whole), (4, in_fours / 4), (3, threes), (1, 0)],
        None => [(tall, whole), (4, rest / 4), (3, 0), (1, rest % 4)],
    }
}

/// `count` tiles along each line of `sweep`, from pixel `first` on.
struct Tiles<'a> {
    panel: &'a Panel,
    sweep: &'a Sweep,
    first: usize,
    count: usize,
    ahead: Ahead,
}

/// The next weights to fetch, and the bytes to move on by with each tap.
#[derive(Clone, Copy)]
struct Ahead {
    address: *const u8,
    step: usize,
}

/// Turns a panel's kind and the sizes of its tiles into constants.
struct Select<'a> {
    panel: &'a Panel,
    sweep: &'a Sweep,
    upcoming: Option<&'a Panel>,
}

impl RawKernel for Select<'_> {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        // SAFETY: passed on from the caller of `compute`.
        unsafe {
            match self.panel.tap {
                Tap::Broadcast
                    if self.upcoming.is_some() && self.panel.channels.len() > (S::REGISTERS / 8 - 1) * S::LANES =>
                {
                    if const { S::REGISTERS == 32 } {
                        self.by_height::<S, FETCHING, 4>(simd)
                    } else {
                        self.by_height::<S, FETCHING, 2>(simd)
                    }
                }
                Tap::Broadcast => self.by_width::<S, { Tap::Broadcast as u8 }>(simd),
                Tap::Pair => self.by_height::<S, { Tap::Pair as u8 }, 1>(simd),
                Tap::SplitPair => self.by_height::<S, { Tap::SplitPair as u8 }, 1>(simd),
                Tap::Depthwise => self.by_width::<S, { Tap::Depthwise as u8 }>(simd),
                Tap::Max => self.by_width::<S, { Tap::Max as u8 }>(simd),
            }
        }
    }
}

impl Select<'_> {
    #[inline(always)]
    unsafe fn by_width<S: Simd, const TAP: u8>(self, simd: S) {
        // SAFETY: passed on from the caller of `compute`.
        unsafe {
            match self.panel.channels.len().div_ceil(S::LANES) {
                1 => self.by_height::<S, TAP, 1>(simd),
                2 => self.by_height::<S, TAP, 2>(simd),
                3 if const { S::REGISTERS == 32 } => self.by_height::<S, TAP, 3>(simd),
                4 if const { S::REGISTERS == 32 } => self.by_height::<S, TAP, 4>(simd),
                _ => unreachable!("no panel is wider than the widest tile"),
            }
        }
    }

    #[inline(always)]
    unsafe fn by_height<S: Simd, const TAP: u8, const VECTORS: usize>(self, simd: S) {
        let Panel { tap, offsets, weights, channels, .. } = self.panel;
        assert!(weights.len() == tap.weight_vectors(offsets.len(), VECTORS) * S::LANES);
        assert!(channels.len().div_ceil(S::LANES) == VECTORS);
        let (cover, mut first) = (cover(self.sweep.pixels, const { tallest::<S>(TAP, VECTORS) }), 0);
        let mut ahead = Ahead { address: std::ptr::null(), step: 0 };
        if let (FETCHING, Some(upcoming)) = (TAP, self.upcoming) {
            // Spread over all the tiles, so that memory is never asked for more than it can give.
            let tiles = self.sweep.lines * cover.iter().map(|(_, count)| count).sum::<usize>();
            ahead = Ahead {
                address: upcoming.weights.as_ptr().cast(),
                step: size_of::<[S::Vector; VECTORS]>().div_ceil(tiles),
            };
        }
        for (height, count) in cover {
            let tiles = Tiles { panel: self.panel, sweep: self.sweep, first, count, ahead };
            first += height * count;
            ahead.address = ahead.address.wrapping_add(self.sweep.lines * count * offsets.len() * ahead.step);
            // SAFETY: passed on from the caller of `compute`, and the panel's weights were just checked.
            unsafe {
                match height {
                    _ if count == 0 => continue,
                    1 => raw::call_apart(simd, Fixed::<TAP, 1, VECTORS>(tiles)),
                    3 => raw::call_apart(simd, Fixed::<TAP, 3, VECTORS>(tiles)),
                    4 => raw::call_apart(simd, Fixed::<TAP, 4, VECTORS>(tiles)),
                    _ if const { tallest::<S>(TAP, VECTORS) == 6 } => {
                        raw::call_apart(simd, Fixed::<TAP, 6, VECTORS>(tiles))
                    }
                    _ if const { tallest::<S>(TAP, VECTORS) == 8 } => {
                        raw::call_apart(simd, Fixed::<TAP, 8, VECTORS>(tiles))
                    }
                    _ => unreachable!("`cover` gives no other height"),
                }
            }
        }
    }
}

/// Tiles whose kind and size are constants.
struct Fixed<'a, const TAP: u8, const PIXELS: usize, const VECTORS: usize>(Tiles<'a>);

impl<const TAP: u8, const PIXELS: usize, const VECTORS: usize> RawKernel for Fixed<'_, TAP, PIXELS, VECTORS> {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        let Tiles { panel, sweep, first, count, mut ahead } = self.0;
        let (channel, channels) = (panel.channels.start, panel.channels.len());
        let input = if is_per_channel(TAP) { sweep.input.skip_channels(channel) } else { sweep.input };
        let (output, residual) = (sweep.output.skip_channels(channel), sweep.other.skip_channels(channel));
        let (activation, residual) =
            if TAP == Tap::Max as u8 { (Activation::Identity, Plane::ABSENT) } else { (panel.activation, residual) };
        let epilogue = Epilogue::new(activation, residual);
        // Hidden from the optimiser, which would otherwise rebuild these with a chain of adds in the inner loop.
        let mut pixel_offsets: [usize; PIXELS] = std::hint::black_box(std::array::from_fn(|m| m * input.pixel));
        // This frees a register, which x86 is short of. On NEON it leads to a load that takes a vector unit's time.
        if cfg!(target_arch = "x86_64") {
            pixel_offsets[0] = 0;
        }
        let walk = Walk::<S, TAP, PIXELS, VECTORS> {
            simd,
            offsets: &panel.offsets,
            weights: panel.weights.as_ptr(),
            pixel_offsets,
        };
        for line in 0..sweep.lines {
            for pixel in (0..count).map(|tile| first + tile * PIXELS) {
                // SAFETY: `compute`'s caller vouches for every pixel of the sweep, and `cover` stays within them.
                unsafe {
                    let input = input.at(line, pixel);
                    let tile =
                        if const { is_paired(TAP) } { walk.in_pairs(input) } else { walk.singly(input, &mut ahead) };
                    epilogue.finish(simd, tile, [output.from(line, pixel), residual.from(line, pixel)], channels);
                }
            }
        }
    }
}

/// The inner loop of a tile: every tap of a panel, for `PIXELS` pixels.
#[derive(Clone, Copy)]
struct Walk<'a, S, const TAP: u8, const PIXELS: usize, const VECTORS: usize> {
    simd: S,
    offsets: &'a [u32],
    weights: *const f32,
    pixel_offsets: [usize; PIXELS],
}

impl<S: Simd, const TAP: u8, const PIXELS: usize, const VECTORS: usize> Walk<'_, S, TAP, PIXELS, VECTORS> {
    #[inline(always)]
    unsafe fn singly(self, input: *const f32, ahead: &mut Ahead) -> [[S::Vector; VECTORS]; PIXELS] {
        let Self { simd, offsets, mut weights, ref pixel_offsets } = self;
        // SAFETY: the weights are aligned, `compute` checked their length, and its caller vouches for the input.
        unsafe {
            let is_max = TAP == Tap::Max as u8;
            let start = if is_max { [simd.splat(0.0); VECTORS] } else { simd.read_many(weights) };
            let mut tile = [start; PIXELS];
            if is_max {
                for (values, &pixel) in tile.iter_mut().zip(pixel_offsets) {
                    *values = simd.read_many(input.add(offsets[0] as usize + pixel));
                }
            }
            if !is_per_channel(TAP) {
                // Loading most of the biases anew shares the work between the vector units and the load unit.
                for sums in &mut tile[PIXELS / 3..] {
                    for (v, sum) in sums.iter_mut().enumerate() {
                        *sum = simd.fresh(&*weights.cast::<S::Vector>().add(v));
                    }
                }
            }
            for &offset in &offsets[usize::from(is_max)..] {
                if TAP == FETCHING {
                    simd.prefetch(ahead.address);
                    ahead.address = ahead.address.wrapping_add(ahead.step);
                }
                weights = weights.wrapping_add(VECTORS * S::LANES);
                let row: [S::Vector; VECTORS] = if is_max { start } else { simd.read_many(weights) };
                let tap = input.add(offset as usize);
                for (sums, &pixel) in tile.iter_mut().zip(pixel_offsets) {
                    let source = tap.add(pixel);
                    let values: [S::Vector; VECTORS] =
                        if !is_per_channel(TAP) { [simd.splat(*source); VECTORS] } else { simd.read_many(source) };
                    for v in 0..VECTORS {
                        sums[v] = if is_max {
                            simd.max_or_nan(sums[v], values[v])
                        } else {
                            row[v].mul_add(values[v], sums[v])
                        };
                    }
                }
            }
            tile
        }
    }

    #[inline(always)]
    unsafe fn in_pairs(self, input: *const f32) -> [[S::Vector; VECTORS]; PIXELS] {
        let Self { simd, offsets, mut weights, ref pixel_offsets } = self;
        // SAFETY: `compute` checked the weights' length, and its caller vouches for the input.
        unsafe {
            let mut halves: [[S::Vector; 2]; PIXELS] = [simd.read_many(weights); PIXELS];
            for offsets in offsets.chunks_exact(if TAP == Tap::SplitPair as u8 { 2 } else { 1 }) {
                weights = weights.add(2 * S::LANES);
                let row: [S::Vector; 2] = simd.read_many(weights);
                let taps = [input.add(offsets[0] as usize), input.add(offsets[offsets.len() - 1] as usize)];
                for (sums, &pixel) in halves.iter_mut().zip(pixel_offsets) {
                    for half in 0..2 {
                        sums[half] = row[half].mul_add(simd.read_pair(taps[half].add(pixel)), sums[half]);
                    }
                }
            }
            let mut tile = [[simd.splat(0.0); VECTORS]; PIXELS];
            for (sums, [low, high]) in tile.iter_mut().zip(halves) {
                sums[0] = low.add_pairs(high);
            }
            tile
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn tiles_cover_a_line_exactly_and_avoid_single_pixels() {
        for tall in [6, 8] {
            for pixels in 1..100 {
                let cover = super::cover(pixels, tall);
                assert_eq!(cover.iter().map(|(height, count)| height * count).sum::<usize>(), pixels);
                assert_eq!(cover[3].1 > 0, matches!(pixels, 1 | 2 | 5), "{pixels} by {tall}: {cover:?}");
            }
        }
    }
}
