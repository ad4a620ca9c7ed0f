//! Each network kernel at sizes around every vector and tile, against a naive loop and between guard pages.

mod case;
mod convolution;
mod functions;
mod guarded;
mod integer;
mod pixels;
mod products;
mod vectors;

use corehum_kernels::network::{Channels, Grid};

/// Around one to four vectors of 4, 8 and 16 lanes, and past the widest panel.
const CHANNELS: [usize; 22] = [1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 15, 16, 17, 24, 31, 32, 33, 48, 49, 64, 65, 81];
/// Every remainder of tiles of six, seven and eight pixels.
const WIDTHS: std::ops::RangeInclusive<usize> = 1..=17;

/// Every width with a few channel counts, and every channel count with a few widths.
fn sizes() -> impl Iterator<Item = (usize, usize)> {
    let by_width = WIDTHS.flat_map(|width| [6, 16, 36].map(|channels| (width, channels)));
    by_width.chain(CHANNELS.into_iter().flat_map(|channels| [3, 14].map(|width| (width, channels))))
}

/// A grid without gaps, and one with gaps between its pixels and rows, as a part of a padded concatenation has.
fn layouts(width: usize, channels: usize) -> [Grid; 2] {
    let pixel_stride = channels + 3;
    [
        Grid::dense(width, channels),
        Grid { width, row_stride: (width + 1) * pixel_stride, pixel_stride, channels: Channels::Run(channels) },
    ]
}

/// A grid of `rows` rows with a plane for each channel, as a network's input has.
fn planar(rows: usize, width: usize, channels: usize) -> Grid {
    let channels = Channels::Scattered((0..channels).map(|channel| channel * rows * width).collect());
    Grid { width, row_stride: width, pixel_stride: 1, channels }
}

fn noise(len: usize, bound: f32) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| bound * (2.0 * random.f32() - 1.0)).collect()
}
