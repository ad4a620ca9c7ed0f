//! A whole convolution layer: the choice of method, and the pooling fused into it.

use super::depthwise::Depthwise;
use super::direct::Direct;
use super::elementwise::Elementwise;
use super::filter::Filter;
use super::plane::{Plane, Sweep};
use super::pooling::Pooling;
use super::winograd::Winograd;
use super::{Grid, OVERREAD, Pool};
use crate::{ALIGNMENT, Isa};

/// Pixels that a strip should cover at least, so that each packed weight is used many times.
const PIXELS_PER_STRIP: usize = 96;

pub struct Convolution {
    method: Method,
    /// An activation that the method left out.
    finish: Option<Elementwise>,
    pooled: Option<Strips>,
    row_stride: usize,
}

enum Method {
    Direct(Direct),
    Depthwise(Depthwise),
    Winograd(Winograd),
}

/// Convolved rows go to a small strip of scratch, and are pooled from there.
struct Strips {
    pool: Pool,
    pooling: Pooling,
    grid: Grid,
    /// Pooled rows from one strip.
    rows: usize,
}

impl Convolution {
    pub fn new(isa: Isa, filter: &Filter<'_>, pool: Option<Pool>) -> Self {
        let (channels, width) = (filter.bias.len(), filter.window.fits(1, filter.input.width));
        let strip = Grid::dense(width, channels);
        let filter = Filter { output: if pool.is_some() { &strip } else { filter.output }, ..*filter };
        let method = (Winograd::new(isa, &filter).map(Method::Winograd))
            .or_else(|| Depthwise::new(isa, &filter).map(Method::Depthwise))
            .unwrap_or_else(|| Method::Direct(Direct::convolution(isa, &filter)));
        let rows_per_strip = if let Method::Winograd(winograd) = &method {
            winograd.rows_per_pass()
        } else {
            PIXELS_PER_STRIP.div_ceil(width)
        };
        let pooled = pool.map(|pool| Strips {
            pool,
            pooling: Pooling::new(isa, pool, &strip),
            grid: strip.clone(),
            rows: rows_per_strip.div_ceil(pool.window().stride[0]),
        });
        let finish = filter.activation.is_exponential().then(|| Elementwise::activating(channels, filter.activation));
        Self { method, finish, pooled, row_stride: filter.window.stride[0] }
    }

    pub fn scratch_len(&self) -> usize {
        self.strip_len() + if let Method::Winograd(winograd) = &self.method { winograd.scratch_len() } else { 0 }
    }

    fn strip_len(&self) -> usize {
        let len = |strips: &Strips| strips.grid.span(strips.pool.window().reach(0, strips.rows)) + OVERREAD;
        self.pooled.as_ref().map_or(0, len).next_multiple_of(ALIGNMENT)
    }

    /// # Safety
    /// As for [`Direct::run`], and `scratch` must be valid for [`Self::scratch_len`] floats.
    pub unsafe fn run(&self, isa: Isa, sweep: Sweep, scratch: *mut f32) {
        let Some(strips) = &self.pooled else {
            // SAFETY: passed on from the caller.
            return unsafe { self.convolve(isa, sweep, scratch) };
        };
        let (strip, window) = (Plane::new(scratch, &strips.grid), strips.pool.window());
        for first in (0..sweep.lines).step_by(strips.rows) {
            let (lines, convolved_row) = (strips.rows.min(sweep.lines - first), first * window.stride[0]);
            let convolved = Sweep {
                lines: window.reach(0, lines),
                pixels: strips.grid.width,
                output: strip,
                input: sweep.input.from(convolved_row * self.row_stride, 0),
                other: sweep.other.from(convolved_row, 0),
            };
            let output = sweep.output.from(first, 0);
            // SAFETY: the strip is the start of the scratch, and the rows lie within those of the caller.
            unsafe {
                self.convolve(isa, convolved, scratch.add(self.strip_len()));
                strips.pooling.run(isa, Sweep { lines, output, input: strip, other: Plane::ABSENT, ..sweep });
            }
        }
    }

    unsafe fn convolve(&self, isa: Isa, sweep: Sweep, scratch: *mut f32) {
        // SAFETY: passed on from the caller.
        unsafe {
            match &self.method {
                Method::Direct(direct) => direct.run(isa, sweep),
                Method::Depthwise(depthwise) => depthwise.run(isa, sweep),
                Method::Winograd(winograd) => winograd.run(isa, sweep, scratch),
            }
            if let Some(finish) = &self.finish {
                finish.run(isa, Sweep { input: sweep.output, other: Plane::ABSENT, ..sweep });
            }
        }
    }
}
