//! The same transforms, by corehum and by rustfft.

use std::hint::black_box;

use corehum_kernels::signal::{Fft, Spectrum};
use corehum_kernels::{ALIGNMENT, AlignedFloats, Isa};
use rustfft::FftPlanner;
use rustfft::num_complex::Complex32;

/// A batch fills the widest vector, so that it is the same work on every kernel set.
const BATCH: usize = ALIGNMENT;
/// Complex points in a batched transform: the STFT's packed frames of 512 and 1,024, and CWT-CNN's inverses.
const BATCHED: [usize; 4] = [256, 320, 384, 512];
/// Real samples in a single transform: CWT-CNN's spectra, and the meter's frames at 8 and 16 kHz.
const SINGLE: [usize; 5] = [1_600, 1_920, 2_560, 2_048, 4_096];

/// One library's way to do one job.
pub struct Contender {
    /// Such as `batch/256/rustfft`.
    pub name: String,
    pub run: Box<dyn FnMut()>,
}

pub fn all(isa: Isa) -> Vec<Contender> {
    let batched = BATCHED.into_iter().flat_map(|len| [our_batch(isa, len), rustfft_batch(len)]);
    let single = SINGLE.into_iter().flat_map(|len| [our_single(isa, len), rustfft_single(len), realfft_single(len)]);
    batched.chain(single).collect()
}

fn contender(name: String, run: impl FnMut() + 'static) -> Contender {
    Contender { name, run: Box::new(run) }
}

// Every input is zeros. No transform's time depends on its data, and zeros stay finite however often they are
// transformed in place.

fn our_batch(isa: Isa, len: usize) -> Contender {
    let fft = Fft::new(len);
    let mut buffer = AlignedFloats::zeroed(2 * fft.buffer_len * isa.lanes());
    contender(format!("batch/{len}/corehum"), move || {
        (0..BATCH / isa.lanes()).for_each(|_| fft.transform(isa, black_box(&mut buffer)));
    })
}

fn rustfft_batch(len: usize) -> Contender {
    let fft = FftPlanner::new().plan_fft_forward(len);
    let mut buffer = vec![Complex32::ZERO; len];
    let mut scratch = vec![Complex32::ZERO; fft.get_inplace_scratch_len()];
    contender(format!("batch/{len}/rustfft"), move || {
        (0..BATCH).for_each(|_| fft.process_with_scratch(black_box(&mut buffer), &mut scratch));
    })
}

// A single transform takes a real signal, and must give all its bins in order, with their two parts apart.

fn our_single(isa: Isa, len: usize) -> Contender {
    let spectrum = Spectrum::new(isa, len);
    let [signal, mut re, mut im, mut scratch] = [len, len, len, spectrum.scratch_len()].map(AlignedFloats::zeroed);
    contender(format!("single/{len}/corehum"), move || {
        spectrum.run(black_box(&signal), 1.0, black_box([&mut re, &mut im]), &mut scratch);
    })
}

fn rustfft_single(len: usize) -> Contender {
    let fft = FftPlanner::new().plan_fft_forward(len);
    let [signal, mut re, mut im] = [len; 3].map(AlignedFloats::zeroed);
    let [mut bins, mut scratch] = [len, fft.get_inplace_scratch_len()].map(|len| vec![Complex32::ZERO; len]);
    contender(format!("single/{len}/rustfft"), move || {
        bins.iter_mut().zip(black_box(&*signal)).for_each(|(bin, sample)| *bin = sample.into());
        fft.process_with_scratch(&mut bins, &mut scratch);
        split(&bins, black_box(&mut re), black_box(&mut im));
    })
}

/// rustfft at half the length. It gives only the lower half of the bins, which is all that the meter needs.
fn realfft_single(len: usize) -> Contender {
    let fft = realfft::RealFftPlanner::<f32>::new().plan_fft_forward(len);
    let [mut signal, mut re, mut im] = [len; 3].map(AlignedFloats::zeroed);
    let (mut bins, mut scratch) = (fft.make_output_vec(), fft.make_scratch_vec());
    contender(format!("single/{len}/realfft"), move || {
        fft.process_with_scratch(black_box(&mut signal), &mut bins, &mut scratch).unwrap();
        split(&bins, black_box(&mut re), black_box(&mut im));
    })
}

fn split(bins: &[Complex32], re: &mut [f32], im: &mut [f32]) {
    bins.iter().zip(re).zip(im).for_each(|((bin, re), im)| (*re, *im) = (bin.re, bin.im));
}
