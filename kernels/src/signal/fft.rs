//! A complex FFT of any length, with one transform in each lane.
//!
//! It works in place and never reorders. A *point* is one value of the input, a *bin* is one of the output, and a
//! *place* is a position in the buffer. Callers write each point, and read each bin, at the place that a table gives.
//! [`Fft::new`] explains the tables.

use super::butterfly::{Constants, butterfly};
use super::complex::{Complex, as_complex, root_of_unity};
use super::rader::Rader;
use crate::Isa;
use crate::simd::{Kernel, Simd};

/// The forward transform of one length.
///
/// Each place of its buffer is a vector of real parts followed by a vector of imaginary ones.
pub struct Fft {
    passes: Vec<Pass>,
    /// The place of each point of the input.
    pub inputs: Vec<u32>,
    /// The place of each bin of the output.
    pub outputs: Vec<u32>,
    /// Places that a run needs: the points, then room for the transform of a large prime.
    pub buffer_len: usize,
}

/// Butterflies of one radix, over the whole buffer.
struct Pass {
    radix: usize,
    /// The distance between a butterfly's points. It is `run` times the number of runs.
    stride: usize,
    /// Neighbouring butterflies that share their twiddle factors.
    run: usize,
    /// `radix − 1` factors for each run after the first, whose factors are all one.
    twiddles: Vec<[f32; 2]>,
    /// For a prime that has no butterfly of its own.
    rader: Option<Rader>,
}

impl Fft {
    /// Plans the transform of `len` points.
    ///
    /// # The buffer is a grid
    ///
    /// The length splits into prime powers, and the buffer is a row-major grid with an *axis* for each. Take 12, which
    /// makes 4 rows of 3. Row `a` and column `b` hold point `n = 3a + 4b`, modulo 12: a step along an axis adds `len`
    /// over that axis's length. As the axes share no factor, every point gets one place. This is Good's map.
    ///
    /// Bin `k` weighs point `n` by `nk / 12` of a turn, which is `ak / 4 + bk / 3`. The first term is a transform of
    /// 4 points down each column, and the second one of 3 along each row, with no twiddle factors between them. Whole
    /// turns do not count, so bin `k` ends in row `k % 4` and column `k % 3`:
    ///
    /// ```text
    ///  places       points        bins
    ///  0  1  2      0  4  8      0  4  8
    ///  3  4  5      3  7 11      9  1  5
    ///  6  7  8      6 10  2      6 10  2
    ///  9 10 11      9  1  5      3  7 11
    /// ```
    ///
    /// So `inputs[1]` is 10 and `outputs[1]` is 4.
    ///
    /// # An axis may take several passes
    ///
    /// An axis of 9 takes two passes of radix 3. The first combines points that are 3 apart and multiplies them by
    /// twiddle factors. That leaves three transforms of 3 points side by side, and the one in third `r` gives the bins
    /// with `k % 3 == r`. The second pass does those. This is decimation in frequency, and it leaves the bins with
    /// their digits reversed: 0 3 6, 1 4 7, 2 5 8.
    pub fn new(len: usize) -> Self {
        let (mut passes, mut outputs) = (Vec::new(), vec![0; len]);
        // The point that each place holds, in the grid of the axes so far.
        let mut points = vec![0];
        // The distance between neighbours along the current axis, which is the product of the later axes.
        let mut run = len;
        for radices in axes(len) {
            let axis: usize = radices.iter().product();
            run /= axis;
            points =
                points.iter().flat_map(|point| (0..axis).map(move |at| (point + at * (len / axis)) % len)).collect();

            // The length of the transforms that are left to do along this axis, and the offset of each of its bins.
            let (mut span, mut offsets) = (axis, vec![0]);
            for radix in radices {
                let pass = Pass::new(radix, span, run);
                // This pass decides the next digit of the bin, from the lowest up, and a leg is `stride` long.
                offsets = (0..radix).flat_map(|leg| offsets.iter().map(move |at| at + leg * pass.stride)).collect();
                span /= radix;
                passes.push(pass);
            }
            // Along this axis, bin `k` is bin `k % axis`.
            outputs.iter_mut().zip(offsets.iter().cycle()).for_each(|(place, &offset)| *place += offset as u32);
        }
        let mut inputs = vec![0; len];
        points.iter().enumerate().for_each(|(place, &point)| inputs[point] = place as u32);
        let buffer_len = len + passes.iter().flat_map(|pass| &pass.rader).map(Rader::buffer_len).max().unwrap_or(0);
        Self { passes, inputs, outputs, buffer_len }
    }

    /// The least length from `needed` up that is quick to transform, and is a multiple of `unit`, a power of two.
    pub(super) fn quick_len(needed: usize, unit: usize) -> usize {
        let lengths = [1, 3, 5].map(|odd| odd * needed.div_ceil(odd).next_power_of_two().max(unit));
        lengths.into_iter().fold(usize::MAX, usize::min)
    }

    /// Roughly the arithmetic operations in one transform of `len` points.
    pub(super) fn work(len: usize) -> u64 {
        let each = axes(len)
            .into_iter()
            .flatten()
            .map(|radix| if has_butterfly(radix) { 10 } else { Rader::work(radix) / radix as u64 });
        each.sum::<u64>().saturating_mul(len as u64)
    }

    pub(super) fn len(&self) -> usize {
        self.inputs.len()
    }

    /// Transforms the points in `buffer`, which starts on a cache line and has [`buffer_len`](Self::buffer_len) places.
    pub fn transform(&self, isa: Isa, buffer: &mut [f32]) {
        isa.dispatch(Transform(self, buffer));
    }

    /// [`transform`](Self::transform), from inside a kernel.
    #[inline(never)]
    pub(super) fn run<S: Simd>(&self, simd: S, buffer: &mut [f32]) {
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
            if let Some(rader) = &pass.rader {
                pass.run_large_prime(simd, rader, points, spare);
                continue;
            }
            // SAFETY: each arm passes on the radix that it matched.
            unsafe {
                match pass.radix {
                    2 => pass.run::<S, 2>(simd, &constants, points),
                    3 => pass.run::<S, 3>(simd, &constants, points),
                    4 => pass.run::<S, 4>(simd, &constants, points),
                    5 => pass.run::<S, 5>(simd, &constants, points),
                    8 => pass.run::<S, 8>(simd, &constants, points),
                    _ => unreachable!("every other radix is a large prime"),
                }
            }
        }
    }
}

impl Pass {
    /// Splits each transform of `span` points, which lie `run` places apart, into `radix` shorter ones.
    fn new(radix: usize, span: usize, run: usize) -> Self {
        let runs = span / radix;
        let twiddles = (1..runs).flat_map(|at| (1..radix).map(move |leg| root_of_unity(at * leg, span)));
        let rader = (!has_butterfly(radix)).then(|| Rader::new(radix));
        Self { radix, stride: runs * run, run, twiddles: twiddles.collect(), rader }
    }

    /// # Safety
    /// `RADIX` must be the radix that the pass was [made](Self::new) with, or its twiddles count too many runs.
    #[inline(always)]
    unsafe fn run<S: Simd, const RADIX: usize>(
        &self,
        simd: S,
        constants: &Constants<S::Vector>,
        points: &mut [Complex<S::Vector>],
    ) {
        let (stride, run) = (self.stride, self.run);
        let (runs, mut points) = (self.twiddles.chunks_exact(RADIX - 1), points);
        // Cut off one by one, since counting the blocks would take a division.
        while let Some(block) = points.split_off_mut(..RADIX * stride) {
            let mut first = block.as_mut_ptr();
            // SAFETY: `new` made the runs add up to `stride`, so every butterfly starts in the block's first `stride`
            // points, and its last leg is inside the block.
            unsafe {
                for _ in 0..run {
                    butterfly_at::<S, RADIX>(simd, constants, first, stride, &[]);
                    first = first.add(1);
                }
                for twiddles in runs.clone() {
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
    use crate::AlignedFloats;

    #[test]
    fn the_worked_examples_are_the_tables() {
        let by_place = |places: &[u32]| {
            let mut indices: Vec<_> = (0..places.len()).collect();
            indices.sort_by_key(|&index| places[index]);
            indices
        };
        assert_eq!(by_place(&Fft::new(12).inputs), [0, 4, 8, 3, 7, 11, 6, 10, 2, 9, 1, 5]);
        assert_eq!(by_place(&Fft::new(12).outputs), [0, 4, 8, 9, 1, 5, 6, 10, 2, 3, 7, 11]);
        assert_eq!(by_place(&Fft::new(9).outputs), [0, 3, 6, 1, 4, 7, 2, 5, 8]);
    }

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
                fft.transform(isa, &mut buffer);
                for (&place, exact) in fft.outputs.iter().zip(&exact) {
                    let errors = [0, 1].map(|part| f64::from(buffer[last_lane(place, part)]) - exact[part]);
                    assert!(errors[0].hypot(errors[1]) < 5e-7 * (len as f64).sqrt(), "{isa}, {len}: {errors:?}");
                }
            }
        }
    }
}
