//! Rounding a layer's inputs to bytes, and noticing those that do not fit.

use super::weights::Quantised;
use crate::dot::{BYTE_BIAS, Dot, DotKernel, Floats};
use crate::network::plane::Plane;
use crate::simd::{Simd, Vector};
use crate::{ALIGNMENT, AlignedFloats, Isa};

/// The most bytes that rounding writes past the last input.
pub const OVERWRITE: usize = 4 * ALIGNMENT;
/// The level of an input that rounds to zero.
const MIDDLE: f32 = BYTE_BIAS + 128.0;

/// Turns pixels of adjacent floats into pixels of bytes, without gaps.
pub struct Rounding {
    isa: Isa,
    channels: usize,
    /// The two tables repeat the channels until this many floats, which is a whole number of four vectors.
    period: usize,
    /// An input times its factor, plus its offset, is its level.
    factors: AlignedFloats,
    offsets: AlignedFloats,
}

/// The pixels to round.
#[derive(Clone, Copy)]
pub struct Inputs {
    pub plane: Plane,
    pub lines: usize,
    pub pixels: usize,
}

impl Rounding {
    /// `positions` says where each channel lies in its pixel.
    pub fn new(isa: Isa, weights: &Quantised<'_>, positions: &[usize], has_one_pixel: bool) -> Self {
        let (channels, chunk) = (positions.len(), 4 * isa.multiplier().lanes);
        let repeats = if has_one_pixel { 1 } else { chunk >> channels.trailing_zeros().min(chunk.ilog2()) };
        let period = (repeats * channels).next_multiple_of(chunk);
        let (mut factors, mut offsets) = (AlignedFloats::zeroed(period), AlignedFloats::zeroed(period));
        for (channel, position) in positions.iter().enumerate() {
            for index in (0..repeats).map(|repeat| repeat * channels + position) {
                (factors[index], offsets[index]) = (weights.steps[channel].recip(), weights.zeros[channel] + MIDDLE);
            }
        }
        Self { isa, channels, period, factors, offsets }
    }

    /// Rounds `inputs`, and tells whether all of them fitted. If not, the bytes mean nothing.
    ///
    /// # Safety
    /// Each pixel must be readable for its channels, and `bytes` writable for all of them and [`OVERWRITE`] more.
    pub unsafe fn round(&self, inputs: Inputs, bytes: *mut u8) -> bool {
        // SAFETY: passed on from the caller.
        unsafe { self.isa.dispatch_dot(Round { walk: Walk { rounding: self, inputs }, bytes }) }
    }

    /// Like [`Self::round`], for the one pixel at `start`.
    ///
    /// # Safety
    /// As for [`Self::round`].
    #[inline]
    pub unsafe fn round_pixel(&self, start: *mut f32, bytes: *mut u8) -> bool {
        // SAFETY: passed on from the caller.
        unsafe { self.isa.dispatch_dot(RoundPixel { rounding: self, start, bytes }) }
    }

    /// Rounds `inputs` that do not all fit, in steps that are so many times wider, and returns that factor.
    ///
    /// It is not finite if an input is not.
    ///
    /// # Safety
    /// As for [`Self::round`].
    pub unsafe fn round_coarsely(&self, inputs: Inputs, bytes: *mut u8) -> f32 {
        // SAFETY: passed on from the caller.
        unsafe { self.isa.dispatch_dot(RoundCoarsely { walk: Walk { rounding: self, inputs }, bytes }) }
    }
}

#[derive(Clone, Copy)]
struct Walk<'a> {
    rounding: &'a Rounding,
    inputs: Inputs,
}

impl Walk<'_> {
    /// Calls `visit` with each four vectors of levels, and the index of the first. Spare lanes are at [`MIDDLE`].
    #[inline(always)]
    unsafe fn each<D: Dot>(self, dot: D, mut visit: impl FnMut([Floats<D>; 4], usize)) {
        let (simd, lanes) = (dot.simd(), D::MULTIPLIER.lanes);
        let (Rounding { channels, period, .. }, Inputs { plane, lines, pixels }) = (self.rounding, self.inputs);
        let (factors, offsets) = (self.rounding.factors.as_ptr(), self.rounding.offsets.as_ptr());
        // Pixels without gaps make one run, and so do lines.
        let (runs, len) =
            if pixels == 1 || plane.pixel == *channels { (1, pixels * channels) } else { (pixels, *channels) };
        let (lines, len) = if runs == 1 && plane.line == len { (1, lines * len) } else { (lines, len) };
        let (chunk, mut index) = (4 * lanes, 0);
        for line in 0..lines {
            for run in 0..runs {
                let (source, whole) = (plane.at(line, run), len - len % chunk);
                let (mut levels, done, phase) =
                    ([simd.splat(MIDDLE); 4], whole, if whole < *period { whole } else { whole % period });
                // SAFETY: the tables hold whole chunks, and no more of the input is read than the caller vouches for.
                unsafe {
                    // Chunks that share their part of the tables go together, so that it stays in registers.
                    for phase in (0..whole.min(*period)).step_by(chunk) {
                        let factors = simd.read_many::<4>(factors.add(phase));
                        let mut at = phase;
                        while at < whole {
                            for (v, level) in levels.iter_mut().enumerate() {
                                let offset = dot.as_floats(dot.read_anew(offsets.add(phase + v * lanes).cast()));
                                *level = simd.read(source.add(at + v * lanes)).mul_add(factors[v], offset);
                            }
                            visit(levels, index + at);
                            at += period;
                        }
                    }
                    if done < len {
                        levels = [simd.splat(MIDDLE); 4];
                        for (v, level) in levels.iter_mut().enumerate() {
                            let (first, table) = (done + v * lanes, phase + v * lanes);
                            if first < len {
                                let input = simd.read_up_to(source.add(first), len - first, 0.0);
                                let offset = simd.read_up_to(offsets.add(table), len - first, MIDDLE);
                                *level = input.mul_add(simd.read(factors.add(table)), offset);
                            }
                        }
                        visit(levels, index + done);
                    }
                }
                index += len;
            }
        }
    }
}

/// Its pointers must be valid as for [`Rounding::round`].
struct Round<'a> {
    walk: Walk<'a>,
    bytes: *mut u8,
}

impl DotKernel for Round<'_> {
    type Output = bool;

    #[inline(always)]
    unsafe fn run<D: Dot>(self, dot: D) -> bool {
        let mut strays = dot.zeros();
        // SAFETY: passed on from the caller.
        unsafe {
            self.walk.each(
                dot,
                #[inline(always)]
                |levels, index| strays = dot.write_bytes(levels, self.bytes.add(index), strays),
            );
        }
        dot.are_bytes(strays)
    }
}

/// [`Round`], compiled for a single pixel.
struct RoundPixel<'a> {
    rounding: &'a Rounding,
    start: *mut f32,
    bytes: *mut u8,
}

impl DotKernel for RoundPixel<'_> {
    type Output = bool;

    #[inline(always)]
    unsafe fn run<D: Dot>(self, dot: D) -> bool {
        let inputs = Inputs { plane: Plane { start: self.start, ..Plane::ABSENT }, lines: 1, pixels: 1 };
        // SAFETY: passed on from the caller.
        unsafe { Round { walk: Walk { rounding: self.rounding, inputs }, bytes: self.bytes }.run(dot) }
    }
}

/// Its pointers must be valid as for [`Rounding::round`].
struct RoundCoarsely<'a> {
    walk: Walk<'a>,
    bytes: *mut u8,
}

impl DotKernel for RoundCoarsely<'_> {
    type Output = f32;

    #[inline(always)]
    unsafe fn run<D: Dot>(self, dot: D) -> f32 {
        let simd = dot.simd();
        let (zero, middle) = (simd.splat(0.0), simd.splat(MIDDLE));
        // Zero times a finite value stays zero, and times anything else is NaN.
        let (mut highest, mut lowest, mut witness) = (middle, middle, zero);
        // SAFETY: passed on from the caller.
        unsafe {
            self.walk.each(
                dot,
                #[inline(always)]
                |[a, b, c, d], _| {
                    highest = highest.max(a.max(b).max(c.max(d)));
                    lowest = lowest.min(a.min(b).min(c.min(d)));
                    witness = witness + ((a + b) + (c + d)) * zero;
                },
            );
            let widening = (highest - middle).max(middle - lowest).largest() / 127.0 + witness.sum();
            let narrowing = simd.splat(widening.recip());
            self.walk.each(
                dot,
                #[inline(always)]
                |mut levels: [Floats<D>; 4], index| {
                    for level in &mut levels {
                        *level = (*level - middle).mul_add(narrowing, middle);
                    }
                    dot.write_bytes(levels, self.bytes.add(index), dot.zeros());
                },
            );
            widening
        }
    }
}
