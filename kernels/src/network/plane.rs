//! A grid pinned to an address, and the loop shapes that kernels derive from it.

use super::grid::Grid;

/// The address of a first pixel, and the strides to the others.
#[derive(Clone, Copy)]
pub struct Plane {
    pub start: *mut f32,
    pub line: usize,
    pub pixel: usize,
}

impl Plane {
    /// Stands for an operand that a layer does not have.
    pub const ABSENT: Self = Self { start: std::ptr::null_mut(), line: 0, pixel: 0 };

    #[inline]
    pub fn new(start: *mut f32, grid: &Grid) -> Self {
        Self { start, line: grid.row_stride, pixel: grid.pixel_stride }
    }

    #[inline(always)]
    pub fn is_present(self) -> bool {
        !self.start.is_null()
    }

    #[inline(always)]
    pub fn at(self, line: usize, pixel: usize) -> *mut f32 {
        self.start.wrapping_add(line * self.line + pixel * self.pixel)
    }

    /// The plane that starts at the given pixel.
    #[inline(always)]
    pub fn from(self, line: usize, pixel: usize) -> Self {
        Self { start: self.at(line, pixel), ..self }
    }

    /// The plane that starts `channels` into each pixel. An absent plane stays absent.
    #[inline(always)]
    pub fn skip_channels(self, channels: usize) -> Self {
        if self.is_present() { Self { start: self.start.wrapping_add(channels), ..self } } else { self }
    }

    /// The plane of every `lines`-th line and every `pixels`-th pixel.
    #[inline]
    pub fn every(self, lines: usize, pixels: usize) -> Self {
        Self { start: self.start, line: self.line * lines, pixel: self.pixel * pixels }
    }
}

/// The three operands of a kernel, walked together over `lines` × `pixels`.
#[derive(Clone, Copy)]
pub struct Sweep {
    pub lines: usize,
    pub pixels: usize,
    pub output: Plane,
    pub input: Plane,
    pub other: Plane,
}

impl Sweep {
    /// The same pixels with lines and pixels exchanged.
    #[inline]
    pub fn transposed(self) -> Self {
        let swap = |plane: Plane| Plane { start: plane.start, line: plane.pixel, pixel: plane.line };
        let (output, input, other) = (swap(self.output), swap(self.input), swap(self.other));
        Self { lines: self.pixels, pixels: self.lines, output, input, other }
    }

    /// The same pixels as one long line, if every operand's lines join up.
    #[inline]
    pub fn joined(self) -> Self {
        if self.pixels == 1 {
            self.transposed()
        } else if [self.output, self.input, self.other].iter().all(|plane| plane.line == plane.pixel * self.pixels) {
            Self { lines: 1, pixels: self.lines * self.pixels, ..self }
        } else {
            self
        }
    }

    /// The same values with a whole line as one pixel, if no operand has gaps; and the channels of such a pixel.
    #[inline]
    pub fn flattened(self, channels: usize) -> (Self, usize) {
        let gapless = |plane: &Plane| !plane.is_present() || plane.pixel == channels;
        if [self.output, self.input, self.other].iter().all(gapless) {
            (Self { pixels: 1, ..self }, self.pixels * channels)
        } else {
            (self, channels)
        }
    }

    /// The same pixels in blocks of about `pixels`: several lines each, or else part of one.
    #[inline]
    pub fn blocks(self, pixels: usize) -> impl Iterator<Item = Self> {
        let lines = (pixels >> self.pixels.ilog2()).max(1);
        let (mut line, mut pixel) = (0, 0);
        std::iter::from_fn(move || {
            let rest = (line < self.lines).then(|| self.skip(line, pixel))?;
            // A short remainder goes with the block before it.
            let block = Self {
                lines: rest.lines.min(lines),
                pixels: if rest.pixels / 2 < pixels { rest.pixels } else { pixels },
                ..rest
            };
            (line, pixel) = if block.pixels == rest.pixels { (line + block.lines, 0) } else { (line, pixel + pixels) };
            Some(block)
        })
    }

    /// What remains after `lines` lines, and after `pixels` pixels of each.
    #[inline]
    pub fn skip(self, lines: usize, pixels: usize) -> Self {
        let (output, input) = (self.output.from(lines, pixels), self.input.from(lines, pixels));
        Self {
            lines: self.lines - lines,
            pixels: self.pixels - pixels,
            output,
            input,
            other: self.other.from(lines, pixels),
        }
    }
}
