//! Where an activation's values lie in memory.

use serde::{Deserialize, Serialize};

/// Rows of pixels of channels. Strides count floats, and a stride of zero repeats a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grid {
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

    /// The offset of each, in order.
    pub fn offsets(&self) -> impl Iterator<Item = usize> {
        (0..self.count()).map(move |channel| match self {
            Self::Run(_) => channel,
            Self::Scattered(offsets) => offsets[channel],
        })
    }

    /// One past the largest offset.
    pub fn span(&self) -> usize {
        match self {
            Self::Run(count) => *count,
            Self::Scattered(offsets) => offsets.iter().max().map_or(0, |last| last.saturating_add(1)),
        }
    }
}

impl Grid {
    /// A grid without gaps.
    pub fn dense(width: usize, channels: usize) -> Self {
        Self { width, row_stride: width * channels, pixel_stride: channels, channels: Channels::Run(channels) }
    }

    /// Floats from the start of a row to just past its last value.
    pub fn row_span(&self) -> usize {
        self.width.saturating_sub(1).saturating_mul(self.pixel_stride).saturating_add(self.channels.span())
    }

    /// Floats from the start of the first of `rows` rows to just past the last value.
    pub fn span(&self, rows: usize) -> usize {
        rows.saturating_sub(1).saturating_mul(self.row_stride).saturating_add(self.row_span())
    }

    /// Whether a row's values follow one another without a gap.
    pub(super) fn has_dense_rows(&self) -> bool {
        matches!(self.channels, Channels::Run(count) if count == self.pixel_stride || self.width == 1)
    }
}
