//! Fourier transforms inside a network, as products with their basis. A front end's FFT is far quicker.

use std::f64::consts::TAU;

use super::Operator::One;
use super::Table;
use crate::error::{Error, ensure};
use crate::onnx::algebra::{Algebra, Arrangement};
use crate::onnx::call::Call;
use crate::onnx::element::Element;
use crate::onnx::value::{Value, length};
use crate::operators::Sliding;

pub const OPERATORS: Table = &[
    ("BlackmanWindow", One(|algebra, call| window(algebra, call, [0.42, -0.5, 0.08]))),
    ("DFT", One(transform)),
    ("HannWindow", One(|algebra, call| window(algebra, call, [0.5, -0.5, 0.0]))),
    ("STFT", One(short_time_transform)),
];

fn size(value: &Value) -> Result<usize, Error> {
    let size = length(value.number()? as i64)?;
    ensure!(size > 0, "a length or a step is 0");
    Ok(size)
}

/// A sum of cosines with these weights.
fn window(algebra: &mut Algebra, call: &Call<'_>, weights: [f64; 3]) -> Result<Value, Error> {
    let (size, element) = (size(call.input(0)?)?, Element::from_code(call.integer("output_datatype", 1))?);
    let period = (size - usize::from(!call.flag("periodic", true))) as f64;
    let term = |index: usize, harmonic: usize| weights[harmonic] * (TAU * (index * harmonic) as f64 / period).cos();
    algebra.known(&[size], element, (0..size).map(|index| (0..3).map(|harmonic| term(index, harmonic)).sum()))
}

/// The weights of a transform of `points`, as `[bins × 2, parts, samples]`. A real signal has one part.
fn basis(algebra: &mut Algebra, call: &Call<'_>, points: usize, [parts, samples]: [usize; 2]) -> Result<Value, Error> {
    ensure!(matches!(parts, 1 | 2), "its last axis has length {parts}; expected 1 or 2");
    let (is_inverse, is_one_sided) = (call.flag("inverse", false), call.flag("onesided", call.node.op == "STFT"));
    ensure!(!(is_inverse && is_one_sided), "an inverse of a one-sided spectrum is not supported");
    let bins = if is_one_sided { points / 2 + 1 } else { points };
    let (turn, scale) = if is_inverse { (TAU, (points as f64).recip()) } else { (-TAU, 1.0) };
    let weight = |at: usize| {
        let (row, part, sample) = (at / samples / parts, at / samples % parts, at % samples);
        let (sine, cosine) = (turn * (row / 2 * sample % points) as f64 / points as f64).sin_cos();
        scale * [[cosine, -sine], [sine, cosine]][row % 2][part]
    };
    algebra.known(&[2 * bins, parts, samples], Element::F32, (0..).map(weight))
}

fn transform(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let x = call.input(0)?;
    let stated = call.optional(2)?.map_or(Ok(if call.opset < 20 { 1.0 } else { -2.0 }), Value::number)?;
    let (axis, last) = (x.axis(call.integer("axis", stated as i64))?, x.axis(-2)?);
    ensure!(axis <= last, "its axis is that of the real and imaginary parts");
    let points = call.optional(1)?.map_or(Ok(x.shape[axis].max(1)), size)?;
    let (parts, samples) = (x.shape[last + 1], x.shape[axis].min(points));
    let basis = basis(algebra, call, points, [parts, samples])?;
    let (rows, basis) = (basis.shape[0], algebra.swap_axes(&basis, [0, 2])?);
    let basis = algebra.reshape(&basis, &[samples * parts, rows])?;

    let used = algebra.slice(x, axis, 0..samples, 1)?;
    let turned = algebra.swap_axes(&used, [axis as i64, -2])?;
    let signals = algebra.reshape_axes(&turned, last..last + 2, &[samples * parts])?;
    let spectra = algebra.matmul(&signals, &basis)?;
    let spectra = algebra.reshape_axes(&spectra, last..last + 1, &[rows / 2, 2])?;
    algebra.swap_axes(&spectra, [axis as i64, -2])
}

fn short_time_transform(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let ([x, hop], window) = (call.first()?, call.optional(2)?);
    let x = if x.rank() == 2 { &algebra.reshape_axes(x, 2..2, &[1])? } else { x };
    let [signals, _, parts] = x.lengths()?;
    let points = call.optional(3)?.map(size).transpose()?.or(window.map(Value::size)).unwrap_or(0);
    ensure!(points > 0, "it has neither a window nor a frame length");
    let mut basis = basis(algebra, call, points, [parts, points])?;
    if let Some(window) = window {
        basis = algebra.multiply(&basis, window)?;
    }
    let weight = call.weights(&basis, 2, &basis.shape)?;
    let sliding = Sliding { stride: Some(vec![size(hop)? as u32]), ..Sliding::default() };
    let arrangement = Arrangement::of([0, 2, 1].into_iter().skip((signals == 1).into()));
    let spectra =
        algebra.arranged(x, &arrangement, |builder, node| builder.conv(node, &weight, None, &sliding, Some(1)))?;
    algebra.reshape_axes(&spectra, 2..3, &[spectra.shape[2] / 2, 2])
}
