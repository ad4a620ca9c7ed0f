//! The window as the transforms see it: levelled, pre-emphasised and padded.

use crate::Isa;
use crate::simd::{Kernel, Simd, Vector};

/// Keeps the gain finite on silence.
const SILENT_POWER: f64 = 1e-20;
/// Independent sums, which hide the latency of an addition.
const CHAINS: usize = 4;
/// Vectors that are conditioned in one turn of the loop.
const STRIDE: usize = 2;
/// Samples that are summed in single precision before the total moves on in double.
const BLOCK: usize = 1024;

/// How a window's level is removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    /// The samples stay as they are.
    #[default]
    None,
    /// The mean is subtracted.
    Mean,
    /// The mean is subtracted, and the rest is divided by its root mean square.
    Rms,
}

/// What lies beyond the ends of a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    /// Zeros.
    Zeros,
    /// One mirror image, without the end sample itself.
    Reflect,
}

/// What is done to a window before any transform.
#[derive(Clone, Copy, Debug, Default)]
pub struct Conditioning {
    /// Applied first.
    pub level: Level,
    /// How much of the sample before is then subtracted from each sample.
    pub pre_emphasis: f32,
}

impl Conditioning {
    /// Writes the conditioned `samples` to `output`.
    pub fn apply(self, isa: Isa, samples: &[f32], output: &mut [f32]) {
        self.measure(isa, samples).read(0, Extension::Zeros, output);
    }

    pub(super) fn measure(self, isa: Isa, samples: &[f32]) -> Waveform<'_> {
        let mut waveform = Waveform { isa, samples, emphasis: self.pre_emphasis, centre: 0.0, residue: 0.0, gain: 1.0 };
        if self.level != Level::None {
            // A sparse sample lands near the mean, so one pass about it suffers no cancellation from a DC offset.
            let sparse = samples.iter().step_by((samples.len() / 61) | 1);
            let count = sparse.len() as f64;
            waveform.centre = (sparse.map(|&sample| f64::from(sample)).sum::<f64>() / count) as f32;
            let [mean, square] = isa.dispatch(Moments { samples, centre: waveform.centre });
            waveform.residue = mean as f32;
            if self.level == Level::Rms {
                let power = (square - mean * mean).max(0.0) + SILENT_POWER;
                waveform.gain = if square.is_finite() { power.sqrt().recip() as f32 } else { f32::NAN };
            }
        }
        waveform
    }
}

/// A measured window, any part of which can be read in its conditioned form.
pub(super) struct Waveform<'a> {
    isa: Isa,
    samples: &'a [f32],
    emphasis: f32,
    /// The mean is `centre + residue`, which holds more digits than one float.
    centre: f32,
    residue: f32,
    gain: f32,
}

impl Waveform<'_> {
    /// Fills `output` from sample `start` on.
    pub fn read(&self, start: isize, extension: Extension, output: &mut [f32]) {
        let (len, wanted) = (self.samples.len() as isize, output.len() as isize);
        // The vector loop takes whole strides of the samples that have a predecessor.
        let from = (1 - start).clamp(0, wanted) as usize;
        let count = ((len - start).clamp(0, wanted) as usize).saturating_sub(from) & !(STRIDE * self.isa.lanes() - 1);
        if count > 0 {
            let samples = &self.samples[(start + from as isize - 1) as usize..];
            self.isa.dispatch(Interior { waveform: self, samples, output: &mut output[from..from + count] });
        }
        let end = match extension {
            Extension::Zeros => len,
            Extension::Reflect => 2 * len - 1,
        };
        let end = (end - start).clamp(0, wanted) as usize;
        for index in (0..from).chain(from + count..end) {
            let at = start + index as isize;
            let at = if extension == Extension::Reflect { at.abs().min(2 * (len - 1) - at) } else { at };
            output[index] = if (0..len).contains(&at) { self.sample(at as usize) } else { 0.0 };
        }
        output[end..].fill(0.0);
    }

    fn sample(&self, index: usize) -> f32 {
        let levelled = |index: usize| self.samples[index] - self.centre - self.residue;
        (levelled(index) - self.emphasis * index.checked_sub(1).map_or(0.0, levelled)) * self.gain
    }
}

/// `samples` starts one sample before `output`.
struct Interior<'a> {
    waveform: &'a Waveform<'a>,
    samples: &'a [f32],
    output: &'a mut [f32],
}

impl Kernel for Interior<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let &Waveform { emphasis, centre, residue, gain, .. } = self.waveform;
        let shift = simd.splat((emphasis - 1.0) * residue * gain);
        let (emphasis, centre, gain) = (simd.splat(emphasis), simd.splat(centre), simd.splat(gain));
        let samples = &self.samples[..=self.output.len()];
        let pairs = samples.chunks_exact(STRIDE * S::LANES).zip(samples[1..].chunks_exact(STRIDE * S::LANES));
        for (output, (before, now)) in self.output.chunks_exact_mut(STRIDE * S::LANES).zip(pairs) {
            for at in (0..STRIDE).map(|vector| vector * S::LANES) {
                let (before, now) = (simd.load(&before[at..]) - centre, simd.load(&now[at..]) - centre);
                before.neg_mul_add(emphasis, now).mul_add(gain, simd.fresh(&shift)).store(&mut output[at..]);
            }
        }
    }
}

/// The mean and the mean square of the samples' distances from `centre`.
struct Moments<'a> {
    samples: &'a [f32],
    centre: f32,
}

impl Kernel for Moments<'_> {
    type Output = [f64; 2];

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> [f64; 2] {
        let (centre, zero) = (simd.splat(self.centre), simd.splat(0.0));
        let (mut sum, mut square) = (0.0, 0.0);
        for block in self.samples.chunks(BLOCK) {
            let (mut sums, mut squares) = ([zero; CHAINS], [zero; CHAINS]);
            let groups = block.chunks_exact(CHAINS * S::LANES);
            for &sample in groups.remainder() {
                let distance = f64::from(sample - self.centre);
                (sum, square) = (sum + distance, square + distance * distance);
            }
            for group in groups {
                for chain in 0..CHAINS {
                    let distance = simd.load(&group[chain * S::LANES..]) - centre;
                    (sums[chain], squares[chain]) =
                        (sums[chain] + distance, distance.mul_add(distance, squares[chain]));
                }
            }
            sum += f64::from(((sums[0] + sums[1]) + (sums[2] + sums[3])).sum());
            square += f64::from(((squares[0] + squares[1]) + (squares[2] + squares[3])).sum());
        }
        [sum, square].map(|total| total / self.samples.len() as f64)
    }
}
