//! Convolution in integers.
//!
//! Activations stay floats between layers. A layer rounds a strip of its input to bytes in the scratch, multiplies those,
//! and turns the sums into floats again. So it can stand wherever a layer of floats can, and each CPU takes whichever is
//! faster for it. Nothing saturates: a row whose inputs do not fit their bytes is rounded in wider steps.

mod packing;
mod rounding;
mod tile;
mod weights;

use packing::{Outline, Sources};
use rounding::{Inputs, OVERWRITE, Rounding};
use tile::{OnePixel, Panel, Tiles};
pub use weights::{MOST_PRODUCTS, Quantised};

use super::activation::Activation;
use super::call::Reach;
use super::copy::gather;
use super::grid::{Channels, Grid};
use super::plane::{Plane, Sweep};
use super::stencil::Stencil;
use crate::dot::Multiplier;
use crate::{ALIGNMENT, Isa};

/// Bytes of rounded input that can stay in L1 beside a panel's weights.
const STRIP_BYTES: usize = 12 * 1024;
/// Pixels that a strip should cover at least, so that each packed weight is used many times.
const STRIP_PIXELS: usize = 192;
/// The time to start and to store a vector of sums in floats, counted in multiply-adds.
const FLOAT_TILE_TIME: f32 = 2.0;

/// The shape of an integer layer.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    pub stencil: Stencil,
    pub groups: usize,
    pub input: &'a Grid,
    pub outputs: usize,
    /// Whether each weight is used once in a run, so that the time goes into fetching it.
    pub has_one_pixel: bool,
}

impl Shape<'_> {
    /// Where each channel lies among the floats of its pixel, if they leave no gaps.
    fn positions(&self) -> Option<Vec<usize>> {
        let positions: Vec<_> = self.input.channels.offsets().collect();
        let mut taken = vec![false; positions.len()];
        positions
            .iter()
            .all(|&at| taken.get_mut(at).is_some_and(|it| !std::mem::replace(it, true)))
            .then_some(positions)
    }

    /// The rounded input, whose strides count bytes.
    fn rounded(&self) -> Grid {
        Grid::dense(self.input.width, self.input.channels.count())
    }

    fn sources(&self) -> Sources {
        let Self { stencil, groups, input, outputs, has_one_pixel } = *self;
        let positions = self.positions().unwrap_or_else(|| (0..input.channels.count()).collect());
        Sources { taps: stencil.offsets(&self.rounded()), positions, groups, outputs, has_one_pixel }
    }

    /// Whether `isa` should run it in integers, if its best method for floats saves this factor of multiply-adds.
    pub fn pays(&self, isa: Isa, saving: f32) -> bool {
        isa.always_uses_integers() || self.is_faster(&isa.multiplier(), isa.lanes(), saving)
    }

    /// Whether integers on `multiplier` are faster than floats in vectors of `lanes`.
    pub fn is_faster(&self, multiplier: &Multiplier, lanes: usize, saving: f32) -> bool {
        let (inputs, outputs) = (self.input.channels.count() / self.groups, self.outputs / self.groups);
        // In floats, groups that are narrower than a vector take as long as a whole one, unless they are depthwise.
        let padded = if self.groups > 1 && inputs > 1 { outputs.max(lanes) } else { outputs };
        let vectors = (self.groups * padded) as f32 / lanes as f32;
        let (products, fetching) = ((self.stencil.area() * inputs) as f32, if self.has_one_pixel { 2.0 } else { 1.0 });
        self.time(multiplier) < vectors * (products * fetching / saving + FLOAT_TILE_TIME)
    }

    /// Roughly the time for an output pixel, counted in multiply-adds of a vector of floats.
    fn time(&self, multiplier: &Multiplier) -> f32 {
        let panel = |Outline { channels, quads }: Outline| {
            let vectors = channels.len().div_ceil(multiplier.lanes) as f32;
            // A narrow panel waits for its inputs.
            vectors.max(1.5) * quads.len() as f32 * multiplier.quad_time + vectors * multiplier.widen_time
        };
        let inputs = self.input.channels.count() * self.stencil.stride[0] * self.stencil.stride[1];
        let gathering = if self.positions().is_none() { 2.0 } else { 0.0 };
        let rounding = inputs as f32 * (gathering + multiplier.narrow_time / multiplier.lanes as f32);
        self.sources().outlines(multiplier).into_iter().map(panel).sum::<f32>() + rounding
    }
}

pub struct Integer {
    isa: Isa,
    rounding: Rounding,
    panels: Vec<Panel>,
    activation: Activation,
    rows: Reach,
    column_stride: usize,
    rounded: Grid,
    /// The channels of an input that must first be brought side by side.
    scattered: Option<Vec<usize>>,
    /// Output rows from one strip.
    strip_rows: usize,
    has_one_pixel: bool,
}

impl Integer {
    /// The weights must have passed [`Quantised::check`].
    pub fn new(isa: Isa, shape: &Shape<'_>, weights: &Quantised<'_>, bias: &[f32], activation: Activation) -> Self {
        let (multiplier, sources, rounded) = (isa.multiplier(), shape.sources(), shape.rounded());
        let pack = |outline| sources.pack(&multiplier, outline, weights, bias);
        let scattered = match &shape.input.channels {
            Channels::Scattered(offsets) if shape.positions().is_none() => Some(offsets.clone()),
            _ => None,
        };
        let (rows, width) = (shape.stencil.reach(0), shape.stencil.fits(1, rounded.width));
        let cached_rows = STRIP_BYTES / if scattered.is_some() { 4 } else { 1 } / (rounded.row_stride * rows.step);
        // Rows that two strips share are rounded for both.
        let least_rows = STRIP_PIXELS.div_ceil(width).max(2 * ((rows.extent - 1) / rows.step));
        Self {
            isa,
            rounding: Rounding::new(isa, weights, &sources.positions, shape.has_one_pixel),
            panels: sources.outlines(&multiplier).into_iter().map(pack).collect(),
            activation,
            rows,
            column_stride: shape.stencil.stride[1],
            rounded,
            scattered,
            has_one_pixel: shape.has_one_pixel,
            strip_rows: if shape.has_one_pixel { 1 } else { cached_rows.max(least_rows) },
        }
    }

    /// The inputs in a strip, with room for rounding to write past them.
    fn strip_len(&self) -> usize {
        self.rounded.span(self.rows.rows(self.strip_rows)).strict_add(OVERWRITE).next_multiple_of(4 * ALIGNMENT)
    }

    /// Floats of scratch: for the strip as bytes, and any gathered floats.
    pub fn scratch_len(&self) -> usize {
        ALIGNMENT + self.strip_len() / 4 + if self.scattered.is_some() { self.strip_len() } else { 0 }
    }

    /// Computes the output pixels of `sweep`, whose input strides are those of the input grid.
    ///
    /// # Safety
    /// The planes must be valid for the shape, a residual readable a vector beyond it, and the scratch long enough.
    #[inline]
    pub unsafe fn run(&self, sweep: Sweep, scratch: *mut f32) {
        let scratch = scratch.wrapping_add(scratch.align_offset(ALIGNMENT * size_of::<f32>()));
        if self.has_one_pixel && self.scattered.is_none() && sweep.lines == 1 {
            // A recurrent layer comes here at every step of time, so this takes the shortest way.
            // SAFETY: passed on from the caller.
            return unsafe {
                let fits = self.rounding.round_pixel(sweep.input.start, scratch.cast());
                let widening =
                    if fits { 1.0 } else { self.rounding.round_coarsely(self.inputs(&sweep), scratch.cast()) };
                let sweep = &Sweep { input: Plane { start: scratch, ..Plane::ABSENT }, ..sweep };
                self.isa.dispatch_dot(OnePixel { panels: &self.panels, widening, activation: self.activation, sweep })
            };
        }
        // SAFETY: passed on from the caller.
        unsafe { self.run_strips(sweep, scratch) }
    }

    #[inline(never)]
    unsafe fn run_strips(&self, sweep: Sweep, scratch: *mut f32) {
        let mut first = 0;
        while first < sweep.lines {
            let mut strip = self.lines(sweep, first, self.strip_rows.min(sweep.lines - first));
            // SAFETY: passed on from the caller, for some of its lines.
            unsafe {
                if let Some(offsets) = &self.scattered {
                    let Inputs { plane: input, lines, pixels } = self.inputs(&strip);
                    strip.input = Plane::new(scratch.add(self.strip_len() / 4), &self.rounded);
                    gather(offsets, Sweep { lines, pixels, output: strip.input, input, other: Plane::ABSENT });
                }
                self.run_strip(&strip, scratch);
            }
            first += strip.lines;
        }
    }

    fn lines(&self, sweep: Sweep, first: usize, lines: usize) -> Sweep {
        let (output, other) = (sweep.output.from(first, 0), sweep.other.from(first, 0));
        Sweep { lines, output, input: sweep.input.from(first * self.rows.step, 0), other, ..sweep }
    }

    fn inputs(&self, strip: &Sweep) -> Inputs {
        Inputs { plane: strip.input, lines: self.rows.rows(strip.lines), pixels: self.rounded.width }
    }

    /// Each row gets the steps that its own inputs need, so no result depends on how the rows were cut into strips.
    unsafe fn run_strip(&self, strip: &Sweep, scratch: *mut f32) {
        // SAFETY: passed on from `run`.
        unsafe {
            let (inputs, bytes) = (self.inputs(strip), scratch);
            let widening = if self.rounding.round(inputs, bytes.cast()) {
                1.0
            } else if strip.lines == 1 {
                self.rounding.round_coarsely(inputs, bytes.cast())
            } else {
                let half = strip.lines / 2;
                self.run_strip(&self.lines(*strip, 0, half), scratch);
                return self.run_strip(&self.lines(*strip, half, strip.lines - half), scratch);
            };
            let input = Plane::new(bytes, &self.rounded).every(self.rows.step, self.column_stride);
            let sweep = Sweep { input, ..*strip }.joined();
            for panel in &self.panels {
                Tiles { panel, widening, activation: self.activation, sweep: &sweep }.compute(self.isa);
            }
        }
    }
}
