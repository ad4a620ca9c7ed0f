//! The register tile behind every integer layer: a few pixels by a few vectors of 32-bit sums.

use std::ops::Range;

use crate::dot::{BYTE_BIAS, Dot, DotKernel, Floats, Multiplier, QUAD};
use crate::network::activation::Activation;
use crate::network::epilogue::Epilogue;
use crate::network::plane::Sweep;
use crate::simd::{Simd, Vector};
use crate::{AlignedFloats, Isa};

/// Pixels down a tile. The pixels that are left over go one at a time.
const TALL: usize = 4;
/// The most floats in a panel's line, on any CPU.
pub const LONGEST_LINE: usize = 512;

/// The output channels that one pass over the pixels computes.
pub struct Panel {
    pub channels: Range<usize>,
    /// The offset of each quad from its pixel, in bytes.
    pub quads: Vec<u32>,
    /// A row of sums to start from, then a row of weights for each quad. Rows are padded to whole vectors.
    pub weights: AlignedFloats,
    /// Whether the sums are so small that they start from the bits of [`BYTE_BIAS`], and need no conversion.
    pub sums_are_floats: bool,
    /// A row of scales, then a row of shifts. A sum times its scale, plus its shift, is the result.
    pub line: AlignedFloats,
    /// Each channel's result if every byte is zero.
    pub biases: Vec<f32>,
}

/// The shift in a panel's line.
pub fn shift(bias: f32, scale: f32, sums_are_floats: bool) -> f32 {
    if sums_are_floats { (f64::from(bias) - f64::from(scale) * f64::from(BYTE_BIAS)) as f32 } else { bias }
}

impl Panel {
    /// Writes its line for inputs that were rounded in steps this many times wider.
    pub fn widen_line(&self, widening: f32, line: &mut [f32]) {
        let (scales, shifts) = line[..self.line.len()].split_at_mut(self.line.len() / 2);
        for (lane, &bias) in self.biases.iter().enumerate() {
            scales[lane] = self.line[lane] * widening;
            shifts[lane] = shift(bias, scales[lane], self.sums_are_floats);
        }
    }
}

/// The vectors across each of the panels that make up `vectors`. With one pixel, a panel takes half of the registers.
pub fn widths(multiplier: &Multiplier, vectors: usize, has_one_pixel: bool) -> impl Iterator<Item = usize> + use<> {
    let (wide, widest_tall) = (multiplier.registers / 2, multiplier.registers / 2 / TALL);
    let rest = if has_one_pixel { vectors % wide } else { vectors };
    let panels = rest.div_ceil(widest_tall);
    std::iter::repeat_n(wide, (vectors - rest) / wide)
        .chain((0..panels).rev().map(move |panel| (rest + panel) / panels))
}

/// A panel over the pixels of a sweep.
///
/// The sweep's input has its strides in bytes, and each of its pixels must be readable at every quad. The other operand
/// is a residual, which must be absent or readable for whole vectors. The output must be writable for the channels.
#[derive(Clone, Copy)]
pub struct Tiles<'a> {
    pub panel: &'a Panel,
    /// Stands in for the panel's own. It is as long, and starts on a cache line.
    pub line: *const f32,
    pub activation: Activation,
    pub sweep: &'a Sweep,
}

impl Tiles<'_> {
    /// # Safety
    /// The pointers must be valid as the type states, and the panel packed for `isa`.
    #[inline]
    pub unsafe fn compute(&self, isa: Isa) {
        // SAFETY: passed on from the caller.
        unsafe { isa.choose_dot(self) }
    }

    #[inline(always)]
    unsafe fn by_height<D: Dot, const VECTORS: usize>(&self, dot: D) {
        let (pixels, tall) = (self.sweep.pixels, self.sweep.pixels / TALL * TALL);
        // SAFETY: passed on from the caller.
        unsafe {
            if tall > 0 {
                dot.call(Fixed::<TALL, VECTORS>(self, 0..tall));
            }
            if tall < pixels {
                dot.call(Fixed::<1, VECTORS>(self, tall..pixels));
            }
        }
    }
}

/// Turns the sizes of the tiles into constants.
impl DotKernel for &Tiles<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<D: Dot>(self, dot: D) {
        let all = 0..self.sweep.pixels;
        // SAFETY: passed on from the caller.
        unsafe {
            match self.panel.line.len() / 2 / D::MULTIPLIER.lanes {
                1 => self.by_height::<D, 1>(dot),
                2 => self.by_height::<D, 2>(dot),
                3 if const { D::MULTIPLIER.registers == 32 } => self.by_height::<D, 3>(dot),
                4 if const { D::MULTIPLIER.registers == 32 } => self.by_height::<D, 4>(dot),
                8 if const { D::MULTIPLIER.registers == 16 } => dot.call(Fixed::<1, 8>(self, all)),
                16 if const { D::MULTIPLIER.registers == 32 } => dot.call(Fixed::<1, 16>(self, all)),
                _ => unreachable!("`widths` gives no other"),
            }
        }
    }
}

/// Whole panels over the one pixel of a sweep, which must be valid as for [`Tiles`]. The wide ones need no calls.
pub struct OnePixel<'a> {
    pub panels: &'a [Panel],
    pub activation: Activation,
    pub sweep: &'a Sweep,
}

impl DotKernel for OnePixel<'_> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<D: Dot>(self, dot: D) {
        let (Multiplier { lanes, registers, .. }, activation) = (D::MULTIPLIER, self.activation);
        let alone = Sweep { lines: 1, pixels: 1, ..*self.sweep };
        for panel in self.panels {
            let tiles = Tiles { panel, line: panel.line.as_ptr(), activation, sweep: &alone };
            // SAFETY: passed on from the caller.
            unsafe {
                match panel.line.len() == registers * lanes {
                    true if const { D::MULTIPLIER.registers == 32 } => Fixed::<1, 16>(&tiles, 0..1).run(dot),
                    true if const { D::MULTIPLIER.registers == 16 } => Fixed::<1, 8>(&tiles, 0..1).run(dot),
                    _ => (&Tiles { sweep: self.sweep, ..tiles }).run(dot),
                }
            }
        }
    }
}

/// Tiles of a constant size, over these pixels of each line.
struct Fixed<'a, const PIXELS: usize, const VECTORS: usize>(&'a Tiles<'a>, Range<usize>);

impl<const PIXELS: usize, const VECTORS: usize> DotKernel for Fixed<'_, PIXELS, VECTORS> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<D: Dot>(self, dot: D) {
        let (Tiles { panel, line, activation, sweep }, simd, lanes) = (*self.0, dot.simd(), D::MULTIPLIER.lanes);
        let (channel, channels) = (panel.channels.start, panel.channels.len());
        let (output, residual) = (sweep.output.skip_channels(channel), sweep.other.skip_channels(channel));
        let (epilogue, input, sums_are_floats) =
            (Epilogue::new(activation, residual), sweep.input, panel.sums_are_floats);
        let (quads, weights) = (&panel.quads[..], panel.weights.as_ptr().cast());
        // Hidden from the optimiser, which would otherwise rebuild these with a chain of adds in the inner loop.
        let mut pixel_offsets: [usize; PIXELS] = std::array::from_fn(|m| m * input.pixel);
        if PIXELS > 1 {
            pixel_offsets = std::hint::black_box(pixel_offsets);
        }
        pixel_offsets[0] = 0;
        for row in 0..sweep.lines {
            for pixel in self.1.clone().step_by(PIXELS) {
                // SAFETY: the panel has whole vectors, and the caller vouches for every pixel of the sweep.
                unsafe {
                    let bytes = input.start.cast::<u8>().add(row * input.line + pixel * input.pixel);
                    let sums = Self::sums(dot, quads, weights, bytes, &pixel_offsets);
                    let mut tile: [[Floats<D>; VECTORS]; PIXELS] = [[simd.splat(0.0); VECTORS]; PIXELS];
                    for (float, &sum) in tile.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
                        *float = dot.as_floats(sum);
                    }
                    if !sums_are_floats {
                        // Keeps this a branch. The optimiser would rather convert every sum, and then choose.
                        std::hint::black_box(());
                        for (float, &sum) in tile.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
                            *float = dot.to_floats(sum);
                        }
                    }
                    let scales: [Floats<D>; VECTORS] = simd.read_many(line);
                    epilogue.finish_with(
                        simd,
                        tile,
                        #[inline(always)]
                        |sum, v| {
                            let shift = dot.as_floats(dot.read_anew(line.add((VECTORS + v) * lanes).cast()));
                            sum.mul_add(if PIXELS > 1 { scales[v] } else { simd.read(line.add(v * lanes)) }, shift)
                        },
                        [output.from(row, pixel), residual.from(row, pixel)],
                        channels,
                    );
                }
            }
        }
    }
}

impl<const PIXELS: usize, const VECTORS: usize> Fixed<'_, PIXELS, VECTORS> {
    /// The inner loop: every quad of a panel.
    #[inline(always)]
    unsafe fn sums<D: Dot>(
        dot: D,
        quads: &[u32],
        mut weights: *const i8,
        bytes: *const u8,
        pixel_offsets: &[usize; PIXELS],
    ) -> [[D::Integers; VECTORS]; PIXELS] {
        let vector_bytes = D::MULTIPLIER.lanes * QUAD;
        // SAFETY: the weights have a first row and one for each quad, and the caller vouches for the bytes.
        unsafe {
            let mut starts = [dot.zeros(); VECTORS];
            for (v, start) in starts.iter_mut().enumerate() {
                *start = dot.read(weights.add(v * vector_bytes));
            }
            let mut sums = [starts; PIXELS];
            for &quad in quads {
                weights = weights.add(VECTORS * vector_bytes);
                let first = bytes.add(quad as usize);
                for (sums, &pixel) in sums.iter_mut().zip(pixel_offsets) {
                    let inputs = dot.read_quad(first.add(pixel));
                    for (v, sum) in sums.iter_mut().enumerate() {
                        *sum = dot.add_products(*sum, dot.read(weights.add(v * vector_bytes)), inputs);
                    }
                }
            }
            sums
        }
    }
}
