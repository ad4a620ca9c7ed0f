//! A whole convolution layer: the choice of method, and the pooling fused into it.

use super::activation::Activation;
use super::call::{Bounds, Call, OVERREAD, Reach};
use super::depthwise::Depthwise;
use super::direct::Direct;
use super::elementwise::Mapping;
use super::grid::{Grid, Grids, LARGEST, ShapeError, require};
use super::integer::{Integer, MOST_PRODUCTS, Quantised, Shape};
use super::patches::{self, Patches};
use super::plane::{Plane, Sweep};
use super::pooling::{Pool, Reducer};
use super::stencil::Stencil;
use super::unpacked::Unpacked;
use super::winograd::{self, Winograd};
use crate::dot::Multiplier;
use crate::{ALIGNMENT, Isa};

/// Pixels that a strip should cover at least, so that each packed weight is used many times.
const PIXELS_PER_STRIP: usize = 96;

/// What a convolution computes, apart from its grids and what it has learnt.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    /// The filter's taps.
    pub stencil: Stencil,
    /// Independent groups of channels.
    pub groups: usize,
    /// Applied last, to a few rows at a time, while they are in the nearest cache.
    pub pool: Option<Pool>,
}

impl Geometry {
    /// The rows of the output, the input and the residual that go with an output row.
    pub fn reaches(&self) -> [Reach; 3] {
        let convolved = self.pool.map_or(Reach::SAME_ROW, |pool| pool.stencil().reach(0));
        [Reach::SAME_ROW, convolved.then(self.stencil.reach(0)), convolved]
    }

    /// Checks that `grids` suit it.
    pub fn check(&self, grids: &Grids) -> Result<(), ShapeError> {
        let Grids { output, input, other } = grids;
        self.stencil.check(input)?;
        let (width, channels) = (self.stencil.fits(1, input.width), output.channels.count());
        grids.check(|| {
            width > 0
                && [channels, input.channels.count()].iter().all(|count| count.is_multiple_of(self.groups))
                && output.width == self.pool.map_or(width, |pool| pool.output_width(width))
                && other.iter().all(|other| other.size() == [width, channels])
        })?;
        let pool = self.pool.map_or(Stencil::POINT, |pool| pool.stencil());
        let (strip, rows) = (Grid::dense(width, channels), pool.reach(0));
        pool.check(&strip)?;
        // Each strip is convolved afresh, so rows that two strips shared would be computed again and again.
        require(rows.extent <= rows.step, "the rows of a fused pool overlap")?;
        require(strip.span(rows.rows(2)) <= LARGEST, "a stencil is too large")
    }

    /// How many weights it takes.
    pub fn weight_count(&self, inputs: usize, outputs: usize) -> usize {
        self.stencil.area().saturating_mul(inputs / self.groups.max(1)).saturating_mul(outputs)
    }

    /// Roughly the most floats that any CPU's packed weights take, since narrow layers are padded to whole vectors.
    pub fn packed_floats(&self, inputs: usize, outputs: usize) -> usize {
        let (groups, may_fold) = (self.groups.max(1), outputs < 4 * ALIGNMENT && !outputs.is_multiple_of(ALIGNMENT));
        // A fold spreads a narrow filter over sixteen pixels, and Toom-Cook takes a few times the taps.
        let growth = if groups > 1 {
            1
        } else if may_fold {
            16
        } else {
            3
        };
        let taps = self.weight_count(inputs, 1).saturating_add(self.pool.map_or(0, |pool| pool.stencil().area()));
        let padded = (outputs / groups).div_ceil(ALIGNMENT);
        [growth, groups, padded, ALIGNMENT].into_iter().fold(taps.saturating_add(1), usize::saturating_mul)
    }

    /// Calls run fastest on a multiple of this many rows, and cutting one there changes no bit of its results.
    pub fn preferred_rows(&self, input: &Grid, outputs: usize) -> usize {
        let group = patches::rows_per_group(&self.stencil, self.groups, input, outputs)
            .or_else(|| winograd::rows_per_group(&self.stencil, self.groups, input, outputs))
            .unwrap_or(1);
        let pooled = self.pool.map_or(1, |pool| pool.stencil().stride[0]);
        (1..group).find(|rows| (rows * pooled).is_multiple_of(group)).unwrap_or(group)
    }

    /// Whether any CPU runs it faster in integers. It `has_one_pixel` if its input is a single pixel in all.
    pub fn gains_from_integers(&self, input: &Grid, outputs: usize, has_one_pixel: bool) -> bool {
        let (shape, best) = (self.integer_shape(input, outputs, has_one_pixel), Multiplier::SDOT);
        self.weight_count(input.channels.count(), 1) <= MOST_PRODUCTS
            && shape.is_faster(&best, best.lanes, self.saving_in_floats(input, outputs))
    }

    fn integer_shape<'a>(&self, input: &'a Grid, outputs: usize, has_one_pixel: bool) -> Shape<'a> {
        let has_one_pixel = has_one_pixel && input.width == 1 && self.stencil == Stencil::POINT;
        Shape { stencil: self.stencil, groups: self.groups, input, outputs, has_one_pixel }
    }

    /// How many times faster the best method for floats is than the direct one.
    fn saving_in_floats(&self, input: &Grid, outputs: usize) -> f32 {
        let Self { stencil, groups, .. } = self;
        let by_rows = winograd::rows_per_group(stencil, *groups, input, outputs);
        match (patches::rows_per_group(stencil, *groups, input, outputs), by_rows) {
            (Some(4), _) => 2.7,
            (None, None) => 1.0,
            (None, Some(7)) => 1.2,
            _ => 1.9,
        }
    }
}

/// What a convolution has learnt.
#[derive(Clone, Copy, Debug)]
pub struct Parameters<'a> {
    /// Ordered by stencil row, stencil column, input channel within the group, and output channel.
    pub weights: &'a [f32],
    /// One for each output channel.
    pub bias: &'a [f32],
    /// Applied after the bias and the residual.
    pub activation: Activation,
}

/// What a convolution has learnt, with weights of eight bits.
#[derive(Clone, Copy, Debug)]
pub struct QuantisedParameters<'a> {
    /// With how the inputs are rounded.
    pub weights: Quantised<'a>,
    /// One for each output channel.
    pub bias: &'a [f32],
    /// Applied after the bias and the residual.
    pub activation: Activation,
    /// Whether the input is a single pixel in all, as that of a linear layer often is.
    pub has_one_pixel: bool,
}

/// Convolves, adds the bias and any other operand, activates, then pools.
pub struct Convolution {
    isa: Isa,
    bounds: Bounds,
    scratch_len: usize,
    method: Method,
    /// An activation that the method left out.
    finish: Option<Mapping>,
    pooled: Option<Strips>,
    row_stride: usize,
}

enum Method {
    Direct(Direct),
    Depthwise(Depthwise),
    Patches(Patches),
    Winograd(Winograd),
    Integer(Integer),
}

/// Convolved rows go to a small strip of scratch, and are pooled from there.
struct Strips {
    pool: Pool,
    reducer: Reducer,
    grid: Grid,
    /// Pooled rows from one strip.
    rows: usize,
}

impl Strips {
    /// Floats of scratch that a strip takes.
    fn len(&self) -> usize {
        let floats = self.grid.span(self.pool.stencil().reach(0).rows(self.rows));
        floats.strict_add(OVERREAD).next_multiple_of(ALIGNMENT)
    }
}

impl Convolution {
    /// Packs the weights for `isa`.
    ///
    /// The fastest method may enlarge them. It is used if the growth can be taken from `spare_floats`.
    pub fn new(
        isa: Isa,
        grids: &Grids,
        geometry: Geometry,
        parameters: Parameters<'_>,
        spare_floats: &mut usize,
    ) -> Result<Self, ShapeError> {
        geometry.check(grids)?;
        let (Geometry { stencil, groups, pool }, Parameters { weights, bias, activation }) = (geometry, parameters);
        let (input, channels) = (&grids.input, grids.output.channels.count());
        let counts = [geometry.weight_count(input.channels.count(), channels), channels];
        require([weights.len(), bias.len()] == counts, "it has the wrong number of weights")?;

        let strip = Grid::dense(stencil.fits(1, input.width), channels);
        let (output, has_residual) = (if pool.is_some() { &strip } else { &grids.output }, grids.other.is_some());
        let filter = Unpacked { stencil, groups, input, output, weights, bias, activation, has_residual };
        let transformed = match patches::rows_per_group(&stencil, groups, input, channels) {
            Some(_) => Patches::new(isa, &filter, spare_floats).map(Method::Patches),
            None => Winograd::new(isa, &filter, spare_floats).map(Method::Winograd),
        };
        let method = transformed
            .or_else(|| Depthwise::new(isa, &filter).map(Method::Depthwise))
            .unwrap_or_else(|| Method::Direct(Direct::convolution(isa, &filter)));
        Ok(Self::around(method, isa, grids, geometry, activation))
    }

    /// Like [`Self::new`], for weights of eight bits. They are widened if `isa` runs this layer faster in floats.
    pub fn quantised(
        isa: Isa,
        grids: &Grids,
        geometry: Geometry,
        QuantisedParameters { weights, bias, activation, has_one_pixel }: QuantisedParameters<'_>,
        spare_floats: &mut usize,
    ) -> Result<Self, ShapeError> {
        geometry.check(grids)?;
        let (input, inputs, outputs) = (&grids.input, grids.input.channels.count(), grids.output.channels.count());
        weights.check(geometry.weight_count(inputs, outputs), [inputs, outputs])?;
        require(bias.len() == outputs, "it has the wrong number of biases")?;
        let shape = geometry.integer_shape(input, outputs, has_one_pixel);
        if !shape.pays(isa, geometry.saving_in_floats(input, outputs)) {
            let weights = &weights.widened(geometry.groups);
            return Self::new(isa, grids, geometry, Parameters { weights, bias, activation }, spare_floats);
        }
        let method = Method::Integer(Integer::new(isa, &shape, &weights, bias, activation));
        Ok(Self::around(method, isa, grids, geometry, activation))
    }

    /// Adds what `method` leaves out: the pooling, and an activation that needs an exponential.
    fn around(method: Method, isa: Isa, grids: &Grids, geometry: Geometry, activation: Activation) -> Self {
        let (Geometry { stencil, pool, .. }, channels) = (geometry, grids.output.channels.count());
        let width = stencil.fits(1, grids.input.width);
        let strip = Grid::dense(width, channels);
        let (rows_per_strip, method_len) = match &method {
            Method::Patches(patches) => (patches.rows_per_pass(), patches.scratch_len()),
            Method::Winograd(winograd) => (winograd.rows_per_pass(), winograd.scratch_len()),
            Method::Integer(integer) => ((4 * PIXELS_PER_STRIP).div_ceil(width), integer.scratch_len()),
            Method::Direct(_) | Method::Depthwise(_) => (PIXELS_PER_STRIP.div_ceil(width), 0),
        };
        let pooled = pool.map(|pool| Strips {
            pool,
            reducer: Reducer::new(isa, pool, &strip),
            grid: strip.clone(),
            rows: (rows_per_strip.div_ceil(pool.stencil().stride[0]))
                .next_multiple_of(geometry.preferred_rows(&grids.input, channels)),
        });
        let finish = activation.is_exponential().then(|| Mapping::activating(channels, activation));
        let scratch_len = pooled.as_ref().map_or(0, Strips::len).strict_add(method_len);
        let bounds = Bounds::new(grids, geometry.reaches());
        Self { isa, bounds, scratch_len, method, finish, pooled, row_stride: stencil.stride[0] }
    }

    /// Floats of scratch that a call needs.
    pub fn scratch_len(&self) -> usize {
        self.scratch_len
    }

    /// Computes one band of rows.
    pub fn run(&self, mut call: Call<'_>) {
        let (isa, sweep) = (self.isa, self.bounds.pin(&mut call));
        let scratch = call.scratch[..self.scratch_len].as_mut_ptr();
        let Some(strips) = &self.pooled else {
            // SAFETY: the method was packed for these grids, which are pinned, and the scratch is long enough.
            return unsafe { self.convolve(isa, sweep, scratch) };
        };
        // SAFETY: the scratch holds the strip, and then the method's own.
        let after_strip = unsafe { scratch.add(strips.len()) };
        let (strip, stencil) = (Plane::new(scratch, &strips.grid), strips.pool.stencil());
        for first in (0..sweep.lines).step_by(strips.rows) {
            let (lines, convolved_row) = (strips.rows.min(sweep.lines - first), first * stencil.stride[0]);
            let convolved = Sweep {
                lines: stencil.reach(0).rows(lines),
                pixels: strips.grid.width,
                output: strip,
                input: sweep.input.from(convolved_row * self.row_stride, 0),
                other: sweep.other.from(convolved_row, 0),
            };
            let output = sweep.output.from(first, 0);
            // SAFETY: the strip is the start of the scratch, and the rows lie within those that were pinned.
            unsafe {
                self.convolve(isa, convolved, after_strip);
                strips.reducer.run(isa, Sweep { lines, output, input: strip, other: Plane::ABSENT, ..sweep });
            }
        }
    }

    unsafe fn convolve(&self, isa: Isa, sweep: Sweep, scratch: *mut f32) {
        // SAFETY: passed on from the caller.
        unsafe {
            match &self.method {
                Method::Direct(direct) => direct.run(isa, sweep),
                Method::Depthwise(depthwise) => depthwise.run(isa, sweep),
                Method::Patches(patches) => patches.run(isa, sweep, scratch),
                Method::Winograd(winograd) => winograd.run(isa, sweep, scratch),
                Method::Integer(integer) => integer.run(sweep, scratch),
            }
            if let Some(finish) = &self.finish {
                finish.run(isa, Sweep { input: sweep.output, other: Plane::ABSENT, ..sweep });
            }
        }
    }
}
