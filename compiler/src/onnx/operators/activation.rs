//! Functions of one value.

use corehum_engine::operators::Activation;
use corehum_engine::operators::elementwise::Combine;

use super::Operator::{OnConstants, One};
use super::Table;
use crate::error::{Error, ensure};
use crate::onnx::algebra::Algebra;
use crate::onnx::call::Call;
use crate::onnx::element::Element;
use crate::onnx::value::{Source, Value};
use crate::operators::Softmax;

pub const ABS: Activation = Activation::LeakyRelu(-1.0);

macro_rules! plain {
    ($activation:expr) => {
        One(|algebra, call| algebra.activate(call.input(0)?, $activation))
    };
}

pub const OPERATORS: Table = &[
    ("Abs", plain!(ABS)),
    ("Acos", OnConstants(f64::acos)),
    ("Asin", OnConstants(f64::asin)),
    ("Atan", OnConstants(f64::atan)),
    ("Cast", One(|algebra, call| cast(algebra, call, Element::from_code(call.required("to")?.integer)?))),
    ("CastLike", One(|algebra, call| cast(algebra, call, call.input(1)?.element))),
    ("Ceil", One(ceil)),
    ("Celu", One(celu)),
    ("Clip", One(clip)),
    ("Cos", OnConstants(f64::cos)),
    ("Elu", One(|algebra, call| algebra.activate(call.input(0)?, Activation::Elu(call.float("alpha", 1.0))))),
    ("Erf", plain!(Activation::Erf)),
    // Not ONNX's, but tf2onnx writes it for Keras's GELU.
    (
        "Erfc",
        One(|algebra, call| {
            algebra.activate(call.input(0)?, Activation::Erf).and_then(|erf| algebra.affine(&erf, -1.0, 1.0))
        }),
    ),
    ("Exp", plain!(Activation::Exp)),
    ("Floor", plain!(Activation::Floor)),
    ("Gelu", One(gelu)),
    (
        "HardSigmoid",
        One(|algebra, call| hard_sigmoid(algebra, call.input(0)?, call.float("alpha", 0.2), call.float("beta", 0.5))),
    ),
    ("HardSwish", plain!(Activation::HardSwish)),
    ("IsInf", One(is_infinite)),
    ("IsNaN", One(is_nan)),
    (
        "LeakyRelu",
        One(|algebra, call| algebra.activate(call.input(0)?, Activation::LeakyRelu(call.float("alpha", 0.01)))),
    ),
    ("Log", plain!(Activation::Log)),
    ("Mish", plain!(Activation::Mish)),
    ("Neg", One(|algebra, call| algebra.affine(call.input(0)?, -1.0, 0.0))),
    ("Not", One(|algebra, call| not(algebra, call.input(0)?))),
    ("PRelu", One(prelu)),
    ("Reciprocal", One(|algebra, call| algebra.power(call.input(0)?, -1.0))),
    ("Relu", plain!(Activation::Relu)),
    ("Round", plain!(Activation::Round)),
    ("Selu", One(selu)),
    ("Shrink", One(shrink)),
    ("Sigmoid", plain!(Activation::Sigmoid)),
    ("Sign", plain!(Activation::Sign)),
    ("Sin", OnConstants(f64::sin)),
    ("Softplus", plain!(Activation::Softplus)),
    ("Softsign", One(softsign)),
    ("Sqrt", plain!(Activation::Sqrt)),
    ("Swish", One(swish)),
    ("Tan", OnConstants(f64::tan)),
    ("Tanh", plain!(Activation::Tanh)),
    ("ThresholdedRelu", One(thresholded_relu)),
];

pub fn not(algebra: &mut Algebra, truth: &Value) -> Result<Value, Error> {
    algebra.affine(truth, -1.0, 1.0)
}

/// `value` without its fraction.
pub fn truncate(algebra: &mut Algebra, value: &Value) -> Result<Value, Error> {
    let size = algebra.activate(value, ABS)?;
    let (whole, sign) = (algebra.activate(&size, Activation::Floor)?, algebra.activate(value, Activation::Sign)?);
    algebra.multiply(&whole, &sign)
}

pub fn hard_sigmoid(algebra: &mut Algebra, x: &Value, alpha: f32, beta: f32) -> Result<Value, Error> {
    if (alpha - 1.0 / 6.0).abs() < 1e-7 && beta == 0.5 {
        return algebra.activate(x, Activation::HardSigmoid);
    }
    let line = algebra.affine(x, alpha.into(), beta.into())?;
    algebra.activate(&line, Activation::Clamp(0.0, 1.0))
}

fn cast(algebra: &mut Algebra, call: &Call<'_>, to: Element) -> Result<Value, Error> {
    call.ignore(&["saturate", "round_mode"]);
    let (x, from) = (call.input(0)?.with_element(to), call.input(0)?.element);
    let holds_every_value =
        |[lowest, highest]: [f64; 2]| to.range().is_some_and(|[low, high]| low <= lowest && highest <= high);
    match to {
        _ if from == to => Ok(x),
        _ if x.numbers().is_some() => algebra.fold([&x], |[number]| to.cast(number)),
        _ if from == Element::Bool || from.range().is_some_and(holds_every_value) => Ok(x),
        Element::F16 | Element::F32 | Element::F64 => Ok(x),
        Element::Bool => {
            let is_zero = algebra.combine(Combine::Equal, &x, &Value::scalar(0.0))?;
            not(algebra, &is_zero)
        }
        Element::BF16 => Err(Error::new("rounding to bfloat16 is supported only on constants")),
        _ if from.is_integer() => {
            ensure!(!to.wraps_around(), "a cast to a narrower integer is supported only on constants");
            Ok(x)
        }
        _ => truncate(algebra, &x),
    }
}

fn ceil(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let negated = algebra.affine(call.input(0)?, -1.0, 0.0)?;
    let floor = algebra.activate(&negated, Activation::Floor)?;
    algebra.affine(&floor, -1.0, 0.0)
}

fn celu(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let alpha = f64::from(call.float("alpha", 1.0));
    ensure!(alpha > 0.0, "`alpha` is {alpha}; expected a positive number");
    let scaled = algebra.affine(call.input(0)?, alpha.recip(), 0.0)?;
    let elu = algebra.activate(&scaled, Activation::Elu(1.0))?;
    algebra.affine(&elu, alpha, 0.0)
}

fn clip(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (x, lowest) = (call.input(0)?, call.scalar("min", 1)?.unwrap_or(Value::scalar(f64::NEG_INFINITY)));
    let highest = call.scalar("max", 2)?.unwrap_or(Value::scalar(f64::INFINITY));
    if let (None, Some(lowest), Some(highest)) = (x.numbers(), lowest.single(), highest.single()) {
        let [lowest, highest] = [lowest.min(highest), highest].map(|end| (end as f32).clamp(f32::MIN, f32::MAX));
        return algebra.activate(x, Activation::Clamp(lowest, highest));
    }
    let raised = algebra.combine(Combine::Maximum, x, &lowest)?;
    algebra.combine(Combine::Minimum, &raised, &highest)
}

fn gelu(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let activation = call.choice("approximate", &[("none", Activation::Gelu), ("tanh", Activation::GeluTanh)])?;
    algebra.activate(call.input(0)?, activation)
}

fn is_infinite(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let x = call.input(0)?;
    let magnitude = match [call.flag("detect_negative", true), call.flag("detect_positive", true)] {
        [true, true] => algebra.activate(x, ABS)?,
        [true, false] => algebra.affine(x, -1.0, 0.0)?,
        [false, true] => x.clone(),
        [false, false] => return algebra.filled(&x.shape, Element::Bool, 0.0),
    };
    algebra.combine(Combine::Less, &Value::scalar(f32::MAX.into()), &magnitude)
}

fn is_nan(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let x = call.input(0)?;
    match x.source {
        Source::Known(_) => Ok(algebra.fold([x], |[number]| number.is_nan().into())?.with_element(Element::Bool)),
        // PyTorch guards every attention against rows that are masked whole. Such a row stays NaN.
        Source::Computed { node, .. } if algebra.builder.op::<Softmax>(node).is_some() => {
            algebra.filled(&x.shape, Element::Bool, 0.0)
        }
        Source::Computed { .. } => Err(Error::new("a plan passes every NaN on, so it cannot test for one")),
    }
}

fn prelu(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let [x, slopes] = call.first()?;
    if let Some(slope) = slopes.single() {
        return algebra.activate(x, Activation::LeakyRelu(slope as f32));
    }
    let below = algebra.activate(x, Activation::Clamp(f32::MIN, 0.0))?;
    let (below, above) = (algebra.multiply(&below, slopes)?, algebra.activate(x, Activation::Relu)?);
    algebra.add(&above, &below)
}

fn selu(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let elu = algebra.activate(call.input(0)?, Activation::Elu(call.float("alpha", 1.673_263_2)))?;
    algebra.affine(&elu, call.float("gamma", 1.050_701).into(), 0.0)
}

fn shrink(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (x, threshold) = (call.input(0)?, Value::scalar(call.float("lambd", 0.5).into()));
    let (size, sign) = (algebra.activate(x, ABS)?, algebra.activate(x, Activation::Sign)?);
    let step = algebra.affine(&sign, call.float("bias", 0.0).into(), 0.0)?;
    let (shrunk, is_kept) = (algebra.subtract(x, &step)?, algebra.combine(Combine::Less, &threshold, &size)?);
    algebra.multiply(&shrunk, &is_kept)
}

fn softsign(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let size = algebra.activate(call.input(0)?, ABS)?;
    let divisor = algebra.affine(&size, 1.0, 1.0)?;
    algebra.divide(call.input(0)?, &divisor)
}

fn swish(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let scaled = algebra.affine(call.input(0)?, call.float("alpha", 1.0).into(), 0.0)?;
    let gate = algebra.activate(&scaled, Activation::Sigmoid)?;
    algebra.multiply(call.input(0)?, &gate)
}

fn thresholded_relu(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (x, threshold) = (call.input(0)?, Value::scalar(call.float("alpha", 1.0).into()));
    let is_kept = algebra.combine(Combine::Less, &threshold, x)?;
    algebra.multiply(x, &is_kept)
}
