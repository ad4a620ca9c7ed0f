//! The register tile behind every integer layer: a few pixels by a few vectors of 32-bit sums.

use std::ops::Range;

use crate::dot::{BYTE_BIAS, Dot, DotKernel, Floats, Multiplier, QUAD};
use crate::network::activation::Activation;
use crate::network::epilogue::Epilogue;
use crate::network::plane::Sweep;
use crate::simd::{Simd, Vector};
use crate::{AlignedFloats, Isa};

/// Pixels down a tile.
const TALL: usize = 4;
/// The fewest sums that keep the multipliers busy. A tile with fewer takes as long.
const BUSY_SUMS: usize = if cfg!(target_arch = "x86_64") { 8 } else { 2 };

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
    /// How many times wider than planned the steps of the inputs are.
    pub widening: f32,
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
        let (pixels, mut done) = (self.sweep.pixels, 0);
        // SAFETY: passed on from the caller.
        unsafe {
            if const { TALL * VECTORS < BUSY_SUMS } && pixels >= 2 * TALL {
                done = pixels - pixels % (2 * TALL);
                dot.call(Fixed::<{ 2 * TALL }, VECTORS>(self, 0..done));
            }
            let (tall, left) = (pixels - pixels % TALL, pixels % TALL);
            if tall > done {
                dot.call(Fixed::<TALL, VECTORS>(self, done..tall));
            }
            if tall > 0 && left * VECTORS.max(BUSY_SUMS) >= (TALL * VECTORS).max(BUSY_SUMS) {
                // Computing some pixels again takes no longer than waiting for the sums of single ones.
                dot.call(Fixed::<TALL, VECTORS>(self, pixels - TALL..pixels));
            } else if left > 0 {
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
    pub widening: f32,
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
            let tiles = Tiles { panel, widening: self.widening, activation, sweep: &alone };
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
        let (Tiles { panel, widening, activation, sweep }, simd, lanes) = (*self.0, dot.simd(), D::MULTIPLIER.lanes);
        let (channel, channels) = (panel.channels.start, panel.channels.len());
        let (output, residual) = (sweep.output.skip_channels(channel), sweep.other.skip_channels(channel));
        let (epilogue, input) = (Epilogue::new(activation, residual), sweep.input);
        let (quads, weights, line) = (&panel.quads[..], panel.weights.as_ptr().cast(), panel.line.as_ptr());
        let are_ready = panel.sums_are_floats && widening == 1.0;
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
                    if !are_ready {
                        // Keeps this a branch. The optimiser would rather convert every sum, and then choose.
                        std::hint::black_box(());
                        let (widening, bias) = (simd.splat(widening), simd.splat(BYTE_BIAS));
                        if panel.sums_are_floats {
                            for float in tile.as_flattened_mut() {
                                *float = (*float - bias).mul_add(widening, bias);
                            }
                        } else {
                            for (float, &sum) in tile.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
                                *float = dot.to_floats(sum) * widening;
                            }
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
