//! Depthwise convolution with filters three or five wide.
//!
//! The general tile loads an input for every multiply. Here the filter's width is a constant, so each input is loaded
//! once and serves all the neighbouring outputs that it lies under.

use super::activation::Activation;
use super::epilogue::Epilogue;
use super::plane::{Plane, Sweep};
use super::raw::{self, RawKernel};
use super::stencil::Stencil;
use super::unpacked::Unpacked;
use crate::simd::{Simd, Vector};
use crate::{AlignedFloats, Isa};

/// Tile widths. Seven suits the sizes that 224 pixels halve to.
const TILES: [usize; 3] = [8, 7, 4];

pub struct Depthwise {
    stencil: Stencil,
    channels: usize,
    tile: usize,
    /// For each vector of channels: its biases, then its weights tap by tap.
    weights: AlignedFloats,
    activation: Activation,
}

impl Depthwise {
    pub fn new(isa: Isa, filter: &Unpacked<'_>) -> Option<Self> {
        let Unpacked { stencil, output, bias, activation, .. } = *filter;
        let suits = filter.is_depthwise()
            && matches!(stencil.size[1], 3 | 5)
            && stencil.stride[1] <= 2
            && stencil.dilation[1] == 1;
        // A last partial tile is moved back over its neighbour, and a narrow tile leaves the multipliers waiting.
        let cost = |&tile: &usize| output.width.div_ceil(tile) * (tile + 2);
        let tile = TILES.into_iter().filter(|&tile| suits && tile <= output.width).min_by_key(cost)?;

        let mut weights = AlignedFloats::zeroed((stencil.area() + 1) * bias.len().next_multiple_of(isa.lanes()));
        for (vector, packed) in weights.chunks_mut((stencil.area() + 1) * isa.lanes()).enumerate() {
            let channels = vector * isa.lanes()..bias.len().min((vector + 1) * isa.lanes());
            filter.pack_depthwise(channels, isa.lanes(), packed);
        }
        Some(Self { stencil, channels: bias.len(), tile, weights, activation })
    }

    /// # Safety
    /// As for [`Direct::run`](super::direct::Direct::run).
    pub unsafe fn run(&self, isa: Isa, sweep: Sweep) {
        // SAFETY: passed on from the caller.
        unsafe {
            match (self.stencil.size[1], self.stencil.stride[1]) {
                (3, 1) => self.run_filter::<3, 1>(isa, &sweep),
                (3, _) => self.run_filter::<3, 2>(isa, &sweep),
                (_, 1) => self.run_filter::<5, 1>(isa, &sweep),
                _ => self.run_filter::<5, 2>(isa, &sweep),
            }
        }
    }

    unsafe fn run_filter<const TAPS: usize, const STRIDE: usize>(&self, isa: Isa, sweep: &Sweep) {
        // SAFETY: passed on from the caller.
        unsafe {
            match self.tile {
                8 => raw::dispatch(isa, Slide::<TAPS, STRIDE, 8>(self, sweep)),
                7 => raw::dispatch(isa, Slide::<TAPS, STRIDE, 7>(self, sweep)),
                _ => raw::dispatch(isa, Slide::<TAPS, STRIDE, 4>(self, sweep)),
            }
        }
    }
}

struct Slide<'a, const TAPS: usize, const STRIDE: usize, const PIXELS: usize>(&'a Depthwise, &'a Sweep);

impl<const TAPS: usize, const STRIDE: usize, const PIXELS: usize> RawKernel for Slide<'_, TAPS, STRIDE, PIXELS> {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        let (Depthwise { stencil, channels, activation, .. }, residual) = (self.0, self.1.other);
        let is_usual = stencil.size[0] == 3 && channels.is_multiple_of(S::LANES) && !residual.is_present();
        // SAFETY: passed on from the caller.
        unsafe {
            // A tile of the usual layers is so short that it gains from being one straight run of code.
            match *activation {
                Activation::Relu if const { TAPS == 3 } && is_usual => self.slide::<S, true>(simd, Activation::Relu),
                Activation::Identity if const { TAPS == 3 } && is_usual => {
                    self.slide::<S, true>(simd, Activation::Identity)
                }
                Activation::Clamp(low, high) if const { TAPS == 3 } && is_usual => {
                    self.slide::<S, true>(simd, Activation::Clamp(low, high))
                }
                activation => self.slide::<S, false>(simd, activation),
            }
        }
    }
}

impl<const TAPS: usize, const STRIDE: usize, const PIXELS: usize> Slide<'_, TAPS, STRIDE, PIXELS> {
    /// If it `IS_USUAL`, the filter must have three rows and whole vectors of channels, and no residual.
    #[inline(always)]
    unsafe fn slide<S: Simd, const IS_USUAL: bool>(self, simd: S, activation: Activation) {
        let (stencil, channels) = (self.0.stencil, self.0.channels);
        let sweep = if IS_USUAL { Sweep { other: Plane::ABSENT, ..*self.1 } } else { *self.1 };
        let (epilogue, rows) = (Epilogue::new(activation, sweep.other), if IS_USUAL { 3 } else { stencil.size[0] });
        let (packed, row_step) = (self.0.weights.as_ptr(), stencil.dilation[0] * sweep.input.line);
        for line in 0..sweep.lines {
            for tile in 0..sweep.pixels.div_ceil(PIXELS) {
                let pixel = (tile * PIXELS).min(sweep.pixels - PIXELS);
                let input = sweep.input.at(line * stencil.stride[0], pixel * STRIDE);
                let (output, residual) = (sweep.output.from(line, pixel), sweep.other.from(line, pixel));
                let (mut weights, mut channel) = (packed, 0);
                while channel < channels {
                    // SAFETY: the weights were packed in this order, and the caller of `Depthwise::run` vouches for
                    // every pixel's whole stencil and for a vector past its channels.
                    unsafe {
                        let mut sums = [[simd.read(weights)]; PIXELS];
                        weights = weights.add(S::LANES);
                        for row in 0..rows {
                            Self::add_row(
                                simd,
                                &mut sums,
                                simd.read_many(weights),
                                input.add(row * row_step + channel),
                                sweep.input.pixel,
                            );
                            weights = weights.add(TAPS * S::LANES);
                        }
                        epilogue.finish(
                            simd,
                            sums,
                            [output.skip_channels(channel), residual.skip_channels(channel)],
                            if IS_USUAL { S::LANES } else { channels - channel },
                        );
                    }
                    channel += S::LANES;
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn add_row<S: Simd>(
        simd: S,
        sums: &mut [[S::Vector; 1]; PIXELS],
        weights: [S::Vector; TAPS],
        row: *const f32,
        stride: usize,
    ) {
        // Input by input, so that only one needs a register at a time. A loop this long would not be unrolled.
        macro_rules! each_column {
            ($($column:literal)+) => {$(
                if const { $column < (PIXELS - 1) * STRIDE + TAPS } {
                    // SAFETY: passed on from `run`.
                    Self::add_input(sums, &weights, unsafe { simd.read(row.add($column * stride)) }, $column);
                }
            )+};
        }
        const { assert!((PIXELS - 1) * STRIDE + TAPS <= 19) };
        each_column!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18);
    }

    /// Adds the `input` at `column` to every pixel that it lies under.
    #[inline(always)]
    fn add_input<V: Vector>(sums: &mut [[V; 1]; PIXELS], weights: &[V; TAPS], input: V, column: usize) {
        for (pixel, [sum]) in sums.iter_mut().enumerate() {
            if let Some(weight) = weights.get(column.wrapping_sub(pixel * STRIDE)) {
                *sum = weight.mul_add(input, *sum);
            }
        }
    }
}
