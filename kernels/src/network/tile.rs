//! The register tile behind every convolution and window pooling.
//!
//! A tile is a few neighbouring pixels by a few vectors of output channels. It stays in registers while the loop walks
//! a table of tap offsets, so kernel size, stride, dilation, groups and channel order are all just data.

use super::Activation;
use super::epilogue::Epilogue;
use super::plane::{Plane, Sweep};
use crate::Isa;
use crate::simd::{Kernel, Simd, Vector};

/// What a tap contributes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tap {
    /// One input value, times a weight for each output channel.
    Broadcast,
    /// Each channel's own input value, times its weight.
    Depthwise,
    /// Each channel's own input value, if it is the largest so far.
    Max,
}

/// The output channels that one pass over the pixels computes.
#[derive(Clone, Copy)]
pub struct Panel<'a> {
    pub tap: Tap,
    pub offsets: &'a [u32],
    /// A row of biases, then a row of weights for each offset. Rows are padded to whole vectors.
    pub weights: &'a [f32],
    pub channels: usize,
    pub activation: Activation,
}

/// Vectors across the widest tile.
pub fn widest(isa: Isa) -> usize {
    isa.registers() / 8
}

/// Pixels down the tallest tile that is `vectors` across: all the registers that weights and inputs leave over, or
/// as many row addresses as x86 can hold.
const fn tallest(registers: usize, vectors: usize) -> usize {
    if vectors * 8 < registers { 8 } else { 6 }
}

/// Computes `panel` for every pixel of `sweep`, whose `other` operand is a residual.
///
/// # Safety
/// Each pixel of the input must be readable at every offset, for one float or for the panel's whole vectors, as its
/// tap needs. The residual must be absent or readable for whole vectors, and the output writable for the channels.
#[inline]
pub unsafe fn compute(isa: Isa, panel: &Panel<'_>, sweep: Sweep) {
    isa.dispatch(Select { panel, sweep: &sweep });
}

/// Tile heights and counts that add up to `pixels`. A tile of one pixel wastes most of the CPU, so it is the last resort.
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

/// `count` tiles along each line of `sweep`.
struct Tiles<'a> {
    panel: &'a Panel<'a>,
    sweep: Sweep,
    count: usize,
}

/// Turns a panel's kind and the sizes of its tiles into constants.
struct Select<'a> {
    panel: &'a Panel<'a>,
    sweep: &'a Sweep,
}

impl Kernel for Select<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        match self.panel.tap {
            Tap::Broadcast => self.by_width::<S, { Tap::Broadcast as u8 }>(simd),
            Tap::Depthwise => self.by_width::<S, { Tap::Depthwise as u8 }>(simd),
            Tap::Max => self.by_width::<S, { Tap::Max as u8 }>(simd),
        }
    }
}

impl Select<'_> {
    #[inline(always)]
    fn by_width<S: Simd, const TAP: u8>(self, simd: S) {
        match self.panel.channels.div_ceil(S::LANES) {
            1 => self.by_height::<S, TAP, 1>(simd),
            2 => self.by_height::<S, TAP, 2>(simd),
            3 if const { S::REGISTERS == 32 } => self.by_height::<S, TAP, 3>(simd),
            4 if const { S::REGISTERS == 32 } => self.by_height::<S, TAP, 4>(simd),
            _ => unreachable!("no panel is wider than the widest tile"),
        }
    }

    #[inline(always)]
    fn by_height<S: Simd, const TAP: u8, const VECTORS: usize>(self, simd: S) {
        let Panel { offsets, weights, .. } = self.panel;
        assert!(TAP == Tap::Max as u8 || weights.len() == (offsets.len() + 1) * VECTORS * S::LANES);
        let mut tiles = Tiles { panel: self.panel, sweep: *self.sweep, count: 0 };
        for (height, count) in cover(self.sweep.pixels, const { tallest(S::REGISTERS, VECTORS) }) {
            tiles.count = count;
            match height {
                _ if count == 0 => continue,
                1 => Fixed::<TAP, 1, VECTORS>(&tiles).call(simd),
                3 => Fixed::<TAP, 3, VECTORS>(&tiles).call(simd),
                4 => Fixed::<TAP, 4, VECTORS>(&tiles).call(simd),
                _ if const { tallest(S::REGISTERS, VECTORS) == 6 } => Fixed::<TAP, 6, VECTORS>(&tiles).call(simd),
                _ if const { tallest(S::REGISTERS, VECTORS) == 8 } => Fixed::<TAP, 8, VECTORS>(&tiles).call(simd),
                _ => unreachable!("the tallest tile has six or eight pixels"),
            }
            tiles.sweep = tiles.sweep.skip(0, height * count);
        }
    }
}

/// Tiles whose kind and size are constants.
struct Fixed<'a, const TAP: u8, const PIXELS: usize, const VECTORS: usize>(&'a Tiles<'a>);

impl<const TAP: u8, const PIXELS: usize, const VECTORS: usize> Kernel for Fixed<'_, TAP, PIXELS, VECTORS> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Tiles { panel, sweep, count } = *self.0;
        let panel = *panel;
        let epilogue = if TAP == Tap::Max as u8 {
            Epilogue::new(Activation::Identity, Plane::ABSENT)
        } else {
            Epilogue::new(panel.activation, sweep.other)
        };
        // Hidden from the optimiser, which would otherwise rebuild these with a chain of adds in the inner loop.
        let mut pixel_offsets: [usize; PIXELS] = std::hint::black_box(std::array::from_fn(|m| m * sweep.input.pixel));
        pixel_offsets[0] = 0;
        for line in 0..sweep.lines {
            for pixel in (0..count).map(|tile| tile * PIXELS) {
                // SAFETY: `compute`'s caller vouches for every pixel of the sweep, and `cover` stays within them.
                unsafe {
                    let tile = Self::accumulate(simd, &panel, sweep.input.at(line, pixel), &pixel_offsets);
                    epilogue.finish(
                        simd,
                        tile,
                        [sweep.output.from(line, pixel), sweep.other.from(line, pixel)],
                        panel.channels,
                    );
                }
            }
        }
    }
}

impl<const TAP: u8, const PIXELS: usize, const VECTORS: usize> Fixed<'_, TAP, PIXELS, VECTORS> {
    /// Each tile gets a function, and so a register allocation, of its own.
    #[inline(never)]
    fn call<S: Simd>(self, simd: S) {
        simd.vectorize(self);
    }

    #[inline(always)]
    unsafe fn accumulate<S: Simd>(
        simd: S,
        panel: &Panel<'_>,
        input: *const f32,
        pixel_offsets: &[usize; PIXELS],
    ) -> [[S::Vector; VECTORS]; PIXELS] {
        // SAFETY: `compute` checked the weights' length, and its caller vouches for the input.
        unsafe {
            let is_max = TAP == Tap::Max as u8;
            let mut weights = panel.weights.as_ptr();
            let start = if is_max { [simd.splat(f32::NEG_INFINITY); VECTORS] } else { simd.read_many(weights) };
            let mut tile = [start; PIXELS];
            for &offset in panel.offsets {
                weights = weights.wrapping_add(VECTORS * S::LANES);
                let row: [S::Vector; VECTORS] = if is_max { start } else { simd.read_many(weights) };
                let tap = input.add(offset as usize);
                for (sums, &pixel) in tile.iter_mut().zip(pixel_offsets) {
                    let source = tap.add(pixel);
                    let values: [S::Vector; VECTORS] = if TAP == Tap::Broadcast as u8 {
                        [simd.splat(*source); VECTORS]
                    } else {
                        simd.read_many(source)
                    };
                    for v in 0..VECTORS {
                        sums[v] = if is_max { sums[v].max(values[v]) } else { row[v].mul_add(values[v], sums[v]) };
                    }
                }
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
