//! Arithmetic on each value alone.

use super::activation::{Activation, Values};
use super::call::{Bounds, Call, Reach};
pub use super::combine::Combine;
use super::combine::Pairs;
use super::grid::{Grid, Grids, ShapeError, require};
use super::plane::{Plane, Sweep};
use super::raw::{self, RawKernel};
use crate::Isa;
use crate::simd::{Simd, Vector};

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

/// Applies a [`Formula`] to every value. An operand of one channel serves all channels.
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
        grids.check(|| grids.input.has_adjacent_channels() && grids.iter().all(|grid| suits(grid.size())))
    }

    /// Prepares it for `isa`.
    pub fn new(isa: Isa, grids: &Grids, formula: Formula) -> Result<Self, ShapeError> {
        Self::check(grids)?;
        require(formula.combine.is_some() == grids.other.is_some(), "it has no way to combine its operands")?;
        let channels = grids.output.channels.count();
        let is_single = |grid: &Grid| grid.channels.count() == 1;
        let single = [is_single(&grids.input), grids.other.as_ref().is_some_and(is_single)];
        let bounds = Bounds::new(grids, [Reach::SAME_ROW; 3]);
        Ok(Self { isa, bounds, mapping: Mapping { formula, channels, single } })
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
    /// Whether the input, and the other operand, have one value for all of a pixel's channels.
    single: [bool; 2],
}

impl Mapping {
    pub fn activating(channels: usize, activation: Activation) -> Self {
        Self { formula: Formula { combine: None, scale: 1.0, shift: 0.0, activation }, channels, single: [false; 2] }
    }

    /// # Safety
    /// The operands must be readable a vector past their channels, and the output writable for them.
    pub unsafe fn run(&self, isa: Isa, sweep: Sweep) {
        let Formula { combine, scale, shift, activation } = self.formula;
        let mut walk = self.walk(sweep.joined());
        let only_activates = combine.is_none() && (scale, shift) == (1.0, 0.0) && !walk.repeats[0];
        // SAFETY: passed on from the caller.
        unsafe {
            if !(only_activates && activation.is_exponential()) {
                raw::dispatch(isa, Arithmetic(walk, self.formula));
                (walk.sweep.input, walk.repeats) = (walk.sweep.output, [false; 2]);
            }
            if activation.is_exponential() {
                raw::dispatch(isa, Exponential(walk, activation));
            }
        }
    }

    /// A line is walked as one pixel if each operand lies along it without gaps, or has one value for all of it.
    #[inline]
    fn walk(&self, sweep: Sweep) -> Walk {
        let [input, other] = [(sweep.input, self.single[0]), (sweep.other, self.single[1])];
        let repeats = |(plane, single): (Plane, bool)| single && (self.channels > 1 || plane.pixel == 0);
        let joins =
            |side: (Plane, bool)| !side.0.is_present() || side.0.pixel == if repeats(side) { 0 } else { self.channels };
        let walk = Walk { sweep, channels: self.channels, repeats: [repeats(input), repeats(other)] };
        if sweep.output.pixel == self.channels && joins(input) && joins(other) {
            Walk { sweep: Sweep { pixels: 1, ..sweep }, channels: sweep.pixels * self.channels, ..walk }
        } else {
            walk
        }
    }
}

/// Pixels whose operands must be valid as for [`Mapping::run`].
#[derive(Clone, Copy)]
struct Walk {
    sweep: Sweep,
    channels: usize,
    /// Whether the first value of the input's pixel, and of the other operand's, serves all channels.
    repeats: [bool; 2],
}

impl Walk {
    /// Stores `function` of the input and the other operand, which must be present if `HAS_OTHER`, after `finish`.
    #[inline(always)]
    unsafe fn run<S: Simd, const HAS_OTHER: bool>(
        self,
        simd: S,
        function: impl Fn(S::Vector, S::Vector) -> S::Vector,
        finish: impl Fn(&mut [S::Vector]),
    ) {
        let Self { sweep, channels, .. } = self;
        let unrolled = channels - channels % (4 * S::LANES);
        for line in 0..sweep.lines {
            for pixel in 0..sweep.pixels {
                let (output, sides) = (sweep.output.at(line, pixel), [sweep.input, sweep.other]);
                let sides = [sides[0].at(line, pixel), sides[1].at(line, pixel)];
                // SAFETY: passed on from the caller.
                unsafe {
                    for channel in (0..unrolled).step_by(4 * S::LANES) {
                        let [[a, b, c, d], [e, f, g, h]] = self.read::<S, HAS_OTHER, 4>(simd, sides, channel);
                        let mut values = [function(a, e), function(b, f), function(c, g), function(d, h)];
                        finish(&mut values);
                        S::Vector::write_many(&values, output.add(channel));
                    }
                    for channel in (unrolled..channels).step_by(S::LANES) {
                        let [[a], [b]] = self.read::<S, HAS_OTHER, 1>(simd, sides, channel);
                        let mut values = [function(a, b)];
                        finish(&mut values);
                        values[0].write_up_to(output.add(channel), channels - channel);
                    }
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn read<S: Simd, const HAS_OTHER: bool, const VECTORS: usize>(
        self,
        simd: S,
        sides: [*mut f32; 2],
        channel: usize,
    ) -> [[S::Vector; VECTORS]; 2] {
        let mut values = [[simd.splat(0.0); VECTORS]; 2];
        for side in 0..1 + usize::from(HAS_OTHER) {
            let pixel = sides[side];
            // SAFETY: passed on from the caller.
            values[side] = unsafe {
                if self.repeats[side] { [simd.splat(*pixel); VECTORS] } else { simd.read_many(pixel.add(channel)) }
            };
        }
        values
    }
}

/// All of a formula but an exponential activation.
struct Arithmetic(Walk, Formula);

/// An exponential activation of an input that does not repeat.
struct Exponential(Walk, Activation);

/// One of those two, with the instruction set that it runs on. Only their `run` makes one, and so vouches for it.
struct Running<S, K>(S, K);

impl RawKernel for Arithmetic {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        match self.1.combine {
            Some(combine) => combine.apply(simd, Running(simd, self)),
            None => Running(simd, self).compute::<false>(
                #[inline(always)]
                |value, _| value,
            ),
        }
    }
}

impl<S: Simd> Running<S, Arithmetic> {
    #[inline(always)]
    fn compute<const HAS_OTHER: bool>(self, function: impl Fn(S::Vector, S::Vector) -> S::Vector) {
        let Self(simd, Arithmetic(walk, Formula { scale, shift, activation, .. })) = self;
        // SAFETY: passed on from the caller of `Mapping::run`. A formula that combines has another operand.
        unsafe {
            walk.run::<S, HAS_OTHER>(
                simd,
                #[inline(always)]
                |a, b| function(a, b).mul_add(simd.splat(scale), simd.splat(shift)),
                #[inline(always)]
                |values| activation.apply_unless_exponential(simd, values),
            );
        }
    }
}

impl<S: Simd> Pairs<S::Vector> for Running<S, Arithmetic> {
    #[inline(always)]
    fn merge(self, function: impl Fn(S::Vector, S::Vector) -> S::Vector) {
        self.compute::<true>(function);
    }
}

impl RawKernel for Exponential {
    #[inline(always)]
    unsafe fn run<S: Simd>(self, simd: S) {
        self.1.apply_if_exponential(simd, Running(simd, self));
    }
}

impl<S: Simd> Values<S::Vector> for Running<S, Exponential> {
    #[inline(always)]
    fn replace(self, function: impl Fn(&mut [S::Vector])) {
        let Self(simd, Exponential(walk, _)) = self;
        // SAFETY: passed on from the caller of `Mapping::run`.
        unsafe {
            Walk { repeats: [false; 2], ..walk }.run::<S, false>(
                simd,
                #[inline(always)]
                |value, _| value,
                function,
            );
        }
    }
}
