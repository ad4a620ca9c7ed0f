//! Moving squares of floats between rows in memory and the lanes of vectors.

use crate::simd::{Kernel, Simd, Vector};
use crate::{ALIGNMENT, Isa};

/// Room for the widest square. Only the first `LANES` vectors are used, and the rest compile to nothing.
pub(super) type Square<S> = [<S as Simd>::Vector; ALIGNMENT];

#[inline(always)]
pub(super) fn zeros<S: Simd>(simd: S) -> Square<S> {
    [simd.splat(0.0); ALIGNMENT]
}

/// The first `LANES` floats of rows that are `stride` apart, with zeros past the end of `source`.
#[inline(always)]
pub(super) fn load_rows<S: Simd>(simd: S, source: &[f32], stride: usize) -> Square<S> {
    let padded;
    let (source, stride) = if stride.saturating_mul(S::LANES - 1).saturating_add(S::LANES) <= source.len() {
        (source, stride)
    } else {
        padded = pad(source, stride, S::LANES);
        (&padded[..], ALIGNMENT)
    };
    let mut square = zeros(simd);
    for (row, vector) in square[..S::LANES].iter_mut().enumerate() {
        // SAFETY: either branch above leaves a whole square in `source`.
        *vector = unsafe { simd.read(source.as_ptr().add(row * stride)) };
    }
    square
}

#[cold]
fn pad(source: &[f32], stride: usize, lanes: usize) -> [f32; ALIGNMENT * ALIGNMENT] {
    let mut padded = [0.0; ALIGNMENT * ALIGNMENT];
    for (row, target) in padded.chunks_exact_mut(ALIGNMENT).take(lanes).enumerate() {
        let rest = source.get(row * stride..).unwrap_or_default();
        match rest.first_chunk::<ALIGNMENT>() {
            Some(whole) => target.copy_from_slice(whole),
            None => target[..rest.len()].copy_from_slice(rest),
        }
    }
    padded
}

/// Spreads the columns of up to `LANES` rows over `columns`, one row to a lane. It fills whole squares.
#[inline(always)]
pub(super) fn gather<S: Simd>(simd: S, rows: &[f32], width: usize, columns: &mut [S::Vector]) {
    let columns = &mut columns[..width.next_multiple_of(S::LANES)];
    for (index, target) in columns.chunks_exact_mut(S::LANES).enumerate() {
        let mut square = load_rows(simd, &rows[index * S::LANES..], width);
        S::Vector::transpose(&mut square);
        target.copy_from_slice(&square[..S::LANES]);
    }
}

/// Vectors that are worked on together. Every square is a whole number of groups.
pub(super) type Group<S> = [<S as Simd>::Vector; 4];

/// A function of each value on its own.
pub(super) trait Pointwise: Copy {
    fn of<S: Simd>(self, simd: S, values: Group<S>) -> Group<S>;
}

#[derive(Clone, Copy)]
pub(super) struct Unchanged;

impl Pointwise for Unchanged {
    #[inline(always)]
    fn of<S: Simd>(self, _: S, values: Group<S>) -> Group<S> {
        values
    }
}

/// The reverse of [`gather`]: stores `function` of `columns` in up to `LANES` of `height` rows.
#[inline(always)]
pub(super) fn scatter<S: Simd>(
    simd: S,
    columns: &[S::Vector],
    function: impl Pointwise,
    rows: &mut [f32],
    [height, width]: [usize; 2],
) {
    for (index, vectors) in columns[..width.next_multiple_of(S::LANES)].chunks_exact(S::LANES).enumerate() {
        let (mut square, column) = (zeros(simd), index * S::LANES);
        for (target, &group) in square.as_chunks_mut().0.iter_mut().zip(vectors.as_chunks().0) {
            *target = function.of(simd, group);
        }
        store_columns::<S>(square, &mut rows[column..], width, [height, width - column]);
    }
}

/// Transposes `square`, and stores its first `rows` rows and `columns` columns, with the rows `stride` apart.
#[inline(always)]
fn store_columns<S: Simd>(mut square: Square<S>, target: &mut [f32], stride: usize, [rows, columns]: [usize; 2]) {
    let (rows, columns) = (rows.min(S::LANES), columns.min(S::LANES));
    assert!(rows > 0 && stride.saturating_mul(rows - 1).saturating_add(columns) <= target.len());
    S::Vector::transpose(&mut square);
    let whole = rows == S::LANES && columns == S::LANES;
    let target = target.as_mut_ptr();
    // SAFETY: the last row was just checked to end within `target`.
    unsafe {
        if whole {
            for (row, vector) in square[..S::LANES].iter().enumerate() {
                vector.write(target.add(row * stride));
            }
        } else {
            // A copy, so that only this branch keeps the square in memory.
            let partial = square;
            for (row, vector) in partial[..rows].iter().enumerate() {
                vector.write_up_to(target.add(row * stride), columns);
            }
        }
    }
}

/// The first `LANES` of `vectors`.
#[inline(always)]
pub(super) fn first_square<S: Simd>(simd: S, vectors: &[S::Vector]) -> Square<S> {
    let mut square = zeros(simd);
    square[..S::LANES].copy_from_slice(&vectors[..S::LANES]);
    square
}

/// Writes the transpose of `input`, whose rows hold `width` values, to `output`.
pub fn transpose(isa: Isa, input: &[f32], width: usize, output: &mut [f32]) {
    isa.dispatch(Transpose { input, width, output });
}

struct Transpose<'a> {
    input: &'a [f32],
    width: usize,
    output: &'a mut [f32],
}

impl Kernel for Transpose<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { input, width, output } = self;
        let height = input.len() / width;
        for column in (0..width).step_by(S::LANES) {
            for row in (0..height).step_by(S::LANES) {
                let square = load_rows(simd, &input[row * width + column..], width);
                store_columns::<S>(
                    square,
                    &mut output[column * height + row..],
                    height,
                    [width - column, height - row],
                );
            }
        }
    }
}
