//! Filters as spectra, one in each lane, cut down to the band in which they matter.

use std::borrow::Cow;
use std::ops::Range;

use super::Wavelet;
use super::complex::{Complex, as_complex};
use super::fft::Fft;
use crate::simd::{Kernel, Simd, Vector};
use crate::{ALIGNMENT, AlignedFloats};

/// A filter's spectrum is dropped where it is below this share of its peak.
const CUTOFF: f32 = 1e-5;

/// A filter whose output at sample b is the sum over its lags of their tap times `x[b + lag]`.
#[derive(Clone, Debug)]
pub struct Filter<'a> {
    /// Where it has taps.
    pub lags: Range<i32>,
    /// What they are.
    pub taps: Taps<'a>,
}

/// The taps of a [`Filter`].
#[derive(Clone, Copy, Debug)]
pub enum Taps<'a> {
    /// A real and an imaginary part for each lag.
    Listed(&'a [[f32; 2]]),
    /// Those of a wavelet at this scale.
    Scaled(&'a Wavelet, f64),
}

/// How far the furthest of a filter's `lags` is from its output.
pub fn reach(lags: &Range<i32>) -> usize {
    (-i64::from(lags.start)).max(i64::from(lags.end) - 1).max(0) as usize
}

impl Filter<'_> {
    fn values(&self) -> Cow<'_, [[f32; 2]]> {
        match self.taps {
            Taps::Listed(taps) => taps.into(),
            Taps::Scaled(wavelet, scale) => {
                let half = wavelet.half_taps(scale, reach(&self.lags));
                let tap = |lag: i32| {
                    let [re, im] = half[lag.unsigned_abs() as usize];
                    [re, if lag < 0 { -im } else { im }]
                };
                self.lags.clone().map(tap).collect()
            }
        }
    }

    /// Writes the taps, reversed and divided by the inverse transform's length, to the first lane of `fft`'s inputs.
    #[inline(never)]
    fn place(&self, fft: &Fft, lanes: usize, buffer: &mut [f32]) {
        let start = (-i64::from(self.lags.start)).rem_euclid(fft.len() as i64) as usize;
        let places = fft.inputs[..=start].iter().rev().chain(fft.inputs.iter().rev());
        for (tap, &place) in self.values().iter().zip(places) {
            let at = 2 * lanes * place as usize;
            [buffer[at], buffer[at + lanes]] = tap.map(|part| part / fft.len() as f32);
        }
    }
}

/// The spectra of one vector's worth of filters.
pub(super) struct PackedFilters {
    /// The first bin. The band may wrap around the end of the spectrum.
    first: usize,
    bins: usize,
    /// Whether the imaginary parts are negligible, as for any wavelet that is symmetric about its centre.
    real: bool,
    /// One vector for each bin, or two unless `real`.
    gains: AlignedFloats,
}

/// Makes a [`PackedFilters`] of up to `LANES` filters, for a circular convolution of `fft`'s length.
pub(super) struct Pack<'a> {
    pub filters: &'a [Filter<'a>],
    pub fft: &'a Fft,
    pub buffer: &'a mut [f32],
}

impl Kernel for Pack<'_> {
    type Output = PackedFilters;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> PackedFilters {
        let Self { filters, fft, buffer } = self;
        let len = fft.len();
        buffer.fill(0.0);
        for (lane, filter) in filters.iter().enumerate() {
            filter.place(fft, S::LANES, &mut buffer[lane..]);
        }
        fft.run(simd, buffer);

        let points = &as_complex(simd, buffer)[..len];
        let (mut peak, mut imaginary_peak) = (simd.splat(0.0), simd.splat(0.0));
        for point in points {
            (peak, imaginary_peak) = (point.power().max(peak), (point.im * point.im).max(imaginary_peak));
        }
        let threshold = peak * simd.splat(CUTOFF * CUTOFF);
        let real = (imaginary_peak - threshold).max(simd.splat(0.0)).sum() == 0.0;
        let mut thresholds = [0.0; ALIGNMENT];
        threshold.store(&mut thresholds);

        // Each filter is cut on its own, so that its neighbours, and with them the vector width, change nothing.
        let mut used = Vec::new();
        for (bin, &place) in fft.outputs.iter().enumerate() {
            let (re, im) = buffer[2 * S::LANES * place as usize..][..2 * S::LANES].split_at_mut(S::LANES);
            let mut any = false;
            for ((re, im), threshold) in re.iter_mut().zip(im).zip(thresholds) {
                let negligible = *re * *re + *im * *im <= threshold;
                (*re, *im, any) = if negligible { (0.0, 0.0, any) } else { (*re, *im, true) };
            }
            if any {
                used.push(bin);
            }
        }
        let (first, bins) = shortest_arc(&used, len);
        let width = if real { S::LANES } else { 2 * S::LANES };
        let mut gains = AlignedFloats::zeroed(bins * width);
        for (gain, &place) in gains.chunks_exact_mut(width).zip(fft.outputs[first..].iter().chain(&fft.outputs)) {
            gain.copy_from_slice(&buffer[2 * S::LANES * place as usize..][..width]);
        }
        PackedFilters { first, bins, real, gains }
    }
}

/// The start and length of the shortest run that covers the sorted `bins` on a circle of `len`.
fn shortest_arc(bins: &[usize], len: usize) -> (usize, usize) {
    let neighbours = bins.iter().zip(bins.iter().cycle().skip(1));
    let arcs = neighbours.map(|(&last, &first)| (first, (last + len - first) % len + 1));
    arcs.min_by_key(|&(_, count)| count).unwrap_or_default()
}

impl PackedFilters {
    /// Multiplies the band into a spectrum, and folds the product onto the shorter circle of `places` in `points`.
    /// Transforming that gives every few outputs of the filters, at a cost that falls with the hop.
    #[inline(always)]
    pub fn fold<S: Simd>(&self, simd: S, spectrum: [&[f32]; 2], places: &[u32], points: &mut [Complex<S::Vector>]) {
        let (len, circle) = (spectrum[0].len(), places.len());
        let mut done = 0;
        while done < self.bins.max(circle) {
            let bin = (self.first + done) % len;
            let stop = if done < self.bins.min(circle) { self.bins.min(circle) } else { self.bins.max(circle) };
            let places = &places[bin % circle..];
            let places = &places[..places.len().min(stop - done)];
            let spectrum = [&spectrum[0][bin..], &spectrum[1][bin..]];
            match (done < self.bins, done < circle, self.real) {
                (true, true, true) => self.multiply::<S, false, true>(simd, done, spectrum, places, points),
                (true, true, false) => self.multiply::<S, false, false>(simd, done, spectrum, places, points),
                (true, false, true) => self.multiply::<S, true, true>(simd, done, spectrum, places, points),
                (true, false, false) => self.multiply::<S, true, false>(simd, done, spectrum, places, points),
                (false, ..) => {
                    for &place in places {
                        points[place as usize] = Complex::zero(simd);
                    }
                }
            }
            done += places.len();
        }
    }

    #[inline(always)]
    fn multiply<S: Simd, const ADD: bool, const REAL: bool>(
        &self,
        simd: S,
        done: usize,
        [re, im]: [&[f32]; 2],
        places: &[u32],
        points: &mut [Complex<S::Vector>],
    ) {
        let width = if REAL { S::LANES } else { 2 * S::LANES };
        let gains = self.gains[done * width..].chunks_exact(width);
        for (((&place, &re), &im), gain) in places.iter().zip(re).zip(im).zip(gains) {
            let (point, bin, real) = (&mut points[place as usize], Complex::splat(simd, &[re, im]), simd.load(gain));
            *point = if ADD { point.plus_scaled(bin, real) } else { bin.scaled(real) };
            if !REAL {
                let imaginary = simd.load(&gain[S::LANES..]);
                *point =
                    Complex { re: imaginary.neg_mul_add(bin.im, point.re), im: imaginary.mul_add(bin.re, point.im) };
            }
        }
    }
}
