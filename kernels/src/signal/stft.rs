//! The short-time Fourier transform, with one frame in each lane.

use std::ops::Range;

use super::complex::{Complex, as_complex, as_vectors, root_of_unity};
use super::fft::Fft;
use super::square::{Unchanged, read_rows, scatter};
use super::waveform::Waveform;
use super::{BandMatrix, Conditioning, Extension, Logarithm};
use crate::simd::{Kernel, Simd, Vector};
use crate::{ALIGNMENT, AlignedFloats, Isa};

/// Where the frames lie, and how they are transformed.
#[derive(Clone, Copy, Debug)]
pub struct Framing {
    /// How many frames there are.
    pub frames: usize,
    /// The sample at which the first one starts.
    pub start: i32,
    /// Samples from one frame to the next.
    pub hop: usize,
    /// What frames see beyond the window.
    pub extension: Extension,
    /// The length to which zeros extend each frame.
    pub fft: usize,
    /// Whether bins hold the magnitude rather than its square.
    pub magnitude: bool,
}

impl Framing {
    /// Bins from zero to the Nyquist frequency.
    pub fn bins(&self) -> usize {
        self.fft / 2 + 1
    }

    /// Roughly the arithmetic operations for one window, before any readout.
    pub fn work(&self) -> u64 {
        let frame = Fft::work(self.points()).saturating_add(4 * (self.fft + self.hop) as u64);
        frame.saturating_mul(self.frames.next_multiple_of(ALIGNMENT) as u64)
    }

    /// An even length packs two samples into each complex point.
    fn packed(&self) -> bool {
        self.fft.is_multiple_of(2)
    }

    fn points(&self) -> usize {
        if self.packed() { self.fft / 2 } else { self.fft }
    }
}

/// The columns that a [`Readout`] takes from a spectrum.
pub enum Selection {
    /// These bins.
    Bins(Range<usize>),
    /// Weighted sums of bins.
    Bands(BandMatrix),
}

/// One result of an [`Stft`], with a row for each frame.
pub struct Readout {
    /// Its columns.
    pub selection: Selection,
    /// Its scale, unless that is linear.
    pub logarithm: Option<Logarithm>,
}

impl Readout {
    /// Values in a row.
    pub fn width(&self) -> usize {
        match &self.selection {
            Selection::Bins(bins) => bins.len(),
            Selection::Bands(bands) => bands.outputs(),
        }
    }
}

/// A short-time Fourier transform whose spectra never leave the cache: each batch of frames is read out at once.
pub struct Stft {
    isa: Isa,
    framing: Framing,
    readouts: Vec<Readout>,
    /// Padded with zeros to whole vectors.
    taper: AlignedFloats,
    fft: Fft,
    /// The FFT's inputs, followed by a spare place for whatever a last whole vector holds beyond them.
    places: Vec<u32>,
    pairs: Vec<BinPair>,
}

/// What turns two bins of a packed transform into bin k of the real one and the bin as far from the other end.
struct BinPair {
    places: [u32; 2],
    twiddle: [f32; 2],
}

impl Stft {
    /// Prepares a transform of frames that are multiplied by `taper`, which must fit in the FFT.
    pub fn new(isa: Isa, framing: Framing, taper: &[f32], readouts: Vec<Readout>) -> Self {
        assert!(taper.len() <= framing.fft);
        let (fft, points) = (Fft::new(framing.points()), framing.points());
        let pairs = (0..=points / 2).map(|bin| BinPair {
            places: [fft.outputs[bin], fft.outputs[(points - bin) % points]],
            twiddle: root_of_unity(4 * bin + framing.fft, 4 * framing.fft),
        });
        let pairs = pairs.collect();
        let mut padded = AlignedFloats::zeroed(taper.len().next_multiple_of(isa.lanes()));
        // Unpacking doubles every bin.
        let gain = if framing.packed() { 0.5 } else { 1.0 };
        padded.iter_mut().zip(taper).for_each(|(padded, weight)| *padded = weight * gain);
        let places = [&fft.inputs[..], &vec![points as u32; padded.len().saturating_sub(framing.fft)]].concat();
        Self { isa, framing, readouts, taper: padded, fft, places, pairs }
    }

    /// Floats of scratch that a run needs.
    pub fn scratch_len(&self) -> usize {
        self.points_len() + self.span_len().max((self.framing.bins() + ALIGNMENT) * self.isa.lanes())
    }

    /// Writes every readout of `samples` to `memory`, each at its own of the `offsets`.
    pub fn run(
        &self,
        conditioning: Conditioning,
        samples: &[f32],
        memory: &mut [f32],
        offsets: &[usize],
        scratch: &mut [f32],
    ) {
        let waveform = conditioning.measure(self.isa, samples);
        self.isa.dispatch(Run { stft: self, waveform, memory, offsets, scratch });
    }

    /// Floats for the FFT's points, which later hold the bands.
    fn points_len(&self) -> usize {
        let widest = self.readouts.iter().map(Readout::width).max().unwrap_or(0);
        (2 * self.fft.buffer_len + 2).max(widest + ALIGNMENT) * self.isa.lanes()
    }

    /// Samples under one batch of frames.
    fn span_len(&self) -> usize {
        (self.isa.lanes() - 1) * self.framing.hop + self.taper.len()
    }

    /// Tapers the frames in `span` and moves them to the FFT's inputs.
    #[inline(always)]
    fn load<S: Simd, const PACKED: bool>(&self, simd: S, span: &[f32], points: &mut [Complex<S::Vector>]) {
        let (zero, per_square) = (simd.splat(0.0), if PACKED { S::LANES / 2 } else { S::LANES });
        let (places, padding) = self.places.split_at(self.taper.len() / S::LANES * per_square);
        assert!(span.len() >= self.span_len() && S::LANES == self.isa.lanes() && points.len() > self.fft.len());
        let squares = self.taper.chunks_exact(S::LANES).zip(places.chunks_exact(per_square));
        for (index, (taper, places)) in squares.enumerate() {
            // SAFETY: the span was just checked to hold a whole taper for every lane.
            let mut square = unsafe { read_rows(simd, span.as_ptr().add(index * S::LANES), self.framing.hop) };
            let taper = simd.load(taper);
            for row in &mut square[..S::LANES] {
                *row = *row * taper;
            }
            S::Vector::transpose(&mut square);
            for (point, &place) in places.iter().enumerate() {
                let (re, im) = if PACKED { (square[2 * point], square[2 * point + 1]) } else { (square[point], zero) };
                // SAFETY: no place lies past the spare one, which the points were just checked to have.
                unsafe { *points.get_unchecked_mut(place as usize) = Complex { re, im } };
            }
        }
        for &place in padding {
            points[place as usize] = Complex::zero(simd);
        }
    }

    /// The power in each bin of the real transform.
    #[inline(always)]
    fn unpack<S: Simd>(&self, simd: S, points: &[Complex<S::Vector>], spectrum: &mut [S::Vector]) {
        if !self.framing.packed() {
            for (power, &place) in spectrum.iter_mut().zip(&self.fft.outputs) {
                *power = points[place as usize].power();
            }
            return;
        }
        let last = spectrum.len().strict_sub(1);
        assert!(points.len() >= self.fft.len());
        for (bin, pair) in self.pairs[..=last / 2].iter().enumerate() {
            // SAFETY: the places are the transform's, and neither bin lies past the last.
            unsafe {
                let (a, b) =
                    (points.get_unchecked(pair.places[0] as usize), points.get_unchecked(pair.places[1] as usize));
                let even = Complex { re: a.re + b.re, im: a.im - b.im };
                let odd = Complex { re: a.re - b.re, im: a.im + b.im }.times(Complex::splat(simd, &pair.twiddle));
                *spectrum.get_unchecked_mut(bin) = (even + odd).power();
                *spectrum.get_unchecked_mut(last - bin) = (even - odd).power();
            }
        }
    }
}

struct Run<'a> {
    stft: &'a Stft,
    waveform: Waveform<'a>,
    memory: &'a mut [f32],
    offsets: &'a [usize],
    scratch: &'a mut [f32],
}

impl Kernel for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { stft, waveform, memory, offsets, scratch } = self;
        let framing = &stft.framing;
        // The second part holds the samples before the FFT and the spectrum after it.
        let (points, shared) = scratch.split_at_mut(stft.points_len());
        for frame in (0..framing.frames).step_by(S::LANES) {
            let span = &mut shared[..stft.span_len()];
            waveform.read(framing.start as isize + (frame * framing.hop) as isize, framing.extension, span);
            if framing.packed() {
                stft.load::<S, true>(simd, span, as_complex(simd, points));
            } else {
                stft.load::<S, false>(simd, span, as_complex(simd, points));
            }
            stft.fft.run(simd, points);
            let spectrum = as_vectors(simd, shared);
            stft.unpack(simd, as_complex(simd, points), &mut spectrum[..framing.bins()]);
            if framing.magnitude {
                for bin in &mut spectrum[..framing.bins()] {
                    *bin = bin.sqrt();
                }
            }
            for (readout, offset) in stft.readouts.iter().zip(offsets) {
                let columns = match &readout.selection {
                    Selection::Bins(bins) => &spectrum[bins.start..],
                    Selection::Bands(matrix) => {
                        let bands = as_vectors(simd, points);
                        matrix.multiply(simd, spectrum, bands);
                        bands
                    }
                };
                let width = readout.width();
                let rows = &mut memory[offset + frame * width..];
                let shape = [framing.frames - frame, width];
                match readout.logarithm {
                    // No bin is negative.
                    Some(logarithm)
                        if matches!(readout.selection, Selection::Bins(_)) && logarithm.offset >= logarithm.floor =>
                    {
                        scatter(simd, columns, &logarithm.on::<S, false>(simd), rows, shape);
                    }
                    Some(logarithm) => scatter(simd, columns, &logarithm.on::<S, true>(simd), rows, shape),
                    None => scatter(simd, columns, &Unchanged, rows, shape),
                }
            }
        }
    }
}
