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
fn load_rows<S: Simd>(simd: S, source: &[f32], stride: usize) -> Square<S> {
    let padded;
    let (source, stride) = if stride.saturating_mul(S::LANES - 1).saturating_add(S::LANES) <= source.len() {
        (source, stride)
    } else {
        padded = pad(source, stride, S::LANES);
        (&padded[..], ALIGNMENT)
    };
    // SAFETY: either branch above leaves a whole square in `source`.
    unsafe { read_rows(simd, source.as_ptr(), stride) }
}

/// The first `LANES` floats of rows that are `stride` apart.
///
/// # Safety
/// All of them must be readable.
#[inline(always)]
pub(super) unsafe fn read_rows<S: Simd>(simd: S, source: *const f32, stride: usize) -> Square<S> {
    let mut square = zeros(simd);
    for (row, vector) in square[..S::LANES].iter_mut().enumerate() {
        // SAFETY: passed on from the caller.
        *vector = unsafe { simd.read(source.add(row * stride)) };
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
    let is_whole = width.saturating_mul(S::LANES - 1).saturating_add(columns.len()) <= rows.len();
    for (index, target) in columns.chunks_exact_mut(S::LANES).enumerate() {
        let mut square = if is_whole {
            // SAFETY: the last row was just checked to reach past the last square.
            unsafe { read_rows(simd, rows.as_ptr().add(index * S::LANES), width) }
        } else {
            load_rows(simd, &rows[index * S::LANES..], width)
        };
        S::Vector::transpose(&mut square);
        target.copy_from_slice(&square[..S::LANES]);
    }
}

/// Vectors that are worked on together. Every square is a whole number of groups.
pub(super) type Group<S> = [<S as Simd>::Vector; 4];

/// A function of each value on its own.
pub(super) trait Pointwise<S: Simd> {
    fn of(&self, simd: S, values: Group<S>) -> Group<S>;
}

pub(super) struct Unchanged;

impl<S: Simd> Pointwise<S> for Unchanged {
    #[inline(always)]
    fn of(&self, _: S, values: Group<S>) -> Group<S> {
        values
    }
}

/// The reverse of [`gather`]: stores `function` of `columns` in up to `LANES` of `height` rows.
#[inline(always)]
pub(super) fn scatter<S: Simd>(
    simd: S,
    columns: &[S::Vector],
    function: &impl Pointwise<S>,
    rows: &mut [f32],
    [height, width]: [usize; 2],
) {
    let whole = if height >= S::LANES { width - width % S::LANES } else { 0 };
    assert!(whole == 0 || width.saturating_mul(S::LANES) <= rows.len());
    for (index, vectors) in columns[..whole].chunks_exact(S::LANES).enumerate() {
        let mut square = map_square(simd, vectors, function);
        S::Vector::transpose(&mut square);
        for (row, vector) in square[..S::LANES].iter().enumerate() {
            // SAFETY: all the rows were just checked to lie in `rows`.
            unsafe { vector.write(rows.as_mut_ptr().add(row * width + index * S::LANES)) };
        }
    }
    for column in (whole..width).step_by(S::LANES) {
        let square = map_square(simd, &columns[column..][..S::LANES], function);
        store_columns::<S>(square, &mut rows[column..], width, [height, width - column]);
    }
}

#[inline(always)]
fn map_square<S: Simd>(simd: S, vectors: &[S::Vector], function: &impl Pointwise<S>) -> Square<S> {
    let mut square = zeros(simd);
    for (target, &group) in square.as_chunks_mut().0.iter_mut().zip(vectors.as_chunks().0) {
        *target = function.of(simd, group);
    }
    square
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
