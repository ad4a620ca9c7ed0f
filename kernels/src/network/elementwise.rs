//! Arithmetic on each value alone.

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
