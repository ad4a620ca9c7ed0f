//! Filters as spectra, one in each lane, cut down to the band in which they matter.

use std::ops::Range;

use super::Wavelet;
use super::complex::{Complex, as_complex};
use super::fft::Fft;
use crate::simd::{Kernel, Simd, Vector};
use crate::{ALIGNMENT, AlignedFloats};

/// A filter's spectrum is dropped where it is below this share of its peak.
const CUTOFF: f32 = 1e-5;
/// The complementary error function falls from two to zero, to within the cutoff, between minus this and this.
const FADE: f64 = 3.0;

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
    /// Adds the taps, reversed and divided by the inverse transform's length, to the first lane of `fft`'s inputs.
    #[inline(never)]
    fn place(&self, window: usize, fft: &Fft, lanes: usize, buffer: &mut [f32]) {
        let mut add = |first_lag: i64, taps: &mut dyn Iterator<Item = [f32; 2]>| {
            let start = (-first_lag).rem_euclid(fft.len() as i64) as usize;
            for ([re, im], &place) in taps.zip(fft.inputs[..=start].iter().rev().chain(fft.inputs.iter().rev().cycle()))
            {
                let at = 2 * lanes * place as usize;
                buffer[at] += re / fft.len() as f32;
                buffer[at + lanes] += im / fft.len() as f32;
            }
        };
        let (wavelet, scale) = match self.taps {
            Taps::Listed(taps) => return add(self.lags.start.into(), &mut taps.iter().copied()),
            Taps::Scaled(wavelet, scale) => (wavelet, scale),
        };
        // A wavelet that is cut off at the window's length has a wide spectrum. Taps past that length meet no sample
        // until they wrap round, so they are free to fade out instead, which keeps the band narrow.
        let free = if self.lags.len() == 2 * window - 1 { fft.len() - self.lags.len() } else { 0 };
        let mut half = wavelet.half_taps(scale, reach(&self.lags) + free);
        for (index, tap) in half.iter_mut().rev().take(free).enumerate() {
            let share = libm::erfc(FADE * (1.0 - (2 * index + 1) as f64 / free as f64)) / 2.0;
            *tap = tap.map(|part| part * share as f32);
        }
        let lags = i64::from(self.lags.start) - free as i64..i64::from(self.lags.end) + free as i64;
        let tap = |lag: i64| {
            let [re, im] = half[lag.unsigned_abs() as usize];
            [re, if lag < 0 { -im } else { im }]
        };
        add(lags.start, &mut lags.map(tap));
    }
}

/// The spectra of one vector's worth of filters.
pub(super) struct PackedFilters {
    /// The band. Bins below zero are those at the end of the spectrum.
    pub bins: Range<isize>,
    /// Whether the imaginary parts are negligible, as for any wavelet that is symmetric about its centre.
    real: bool,
    /// One vector for each bin, or two unless `real`.
    gains: AlignedFloats,
}

/// Makes a [`PackedFilters`] of up to `LANES` filters, for a circular convolution of `fft`'s length.
///
/// It also gives each bin's *level*: the largest share of its own peak that any filter has there.
pub(super) struct Pack<'a> {
    pub filters: &'a [Filter<'a>],
    pub window: usize,
    pub fft: &'a Fft,
    pub buffer: &'a mut [f32],
}

impl Kernel for Pack<'_> {
    type Output = (PackedFilters, Vec<f32>);

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Self::Output {
        let Self { filters, window, fft, buffer } = self;
        let len = fft.len();
        buffer.fill(0.0);
        for (lane, filter) in filters.iter().enumerate() {
            filter.place(window, fft, S::LANES, &mut buffer[lane..]);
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

        // Each filter is cut on its own, so that its neighbours, and with them the vector width, do not move its edges.
        let (mut used, mut levels) = (Vec::new(), vec![0.0; len]);
        for (bin, &place) in fft.outputs.iter().enumerate() {
            let (re, im) = buffer[2 * S::LANES * place as usize..][..2 * S::LANES].split_at_mut(S::LANES);
            let mut any = false;
            for ((re, im), threshold) in re.iter_mut().zip(&mut *im).zip(thresholds) {
                let negligible = *re * *re + *im * *im <= threshold;
                (*re, *im, any) = if negligible { (0.0, 0.0, any) } else { (*re, *im, true) };
            }
            if any {
                let powers = re.iter().zip(im).zip(thresholds).map(|((re, im), least)| (re * re + *im * *im) / least);
                levels[bin] = CUTOFF * powers.fold(0.0, f32::max).sqrt();
                used.push(bin);
            }
        }
        let (first, bins) = shortest_arc(&used, len);
        levels.rotate_left(first);
        let width = if real { S::LANES } else { 2 * S::LANES };
        let mut gains = AlignedFloats::zeroed(bins * width);
        for (gain, &place) in gains.chunks_exact_mut(width).zip(fft.outputs[first..].iter().chain(&fft.outputs)) {
            gain.copy_from_slice(&buffer[2 * S::LANES * place as usize..][..width]);
        }
        let start = first as isize - if first + bins / 2 > len * 3 / 4 { len as isize } else { 0 };
        (PackedFilters { bins: start..start + bins as isize, real, gains }, levels)
    }
}

/// The start and length of the shortest run that covers the sorted `bins` on a circle of `len`.
fn shortest_arc(bins: &[usize], len: usize) -> (usize, usize) {
    let neighbours = bins.iter().zip(bins.iter().cycle().skip(1));
    let arcs = neighbours.map(|(&last, &first)| (first, (last + len - first) % len + 1));
    arcs.min_by_key(|&(_, count)| count).unwrap_or_default()
}

impl PackedFilters {
    /// Whether a relative `error` in each bin is lost in the cutoff, at the bins' `levels`.
    pub fn tolerates(&self, levels: &[f32], error: impl Fn(isize) -> f32) -> bool {
        self.bins.clone().zip(levels).all(|(bin, level)| level * error(bin) <= CUTOFF)
    }

    /// Multiplies the gains at each bin by its `factor`.
    pub fn amplify(&mut self, factor: impl Fn(isize) -> f32) {
        let width = (self.gains.len() / self.bins.len().max(1)).max(1);
        for (bin, gains) in self.bins.clone().zip(self.gains.chunks_mut(width)) {
            let factor = factor(bin);
            gains.iter_mut().for_each(|gain| *gain *= factor);
        }
    }

    /// Multiplies the band into a `spectrum` that starts with it, and folds the product onto the shorter circle of
    /// `places` in `points`. Transforming that gives every few outputs, at a cost that falls with the hop.
    ///
    /// # Safety
    /// Every place must lie within `points`.
    #[inline(always)]
    pub unsafe fn fold<S: Simd>(
        &self,
        simd: S,
        spectrum: &[[f32; 2]],
        places: &[u32],
        points: &mut [Complex<S::Vector>],
    ) {
        let spectrum = &spectrum[..self.bins.len()];
        // SAFETY: passed on from the caller.
        unsafe {
            let mut done = 0;
            while done < spectrum.len() {
                match (done > 0, self.real) {
                    (false, true) => self.multiply::<S, false, true>(simd, done, spectrum, places, points),
                    (false, false) => self.multiply::<S, false, false>(simd, done, spectrum, places, points),
                    (true, true) => self.multiply::<S, true, true>(simd, done, spectrum, places, points),
                    (true, false) => self.multiply::<S, true, false>(simd, done, spectrum, places, points),
                }
                done += places.len();
            }
            for &place in places.get(spectrum.len()..).unwrap_or_default() {
                *points.get_unchecked_mut(place as usize) = Complex::zero(simd);
            }
        }
    }

    /// One turn of the circle, from `done` bins into the band.
    #[inline(always)]
    unsafe fn multiply<S: Simd, const ADD: bool, const REAL: bool>(
        &self,
        simd: S,
        done: usize,
        spectrum: &[[f32; 2]],
        places: &[u32],
        points: &mut [Complex<S::Vector>],
    ) {
        let width = if REAL { S::LANES } else { 2 * S::LANES };
        let gains = self.gains[done * width..].chunks_exact(width);
        for ((&place, bin), gain) in places.iter().zip(&spectrum[done..]).zip(gains) {
            // SAFETY: passed on from the caller of `fold`.
            let point = unsafe { points.get_unchecked_mut(place as usize) };
            let (bin, real) = (Complex::splat(simd, bin), simd.load(gain));
            *point = if ADD { point.plus_scaled(bin, real) } else { bin.scaled(real) };
            if !REAL {
                let imaginary = simd.load(&gain[S::LANES..]);
                *point =
                    Complex { re: imaginary.neg_mul_add(bin.im, point.re), im: imaginary.mul_add(bin.re, point.im) };
            }
        }
    }
}
