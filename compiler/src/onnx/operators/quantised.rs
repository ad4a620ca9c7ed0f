//! Quantised models. Their integers are held as floats, and rounded and limited wherever the file says.

use corehum_engine::operators::Activation;
use corehum_engine::operators::elementwise::Combine;

use super::Operator::{Many, One};
use super::Table;
use super::sliding::convolve;
use crate::error::{Error, ensure};
use crate::onnx::algebra::{Algebra, Reduction};
use crate::onnx::call::Call;
use crate::onnx::element::Element;
use crate::onnx::value::{Value, length};

pub const OPERATORS: Table = &[
    ("ConvInteger", One(conv_integer)),
    ("DequantizeLinear", One(dequantize)),
    ("DynamicQuantizeLinear", Many(quantize_dynamically)),
    ("MatMulInteger", One(matmul_integer)),
    ("QuantizeLinear", One(quantize)),
];

const BYTE: Element = Element::Unsigned(8);

/// The scale and the zero point, shaped to broadcast against the first input.
fn grid(algebra: &mut Algebra, call: &Call<'_>) -> Result<[Value; 2], Error> {
    let ([x, scale], axis, block) = (call.first()?, call.integer("axis", 1), length(call.integer("block_size", 0))?);
    let [scale, zero] = [scale, call.optional(2)?.unwrap_or(&Value::scalar(0.0))].map(|parameter| {
        if parameter.size() == 1 {
            return algebra.reshape(parameter, &[]);
        }
        let axis = x.axis(axis)?;
        if block == 0 {
            return algebra.laid_along(parameter, axis, x);
        }
        let fits = parameter.rank() == x.rank() && parameter.shape[axis] == x.shape[axis].div_ceil(block);
        ensure!(fits, "scales of shape {:?} do not suit blocks of {block} in {:?}", parameter.shape, x.shape);
        algebra.take(parameter, axis, &Vec::from_iter((0..x.shape[axis]).map(|index| index / block)))
    });
    Ok([scale?, zero?])
}

fn quantize(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    call.ignore(&["saturate", "precision"]);
    let stated = Some(call.integer("output_dtype", 0)).filter(|&code| code != 0).map(Element::from_code).transpose()?;
    let element = call.optional(2)?.map(|zero| zero.element).or(stated).unwrap_or(BYTE);
    let [scale, zero] = grid(algebra, call)?;
    onto_grid(algebra, call.input(0)?, &scale, &zero, element)
}

fn onto_grid(algebra: &mut Algebra, x: &Value, scale: &Value, zero: &Value, element: Element) -> Result<Value, Error> {
    let [lowest, highest] = element.range().ok_or_else(|| Error::new("it quantises to a type that is no integer"))?;
    let steps = algebra.divide(&x.with_element(Element::F32), scale)?;
    // Limiting first lets that be fused into the layer before, and makes no difference, since the limits are whole.
    let (early, late) = match zero.single() {
        Some(zero) => (Some(Activation::Clamp((lowest - zero) as f32, (highest - zero) as f32)), None),
        None => (None, Some(Activation::Clamp(lowest as f32, highest as f32))),
    };
    let rounded = early.into_iter().chain([Activation::Round]).try_fold(steps, |x, step| algebra.activate(&x, step))?;
    let shifted = if zero.is_all(0.0) { rounded } else { algebra.add(&rounded, zero)? };
    Ok(late.map_or(Ok(shifted.clone()), |limit| algebra.activate(&shifted, limit))?.with_element(element))
}

fn dequantize(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    call.ignore(&["output_dtype"]);
    let [scale, zero] = grid(algebra, call)?;
    let steps = less_zero_point(algebra, call.input(0)?, Some(&zero))?;
    algebra.multiply(&steps, &scale)
}

fn less_zero_point(algebra: &mut Algebra, x: &Value, zero: Option<&Value>) -> Result<Value, Error> {
    let x = x.with_element(Element::F32);
    zero.filter(|zero| !zero.is_all(0.0)).map_or(Ok(x.clone()), |zero| algebra.subtract(&x, zero))
}

fn quantize_dynamically(algebra: &mut Algebra, call: &Call<'_>) -> Result<Vec<Value>, Error> {
    let x = call.input(0)?;
    let ends = [(Reduction::Min, Combine::Minimum), (Reduction::Max, Combine::Maximum)];
    let [lowest, highest] = ends.map(|(reduction, with_zero)| {
        let end = algebra.reduce(reduction, x, &Vec::from_iter(0..x.rank()))?;
        let end = algebra.reshape(&end, &[])?;
        algebra.combine(with_zero, &end, &Value::scalar(0.0))
    });
    let lowest = lowest?;
    let span = algebra.subtract(&highest?, &lowest)?;
    let is_empty = algebra.combine(Combine::Equal, &span, &Value::scalar(0.0))?;
    let step = algebra.divide(&span, &Value::scalar(255.0))?;
    let (scale, depth) = (algebra.add(&step, &is_empty)?, algebra.affine(&lowest, -1.0, 0.0)?);
    let zero = onto_grid(algebra, &depth, &scale, &Value::scalar(0.0), BYTE)?;
    Ok(vec![onto_grid(algebra, x, &scale, &zero, BYTE)?, scale, zero])
}

fn matmul_integer(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let row_zeros = call.optional(2)?.map(|zero| match zero.shape[..] {
        [rows] => algebra.reshape(zero, &[rows, 1][..2 * usize::from(rows > 1)]),
        _ => Ok(zero.clone()),
    });
    let left = less_zero_point(algebra, call.input(0)?, row_zeros.transpose()?.as_ref())?;
    let right = less_zero_point(algebra, call.input(1)?, call.optional(3)?)?;
    Ok(algebra.matmul(&left, &right)?.with_element(Element::Signed(32)))
}

fn conv_integer(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let [x, weight] = call.first()?;
    let zeros = call.optional(3)?.map(|zero| algebra.laid_along(zero, weight.axis(0)?, weight)).transpose()?;
    let (x, weight) =
        (less_zero_point(algebra, x, call.optional(2)?)?, less_zero_point(algebra, weight, zeros.as_ref())?);
    Ok(convolve(algebra, call, &x, &weight, None)?.with_element(Element::Signed(32)))
}
