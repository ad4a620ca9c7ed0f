//! Telling a hum that was recorded at another rate than the stated one.

use std::f64::consts::TAU;

use super::channels::Track;
use crate::error::{Error, ensure};
use crate::statistics::median;

/// The hum detector follows the mains this far, as a share of its frequency.
const FOLLOWED: f64 = 0.01;
/// A sensor's own oscillator may be this far off. A tone that lies further is some other machine's.
const FURTHEST: f64 = 0.05;
/// The grid and an oscillator both stay this near their usual pace. A machine's speed seldom does.
const STEADY: f64 = 0.003;
/// The stretch in which harmonics are measured. In a longer one, a small error in their frequency would miss them.
const FRAME_SECONDS: f64 = 0.25;
const HARMONICS: u32 = 12;

/// How the hum of one window lies against the mains.
#[derive(Clone, Copy)]
pub struct Pace {
    /// Its frequency over the nominal one.
    ratio: f64,
    mains_hz: f64,
    /// The rate that its recording claims.
    stated_rate: f64,
}

impl Pace {
    /// `None` unless `peak_hz` is an even harmonic of a hum that makes up half of the `power` of these `samples`.
    pub fn of(samples: &[f32], [rate, stated_rate]: [f64; 2], peak_hz: f64, power: f64) -> Option<Self> {
        let frame = tapered(&samples[..samples.len().min((FRAME_SECONDS * rate) as usize)]);
        [50.0, 60.0].into_iter().find_map(|mains_hz| {
            let fundamental = peak_hz / (2.0 * (peak_hz / (2.0 * mains_hz)).round());
            let ratio = Some(fundamental / mains_hz).filter(|ratio| (ratio - 1.0).abs() <= FURTHEST)?;
            let cycles = (1..=HARMONICS).map(|harmonic| f64::from(harmonic) * fundamental / rate);
            let shares = Vec::from_iter(cycles.map(|cycles| tone_power(&frame, cycles) / power));
            let [odd, even] = [0, 1].map(|first| shares.iter().skip(first).step_by(2).sum::<f64>());
            (shares[1] > 0.01 && even > 0.5 && even > 2.0 * odd).then_some(Self { ratio, mains_hz, stated_rate })
        })
    }
}

/// Refuses recordings whose hum lies steadily beside the mains, since no baseline of them would hear it as one.
pub fn check(tracks: &[Track]) -> Result<(), Error> {
    let paces = || tracks.iter().flat_map(|track| track.recordings.iter().flatten()).filter_map(|each| each.pace);
    let Some(ratio) = median(paces().map(|pace| pace.ratio as f32)).map(f64::from) else { return Ok(()) };
    let steady = Vec::from_iter(paces().filter(|pace| (pace.ratio - ratio).abs() < STEADY));
    let Some(&Pace { mains_hz, stated_rate, .. }) = steady.first() else { return Ok(()) };
    ensure!(
        (ratio - 1.0).abs() <= FOLLOWED || tracks.iter().any(|track| 2 * steady.len() < track.window_count()),
        "the hum lies at {:.1} Hz instead of {:.0} Hz, so the sensor's clock is {:.1}% off: set its rate to {:.0} Hz \
         instead of {stated_rate:.0} Hz, and record again; if this is no hum of the mains, give --detector broadband",
        2.0 * mains_hz * ratio,
        2.0 * mains_hz,
        100.0 * (ratio - 1.0).abs(),
        stated_rate / ratio
    );
    Ok(())
}

/// `samples` without their mean, under a Hann taper whose weights add up to 1.
fn tapered(samples: &[f32]) -> Vec<f64> {
    let (count, values) = (samples.len() as f64, samples.iter().map(|&sample| f64::from(sample)));
    let mean = values.clone().sum::<f64>() / count;
    values
        .enumerate()
        .map(|(index, value)| (value - mean) * (1.0 - (TAU * index as f64 / count).cos()) / count)
        .collect()
}

/// The mean square of the tone that turns by `cycles` from one sample to the next, by Goertzel's recurrence.
fn tone_power(frame: &[f64], cycles: f64) -> f64 {
    let turn = 2.0 * (TAU * cycles).cos();
    let (last, before) = frame.iter().fold((0.0, 0.0), |(last, before), value| (value + turn * last - before, last));
    if cycles < 0.5 { 2.0 * (last * last + before * before - turn * last * before) } else { 0.0 }
}
