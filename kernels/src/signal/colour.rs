//! From values to the colours of an image.

use super::square::zeros;
use crate::simd::{Kernel, Simd, Vector};
use crate::{ALIGNMENT, AlignedFloats, Isa};

/// Entries in a colour table.
pub const COLOURS: usize = 256;
/// The most bands that [`Shading::Contours`] aims for. Rounding the ends outwards can add one.
const BANDS: f64 = 8.0;
/// The leading digits that the distance between two contours may have.
const ROUND_STEPS: [f64; 10] = [1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0];
/// Floats in an entry: the value of each channel, then the step of each to the next entry, both padded to four.
const ENTRY: usize = 8;
/// Floats in a table, with room to load a whole vector from its last entry.
const TABLE: usize = COLOURS * ENTRY + ALIGNMENT;
/// Adding this to a small float rounds it, and leaves that integer in the low bits.
const ROUNDER: f32 = (3 << 22) as f32;

/// How a value picks its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shading {
    /// It blends the two nearest entries.
    Smooth,
    /// It takes one entry, as matplotlib's colour maps do.
    Stepped,
    /// It takes the colour of its band between round levels, as matplotlib's `contourf` does.
    Contours,
}

/// A table of colours.
pub struct ColourMap {
    shading: Shading,
    entries: AlignedFloats,
}

impl ColourMap {
    /// A map from a `table` of [`COLOURS`] rows of 1 or 3 channels.
    pub fn new(table: &[f32], shading: Shading) -> Self {
        let channels = table.len() / COLOURS;
        assert!(matches!(channels, 1 | 3));
        let mut entries = AlignedFloats::zeroed(TABLE);
        for (index, entry) in entries.chunks_exact_mut(ENTRY).take(COLOURS).enumerate() {
            let next = if shading == Shading::Smooth { (index + 1).min(COLOURS - 1) } else { index };
            for channel in 0..channels {
                entry[channel] = table[index * channels + channel];
                entry[ENTRY / 2 + channel] = table[next * channels + channel] - entry[channel];
            }
        }
        Self { shading, entries }
    }

    /// Writes a plane for each channel to `output`. The table spans `range`, and an empty range gives its first colour.
    pub fn apply(&self, isa: Isa, input: &[f32], range: [f32; 2], output: &mut [f32]) {
        if !(range[1] - range[0]).is_finite() {
            return output.fill(f32::NAN);
        }
        let [low, high] = range.map(f64::from);
        let per_unit = |entries: usize| if high > low { entries as f64 / (high - low) } else { 0.0 };
        let mut banded;
        let (entries, count, origin, per_unit) = match self.shading {
            Shading::Contours if high > low => {
                let (first, step, bands) = round_levels(low, high);
                banded = [0.0; TABLE];
                for (band, entry) in banded.chunks_exact_mut(ENTRY).take(bands).enumerate() {
                    entry.copy_from_slice(&self.entries[(2 * band + 1) * COLOURS / (2 * bands) * ENTRY..][..ENTRY]);
                }
                (&banded[..], bands, first, step.recip())
            }
            Shading::Smooth => (&self.entries[..], COLOURS, low, per_unit(COLOURS - 1)),
            _ => (&self.entries[..], COLOURS, low, per_unit(COLOURS)),
        };
        let (origin, per_unit) = (origin as f32, (per_unit as f32).min(f32::MAX));
        isa.dispatch(Paint { entries, count, origin, per_unit, input, output });
    }
}

struct Paint<'a> {
    entries: &'a [f32],
    /// Entries that are in use.
    count: usize,
    origin: f32,
    per_unit: f32,
    input: &'a [f32],
    output: &'a mut [f32],
}

impl Kernel for Paint<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        if self.output.len() == self.input.len() { self.paint_all::<S, 1>(simd) } else { self.paint_all::<S, 3>(simd) }
    }
}

impl Paint<'_> {
    #[inline(always)]
    fn paint_all<S: Simd, const CHANNELS: usize>(&mut self, simd: S) {
        assert_eq!(self.output.len(), CHANNELS * self.input.len());
        let whole = self.input.len() - self.input.len() % S::LANES;
        for at in (0..whole).step_by(S::LANES) {
            self.paint::<S, CHANNELS>(simd, at, S::LANES);
        }
        self.paint::<S, CHANNELS>(simd, whole, self.input.len() - whole);
    }

    /// Each lane loads its entry as a row, and a transposition turns those rows into channels.
    #[inline(always)]
    fn paint<S: Simd, const CHANNELS: usize>(&mut self, simd: S, at: usize, pixels: usize) {
        let (values, zero) = (simd.load_or(&self.input[at..][..pixels], 0.0), simd.splat(0.0));
        let position = (values - simd.splat(self.origin)) * simd.splat(self.per_unit);
        let position = position.max(zero).min(simd.splat(self.count as f32 - 0.5));
        let rounded = position - simd.splat(0.5) + simd.splat(ROUNDER);
        // An infinite value would be clamped, so `values * 0` turns it into NaN.
        let fraction = values.mul_add(zero, position - (rounded - simd.splat(ROUNDER)));
        let mut indices = [0.0; ALIGNMENT];
        rounded.store(&mut indices);

        let (entries, mut colours, mut steps) = (&self.entries[..TABLE], zeros(simd), zeros(simd));
        for lane in 0..S::LANES {
            let entry = &entries[usize::from(indices[lane].to_bits() as u8) * ENTRY..];
            colours[lane] = simd.load(entry);
            if S::LANES < ENTRY {
                steps[lane] = simd.load(&entry[ENTRY / 2..]);
            }
        }
        S::Vector::transpose(&mut colours);
        S::Vector::transpose(&mut steps);
        for channel in 0..CHANNELS {
            let step = if S::LANES < ENTRY { steps[channel] } else { colours[ENTRY / 2 + channel] };
            let plane = self.output.as_mut_ptr().wrapping_add(channel * self.input.len() + at);
            // SAFETY: the pixels were found in the input, and `paint_all` checked that each plane is as long.
            unsafe { step.mul_add(fraction, colours[channel]).write_up_to(plane, pixels) };
        }
    }
}

/// The first level, the step and the number of bands of round levels that cover `low…high`.
fn round_levels(low: f64, high: f64) -> (f64, f64, usize) {
    let least = (high - low) / BANDS;
    let decade = 10f64.powf(least.log10().floor());
    let step = ROUND_STEPS.iter().map(|digits| digits * decade).find(|&step| step >= least).unwrap_or(least);
    let (first, last) = ((low / step + 1e-10).floor(), (high / step - 1e-10).ceil());
    (first * step, step, ((last - first) as usize).clamp(1, BANDS as usize + 2))
}
