//! Nearest and linear resizing.

use super::Operator::One;
use super::Table;
use super::shape::axes_among;
use crate::error::{Error, ensure};
use crate::onnx::algebra::Algebra;
use crate::onnx::call::Call;
use crate::onnx::value::{Value, lengths};
use crate::operators::Interpolation;

pub const OPERATORS: Table = &[("Resize", One(resize)), ("Upsample", One(resize))];

/// What happens to one axis.
#[derive(Clone, Copy)]
struct Stretch {
    axis: usize,
    from: f64,
    to: f64,
    /// `to` is `from` times this, but for its rounding.
    scale: f64,
}

/// Where in the input an index of the output lies.
type Coordinates = fn(f64, Stretch) -> f64;

const HALF_PIXEL: Coordinates = |index, stretch| (index + 0.5) / stretch.scale - 0.5;
const ASYMMETRIC: Coordinates = |index, stretch| index / stretch.scale;

const COORDINATES: &[(&str, Coordinates)] = &[
    ("half_pixel", HALF_PIXEL),
    ("half_pixel_symmetric", |index, stretch| {
        HALF_PIXEL(index, stretch) + (stretch.from - stretch.to / stretch.scale) / 2.0
    }),
    ("pytorch_half_pixel", |index, stretch| if stretch.to > 1.0 { HALF_PIXEL(index, stretch) } else { 0.0 }),
    ("align_corners", |index, Stretch { from, to, .. }| index * (from - 1.0) / (to - 1.0).max(1.0)),
    ("asymmetric", ASYMMETRIC),
    ("tf_half_pixel_for_nn", |index, stretch| (index + 0.5) / stretch.scale),
];

type Rounding = fn(f64) -> f64;

const ROUNDINGS: &[(&str, Rounding)] = &[
    ("round_prefer_floor", |position| (position - 0.5).ceil()),
    ("round_prefer_ceil", |position| (position + 0.5).floor()),
    ("floor", f64::floor),
    ("ceil", f64::ceil),
];

/// Which of two axes' scales both get, if they keep their proportions.
type Policy = Option<fn(f64, f64) -> f64>;

const POLICIES: &[(&str, Policy)] =
    &[("stretch", None), ("not_larger", Some(f64::min)), ("not_smaller", Some(f64::max))];

fn resize(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    call.ignore(&["cubic_coeff_a", "exclude_outside", "extrapolation_value"]);
    let how = call.choice("mode", &[("nearest", Interpolation::Nearest), ("linear", Interpolation::Linear)])?;
    let (is_nearest, smooths) = (matches!(how, Interpolation::Nearest), call.flag("antialias", false));
    let mut coordinates = call.choice("coordinate_transformation_mode", COORDINATES)?;
    let mut rounding = call.choice("nearest_mode", ROUNDINGS)?;
    let mut x = call.input(0)?.clone();
    for stretch in stretches(call)? {
        ensure!(stretch.scale >= 1.0 || is_nearest || !smooths, "`antialias` is not supported");
        if call.opset < 11 {
            (coordinates, rounding) = (ASYMMETRIC, if stretch.scale < 1.0 { f64::ceil } else { f64::floor });
        }
        algebra.check_room(&[stretch.to as usize, 4])?;
        algebra.spend(2 * stretch.to as usize)?;
        // Single precision decides between two neighbours, as it does in the frameworks.
        let place = |position: f64| if is_nearest { rounding((position as f32).into()) } else { position };
        let positions: Vec<_> = (0..stretch.to as u32).map(|index| place(coordinates(index.into(), stretch))).collect();
        if !positions.iter().copied().eq((0..x.shape[stretch.axis] as u32).map(f64::from)) {
            x = algebra
                .along(&x, stretch.axis, |builder, node, axis| builder.interpolate(node, axis, &positions, how))?;
        }
    }
    Ok(x)
}

fn stretches(call: &Call<'_>) -> Result<Vec<Stretch>, Error> {
    let x = call.input(0)?;
    let axes = call.integers("axes").map_or(Ok((0..x.rank()).collect()), |axes| axes_among(axes, x.rank()))?;
    let from = |index: usize| x.shape[axes[index]] as f64;
    let given = |index: usize| call.optional(index).map(|input| input.filter(|input| input.size() > 0));
    let policy = call.choice("keep_aspect_ratio_policy", POLICIES)?;

    let sizes = given(3)?.map(|sizes| lengths(&sizes.integers()?)).transpose()?;
    let scales: Vec<f64> = match (&sizes, call.attribute("scales"), given(if call.opset < 11 { 1 } else { 2 })?) {
        (Some(sizes), ..) => sizes.iter().zip(0..axes.len()).map(|(&size, index)| size as f64 / from(index)).collect(),
        (None, Some(scales), _) => scales.floats.iter().map(|&scale| scale.into()).collect(),
        (None, None, Some(scales)) => scales.constant()?.floats().iter().map(|&scale| scale.into()).collect(),
        (None, None, None) => Vec::new(),
    };
    let are_usable = scales.len() == axes.len() && scales.iter().all(|scale| scale.is_normal() && *scale > 0.0);
    ensure!(are_usable, "expected a positive scale or size for each of {} axes", axes.len());
    let common = policy.filter(|_| sizes.is_some()).and_then(|pick| scales.iter().copied().reduce(pick));
    let stretch = |index: usize| {
        let (from, scale) = (from(index), common.unwrap_or(scales[index]));
        let to = if sizes.is_some() { (from * scale).round() } else { (from as f32 * scale as f32).floor().into() };
        Stretch { axis: axes[index], from, to, scale }
    };
    Ok((0..axes.len()).map(stretch).collect())
}
