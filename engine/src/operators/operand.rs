//! Where an operator's values lie in the arena.

use std::ops::Range;

use corehum_kernels::network::{self as kernels, Call, Grid, Grids};
use serde::{Deserialize, Serialize};

use crate::constants::Element;
use crate::error::Error;

/// Floats in a cache line. An operand is read fastest when it starts at a multiple of this.
pub const ALIGNMENT: usize = corehum_kernels::ALIGNMENT;

/// Rows of pixels of channels. Each step says where they start and how many rows there are.
///
/// Strides and offsets count elements, and a stride of zero repeats a value. A front end's operators see each row as a
/// whole matrix, with a pixel for each of the matrix's rows and a channel for each of its columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operand {
    /// The type of its values.
    pub element: Element,
    /// Pixels in a row.
    pub width: usize,
    /// From one row to the next.
    pub row_stride: usize,
    /// From one pixel to the next.
    pub pixel_stride: usize,
    /// The values of one pixel.
    pub channels: Channels,
}

/// Where a pixel's channels lie, counted from the pixel.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Channels {
    /// This many, side by side.
    Run(usize),
    /// Each at its own offset.
    Scattered(Vec<usize>),
}

impl Channels {
    /// How many there are.
    pub fn count(&self) -> usize {
        match self {
            Self::Run(count) => *count,
            Self::Scattered(offsets) => offsets.len(),
        }
    }

    /// The first offset and the length of each run of neighbours.
    pub fn runs(&self) -> impl Iterator<Item = (usize, usize)> {
        let (whole, offsets) = match self {
            Self::Run(count) => (Some((0, *count)), &[][..]),
            Self::Scattered(offsets) => (None, &offsets[..]),
        };
        whole.into_iter().chain(offsets.chunk_by(|a, b| a.wrapping_add(1) == *b).map(|run| (run[0], run.len())))
    }

    /// One past the largest offset.
    pub fn span(&self) -> usize {
        self.runs().map(|(first, len)| first.saturating_add(len)).max().unwrap_or(0)
    }
}

impl Operand {
    /// Floats without gaps.
    pub fn dense(width: usize, channels: usize) -> Self {
        let row_stride = width.saturating_mul(channels);
        Self { element: Element::F32, width, row_stride, pixel_stride: channels, channels: Channels::Run(channels) }
    }

    /// Pixels in a row, and channels in a pixel.
    pub fn size(&self) -> [usize; 2] {
        [self.width, self.channels.count()]
    }

    /// How many values `rows` rows hold.
    pub fn values(&self, rows: usize) -> u64 {
        (rows as u64).saturating_mul(self.width as u64).saturating_mul(self.channels.count() as u64)
    }

    /// Elements from the start of the first of `rows` rows to just past the last value.
    pub fn span(&self, rows: usize) -> usize {
        let steps = |count: usize, stride: usize| count.saturating_sub(1).saturating_mul(stride);
        steps(rows, self.row_stride)
            .saturating_add(steps(self.width, self.pixel_stride))
            .saturating_add(self.channels.span())
    }

    /// The runs of neighbouring floats that make up `rows` rows from `offset` on.
    pub(crate) fn runs(&self, offset: usize, rows: usize) -> impl Iterator<Item = Range<usize>> {
        let joined = if self.channels == Channels::Run(self.pixel_stride) { self.width } else { 1 };
        let pixels = move |row| {
            (0..self.width / joined).map(move |pixel| offset + row * self.row_stride + pixel * self.pixel_stride)
        };
        (0..rows).flat_map(pixels).flat_map(move |pixel| {
            self.channels.runs().map(move |(first, len)| pixel + first..pixel + first + len * joined)
        })
    }

    pub(crate) fn grid(&self) -> Grid {
        let channels = match &self.channels {
            Channels::Run(count) => kernels::Channels::Run(*count),
            Channels::Scattered(offsets) => kernels::Channels::Scattered(offsets.clone()),
        };
        Grid { width: self.width, row_stride: self.row_stride, pixel_stride: self.pixel_stride, channels }
    }

    /// Its size, if it has no gaps.
    pub(super) fn dense_size(&self) -> Result<[usize; 2], Error> {
        self.require_dense(self.size()).map(|()| self.size())
    }

    /// Checks that it has no gaps, and `size`.
    pub(super) fn require_dense(&self, [width, channels]: [usize; 2]) -> Result<(), Error> {
        self.grid().check()?;
        let problem = format_args!("an operand should have {width} by {channels} values and no gaps");
        Error::require(*self == Self::dense(width, channels), problem)
    }
}

pub(super) fn grids(output: &Operand, input: &Operand, other: Option<&Operand>) -> Grids {
    Grids { output: output.grid(), input: input.grid(), other: other.map(Operand::grid) }
}

/// The operands of a step, none of which has gaps, given the floats in a row of each.
pub(super) fn slices<'a, const N: usize>(
    Call { rows, offsets, memory, scratch }: Call<'a>,
    row_lens: [usize; N],
) -> ([&'a mut [f32]; N], &'a mut [f32]) {
    let ranges = std::array::from_fn(|index| offsets[index]..offsets[index] + rows * row_lens[index]);
    (memory.get_disjoint_mut(ranges).expect("the verifier keeps a step's operands apart"), scratch)
}

/// Each row of a step's output, with the same row of its input. Neither has gaps.
pub(super) fn row_pairs(call: Call<'_>, row_lens: [usize; 2]) -> impl Iterator<Item = (&mut [f32], &[f32])> {
    let ([output, input], _) = slices(call, row_lens);
    output.chunks_mut(row_lens[0]).zip(input.chunks(row_lens[1]))
}
