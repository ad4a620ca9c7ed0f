//! A complex FFT of any length, with one transform in each lane.
//!
//! It works in place and never reorders: callers write and read each point where the tables say. That makes Good's
//! index map free, so the length splits into coprime axes with no twiddle factors between them. Along an axis the
//! passes decimate in frequency.

use super::butterfly::{Constants, butterfly};
use super::complex::{Complex, as_complex, root_of_unity};
use super::rader::Rader;
use crate::simd::{Kernel, Simd};

pub(super) struct Fft {
    passes: Vec<Pass>,
    /// Where each point of the input goes.
    pub inputs: Vec<u32>,
    /// Where each bin of the output is found.
    pub outputs: Vec<u32>,
    /// Complex vectors that a run needs: the points, then room for the transform of a large prime.
    pub buffer_len: usize,
}

struct Pass {
    radix: usize,
    /// The distance between a butterfly's points.
    stride: usize,
    /// Neighbouring butterflies that share their twiddle factors.
    run: usize,
    /// `radix − 1` factors for each run after the first.
    twiddles: Vec<[f32; 2]>,
    /// For a prime that has no butterfly of its own.
    rader: Option<Rader>,
}

impl Fft {
    pub fn new(len: usize) -> Self {
        let (mut passes, mut inputs, mut outputs) = (Vec::new(), vec![0; len], vec![0; len]);
        // The input point that each place holds, over the axes so far.
        let mut points = vec![0];
        let mut run = len;
        for radices in axes(len) {
            let axis: usize = radices.iter().product();
            run /= axis;
            points =
                points.iter().flat_map(|point| (0..axis).map(move |at| (point + at * (len / axis)) % len)).collect();
            let (mut span, mut places) = (axis, vec![0]);
            for radix in radices {
                let runs = span / radix;
                let twiddles = (1..runs).flat_map(|at| (1..radix).map(move |leg| root_of_unity(at * leg, span)));
                let rader = (!has_butterfly(radix)).then(|| Rader::new(radix));
                passes.push(Pass { radix, stride: runs * run, run, twiddles: twiddles.collect(), rader });
                places = (0..radix).flat_map(|leg| places.iter().map(move |place| place + leg * runs * run)).collect();
                span = runs;
            }
            outputs.iter_mut().zip(places.iter().cycle()).for_each(|(output, &place)| *output += place as u32);
        }
        points.iter().enumerate().for_each(|(place, &point)| inputs[point] = place as u32);
        let buffer_len = len + passes.iter().flat_map(|pass| &pass.rader).map(Rader::buffer_len).max().unwrap_or(0);
        Self { passes, inputs, outputs, buffer_len }
    }

    /// The least length from `needed` up that is quick to transform, and is a multiple of `unit`, a power of two.
    pub fn quick_len(needed: usize, unit: usize) -> usize {
        let lengths = [1, 3, 5].map(|odd| odd * needed.div_ceil(odd).next_power_of_two().max(unit));
        lengths.into_iter().fold(usize::MAX, usize::min)
    }

    /// Roughly the arithmetic operations in one transform of `len` points.
    pub fn work(len: usize) -> u64 {
        let each = axes(len)
            .into_iter()
            .flatten()
            .map(|radix| if has_butterfly(radix) { 10 } else { Rader::work(radix) / radix as u64 });
        each.sum::<u64>().saturating_mul(len as u64)
    }

    pub fn len(&self) -> usize {
        self.inputs.len()
    }

    /// Transforms the complex vectors at the start of `buffer`.
    #[inline(never)]
    pub fn run<S: Simd>(&self, simd: S, buffer: &mut [f32]) {
        simd.vectorize(Transform(self, buffer));
    }
}

fn has_butterfly(radix: usize) -> bool {
    radix <= 5 || radix == 8
}

/// The radices of each prime power in `len`.
fn axes(mut len: usize) -> Vec<Vec<usize>> {
    let (mut axes, mut prime) = (Vec::new(), 2);
    while len > 1 {
        let mut count = 0;
        while len.is_multiple_of(prime) {
            (len, count) = (len / prime, count + 1);
        }
        match (prime, count) {
            (_, 0) => {}
            (2, 2..) => {
                let fours = [0, 2, 1][count % 3];
                axes.push([vec![4; fours], vec![8; (count - 2 * fours) / 3]].concat());
            }
            _ => axes.push(vec![prime; count]),
        }
        prime = if prime * prime > len { len } else { prime + 1 };
    }
    axes
}

struct Transform<'a>(&'a Fft, &'a mut [f32]);

impl Kernel for Transform<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (points, spare) = self.1.split_at_mut(2 * S::LANES * self.0.len());
        let (points, constants) = (as_complex(simd, points), Constants::new(simd));
        for pass in &self.0.passes {
            match (&pass.rader, pass.radix) {
                (Some(rader), _) => pass.run_large_prime(simd, rader, points, spare),
                (_, 2) => pass.run::<S, 2>(simd, &constants, points),
                (_, 3) => pass.run::<S, 3>(simd, &constants, points),
                (_, 4) => pass.run::<S, 4>(simd, &constants, points),
                (_, 5) => pass.run::<S, 5>(simd, &constants, points),
                _ => pass.run::<S, 8>(simd, &constants, points),
            }
        }
    }
}

impl Pass {
    #[inline(always)]
    fn run<S: Simd, const RADIX: usize>(
        &self,
        simd: S,
        constants: &Constants<S::Vector>,
        points: &mut [Complex<S::Vector>],
    ) {
        let (stride, run) = (self.stride, self.run);
        for block in points.chunks_exact_mut(RADIX * stride) {
            let mut first = block.as_mut_ptr();
            // SAFETY: the runs add up to `stride`, so every butterfly starts in the block's first `stride` points.
            unsafe {
                for _ in 0..run {
                    butterfly_at::<S, RADIX>(simd, constants, first, stride, &[]);
                    first = first.add(1);
                }
                for twiddles in self.twiddles.chunks_exact(RADIX - 1) {
                    for _ in 0..run {
                        butterfly_at::<S, RADIX>(simd, constants, first, stride, twiddles);
                        first = first.add(1);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn run_large_prime<S: Simd>(&self, simd: S, rader: &Rader, points: &mut [Complex<S::Vector>], spare: &mut [f32]) {
        let (radix, stride) = (self.radix, self.stride);
        for block in points.chunks_exact_mut(radix * stride) {
            for first in 0..stride {
                let legs = &mut block[first..];
                rader.run(simd, legs, stride, spare);
                if let Some(run) = (first / self.run).checked_sub(1) {
                    for (leg, twiddle) in (1..radix).zip(&self.twiddles[run * (radix - 1)..]) {
                        legs[leg * stride] = legs[leg * stride].times(Complex::splat(simd, twiddle));
                    }
                }
            }
        }
    }
}

/// One butterfly, whose outputs after the first are multiplied by `twiddles` if there are any.
///
/// # Safety
/// `first` and the `RADIX − 1` points that follow it `stride` apart must be readable and writable.
#[inline(always)]
unsafe fn butterfly_at<S: Simd, const RADIX: usize>(
    simd: S,
    constants: &Constants<S::Vector>,
    first: *mut Complex<S::Vector>,
    stride: usize,
    twiddles: &[[f32; 2]],
) {
    let mut legs = [Complex::zero(simd); RADIX];
    for (index, leg) in legs.iter_mut().enumerate() {
        // SAFETY: passed on from the caller.
        *leg = unsafe { first.add(index * stride).read() };
    }
    butterfly(constants, &mut legs);
    for (index, &leg) in legs.iter().enumerate() {
        let plain = index == 0 || twiddles.is_empty();
        let leg = if plain { leg } else { leg.times(Complex::splat(simd, &twiddles[index - 1])) };
        // SAFETY: passed on from the caller.
        unsafe { first.add(index * stride).write(leg) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{AlignedFloats, Isa};

    #[test]
    fn every_length_matches_the_definition() {
        let mut random = fastrand::Rng::with_seed(1);
        for len in (1..=66).chain([77, 98, 121, 125, 128, 200, 256, 320, 384, 529, 551]) {
            let fft = Fft::new(len);
            let signal: Vec<_> = (0..len).map(|_| [random.f32() - 0.5, random.f32() - 0.5]).collect();
            let roots: Vec<_> = (0..len).map(|power| root_of_unity(power, len).map(f64::from)).collect();
            let exact = (0..len).map(|bin| {
                signal.iter().enumerate().fold([0.0; 2], |[re, im], (point, value)| {
                    let ([a, b], [c, d]) = (value.map(f64::from), roots[bin * point % len]);
                    [re + a * c - b * d, im + a * d + b * c]
                })
            });
            let exact: Vec<_> = exact.collect();
            for isa in Isa::available() {
                let last_lane = |place: u32, part: usize| (2 * place as usize + part + 1) * isa.lanes() - 1;
                let mut buffer = AlignedFloats::zeroed(2 * fft.buffer_len * isa.lanes());
                for (&place, value) in fft.inputs.iter().zip(&signal) {
                    (0..2).for_each(|part| buffer[last_lane(place, part)] = value[part]);
                }
                isa.dispatch(Transform(&fft, &mut buffer));
                for (&place, exact) in fft.outputs.iter().zip(&exact) {
                    let errors = [0, 1].map(|part| f64::from(buffer[last_lane(place, part)]) - exact[part]);
                    assert!(errors[0].hypot(errors[1]) < 5e-7 * (len as f64).sqrt(), "{isa}, {len}: {errors:?}");
                }
            }
        }
    }
}
