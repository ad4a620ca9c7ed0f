//! A bank of filters run through the FFT, with one filter in each lane: the continuous wavelet transform.
//!
//! Each filter convolves the window on a *circle* that is long enough for its taps not to wrap round into the window.
//! Every circle is the shortest one doubled a few times, so one spectrum of the window serves them all.

use std::ops::Range;

use super::complex::{Complex, as_complex};
use super::fft::Fft;
use super::filter_bank::{Pack, PackedFilters, reach};
use super::interpolator::Interpolator;
use super::spectrum::Spectrum;
use super::square::zeros;
use super::{Conditioning, Extension, Filter, extremes};
use crate::simd::{Kernel, Simd, Vector};
use crate::{ALIGNMENT, AlignedFloats, Isa};

/// The most columns that are filled in from each one that is transformed. Every circle is a multiple of it.
const LONGEST_STEP: usize = ALIGNMENT;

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

    /// Roughly the most operations, and floats of spectra, that filters with these `lags` need.
    pub fn cost(&self, window: usize, lags: &[Range<i32>]) -> [u64; 2] {
        lags.chunks(ALIGNMENT).fold([0; 2], |[work, floats], lags| {
            let len = self.quick_samples(window, lags);
            let more = (Fft::work(len) + 16 * len as u64).saturating_mul(ALIGNMENT as u64);
            [more.saturating_add(work), floats + (2 * len * ALIGNMENT) as u64]
        })
    }

    /// Roughly the most floats of working memory that preparing and running filters with these `lags` take.
    pub fn most_scratch(&self, window: usize, lags: &[Range<i32>]) -> usize {
        self.quick_samples(window, lags).saturating_mul(3 * ALIGNMENT + 8)
    }

    fn quick_samples(&self, window: usize, lags: &[Range<i32>]) -> usize {
        Fft::quick_len(self.least_circle(window, lags.iter()), LONGEST_STEP) * self.hop
    }

    /// The fewest columns on a circle on which no filter wraps round into the window.
    fn least_circle<'a>(&self, window: usize, lags: impl Iterator<Item = &'a Range<i32>>) -> usize {
        (window + lags.map(reach).max().unwrap_or(0)).div_ceil(self.hop)
    }
}

/// A filter bank that is ready to run on windows of one length.
pub struct Cwt {
    isa: Isa,
    shape: CwtShape,
    width: usize,
    /// Where each filter's row starts in the output.
    row_starts: Vec<usize>,
    /// Of the longest circle.
    spectrum: Spectrum,
    circles: Vec<Circle>,
}

/// The filters that share a length of circular convolution.
struct Circle {
    samples: usize,
    /// The bins that any of them weighs.
    bins: Range<isize>,
    /// For every column, for every second one, every fourth and so on.
    inverses: Vec<Inverse>,
    batches: Vec<Batch>,
}

/// One vector's worth of filters.
struct Batch {
    first_row: usize,
    filters: PackedFilters,
    inverse: usize,
    /// The input of the inverse that the first bin goes to.
    first_input: usize,
}

/// The way from a folded band to its columns.
struct Inverse {
    fft: Fft,
    /// The places of its inputs twice over, so that a whole turn may start anywhere.
    inputs: Vec<u32>,
    /// If it gives only knots: what fills in the columns, and where it leaves each knot.
    knots: Option<(Interpolator, Vec<u32>)>,
    /// Where the columns end up, in the order in which they are pooled.
    columns: Vec<u32>,
    /// Points before the knots, which hold the transform and then the columns.
    points: usize,
}

impl Cwt {
    /// Prepares `filters`, which must fill the pooled rows and reach less far than `window`.
    pub fn new(isa: Isa, shape: CwtShape, window: usize, filters: &[Filter]) -> Self {
        assert!(
            filters.len().is_multiple_of(shape.pool[0]) && filters.iter().all(|filter| reach(&filter.lags) < window)
        );
        let (width, lanes) = (shape.width(window), isa.lanes());
        let batches = || (0..).step_by(lanes).zip(filters.chunks(lanes));
        let needs: Vec<_> =
            batches().map(|(_, filters)| shape.least_circle(window, filters.iter().map(|one| &one.lags))).collect();
        let families = [1, 3, 5].map(|odd| {
            Vec::from_iter(needs.iter().map(|need| odd * need.div_ceil(odd).next_power_of_two().max(LONGEST_STEP)))
        });
        let lengths = families.into_iter().min_by_key(|lengths| lengths.iter().sum::<usize>()).unwrap_or_default();
        let mut batches: Vec<_> = lengths.into_iter().zip(batches()).collect();
        batches.sort_by_key(|&(columns, _)| columns);
        let circles: Vec<_> = (batches.chunk_by(|a, b| a.0 == b.0))
            .map(|batches| Circle::new(isa, shape, window, batches[0].0, batches.iter().map(|&(_, batch)| batch)))
            .collect();
        let spectrum = Spectrum::new(isa, circles.last().map_or(ALIGNMENT, |longest| longest.samples));
        let row_starts = (0..filters.len()).map(|row| row / shape.pool[0] * width).collect();
        Self { isa, shape, width, row_starts, spectrum, circles }
    }

    /// Floats of scratch that a run needs.
    pub fn scratch_len(&self) -> usize {
        let inverses =
            self.circles.iter().flat_map(|circle| circle.batches.iter().map(|at| &circle.inverses[at.inverse]));
        let points = inverses.map(|inverse| inverse.points + inverse.knots.as_ref().map_or(0, |knots| knots.1.len()));
        let (forward, backward) = (self.spectrum.scratch_len(), 2 * self.isa.lanes() * points.max().unwrap_or(0));
        self.bins_len() + forward.max(backward)
    }

    /// Floats for the bins of all the circles, in whole cache lines.
    fn bins_len(&self) -> usize {
        self.circles.iter().map(|circle| 2 * circle.bins.len()).sum::<usize>().next_multiple_of(ALIGNMENT)
    }

    /// Writes the pooled coefficients of `samples` to `output`, a row for each few filters.
    pub fn run(&self, conditioning: Conditioning, samples: &[f32], output: &mut [f32], scratch: &mut [f32]) {
        let (waveform, CwtShape { hop, measure, pool }) = (conditioning.measure(self.isa, samples), self.shape);
        let ((bins, scratch), len) = (scratch.split_at_mut(self.bins_len()), self.spectrum.len());
        let (signal, spare) = scratch.split_at_mut(len);
        // Rotated, so that the first column falls on sample 0.
        let (rest, head) = signal.split_at_mut(len - hop / 2);
        waveform.read((hop / 2) as isize, Extension::Zeros, rest);
        waveform.read(0, Extension::Zeros, head);
        // At a peak of 1, no square of a coefficient that matters overflows or underflows.
        let mut peak = f32::MIN_POSITIVE;
        for part in [&mut rest[..samples.len() - hop / 2], head].iter().filter(|part| !part.is_empty()) {
            let [low, high] = extremes(self.isa, part);
            let largest = if high > -low { high } else { -low };
            peak = if largest > peak || largest.is_nan() { largest } else { peak };
        }
        let gain = if peak < 1e37 { peak.recip() } else { f32::NAN };
        signal.iter_mut().for_each(|sample| *sample *= gain);
        let scale = if measure == Measure::Power { peak * peak } else { peak } / (pool[0] * pool[1]) as f32;

        let (half, bins) = (self.spectrum.lower_half(signal, spare), bins.as_chunks_mut().0);
        let mut unfilled = &mut *bins;
        for circle in &self.circles {
            circle.pick_bins(half, unfilled.split_off_mut(..circle.bins.len()).expect("they were counted"));
        }
        output.fill(0.0);
        let mut unread = &*bins;
        for circle in &self.circles {
            let bins = unread.split_off(..circle.bins.len()).expect("they were counted");
            self.isa.dispatch(Run { cwt: self, circle, bins, scale, output, scratch });
        }
    }
}

impl Circle {
    /// Prepares `batches` of filters, each with the row of its first, on a circle of `columns`.
    fn new<'a>(
        isa: Isa,
        shape: CwtShape,
        window: usize,
        columns: usize,
        batches: impl Iterator<Item = (usize, &'a [Filter<'a>])>,
    ) -> Self {
        let fft = Fft::new(columns * shape.hop);
        let buffer = &mut AlignedFloats::zeroed(2 * fft.buffer_len * isa.lanes());
        let inverses: Vec<_> = (0..=LONGEST_STEP.ilog2())
            .map(|halvings| Inverse::new(columns, 1 << halvings, [shape.width(window), shape.pool[1]], isa.lanes()))
            .collect();
        let batches: Vec<_> = batches
            .map(|(first_row, filters)| {
                let (mut filters, levels) = isa.dispatch(Pack { filters, window, fft: &fft, buffer });
                // Moving a band to zero hertz only turns its coefficients, which none but the real part shows.
                let (Range { start, end }, is_real) = (filters.bins.clone(), shape.measure == Measure::Real);
                let centre = if is_real { 0 } else { start.midpoint(end) };
                let is_exact = |inverse: &Inverse| {
                    let interpolator = inverse.knots.as_ref().map(|knots| &knots.0);
                    interpolator.is_none_or(|by| filters.tolerates(&levels, |bin| by.leak(bin.abs_diff(centre))))
                };
                let inverse = inverses.iter().take_while(|inverse| is_exact(inverse)).count() - 1;
                if let Some((interpolator, _)) = &inverses[inverse].knots {
                    filters.amplify(|bin| interpolator.correction(bin.abs_diff(centre)));
                }
                let first_input = (start - centre).rem_euclid(inverses[inverse].fft.len() as isize) as usize;
                Batch { first_row, filters, inverse, first_input }
            })
            .collect();
        let ends = || batches.iter().flat_map(|batch| [batch.filters.bins.start, batch.filters.bins.end]);
        let bins = ends().min().unwrap_or(0)..ends().max().unwrap_or(0);
        Self { samples: fft.len(), bins, inverses, batches }
    }

    /// Takes its own `bins` from the lower `half` of the longest circle's spectrum, which the rest mirrors.
    fn pick_bins(&self, half: &[[f32; 2]], mut bins: &mut [[f32; 2]]) {
        let (middle, stride) = (self.samples / 2, (half.len() - 1) * 2 / self.samples);
        let mut bin = self.bins.start.rem_euclid(self.samples as isize) as usize;
        while !bins.is_empty() {
            let run = bins.split_off_mut(..bins.len().min(middle - bin % middle)).expect("it is no longer");
            if bin < middle {
                run.iter_mut().zip(half[bin * stride..].iter().step_by(stride)).for_each(|(own, bin)| *own = *bin);
            } else {
                let mirrored = half[..=(self.samples - bin) * stride].iter().rev().step_by(stride);
                run.iter_mut().zip(mirrored).for_each(|(own, &[re, im])| *own = [re, -im]);
            }
            bin = (bin + run.len()) % self.samples;
        }
    }
}

impl Inverse {
    /// Transforms every `step`-th column on a `circle`, for `width` outputs of `pool` columns each.
    fn new(circle: usize, step: usize, [width, pool]: [usize; 2], lanes: usize) -> Self {
        let (fft, len, wanted) = (Fft::new(circle / step), circle / step, width * pool);
        // A forward transform read backwards is the inverse.
        let place = |point: usize, lead: usize| fft.outputs[(len + lead - point % len) % len];
        let knots = (step > 1).then(|| {
            let interpolator = Interpolator::new(circle, step);
            let places = (0..interpolator.knots(wanted)).map(|knot| place(knot, Interpolator::LEAD)).collect();
            (interpolator, places)
        });
        // Each lane's worth of outputs is pooled together. Those past the width repeat the last, and are dropped.
        let columns = (0..width.next_multiple_of(lanes) * pool).map(|index| {
            let column = (index / lanes / pool * lanes + index % lanes).min(width - 1) * pool + index / lanes % pool;
            if step > 1 { column as u32 } else { place(column, 0) }
        });
        let (columns, points) = (columns.collect(), fft.buffer_len.max(wanted.next_multiple_of(step)));
        Self { inputs: fft.inputs.repeat(2), fft, knots, columns, points }
    }
}

struct Run<'a> {
    cwt: &'a Cwt,
    circle: &'a Circle,
    bins: &'a [[f32; 2]],
    scale: f32,
    output: &'a mut [f32],
    scratch: &'a mut [f32],
}

impl Kernel for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { cwt, circle, bins, scale, output, scratch } = self;
        for Batch { first_row, filters, inverse, first_input } in &circle.batches {
            let inverse = &circle.inverses[*inverse];
            let (bins, places) =
                (&bins[filters.bins.start.abs_diff(circle.bins.start)..], &inverse.inputs[*first_input..]);
            let points = &mut as_complex(simd, scratch)[..inverse.points];
            // SAFETY: the transform's places lie within its points.
            unsafe { filters.fold(simd, bins, &places[..inverse.fft.len()], points) };
            inverse.fft.run(simd, scratch);
            let (points, spare) = as_complex(simd, scratch).split_at_mut(inverse.points);
            if let Some((interpolator, places)) = &inverse.knots {
                let knots = &mut spare[..places.len()];
                knots.iter_mut().zip(places).for_each(|(knot, &place)| *knot = points[place as usize]);
                interpolator.run(simd, knots, points);
            }
            let pooling = Pooling { cwt, inverse, points, row_starts: &cwt.row_starts[*first_row..], scale };
            match cwt.shape.measure {
                Measure::Magnitude => pooling.run::<S, { Measure::Magnitude as u8 }>(simd, output),
                Measure::Power => pooling.run::<S, { Measure::Power as u8 }>(simd, output),
                Measure::Real => pooling.run::<S, { Measure::Real as u8 }>(simd, output),
            }
        }
    }
}

/// From one batch's coefficients to its rows of the output.
struct Pooling<'a, V> {
    cwt: &'a Cwt,
    inverse: &'a Inverse,
    points: &'a [Complex<V>],
    row_starts: &'a [usize],
    scale: f32,
}

impl<V: Vector> Pooling<'_, V> {
    #[inline(always)]
    fn run<S: Simd<Vector = V>, const MEASURE: u8>(&self, simd: S, output: &mut [f32]) {
        let (width, [rows, columns]) = (self.cwt.width, self.cwt.shape.pool);
        assert!(self.points.len() >= self.inverse.points);
        let mut unpooled = &self.inverse.columns[..];
        for column in (0..width).step_by(S::LANES) {
            let mut square = zeros(simd);
            for places in unpooled.split_off(..columns * S::LANES).unwrap_or_default().chunks_exact(S::LANES) {
                for (sum, &place) in square.iter_mut().zip(places) {
                    // SAFETY: an inverse leaves its columns among its points.
                    let Complex { re, im } = unsafe { *self.points.get_unchecked(place as usize) };
                    *sum = match MEASURE {
                        _ if MEASURE == Measure::Magnitude as u8 => sum.add_hypot(re, im),
                        _ if MEASURE == Measure::Power as u8 => re.mul_add(re, im.mul_add(im, *sum)),
                        _ => *sum + re,
                    };
                }
            }
            V::transpose(&mut square);
            let count = S::LANES.min(width - column);
            for (lane, &[a, b, c, d]) in (0..S::LANES).step_by(4).zip(square.as_chunks().0) {
                if rows.is_multiple_of(4) {
                    self.add(simd, (a + b) + (c + d), lane, &mut output[column..], count);
                } else {
                    for (next, row) in [a, b, c, d].into_iter().enumerate() {
                        self.add(simd, row, lane + next, &mut output[column..], count);
                    }
                }
            }
        }
    }

    /// Adds `count` of `sums` to the row of the filter in `lane`, if there is one.
    #[inline(always)]
    fn add<S: Simd<Vector = V>>(&self, simd: S, sums: V, lane: usize, output: &mut [f32], count: usize) {
        if let Some(&start) = self.row_starts.get(lane) {
            let means = &mut output[start..][..count];
            sums.mul_add(simd.splat(self.scale), simd.load_or(means, 0.0)).store(means);
        }
    }
}
