//! Normalisations and softmaxes.

use corehum_engine::operators::elementwise::Combine;

use super::Operator::{Many, One};
use super::Table;
use super::reduce::{Reduce, euclidean_norm, sum_of_magnitudes};
use super::shape::{as_matrix, axes_among};
use crate::array::size_of_shape;
use crate::error::{Error, ensure};
use crate::graph::{GraphBuilder, NodeId};
use crate::onnx::algebra::{Algebra, Arrangement, Reduction};
use crate::onnx::call::Call;
use crate::onnx::element::Element;
use crate::onnx::value::{Value, long_axes};

const EPSILON: f32 = 1e-5;

pub const OPERATORS: Table = &[
    ("BatchNormalization", One(batch_norm)),
    ("GroupNormalization", One(|algebra, call| group_norm(algebra, call, call.count("num_groups", 0)?))),
    ("InstanceNormalization", One(|algebra, call| group_norm(algebra, call, call.input(1)?.size()))),
    ("LRN", One(local_response_norm)),
    ("LayerNormalization", Many(layer_norm)),
    ("LogSoftmax", One(|algebra, call| softmax(algebra, call, GraphBuilder::log_softmax))),
    ("LpNormalization", One(vector_norm)),
    ("MeanVarianceNormalization", One(mean_variance_norm)),
    ("RMSNormalization", One(rms_norm)),
    ("Softmax", One(|algebra, call| softmax(algebra, call, GraphBuilder::softmax))),
];

fn softmax(
    algebra: &mut Algebra,
    call: &Call<'_>,
    build: fn(&mut GraphBuilder, NodeId, isize) -> Result<NodeId, Error>,
) -> Result<Value, Error> {
    let (x, axis) = (call.input(0)?, call.axis(if call.opset < 13 { 1 } else { -1 })?);
    if call.opset >= 13 || axis + 1 == x.rank() {
        return algebra.along(x, axis, build);
    }
    // Before opset 13, it covers every axis from `axis` on.
    let matrix = as_matrix(algebra, x, axis)?;
    let result = algebra.along(&matrix, 1, build)?;
    algebra.reshape(&result, &x.shape)
}

fn batch_norm(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    call.ignore(&["momentum"]);
    let is_fixed = !call.flag("training_mode", false) && call.node.outputs.len() == 1;
    ensure!(is_fixed, "it is in training mode; export the model for inference");
    ensure!(call.flag("spatial", true), "`spatial` is 0, which is not supported");
    let [x, weight, bias, mean, variance] = call.first()?;
    let spread = algebra.affine(&variance.with_element(Element::F64), 1.0, call.float("epsilon", EPSILON).into())?;
    let inverse = algebra.power(&spread, -0.5)?;
    let scale = algebra.multiply(&inverse, weight)?;
    let offset = algebra.multiply(&scale, mean)?;
    let shift = algebra.subtract(bias, &offset)?;
    scale_channels(algebra, x, &scale, &shift)
}

fn scale_channels(algebra: &mut Algebra, x: &Value, scale: &Value, shift: &Value) -> Result<Value, Error> {
    let axis = x.axis(1)?;
    let [scale, shift] = [scale, shift].map(|list| algebra.laid_along(list, axis, x));
    let scaled = algebra.multiply(x, &scale?)?;
    algebra.add(&scaled, &shift?)
}

fn group_norm(algebra: &mut Algebra, call: &Call<'_>, groups: usize) -> Result<Value, Error> {
    call.ignore(&["stash_type"]);
    let ([x, weight, bias], epsilon) = (call.first()?, call.float("epsilon", EPSILON));
    let (frames, channels) = (x.shape[x.axis(0)?], x.shape[x.axis(1)?]);
    ensure!(groups > 0 && channels.is_multiple_of(groups), "{channels} channels do not make {groups} groups");
    // Opset 18 has a weight for each group, and later ones for each channel.
    let channel_sources: Vec<_> = (0..channels).map(|channel| channel * weight.size() / channels).collect();
    ensure!(weight.shape == bias.shape && weight.lengths()? != [0], "its scale and bias do not match");
    let [weight, bias] = [weight, bias].map(|list| algebra.take(list, 0, &channel_sources));
    let (weight, bias) = (weight?, bias?);
    let arrays = [call.weights(&weight, 1, &[channels])?, call.weights(&bias, 2, &[channels])?];

    let pixels = long_axes(&x.shape).into_iter().filter(|&axis| axis > 1);
    let arrangement = Arrangement::of((frames > 1).then_some(0).into_iter().chain([1]).chain(pixels));
    algebra.arranged(x, &arrangement, |builder, node| {
        builder.group_norm(node, (frames > 1).into(), groups, Some(&arrays[0]), Some(&arrays[1]), epsilon)
    })
}

fn layer_norm(algebra: &mut Algebra, call: &Call<'_>) -> Result<Vec<Value>, Error> {
    call.ignore(&["stash_type"]);
    let (x, axis, epsilon) = (call.input(0)?, call.axis(-1)?, call.float("epsilon", EPSILON));
    let rows = algebra.reshape_axes(x, axis..x.rank(), &[size_of_shape(&x.shape[axis..])])?;
    let mut arrangement = algebra.arrangement(&rows);
    arrangement.end_with(axis);
    let (weight, bias) = (call.input(1)?, call.optional(2)?);
    let is_per_feature = |learnt: &Value| learnt.numbers().is_some() && learnt.shape == x.shape[axis..];
    let is_usual = is_per_feature(weight) && bias.is_none_or(is_per_feature);
    let [own_weight, own_bias] = if is_usual { [call.vector(1)?, call.vector(2)?] } else { [None, None] };
    let rows = algebra.arranged(&rows, &arrangement, |builder, node| {
        builder.layer_norm(node, 1, own_weight.as_ref(), own_bias.as_ref(), epsilon)
    })?;
    let mut result = algebra.reshape(&rows, &x.shape)?;
    if !is_usual {
        result = algebra.multiply(&result, weight)?;
        result = algebra.add(&result, bias.unwrap_or(&Value::scalar(0.0)))?;
    }
    let mut outputs = vec![result];
    if call.node.outputs.len() > 1 {
        let axes: Vec<_> = (axis..x.rank()).collect();
        let (mean, centred) = centre(algebra, x, &axes)?;
        outputs.extend([mean, inverse_rms(algebra, &centred, &axes, epsilon)?]);
    }
    Ok(outputs)
}

/// The mean over `axes`, and `x` less that.
fn centre(algebra: &mut Algebra, x: &Value, axes: &[usize]) -> Result<(Value, Value), Error> {
    let mean = algebra.reduce(Reduction::Mean, x, axes)?;
    algebra.subtract(x, &mean).map(|centred| (mean, centred))
}

fn inverse_rms(algebra: &mut Algebra, x: &Value, axes: &[usize], epsilon: f32) -> Result<Value, Error> {
    let squares = algebra.multiply(x, x)?;
    let mean = algebra.reduce(Reduction::Mean, &squares, axes)?;
    let raised = algebra.affine(&mean, 1.0, epsilon.into())?;
    algebra.power(&raised, -0.5)
}

fn rms_norm(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    call.ignore(&["stash_type"]);
    let [x, weight] = call.first()?;
    let inverse = inverse_rms(algebra, x, &Vec::from_iter(call.axis(-1)?..x.rank()), call.float("epsilon", EPSILON))?;
    let standard = algebra.multiply(x, &inverse)?;
    algebra.multiply(&standard, weight)
}

fn mean_variance_norm(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    call.ignore(&["stash_type"]);
    let (x, epsilon) = (call.input(0)?, call.float("epsilon", 1e-9));
    let axes = axes_among(call.integers("axes").unwrap_or(&[0, 2, 3]), x.rank())?;
    let (_, centred) = centre(algebra, x, &axes)?;
    let norm = euclidean_norm(algebra, &centred, &axes)?;
    let deviation = algebra.affine(&norm, (norm.size() as f64 / x.size() as f64).sqrt(), epsilon.into())?;
    algebra.divide(&centred, &deviation)
}

fn vector_norm(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let norm = match call.integer("p", 2) {
        1 => sum_of_magnitudes,
        2 => euclidean_norm,
        p => return Err(Error::new(format_args!("`p` is {p}; expected 1 or 2"))),
    };
    divide_by_norm(algebra, call.input(0)?, call.axis(-1)?, norm)
}

/// `x` over its `norm` along `axis`. Zeros stay zeros.
pub fn divide_by_norm(algebra: &mut Algebra, x: &Value, axis: usize, norm: Reduce) -> Result<Value, Error> {
    let norm = norm(algebra, x, &[axis])?;
    let divisor = algebra.combine(Combine::Maximum, &norm, &Value::scalar(1e-30))?;
    algebra.divide(x, &divisor)
}

fn local_response_norm(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (x, size) = (call.input(0)?, call.count("size", 0)?);
    let (channels, share) = (x.shape[x.axis(1)?], f64::from(call.float("alpha", 1e-4)) / size as f64);
    let is_near = |from: usize, to: usize| from + (size - 1) / 2 >= to && from <= to + size / 2;
    let shares = (0..).map(|at| if is_near(at / channels, at % channels) { share } else { 0.0 });
    let (shares, squares) = (algebra.known(&[channels, channels], Element::F32, shares)?, algebra.multiply(x, x)?);
    let last = algebra.swap_axes(&squares, [1, -1])?;
    let sums = algebra.matmul(&last, &shares)?;
    let raised = algebra.affine(&sums, 1.0, call.float("bias", 1.0).into())?;
    let factors = algebra.power(&raised, -f64::from(call.float("beta", 0.75)))?;
    let factors = algebra.swap_axes(&factors, [1, -1])?;
    algebra.multiply(x, &factors)
}
