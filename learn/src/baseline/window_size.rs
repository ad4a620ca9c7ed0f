//! Choosing a baseline's rate and window to suit its recordings.

use crate::corpus::{Corpus, FEWEST_WINDOWS};
use crate::error::{Error, ensure};
use crate::statistics::median;

/// The rate that a baseline listens at, unless its recordings have a lower one.
pub const USUAL_RATE: u32 = 16_000;
/// A window lasts a second, or this many samples if that is longer.
const USUAL_SAMPLES: usize = 4_096;
/// Fewer samples than this have no spectrum to speak of.
const FEWEST_SAMPLES: usize = 64;

/// A baseline's rate in hertz, and the samples in its window.
#[derive(Clone, Copy, Debug)]
pub struct WindowSize {
    pub rate: u32,
    pub window: usize,
}

impl WindowSize {
    /// Takes what the user gave, and looks at the start of each recording for the rest.
    pub fn choose(corpus: &Corpus<'_>, rate: Option<u32>, window_seconds: Option<f64>) -> Result<Self, Error> {
        let mut extents = Vec::new();
        for (index, signal) in corpus.signals.iter().enumerate().filter(|_| rate.is_none() || window_seconds.is_none())
        {
            if signal.is_stream() {
                let name = corpus.name(index);
                ensure!(
                    rate.is_some(),
                    "{} can be read only once, so its rate cannot be looked up; give --plan-rate HZ",
                    name.display()
                );
                extents.push((f64::INFINITY, f64::INFINITY));
            } else {
                extents.push(corpus.with_recording(index, |mut recording| {
                    let (own_rate, mut start) = (recording.info().rate, Vec::new());
                    let channels = recording.info().channels.len() as f64;
                    let enough = FEWEST_WINDOWS * usual_window(rate.map_or(own_rate, f64::from));
                    let enough = enough as f64 * rate.map_or(1.0, |rate| own_rate / f64::from(rate));
                    while (start.len() as f64) < enough * channels && recording.read(&mut start)? > 0 {}
                    let frames = start.len() as f64 / channels;
                    Ok((own_rate, if frames < enough { frames / own_rate } else { f64::INFINITY }))
                })?);
            }
        }
        // A rate that was worked out from rounded times may fall just short of the true one. Any other rounds down.
        let whole = |rate: f64| rate.round().min((rate * 1.001).floor()) as u32;
        let rate = rate.unwrap_or_else(|| extents.iter().map(|extent| whole(extent.0)).fold(USUAL_RATE, u32::min));
        ensure!((10..=1_000_000).contains(&rate), "the rate is {rate} Hz; a baseline takes 10 to 1000000 Hz");

        let lengths: Vec<_> = extents.iter().map(|extent| (extent.1 * f64::from(rate) + 1e-6) as usize).collect();
        let window = window_seconds
            .map_or_else(|| fitting_window(rate, &lengths), |seconds| (seconds * f64::from(rate)).round() as usize);
        ensure!(
            window >= FEWEST_SAMPLES,
            "at {rate} Hz a window must last at least {} s",
            FEWEST_SAMPLES as f32 / rate as f32
        );
        Ok(Self { rate, window })
    }
}

fn usual_window(rate: f64) -> usize {
    USUAL_SAMPLES.max(rate as usize)
}

/// The usual window, or a shorter one for snapshots and for a brief, slow recording.
fn fitting_window(rate: u32, lengths: &[usize]) -> usize {
    let usual = usual_window(rate.into());
    let total = lengths.iter().fold(0, |total: usize, length| total.saturating_add(*length));
    let window = usual.min((total / FEWEST_WINDOWS).max(rate as usize));
    // One short file among long ones is a mistake, but snapshots that differ a little in length all have to fit.
    let typical =
        median(lengths.iter().map(|&length| length.min(window) as f32)).map_or(window, |length| length as usize);
    let snapshots = lengths.iter().copied().filter(|&length| length >= typical / 2 && typical < window);
    snapshots.fold(typical, usize::min)
}
