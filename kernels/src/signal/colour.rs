//! From values to the colours of an image.

use serde::{Deserialize, Serialize};

/// Entries in a colour table.
pub const COLOURS: usize = 256;
/// The most bands that [`Shading::Contours`] aims for. Rounding the ends outwards can add one.
const BANDS: f64 = 8.0;
/// The leading digits that the distance between two contours may have.
const ROUND_STEPS: [f64; 10] = [1.0, 1.5, 2.0, 2.5, 3.0, 4.0, 5.0, 6.0, 8.0, 10.0];

/// How a value picks its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shading {
    /// It blends the two nearest entries.
    Smooth,
    /// It takes one entry, as matplotlib's colour maps do.
    Stepped,
    /// It takes the colour of its band between round levels, as matplotlib's `contourf` does.
    Contours,
}

/// A table of colours with up to four channels.
pub struct ColourMap {
    shading: Shading,
    channels: usize,
    entries: Box<[Entry; COLOURS]>,
}

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Entry {
    colour: [f32; 4],
    /// The step to the next entry.
    slope: [f32; 4],
}

impl ColourMap {
    /// A map from a `table` of [`COLOURS`] rows of 1 or 3 channels.
    pub fn new(table: &[f32], shading: Shading) -> Self {
        let channels = table.len() / COLOURS;
        assert!(matches!(channels, 1 | 3));
        let mut entries = Box::new([Entry::default(); COLOURS]);
        for (index, entry) in entries.iter_mut().enumerate() {
            let next = if shading == Shading::Smooth { (index + 1).min(COLOURS - 1) } else { index };
            for channel in 0..channels {
                entry.colour[channel] = table[index * channels + channel];
                entry.slope[channel] = table[next * channels + channel] - entry.colour[channel];
            }
        }
        Self { shading, channels, entries }
    }

    /// Writes a plane for each channel to `output`. The table spans `range`, and an empty range gives its first colour.
    pub fn apply(&self, input: &[f32], range: [f32; 2], output: &mut [f32]) {
        let [low, high] = range;
        if !(high - low).is_finite() {
            return output.fill(f32::NAN);
        }
        let [low, high] = range.map(f64::from);
        let per_unit = |entries: usize| if high > low { entries as f64 / (high - low) } else { 0.0 };
        match self.shading {
            Shading::Contours if high > low => {
                let (first, step, bands) = round_levels(low, high);
                let mut entries = [Entry::default(); BANDS as usize + 2];
                for (band, entry) in entries[..bands].iter_mut().enumerate() {
                    *entry = self.entries[(2 * band + 1) * COLOURS / (2 * bands)];
                }
                self.paint(&entries[..bands], first, step.recip(), input, output);
            }
            Shading::Smooth => self.paint(&self.entries[..], low, per_unit(COLOURS - 1), input, output),
            _ => self.paint(&self.entries[..], low, per_unit(COLOURS), input, output),
        }
    }

    fn paint(&self, entries: &[Entry], origin: f64, per_unit: f64, input: &[f32], output: &mut [f32]) {
        let (origin, per_unit, last) = (origin as f32, (per_unit as f32).min(f32::MAX), (entries.len() - 1) as f32);
        let colour = |value: f32| {
            // A NaN survives the clamp, reads entry 0, and spoils the blend.
            let position = ((value - origin) * per_unit).clamp(0.0, last) + value * 0.0;
            let index = position as u8;
            let (Entry { colour, slope }, fraction) = (&entries[usize::from(index)], position - f32::from(index));
            [0, 1, 2].map(|channel| colour[channel] + slope[channel] * fraction)
        };
        if self.channels == 1 {
            return output.iter_mut().zip(input).for_each(|(grey, &value)| *grey = colour(value)[0]);
        }
        let (reds, rest) = output.split_at_mut(input.len());
        let (greens, blues) = rest.split_at_mut(input.len());
        for (((red, green), blue), &value) in reds.iter_mut().zip(greens).zip(blues).zip(input) {
            [*red, *green, *blue] = colour(value);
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
