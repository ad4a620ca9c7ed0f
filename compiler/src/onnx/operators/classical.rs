//! The operators of `ai.onnx.ml` that skl2onnx puts around a network, and its linear models.

use corehum_engine::operators::Activation;

use super::Operator::{Many, One};
use super::Table;
use super::indexing::gather;
use super::normalise::divide_by_norm;
use super::reduce::{Reduce, euclidean_norm, index_of, sum_of_magnitudes};
use crate::error::Error;
use crate::graph::GraphBuilder;
use crate::onnx::algebra::{Algebra, Reduction};
use crate::onnx::call::Call;
use crate::onnx::element::Element;
use crate::onnx::value::Value;

pub const OPERATORS: Table = &[
    ("ArrayFeatureExtractor", One(extract)),
    ("LinearClassifier", Many(linear_classifier)),
    (
        "LinearRegressor",
        One(|algebra, call| linear(algebra, call, call.count("targets", 1)?).map(|[_, result]| result)),
    ),
    ("Normalizer", One(normalise)),
    ("Scaler", One(scale)),
    ("ZipMap", One(without_names)),
];

fn floats(algebra: &mut Algebra, call: &Call<'_>, name: &str, default: f64) -> Result<Value, Error> {
    let list = call.attribute(name).map(|attribute| attribute.floats.clone());
    list.map_or(Ok(Value::scalar(default)), |list| algebra.floats(&[list.len()], list))
}

/// The first input, as rows of features.
fn features(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    algebra.with_rank(call.input(0)?, 2)
}

fn extract(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (x, indices) = (features(algebra, call)?, call.input(1)?);
    let indices = algebra.reshape(indices, &[indices.size()])?;
    gather(algebra, &x, x.rank() - 1, &indices)
}

/// The scores of `count` linear functions, and what `post_transform` makes of them.
fn linear(algebra: &mut Algebra, call: &Call<'_>, count: usize) -> Result<[Value; 2], Error> {
    let (x, weights) =
        (features(algebra, call)?.with_element(Element::F32), floats(algebra, call, "coefficients", 0.0)?);
    let weights = algebra.reshape(&weights, &[count, x.shape[x.rank() - 1]])?;
    let weights = algebra.swap_axes(&weights, [0, 1])?;
    let (product, intercepts) = (algebra.matmul(&x, &weights)?, floats(algebra, call, "intercepts", 0.0)?);
    let scores = algebra.add(&product, &intercepts)?;
    type Transform = fn(&mut Algebra, &Value) -> Result<Value, Error>;
    let transforms: [(_, Transform); 3] = [
        ("NONE", |_, scores| Ok(scores.clone())),
        ("LOGISTIC", |algebra, scores| algebra.activate(scores, Activation::Sigmoid)),
        ("SOFTMAX", |algebra, scores| algebra.along(scores, scores.rank() - 1, GraphBuilder::softmax)),
    ];
    call.choice("post_transform", &transforms)?(algebra, &scores).map(|result| [scores, result])
}

fn linear_classifier(algebra: &mut Algebra, call: &Call<'_>) -> Result<Vec<Value>, Error> {
    call.ignore(&["multi_class"]);
    // A label that is text is never asked for.
    let unnamed = || (0..call.attribute("classlabels_strings").map_or(0, |names| names.texts.len()) as i64).collect();
    let labels = algebra.integers(&call.integers("classlabels_ints").map_or_else(unnamed, Vec::from))?;
    let [scores, result] = linear(algebra, call, labels.size())?;
    let best = index_of(algebra, &scores, 1, Reduction::Max, false)?;
    let best = algebra.reshape(&best, &scores.shape[..1])?;
    Ok(vec![gather(algebra, &labels, 0, &best)?, result])
}

fn normalise(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let largest: Reduce = |algebra, x, axes| algebra.reduce(Reduction::Max, x, axes);
    let norm = call.choice("norm", &[("MAX", largest), ("L1", sum_of_magnitudes), ("L2", euclidean_norm)])?;
    let x = call.input(0)?.with_element(Element::F32);
    divide_by_norm(algebra, &x, x.axis(-1)?, norm)
}

fn scale(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (offsets, scales) = (floats(algebra, call, "offset", 0.0)?, floats(algebra, call, "scale", 1.0)?);
    let centred = algebra.subtract(&call.input(0)?.with_element(Element::F32), &offsets)?;
    algebra.multiply(&centred, &scales)
}

/// A plan's output is a tensor, so each class's probability keeps its place and loses its name.
fn without_names(_: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    call.ignore(&["classlabels_int64s", "classlabels_strings"]);
    call.input(0).cloned()
}
