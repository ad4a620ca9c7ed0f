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
    let single = SINGLE.into_iter().flat_map(|len| [our_single(isa, len), rustfft_single(isa, len)]);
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

/// One signal costs `Fft` a whole vector of them.
fn our_single(isa: Isa, len: usize) -> Contender {
    let fft = Fft::new(len);
    let mut buffer = AlignedFloats::zeroed(2 * fft.buffer_len * isa.lanes());
    contender(format!("single/{len}/corehum"), move || fft.transform(isa, black_box(&mut buffer)))
}

/// rustfft, with the copies that `Spectrum` makes on the way in and out.
fn rustfft_single(isa: Isa, len: usize) -> Contender {
    let spectrum = Spectrum::new(isa, len);
    let [signal, mut re, mut im, mut scratch] = [len, len, len, spectrum.scratch_len()].map(AlignedFloats::zeroed);
    contender(format!("single/{len}/rustfft"), move || {
        spectrum.run(black_box(&signal), 1.0, black_box([&mut re, &mut im]), &mut scratch);
    })
}
