//! The linear maps along one axis: mel banks, cosine transforms, derivatives and resizes.

use std::f64::consts::PI;

use super::spec::{Dct, Edges};

/// One output: its first input, and the weights from there on.
pub(super) type Row = (usize, Vec<f64>);

/// A triangle on each three neighbouring `edges`, sampled at `bins` bins that are `resolution` hertz apart.
pub(super) fn triangles(edges: &[f64], resolution: f64, bins: usize, equal_area: bool) -> impl Iterator<Item = Row> {
    edges.array_windows().map(move |&[low, centre, high]| {
        let peak = if equal_area { 2.0 / (high - low) } else { 1.0 };
        let end = bins.min((high / resolution).ceil() as usize);
        let first = end.min((low / resolution) as usize + 1);
        let weight = |hertz: f64| peak * ((hertz - low) / (centre - low)).min((high - hertz) / (high - centre));
        (first, (first..end).map(|bin| weight(bin as f64 * resolution)).collect())
    })
}

/// The DCT-II of `inputs` values, with librosa's lifter.
pub(super) fn cosines(dct: Dct, inputs: usize) -> impl Iterator<Item = Row> {
    let length = inputs as f64;
    (dct.first..dct.first + dct.count).map(move |index| {
        let order = index as f64;
        let norm = if dct.orthonormal { (if index == 0 { 1.0 } else { 2.0 } / length).sqrt() } else { 1.0 };
        let lift =
            if dct.lifter > 0.0 { 1.0 + dct.lifter / 2.0 * (PI * (order + 1.0) / dct.lifter).sin() } else { 1.0 };
        (0, (0..inputs).map(|at| norm * lift * (PI * order * (at as f64 + 0.5) / length).cos()).collect())
    })
}

/// The leading derivative of a least-squares line or parabola through `width` of `frames` frames.
pub(super) fn derivative(order: u8, width: usize, edges: Edges, frames: usize) -> impl Iterator<Item = Row> {
    let half = width / 2;
    let powers: Vec<_> = (0..width).map(|at| (at as f64 - half as f64).powi(order.into())).collect();
    let mean = powers.iter().sum::<f64>() / width as f64;
    let norm = powers.iter().map(|power| (power - mean).powi(2)).sum::<f64>() / f64::from(order);
    (0..frames).map(move |frame| {
        let centre = if edges == Edges::Fit { frame.clamp(half, frames - 1 - half) } else { frame };
        let (first, last) = (centre.saturating_sub(half), (centre + half).min(frames - 1));
        let mut weights = vec![0.0; last + 1 - first];
        for (at, power) in powers.iter().enumerate() {
            weights[(centre + at).saturating_sub(half).min(last) - first] += (power - mean) / norm;
        }
        (first, weights)
    })
}

/// Pillow's bilinear resize: a triangle that widens with the reduction, so that it also filters out aliases.
pub(super) fn antialiased(inputs: usize, outputs: usize) -> impl Iterator<Item = Row> {
    let step = inputs as f64 / outputs as f64;
    (0..outputs).map(move |output| interpolation((output as f64 + 0.5) * step - 0.5, step.max(1.0), inputs))
}

/// Linear interpolation at the pixels of a plot whose edges are the first and last inputs.
pub(super) fn plotted(inputs: usize, outputs: usize) -> impl Iterator<Item = Row> {
    (0..outputs)
        .map(move |output| interpolation((output as f64 + 0.5) * (inputs - 1) as f64 / outputs as f64, 1.0, inputs))
}

fn interpolation(centre: f64, radius: f64, inputs: usize) -> Row {
    let (first, end) = ((centre - radius + 1.0) as usize, inputs.min((centre + radius).ceil() as usize));
    let weights: Vec<_> = (first..end).map(|at| radius - (at as f64 - centre).abs()).collect();
    let total: f64 = weights.iter().sum();
    (first, weights.iter().map(|weight| weight / total).collect())
}
