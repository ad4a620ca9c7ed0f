//! Direct convolution and pooling: every panel, over every pixel.

use super::grid::Grid;
use super::packing;
use super::plane::Sweep;
use super::stencil::Stencil;
use super::tile::{self, Panel};
use super::unpacked::Unpacked;
use crate::Isa;

/// Floats that can stay in L1 beside those that stream through it.
const CACHED_FLOATS: usize = 4608;
/// Weights that serve more pixels than this take too little of the time to be worth fetching ahead.
const MOST_PIXELS_TO_FETCH: usize = 256;
/// A whole number of the tallest tiles, whatever their height.
const WHOLE_TILES: usize = 24;

pub struct Direct {
    panels: Vec<Panel>,
    stride: [usize; 2],
    /// Neighbouring pixels that are computed as one pixel with more channels, to fill the vectors.
    fold: usize,
    /// Pixels that every panel covers before the next ones are touched.
    pixels_per_block: usize,
    is_small: bool,
}

impl Direct {
    pub fn convolution(isa: Isa, filter: &Unpacked<'_>) -> Self {
        let (panels, fold) = packing::convolution(isa, filter);
        Self::new(panels, filter.stencil, fold)
    }

    pub fn max_pool(isa: Isa, stencil: Stencil, input: &Grid) -> Self {
        Self::new(packing::max_pool(isa, stencil, input), stencil, 1)
    }

    fn new(panels: Vec<Panel>, stencil: Stencil, fold: usize) -> Self {
        // Small weights stay in the cache anyway, so there the panels share a few pixels. Large ones are read once.
        let is_small = panels.iter().map(|panel| panel.weights.len()).sum::<usize>() <= CACHED_FLOATS;
        let pixels_per_block = match &panels[..] {
            [_, .., last] if is_small => (CACHED_FLOATS / 2).div_ceil(last.channels.end).next_multiple_of(WHOLE_TILES),
            _ => usize::MAX,
        };
        Self { panels, stride: stencil.stride, fold, pixels_per_block, is_small }
    }

    /// Computes the output pixels of `sweep`, whose input strides are those of the input grid.
    ///
    /// # Safety
    /// The planes must be valid for the grids that this was packed for, and readable a vector beyond them.
    pub unsafe fn run(&self, isa: Isa, sweep: Sweep) {
        // SAFETY: passed on from the caller.
        unsafe { self.run_before(isa, sweep, None) }
    }

    /// Like [`Self::run`], and fetches the first weights of the `next` to run.
    ///
    /// # Safety
    /// As for [`Self::run`].
    pub unsafe fn run_before(&self, isa: Isa, sweep: Sweep, next: Option<&Self>) {
        let mut sweep = Sweep { input: sweep.input.every(self.stride[0], self.stride[1] * self.fold), ..sweep };
        if self.fold > 1 {
            (sweep.pixels, sweep.output) = (sweep.pixels / self.fold, sweep.output.every(1, self.fold));
        }
        sweep = sweep.joined();
        if sweep.pixels < 6 && sweep.lines > sweep.pixels {
            sweep = sweep.transposed();
        }
        let fetches = (!self.is_small || next.is_some()) && sweep.lines * sweep.pixels <= MOST_PIXELS_TO_FETCH;
        for block in sweep.blocks(self.pixels_per_block) {
            for (index, panel) in self.panels.iter().enumerate() {
                let upcoming = self.panels.get(index + 1).or_else(|| next?.panels.first()).filter(|_| fetches);
                // SAFETY: the panels were derived from the grids that the caller vouches for.
                unsafe { tile::compute(isa, panel, &block, upcoming) };
            }
        }
    }
}
