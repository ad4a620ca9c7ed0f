//! Arithmetic on each value alone.

use super::activation::Activation;
use super::call::{Bounds, Call, Reach};
use super::grid::{Grids, ShapeError, require};
use super::plane::Sweep;
use super::raw::{self, RawKernel};
use crate::Isa;
use crate::simd::{Simd, Vector};

/// How two operands make one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    /// Their sum.
    Add,
    /// Their product.
    Multiply,
}

/// What becomes of each value: it is combined with another, scaled, shifted and activated.
#[derive(Clone, Copy, Debug)]
pub struct Formula {
    /// How the other operand comes in, if there is one.
    pub combine: Option<Combine>,
    /// Multiplies every value.
    pub scale: f32,
    /// Is added to every value.
    pub shift: f32,
    /// Applied last.
    pub activation: Activation,
}

/// Applies a [`Formula`] to every value. Another operand of one channel serves all channels.
pub struct Elementwise {
    isa: Isa,
    bounds: Bounds,
    mapping: Mapping,
}

impl Elementwise {
    /// Checks that `grids` suit it.
    pub fn check(grids: &Grids) -> Result<(), ShapeError> {
        let [width, channels] = grids.output.size();
        let suits = |size| size == [width, channels] || size == [width, 1];
        grids.check(|| grids.are_alike() && grids.other.iter().all(|other| suits(other.size())))
    }

    /// Prepares it for `isa`.
    pub fn new(isa: Isa, grids: &Grids, formula: Formula) -> Result<Self, ShapeError> {
        Self::check(grids)?;
        require(formula.combine.is_some() == grids.other.is_some(), "it has no way to combine its operands")?;
        let channels = grids.output.channels.count();
        let broadcast = grids.other.as_ref().is_some_and(|other| other.channels.count() < channels);
        let bounds = Bounds::new(grids, [Reach::SAME_ROW; 3]);
        Ok(Self { isa, bounds, mapping: Mapping { formula, channels, broadcast } })
    }

    /// Computes one band of rows.
    pub fn run(&self, mut call: Call<'_>) {
        // SAFETY: the operands were checked to have these channels, and are pinned.
        unsafe { self.mapping.run(self.isa, self.bounds.pin(&mut call)) }
    }
}

/// A formula on pixels of a known size.
#[derive(Clone, Copy)]
pub(super) struct Mapping {
    formula: Formula,
    channels: usize,
    /// Whether the second operand has one value for all of a pixel's channels.
    broadcast: bool,
}

impl Mapping {
    pub fn activating(channels: usize, activation: Activation) -> Self {
        Self { formula: Formula { combine: None, scale: 1.0, shift: 0.0, activation }, channels, broadcast: false }
    }

    /// # Safety
    /// The operands must be readable a vector past their channels, and the output writable for them.
    pub unsafe fn run(&self, isa: Isa, sweep: Sweep) {
        let sweep = sweep.joined();
        let (sweep, channels) = if self.broadcast { (sweep, self.channels) } else { sweep.flattened(self.channels) };
        // SAFETY: passed on from the caller.
        unsafe { raw::dispatch(isa, Map { operation: Self { channels, ..*self }, sweep }) };
    }
}

struct Map {
    operation: Mapping,
    sweep: Sweep,
}

impl RawKernel for Map {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        let Self { operation, sweep } = self;
        let unrolled = operation.channels - operation.channels % (4 * S::LANES);
        for line in 0..sweep.lines {
            for pixel in 0..sweep.pixels {
                let pointers = [sweep.output.at(line, pixel), sweep.input.at(line, pixel), sweep.other.at(line, pixel)];
                // SAFETY: passed on from the caller of `Mapping::run`.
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

impl Mapping {
    #[inline(always)]
    unsafe fn evaluate<S: Simd, const VECTORS: usize>(
        &self,
        simd: S,
        [_, input, other]: [*mut f32; 3],
        channel: usize,
    ) -> [S::Vector; VECTORS] {
        // SAFETY: passed on from the caller of `Mapping::run`.
        let mut values: [S::Vector; VECTORS] = unsafe { simd.read_many(input.add(channel)) };
        if let Some(combine) = self.formula.combine {
            // SAFETY: as above.
            let others: [S::Vector; VECTORS] = unsafe {
                if self.broadcast { [simd.splat(*other); VECTORS] } else { simd.read_many(other.add(channel)) }
            };
            for (value, other) in values.iter_mut().zip(others) {
                *value = if combine == Combine::Add { *value + other } else { *value * other };
            }
        }
        for value in &mut values {
            *value = value.mul_add(simd.splat(self.formula.scale), simd.splat(self.formula.shift));
        }
        self.formula.activation.apply(simd, &mut values);
        values
    }
}
