//! The picture that an alarm keeps. It is the same for every plan, so that its axes are in seconds, hertz and decibels.

use std::f32::consts::TAU;

use corehum_engine::Plan;
use corehum_monitor::record::Axes;
use rustfft::{FftPlanner, num_complex::Complex32};

use crate::picture;

/// A frame lasts this long and holds this many samples, if the window has room for four.
const FRAME: (f32, usize) = (0.03, 256);
const MOST_FRAMES: usize = 256;
/// The colours span this much below the loudest point.
const RANGE_DB: f32 = 80.0;

/// Draws one `window` of `plan`, with the powers of its channels added. A full-scale sine is at 0 dB.
pub fn draw(plan: &Plan, window: &[f32]) -> Option<(Vec<u8>, Axes)> {
    let (rate, samples) = (plan.rate()? as f32, plan.window()?);
    let length = ((rate * FRAME.0) as usize).max(FRAME.1).next_power_of_two().min(1 << (samples / 4).checked_ilog2()?);
    let (frames, bins) = ((2 * samples / length - 1).min(MOST_FRAMES), length / 2 + 1);
    let (fft, mut powers) = (FftPlanner::new().plan_fft_forward(length), vec![0.0; frames * bins]);
    for channel in window.chunks_exact(samples) {
        let mean = channel.iter().map(|&sample| f64::from(sample)).sum::<f64>() as f32 / samples as f32;
        for (frame, powers) in powers.chunks_mut(bins).enumerate() {
            let tapered =
                channel[frame * (samples - length) / (frames - 1)..][..length].iter().zip(0..).map(|(sample, n)| {
                    Complex32::from(
                        (sample - mean) * 2.0 * (1.0 - (TAU * n as f32 / length as f32).cos()) / length as f32,
                    )
                });
            let mut spectrum: Vec<_> = tapered.collect();
            fft.process(&mut spectrum);
            powers.iter_mut().zip(spectrum).for_each(|(power, bin)| *power += bin.norm_sqr());
        }
    }
    let decibels = |power: f32| 10.0 * power.clamp(1e-20, f32::MAX).log10();
    let top = (decibels(powers.iter().copied().fold(0.0, f32::max)) / 10.0).ceil() * 10.0;
    let shade =
        |x: usize, y: usize| [picture::byte(1.0 + (decibels(powers[x * bins + bins - 1 - y]) - top) / RANGE_DB)];
    let axes = Axes { seconds: samples as f32 / rate, top_hz: rate / 2.0, range_db: [top - RANGE_DB, top] };
    Some((picture::encode(frames, bins, shade).ok()?, axes))
}
