//! The spectrum of one long signal, computed in all lanes.
//!
//! Lane p takes every `LANES`-th sample from p on, which is how the samples already lie in memory. After one FFT of
//! those, a twiddle factor and a transposition, an FFT of `LANES` points finishes `LANES` bins at a time.

use super::complex::{Complex, as_complex, root_of_unity};
use super::fft::Fft;
use super::square::zeros;
use crate::simd::{Kernel, Simd, Vector};
use crate::{ALIGNMENT, AlignedFloats, Isa};

/// The discrete Fourier transform of real signals of one length.
pub struct Spectrum {
    isa: Isa,
    along: Fft,
    across: Fft,
    /// A complex vector for each bin of `along`.
    twiddles: AlignedFloats,
}

impl Spectrum {
    /// For `len` samples, a multiple of [`ALIGNMENT`].
    pub fn new(isa: Isa, len: usize) -> Self {
        assert!(len > 0 && len.is_multiple_of(ALIGNMENT));
        let lanes = isa.lanes();
        let mut twiddles = AlignedFloats::zeroed(2 * len);
        for (bin, vectors) in twiddles.chunks_exact_mut(2 * lanes).enumerate() {
            for lane in 0..lanes {
                [vectors[lane], vectors[lanes + lane]] = root_of_unity(bin * lane, len);
            }
        }
        Self { isa, along: Fft::new(len / lanes), across: Fft::new(lanes), twiddles }
    }

    /// Floats of scratch that a run needs, starting on a cache line.
    pub fn scratch_len(&self) -> usize {
        2 * (self.along.buffer_len + self.across.buffer_len) * self.across.len()
    }

    /// Writes the real and imaginary parts of the spectrum of `gain · signal`.
    pub fn run(&self, signal: &[f32], gain: f32, parts: [&mut [f32]; 2], scratch: &mut [f32]) {
        self.isa.dispatch(Run { spectrum: self, signal, gain, parts, scratch });
    }
}

struct Run<'a> {
    spectrum: &'a Spectrum,
    signal: &'a [f32],
    gain: f32,
    parts: [&'a mut [f32]; 2],
    scratch: &'a mut [f32],
}

impl Kernel for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { spectrum, signal, gain, parts: [re, im], scratch } = self;
        let (across, along) = scratch.split_at_mut(2 * spectrum.across.buffer_len * S::LANES);
        let points = as_complex(simd, along);
        for (&place, samples) in spectrum.along.inputs.iter().zip(signal.chunks_exact(S::LANES)) {
            points[place as usize] = Complex { re: simd.load(samples) * simd.splat(gain), im: simd.splat(0.0) };
        }
        spectrum.along.run(simd, along);
        let bins = spectrum.along.outputs.chunks(S::LANES).zip(spectrum.twiddles.chunks(2 * S::LANES * S::LANES));
        for (index, (places, twiddles)) in bins.enumerate() {
            let (points, mut reals, mut imaginaries) = (as_complex(simd, along), zeros(simd), zeros(simd));
            for (row, (&place, twiddle)) in places.iter().zip(twiddles.chunks_exact(2 * S::LANES)).enumerate() {
                let twiddle = Complex { re: simd.load(twiddle), im: simd.load(&twiddle[S::LANES..]) };
                Complex { re: reals[row], im: imaginaries[row] } = points[place as usize].times(twiddle);
            }
            S::Vector::transpose(&mut reals);
            S::Vector::transpose(&mut imaginaries);
            let points = as_complex(simd, across);
            for (row, &place) in spectrum.across.inputs[..S::LANES].iter().enumerate() {
                points[place as usize] = Complex { re: reals[row], im: imaginaries[row] };
            }
            spectrum.across.run(simd, across);
            let points = as_complex(simd, across);
            for (row, &place) in spectrum.across.outputs.iter().enumerate() {
                let first = row * spectrum.along.len() + index * S::LANES;
                points[place as usize].re.store(&mut re[first..][..places.len()]);
                points[place as usize].im.store(&mut im[first..][..places.len()]);
            }
        }
    }
}
