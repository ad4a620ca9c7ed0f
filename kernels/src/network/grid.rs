//! Where an activation's values lie in memory.

/// No count, stride or span in a shape may pass this, so a product of two of them cannot overflow.
pub(super) const LARGEST: usize = 1 << 28;

/// A kernel whose parts do not fit together.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ShapeError(pub &'static str);

pub(super) fn require(holds: bool, problem: &'static str) -> Result<(), ShapeError> {
    if holds { Ok(()) } else { Err(ShapeError(problem)) }
}

/// The grids that a kernel writes and reads.
#[derive(Clone, Debug)]
pub struct Grids {
    /// Where results go.
    pub output: Grid,
    /// The main operand, with any padding.
    pub input: Grid,
    /// A second operand: a residual, the other side of a sum or product, or a state.
    pub other: Option<Grid>,
}

impl Grids {
    pub(super) fn iter(&self) -> impl Iterator<Item = &Grid> {
        [&self.output, &self.input].into_iter().chain(&self.other)
    }

    /// Checks what every kernel asks of its grids, and then that they `suit` this one.
    pub(super) fn check(&self, suit: impl FnOnce() -> bool) -> Result<(), ShapeError> {
        self.iter().try_for_each(Grid::check)?;
        let adjacent = self.output.has_adjacent_channels() && self.other.iter().all(Grid::has_adjacent_channels);
        require(adjacent, "only an input's channels may be scattered")?;
        require(suit(), "its operands do not suit its operator")
    }

    /// Whether the input has the output's size, with its channels side by side.
    pub(super) fn are_alike(&self) -> bool {
        self.input.has_adjacent_channels() && self.input.size() == self.output.size()
    }
}

/// Rows of pixels of channels. Strides count floats, and a stride of zero repeats a value.
#[derive(Clone, Debug, PartialEq, Eq)]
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
#[derive(Clone, Debug, PartialEq, Eq)]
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
        Self {
            width,
            row_stride: width.strict_mul(channels),
            pixel_stride: channels,
            channels: Channels::Run(channels),
        }
    }

    /// Checks that it is neither empty nor so large that arithmetic on its sizes could overflow.
    pub fn check(&self) -> Result<(), ShapeError> {
        let [width, channels] = self.size();
        require(width > 0 && channels > 0, "an operand is empty")?;
        let largest = width.saturating_mul(channels).max(self.span(2)).max(self.pixel_stride);
        require(largest <= LARGEST, "an operand is too large")
    }

    /// Pixels in a row, and channels in a pixel.
    pub fn size(&self) -> [usize; 2] {
        [self.width, self.channels.count()]
    }

    pub(super) fn has_adjacent_channels(&self) -> bool {
        matches!(self.channels, Channels::Run(_))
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
