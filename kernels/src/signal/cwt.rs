//! A bank of filters run through the FFT, with one filter in each lane: the continuous wavelet transform.

use std::ops::Range;

use super::complex::{Complex, as_complex, as_vectors};
use super::fft::Fft;
use super::filter_bank::{Pack, PackedFilters, reach};
use super::spectrum::Spectrum;
use super::square::first_square;
use super::{Conditioning, Extension, Filter, extremes};
use crate::simd::{Kernel, Simd, Vector};
use crate::{ALIGNMENT, AlignedFloats, Isa};

/// What is kept of a complex coefficient.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Measure {
    /// Its absolute value.
    #[default]
    Magnitude,
    /// The square of that.
    Power,
    /// Its real part.
    Real,
}

/// Which coefficients are computed, and how they are averaged.
#[derive(Clone, Copy, Debug)]
pub struct CwtShape {
    /// Coefficients are taken at samples `hop / 2`, `hop / 2 + hop` and so on.
    pub hop: usize,
    /// What is kept of each.
    pub measure: Measure,
    /// The rows and columns of the blocks whose mean is one output.
    pub pool: [usize; 2],
}

impl CwtShape {
    /// Columns in the output, for a window of this many samples.
    pub fn width(&self, window: usize) -> usize {
        window.saturating_sub(self.hop / 2).div_ceil(self.hop) / self.pool[1]
    }

    /// Upper bounds on the operations and on the floats of spectra that filters with these `lags` need.
    pub fn cost(&self, window: usize, lags: &[Range<i32>]) -> [u64; 2] {
        lags.chunks(ALIGNMENT).fold([0; 2], |[work, floats], lags| {
            let len = self.circle(window, lags) * self.hop;
            let more = (Fft::work(len) + 16 * len as u64).saturating_mul(ALIGNMENT as u64);
            [more.saturating_add(work), floats + (2 * len * ALIGNMENT) as u64]
        })
    }

    /// Floats of working memory, at most, that preparing and running filters with these `lags` take.
    pub fn most_scratch(&self, window: usize, lags: &[Range<i32>]) -> usize {
        (self.circle(window, lags) * self.hop).saturating_mul(3 * ALIGNMENT + 8)
    }

    /// The length of the inverse transform: quick, and long enough that no filter wraps round into the window.
    fn circle(&self, window: usize, lags: &[Range<i32>]) -> usize {
        let needed = (window + lags.iter().map(reach).max().unwrap_or(0)).div_ceil(self.hop);
        Fft::quick_len(needed, ALIGNMENT)
    }
}

/// A filter bank that is ready to run on windows of one length.
pub struct Cwt {
    isa: Isa,
    shape: CwtShape,
    rows: usize,
    width: usize,
    circles: Vec<Circle>,
}

/// The filters that share a length of circular convolution.
struct Circle {
    spectrum: Spectrum,
    inverse: Fft,
    /// Where `inverse` leaves each column.
    columns: Vec<u32>,
    /// Each with the row of its first filter.
    bands: Vec<(usize, PackedFilters)>,
}

impl Cwt {
    /// Prepares `filters`, which must fill the pooled rows and reach less far than `window`.
    pub fn new(isa: Isa, shape: CwtShape, window: usize, filters: &[Filter]) -> Self {
        assert!(
            filters.len().is_multiple_of(shape.pool[0]) && filters.iter().all(|filter| reach(&filter.lags) < window)
        );
        let (width, lanes) = (shape.width(window), isa.lanes());
        let circle = |filters: &[Filter]| {
            shape.circle(window, &Vec::from_iter(filters.iter().map(|filter| filter.lags.clone())))
        };
        let mut groups: Vec<_> = (0..).step_by(ALIGNMENT).zip(filters.chunks(ALIGNMENT)).collect();
        groups.sort_by_cached_key(|(_, filters)| circle(filters));
        let circles = groups.chunk_by(|a, b| circle(a.1) == circle(b.1)).map(|groups| {
            let circle = circle(groups[0].1);
            let (fft, inverse) = (Fft::new(circle * shape.hop), Fft::new(circle));
            let buffer = &mut AlignedFloats::zeroed(2 * fft.buffer_len * lanes);
            let batches = groups.iter().flat_map(|&(row, filters)| (row..).step_by(lanes).zip(filters.chunks(lanes)));
            let bands =
                batches.map(|(row, filters)| (row, isa.dispatch(Pack { filters, fft: &fft, buffer }))).collect();
            // A forward transform read backwards is the inverse.
            let columns =
                (0..width * shape.pool[1]).map(|column| inverse.outputs[(circle - column) % circle]).collect();
            Circle { spectrum: Spectrum::new(isa, fft.len()), inverse, columns, bands }
        });
        Self { isa, shape, rows: filters.len(), width, circles: circles.collect() }
    }

    /// Floats of scratch that a run needs.
    pub fn scratch_len(&self) -> usize {
        let needs = self.circles.iter().map(|circle| {
            let (len, inverse) = (
                circle.inverse.len() * self.shape.hop,
                (2 * circle.inverse.buffer_len + self.width + ALIGNMENT) * self.isa.lanes(),
            );
            2 * len + inverse.max(len + circle.spectrum.scratch_len())
        });
        needs.max().unwrap_or(0)
    }

    /// Writes the pooled coefficients of `samples` to `output`, a row for each few filters.
    pub fn run(&self, conditioning: Conditioning, samples: &[f32], output: &mut [f32], scratch: &mut [f32]) {
        let waveform = conditioning.measure(self.isa, samples);
        let CwtShape { hop, measure, pool } = self.shape;
        output.fill(0.0);
        for circle in &self.circles {
            let len = circle.inverse.len() * hop;
            // Rotated, so that the first column falls on sample 0.
            let signal = &mut scratch[2 * len..3 * len];
            let (rest, head) = signal.split_at_mut(len - hop / 2);
            waveform.read((hop / 2) as isize, Extension::Zeros, rest);
            waveform.read(0, Extension::Zeros, head);
            // At a peak of 1, no square of a coefficient that matters overflows or underflows.
            let [low, high] = extremes(self.isa, signal);
            let peak = if high > -low { high } else { -low } + f32::MIN_POSITIVE;
            let gain = if peak < 1e37 { peak.recip() } else { f32::NAN };
            let scale = if measure == Measure::Power { peak * peak } else { peak } / (pool[0] * pool[1]) as f32;
            self.isa.dispatch(Run { cwt: self, circle, gain, scale, output, scratch });
        }
    }

    /// Adds each lane of `sums`, the first of which belongs to filter `first_row`, to its row of `output`.
    #[inline(always)]
    fn pool_rows<S: Simd>(&self, simd: S, sums: &[S::Vector], first_row: usize, scale: f32, output: &mut [f32]) {
        let (pool, lanes) = (self.shape.pool[0], S::LANES.min(self.rows - first_row));
        let (output, filled) = (&mut output[first_row / pool * self.width..], first_row % pool);
        for column in (0..self.width).step_by(S::LANES) {
            let mut square = first_square(simd, &sums[column..]);
            S::Vector::transpose(&mut square);
            let (mut at, mut filled, mut total) = (column, filled, simd.splat(0.0));
            for (lane, &row) in square[..S::LANES].iter().enumerate() {
                (total, filled) = (total + row, filled + 1);
                if filled == pool || lane + 1 == lanes {
                    let means = total.mul_add(simd.splat(scale), simd.load_or(&output[at..], 0.0));
                    means.store(&mut output[at..][..S::LANES.min(self.width - column)]);
                    (at, filled, total) = (at + self.width, 0, simd.splat(0.0));
                    if lane + 1 == lanes {
                        break;
                    }
                }
            }
        }
    }
}

struct Run<'a> {
    cwt: &'a Cwt,
    circle: &'a Circle,
    gain: f32,
    scale: f32,
    output: &'a mut [f32],
    scratch: &'a mut [f32],
}

impl Kernel for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { cwt, circle, gain, scale, output, scratch } = self;
        let len = circle.inverse.len() * cwt.shape.hop;
        let (spectrum, buffer) = scratch.split_at_mut(2 * len);
        let ((re, im), (signal, rest)) = (spectrum.split_at_mut(len), buffer.split_at_mut(len));
        circle.spectrum.run(signal, gain, [re, im], rest);
        for (first_row, band) in &circle.bands {
            band.fold(simd, [re, im], &circle.inverse.inputs, as_complex(simd, buffer));
            circle.inverse.run(simd, buffer);
            let (points, sums) = buffer.split_at_mut(2 * S::LANES * circle.inverse.buffer_len);
            let (points, sums) = (as_complex(simd, points), as_vectors(simd, sums));
            let (columns, pool) = (&circle.columns, cwt.shape.pool[1]);
            match cwt.shape.measure {
                Measure::Magnitude => pool_columns(
                    points,
                    columns,
                    pool,
                    sums,
                    #[inline(always)]
                    |point| point.power().sqrt(),
                ),
                Measure::Power => pool_columns(points, columns, pool, sums, Complex::power),
                Measure::Real => pool_columns(
                    points,
                    columns,
                    pool,
                    sums,
                    #[inline(always)]
                    |point| point.re,
                ),
            }
            cwt.pool_rows(simd, sums, *first_row, scale, output);
        }
    }
}

/// Sums the `measure` of the points at each `pool` of `places`.
#[inline(always)]
fn pool_columns<V: Vector>(
    points: &[Complex<V>],
    places: &[u32],
    pool: usize,
    sums: &mut [V],
    measure: impl Fn(Complex<V>) -> V,
) {
    for (sum, places) in sums.iter_mut().zip(places.chunks_exact(pool)) {
        let mut total = measure(points[places[0] as usize]);
        for &place in &places[1..] {
            total = total + measure(points[place as usize]);
        }
        *sum = total;
    }
}
