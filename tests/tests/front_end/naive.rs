//! The stages as their formulas state them, in double precision.

use std::f64::consts::{PI, TAU};

pub type Rows = Vec<Vec<f64>>;

pub fn condition(signal: &[f32], level: &str, emphasis: f64) -> Vec<f64> {
    let mut x: Vec<f64> = signal.iter().map(|&sample| sample.into()).collect();
    let len = x.len() as f64;
    let mean = if level == "none" { 0.0 } else { x.iter().sum::<f64>() / len };
    let power = x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / len;
    let rms = if level == "rms" { (power + 1e-20).sqrt() } else { 1.0 };
    x.iter_mut().for_each(|x| *x = (*x - mean) / rms);
    (0..x.len()).map(|n| if n == 0 { x[0] } else { x[n] - emphasis * x[n - 1] }).collect()
}

/// The power in the bins of each frame.
pub fn power(x: &[f64], taper: &[f64], hop: usize, fft: usize) -> Rows {
    let roots: Vec<_> = (0..fft).map(|n| (TAU * n as f64 / fft as f64).sin_cos()).collect();
    let bin = |frame: &[f64], k: usize| {
        let terms = frame.iter().zip(taper).enumerate().map(|(n, (x, w))| (x * w, roots[k * n % fft]));
        let (re, im) = terms.fold((0.0, 0.0), |(re, im), (x, (sin, cos))| (re + x * cos, im + x * sin));
        re * re + im * im
    };
    x.windows(taper.len()).step_by(hop).map(|frame| (0..=fft / 2).map(|k| bin(frame, k)).collect()).collect()
}

/// LightDD's `spectrogram` and `candidates`.
pub fn lightdd(signal: &[f32], length: usize, hop: usize, fft: usize) -> (Rows, Rows) {
    let rise = (5.0 * length as f64 / 6.0 + 0.5).floor();
    let fall = length as f64 - rise;
    let rising = (0..rise as usize).map(|n| 0.54 - 0.46 * (TAU * n as f64 / (2.0 * rise - 1.0)).cos());
    let taper: Vec<_> = rising.chain((0..fall as usize).map(|m| (TAU * m as f64 / (4.0 * fall - 1.0)).cos())).collect();
    let power = power(&condition(signal, "rms", 0.97), &taper, hop, fft);
    let log = |power: f64| (power / fft as f64 + 1e-8).ln();

    let edge = |m: usize| 700.0 * ((1.0f64 + 8000.0 / 700.0).powf(m as f64 / 25.0) - 1.0);
    let edges: Vec<_> = (0..26).map(edge).collect();
    let cepstrum = |bins: &Vec<f64>| -> Vec<f64> {
        let band = |e: &[f64]| {
            let weight = |hertz: f64| ((hertz - e[0]) / (e[1] - e[0])).min((e[2] - hertz) / (e[2] - e[1])).max(0.0);
            log(bins.iter().enumerate().map(|(k, power)| power * weight(k as f64 * 16e3 / fft as f64)).sum())
        };
        let bands: Vec<_> = edges.windows(3).map(band).collect();
        let cosine = |j: usize, m: usize| (PI * j as f64 * (m as f64 + 0.5) / 24.0).cos();
        (1..=12).map(|j| (0..24).map(|m| bands[m] * cosine(j, m)).sum()).collect()
    };
    let spectrogram = power.iter().map(|bins| bins[1..].iter().copied().map(log).collect()).collect();
    (spectrogram, dynamics(&power.iter().map(cepstrum).collect()))
}

pub fn dynamics(rows: &Rows) -> Rows {
    let row = |t: usize| {
        let c = move |j: usize, step: isize| rows[t.saturating_add_signed(step).min(rows.len() - 1)][j];
        let delta = move |j| (c(j, 1) - c(j, -1) + 2.0 * (c(j, 2) - c(j, -2))) / 10f64.sqrt();
        let ratio = move |j| match (c(j, 0) - c(j, -2), c(j, 2) - c(j, 0)) {
            _ if t < 2 => c(j, 0),
            _ if t + 2 >= rows.len() => c(j, 0) - c(j, -1),
            (a, b) => a * b / (b * b + 0.01),
        };
        let columns = 0..rows[t].len();
        rows[t].iter().copied().chain(columns.clone().map(delta)).chain(columns.map(ratio)).collect()
    };
    (0..rows.len()).map(row).collect()
}

/// The real and imaginary parts of the transform with cmor3-3 at one scale, at every sample that `hop` picks.
pub fn morlet(x: &[f64], scale: f64, hop: usize) -> Vec<(f64, f64)> {
    let wavelet = |lag: usize| {
        let time = (lag as f64 - x.len() as f64) / scale;
        let (envelope, (sin, cos)) =
            ((-time * time / 3.0).exp() / (3.0 * PI * scale).sqrt(), (TAU * 3.0 * time).sin_cos());
        (envelope * cos, -envelope * sin)
    };
    let taps: Vec<_> = (0..2 * x.len()).map(wavelet).collect();
    let at =
        |b: usize| x.iter().zip(&taps[x.len() - b..]).fold((0.0, 0.0), |(re, im), (x, h)| (re + x * h.0, im + x * h.1));
    (hop / 2..x.len()).step_by(hop).map(at).collect()
}

pub fn pool(rows: &Rows, [height, width]: [usize; 2]) -> Vec<f64> {
    let mean = |rows: &[Vec<f64>], at: usize| {
        rows.iter().flat_map(|row| &row[at * width..][..width]).sum::<f64>() / (height * width) as f64
    };
    rows.chunks(height).flat_map(|rows| (0..rows[0].len() / width).map(move |at| mean(rows, at))).collect()
}
