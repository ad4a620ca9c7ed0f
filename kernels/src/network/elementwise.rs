//! Kernels that treat each value alone: arithmetic, copies and fills.

use serde::{Deserialize, Serialize};

use super::Activation;
use super::plane::Sweep;
use crate::Isa;
use crate::simd::{Kernel, Simd, Vector};

/// How two operands make one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Combine {
    /// Their sum.
    Add,
    /// Their product.
    Multiply,
}

#[derive(Clone, Copy)]
pub struct Elementwise {
    pub channels: usize,
    pub combine: Option<Combine>,
    /// Whether the second operand has one value for all of a pixel's channels.
    pub broadcast: bool,
    pub scale: f32,
    pub shift: f32,
    pub activation: Activation,
}

impl Elementwise {
    pub fn activating(channels: usize, activation: Activation) -> Self {
        Self { channels, combine: None, broadcast: false, scale: 1.0, shift: 0.0, activation }
    }

    /// # Safety
    /// The operands must be readable a vector past their channels, and the output writable for them.
    pub unsafe fn run(&self, isa: Isa, sweep: Sweep) {
        let sweep = sweep.joined();
        let (sweep, channels) = if self.broadcast { (sweep, self.channels) } else { sweep.flattened(self.channels) };
        isa.dispatch(Map { operation: Self { channels, ..*self }, sweep });
    }
}

struct Map {
    operation: Elementwise,
    sweep: Sweep,
}

impl Kernel for Map {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { operation, sweep } = self;
        let unrolled = operation.channels - operation.channels % (4 * S::LANES);
        for line in 0..sweep.lines {
            for pixel in 0..sweep.pixels {
                let pointers = [sweep.output.at(line, pixel), sweep.input.at(line, pixel), sweep.other.at(line, pixel)];
                // SAFETY: passed on from the caller of `Elementwise::run`.
                unsafe {
                    for channel in (0..unrolled).step_by(4 * S::LANES) {
                        let values = operation.evaluate::<S, 4>(simd, pointers, channel);
                        S::Vector::write_many(&values, pointers[0].add(channel));
                    }
                    for channel in (unrolled..operation.channels).step_by(S::LANES) {
                        let [value] = operation.evaluate(simd, pointers, channel);
                        value.write_up_to(pointers[0].add(channel), operation.channels - channel);
                    }
                }
            }
        }
    }
}

impl Elementwise {
    #[inline(always)]
    unsafe fn evaluate<S: Simd, const VECTORS: usize>(
        &self,
        simd: S,
        [_, input, other]: [*mut f32; 3],
        channel: usize,
    ) -> [S::Vector; VECTORS] {
        // SAFETY: passed on from the caller of `Elementwise::run`.
        let mut values: [S::Vector; VECTORS] = unsafe { simd.read_many(input.add(channel)) };
        if let Some(combine) = self.combine {
            // SAFETY: as above.
            let others: [S::Vector; VECTORS] = unsafe {
                if self.broadcast { [simd.splat(*other); VECTORS] } else { simd.read_many(other.add(channel)) }
            };
            for (value, other) in values.iter_mut().zip(others) {
                *value = if combine == Combine::Add { *value + other } else { *value * other };
            }
        }
        for value in &mut values {
            *value = value.mul_add(simd.splat(self.scale), simd.splat(self.shift));
        }
        self.activation.apply(simd, &mut values);
        values
    }
}

/// Copies the channels at `offsets` so that they lie side by side.
///
/// # Safety
/// Each input pixel must be readable at every offset, and each output pixel writable for as many floats.
pub unsafe fn gather(offsets: &[usize], sweep: Sweep) {
    let Sweep { lines, pixels, output, input, .. } = sweep;
    for line in 0..lines {
        // SAFETY: passed on from the caller.
        let copy = |pixel, channel, offset| unsafe {
            *output.at(line, pixel).add(channel) = *input.at(line, pixel).add(offset)
        };
        let channels = || offsets.iter().copied().enumerate();
        // The longer loop goes inside.
        if offsets.len() < pixels {
            channels().for_each(|(channel, offset)| (0..pixels).for_each(|pixel| copy(pixel, channel, offset)));
        } else {
            (0..pixels).for_each(|pixel| channels().for_each(|(channel, offset)| copy(pixel, channel, offset)));
        }
    }
}

/// Copies `source` into `target`, which must be as long, and tells whether every value was finite.
pub fn copy_finite(isa: Isa, source: &[f32], target: &mut [f32]) -> bool {
    assert_eq!(source.len(), target.len());
    isa.dispatch(CopyFinite(source, target))
}

struct CopyFinite<'a>(&'a [f32], &'a mut [f32]);

impl Kernel for CopyFinite<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> bool {
        let zero = simd.splat(0.0);
        // Zero times a finite value stays zero, and times anything else is NaN.
        let mut witnesses = [zero; 4];
        let (mut sources, mut targets) = (self.0.chunks_exact(4 * S::LANES), self.1.chunks_exact_mut(4 * S::LANES));
        for (source, target) in sources.by_ref().zip(targets.by_ref()) {
            for (v, witness) in witnesses.iter_mut().enumerate() {
                let value = simd.load(&source[v * S::LANES..]);
                value.store(&mut target[v * S::LANES..]);
                *witness = value.mul_add(zero, *witness);
            }
        }
        targets.into_remainder().copy_from_slice(sources.remainder());
        let [a, b, c, d] = witnesses;
        (a + b + c + d).sum() == 0.0 && sources.remainder().iter().all(|value| value.is_finite())
    }
}
