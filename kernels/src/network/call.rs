//! What a kernel is called with, and the bounds checks that stand between a call and any raw pointer.

use super::grid::{Grid, Grids};
use super::plane::{Plane, Sweep};

/// Floats that must follow every operand in memory. Kernels load whole vectors and ignore the spare lanes.
pub const OVERREAD: usize = crate::ALIGNMENT;

/// One band of a kernel's rows. Operands that overlap give meaningless values, but nothing worse.
///
/// A kernel panics if the call has no rows, if an operand ends within [`OVERREAD`] of the end of `memory`, or if
/// `scratch` is too short.
#[derive(Debug)]
pub struct Call<'a> {
    /// Rows to compute.
    pub rows: usize,
    /// Where the output, the input and any other operand start in `memory`.
    pub offsets: &'a [usize],
    /// Holds the operands.
    pub memory: &'a mut [f32],
    /// Holds anything beforehand.
    pub scratch: &'a mut [f32],
}

/// Which rows of an operand go with the rows that are computed: row `n` touches `extent` rows from `n * step` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    /// How far the touched rows move on with each computed row.
    pub step: usize,
    /// The rows that one computed row touches.
    pub extent: usize,
}

impl Reach {
    /// Each row touches the same row of the operand.
    pub const SAME_ROW: Self = Self { step: 1, extent: 1 };
    /// Every row touches the operand's only row.
    pub const ONE_ROW: Self = Self { step: 0, extent: 1 };

    /// The rows of the operand that computing the first `rows` rows touches.
    #[inline]
    pub fn rows(self, rows: usize) -> usize {
        rows.saturating_sub(1).saturating_mul(self.step).saturating_add(self.extent)
    }

    /// The reach into an operand that lies `further` behind the one that this reaches into.
    pub fn then(self, further: Self) -> Self {
        Self { step: self.step.saturating_mul(further.step), extent: further.rows(self.extent) }
    }
}

/// The memory that a prepared kernel touches.
pub(super) struct Bounds {
    pixels: usize,
    operands: Vec<Extent>,
}

struct Extent {
    reach: Reach,
    row_stride: usize,
    pixel_stride: usize,
    row_span: usize,
}

impl Bounds {
    pub fn new(grids: &Grids, reaches: [Reach; 3]) -> Self {
        let extent = |(grid, reach): (&Grid, Reach)| Extent {
            reach,
            row_stride: grid.row_stride,
            pixel_stride: grid.pixel_stride,
            row_span: grid.row_span(),
        };
        Self { pixels: grids.output.width, operands: grids.iter().zip(reaches).map(extent).collect() }
    }

    /// The addresses of `call`'s operands, each of which lies in its memory with [`OVERREAD`] floats to spare.
    #[inline]
    pub fn pin(&self, call: &mut Call<'_>) -> Sweep {
        assert!(call.rows > 0 && call.offsets.len() == self.operands.len());
        let (base, mut planes) = (call.memory.as_mut_ptr(), [Plane::ABSENT; 3]);
        for ((plane, operand), &offset) in planes.iter_mut().zip(&self.operands).zip(call.offsets) {
            let last_row = (operand.reach.rows(call.rows) - 1).saturating_mul(operand.row_stride);
            assert!(offset.saturating_add(last_row).saturating_add(operand.row_span + OVERREAD) <= call.memory.len());
            *plane = Plane { start: base.wrapping_add(offset), line: operand.row_stride, pixel: operand.pixel_stride };
        }
        let [output, input, other] = planes;
        Sweep { lines: call.rows, pixels: self.pixels, output, input, other }
    }
}
