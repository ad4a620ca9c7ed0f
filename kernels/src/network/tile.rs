//! The register tile behind every convolution and window pooling.
//!
//! A tile is a few neighbouring pixels by a few vectors of output channels. It stays in registers while the loop walks
//! a table of tap offsets, so kernel size, stride, dilation, groups and channel order are all just data.

use super::Activation;
use super::plane::Sweep;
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
pub unsafe fn compute(isa: Isa, panel: &Panel<'_>, sweep: Sweep) {
    let vectors = panel.channels.div_ceil(isa.lanes());
    assert!(panel.tap == Tap::Max || panel.weights.len() == (panel.offsets.len() + 1) * vectors * isa.lanes());
    let tall = tallest(isa.registers(), vectors);
    let mut sweep = sweep.joined();
    if sweep.pixels < tall && sweep.lines > sweep.pixels {
        sweep = sweep.transposed();
    }
    for (height, count) in cover(sweep.pixels, tall) {
        if count > 0 {
            isa.dispatch(Select { tiles: &Tiles { panel, sweep, count }, height, vectors });
            sweep = sweep.skip_pixels(height * count);
        }
    }
}

/// Tile heights and counts that add up to `pixels`. A tile of one pixel wastes most of the CPU, so it is the last resort.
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

/// Turns a tile's kind and size into constants.
struct Select<'a> {
    tiles: &'a Tiles<'a>,
    height: usize,
    vectors: usize,
}

impl Kernel for Select<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        match self.tiles.panel.tap {
            Tap::Broadcast => self.by_width::<S, { Tap::Broadcast as u8 }>(simd),
            Tap::Depthwise => self.by_width::<S, { Tap::Depthwise as u8 }>(simd),
            Tap::Max => self.by_width::<S, { Tap::Max as u8 }>(simd),
        }
    }
}

impl Select<'_> {
    #[inline(always)]
    fn by_width<S: Simd, const TAP: u8>(self, simd: S) {
        match self.vectors {
            1 => self.by_height::<S, TAP, 1>(simd),
            2 => self.by_height::<S, TAP, 2>(simd),
            3 if const { S::REGISTERS == 32 } => self.by_height::<S, TAP, 3>(simd),
            4 if const { S::REGISTERS == 32 } => self.by_height::<S, TAP, 4>(simd),
            _ => unreachable!("no panel is wider than the widest tile"),
        }
    }

    #[inline(always)]
    fn by_height<S: Simd, const TAP: u8, const VECTORS: usize>(self, simd: S) {
        match self.height {
            1 => Fixed::<TAP, 1, VECTORS>(self.tiles).call(simd),
            3 => Fixed::<TAP, 3, VECTORS>(self.tiles).call(simd),
            4 => Fixed::<TAP, 4, VECTORS>(self.tiles).call(simd),
            _ if const { tallest(S::REGISTERS, VECTORS) == 6 } => Fixed::<TAP, 6, VECTORS>(self.tiles).call(simd),
            _ if const { tallest(S::REGISTERS, VECTORS) == 8 } => Fixed::<TAP, 8, VECTORS>(self.tiles).call(simd),
            _ => unreachable!("the tallest tile has six or eight pixels"),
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
        // Hidden from the optimiser, which would otherwise rebuild these with a chain of adds in the inner loop.
        let pixel_offsets: [usize; PIXELS] = std::hint::black_box(std::array::from_fn(|m| m * sweep.input.pixel));
        for line in 0..sweep.lines {
            for pixel in (0..count).map(|tile| tile * PIXELS) {
                // SAFETY: `compute`'s caller vouches for every pixel of the sweep, and `cover` stays within them.
                unsafe {
                    let mut tile = Self::accumulate(simd, &panel, sweep.input.at(line, pixel), &pixel_offsets);
                    if TAP != Tap::Max as u8 {
                        if sweep.other.is_present() {
                            Self::add_residual(simd, &mut tile, sweep.other.at(line, pixel), sweep.other.pixel);
                        }
                        panel.activation.apply_unless_exponential(simd, tile.as_flattened_mut());
                    }
                    Self::store(&tile, sweep.output.at(line, pixel), sweep.output.pixel, panel.channels);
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

    #[inline(always)]
    unsafe fn add_residual<S: Simd>(
        simd: S,
        tile: &mut [[S::Vector; VECTORS]; PIXELS],
        residual: *const f32,
        stride: usize,
    ) {
        for (pixel, sums) in tile.iter_mut().enumerate() {
            for (v, sum) in sums.iter_mut().enumerate() {
                // SAFETY: `compute`'s caller vouches for the residual.
                *sum = *sum + unsafe { simd.read(residual.add(pixel * stride + v * S::LANES)) };
            }
        }
    }

    #[inline(always)]
    unsafe fn store<V: Vector>(tile: &[[V; VECTORS]; PIXELS], output: *mut f32, stride: usize, channels: usize) {
        let last = VECTORS - 1;
        // SAFETY: `compute`'s caller vouches for `channels` floats in each pixel, and no more are written.
        unsafe {
            if channels == VECTORS * V::LANES {
                for (pixel, sums) in tile.iter().enumerate() {
                    V::write_many(sums, output.add(pixel * stride));
                }
            } else {
                for (pixel, sums) in tile.iter().enumerate() {
                    let target = output.add(pixel * stride);
                    V::write_many(&sums[..last], target);
                    sums[last].write_first(target.add(last * V::LANES), channels % V::LANES);
                }
            }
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
