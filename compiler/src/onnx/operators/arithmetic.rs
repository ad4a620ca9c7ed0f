//! Arithmetic, comparisons and logic on several values.

use corehum_engine::operators::Activation;
use corehum_engine::operators::elementwise::Combine;

use super::Operator::One;
use super::Table;
use super::activation::{not, truncate};
use crate::error::{Error, ensure};
use crate::onnx::algebra::Algebra;
use crate::onnx::call::Call;
use crate::onnx::element::Element;
use crate::onnx::value::Value;

macro_rules! of_all {
    ($combine:ident) => {
        One(|algebra, call| combine_all(algebra, call, Combine::$combine))
    };
}

pub const OPERATORS: Table = &[
    ("Add", One(|algebra, call| exactly(algebra, call, Combine::Add))),
    ("And", of_all!(Minimum)),
    ("Div", One(divide)),
    ("Equal", of_all!(Equal)),
    ("Greater", One(|algebra, call| algebra.combine(Combine::Less, call.input(1)?, call.input(0)?))),
    ("GreaterOrEqual", One(|algebra, call| algebra.combine(Combine::LessOrEqual, call.input(1)?, call.input(0)?))),
    ("Less", of_all!(Less)),
    ("LessOrEqual", of_all!(LessOrEqual)),
    ("Max", of_all!(Maximum)),
    ("Mean", One(mean)),
    ("Min", of_all!(Minimum)),
    ("Mod", One(remainder)),
    ("Mul", One(|algebra, call| exactly(algebra, call, Combine::Multiply))),
    ("Or", of_all!(Maximum)),
    ("Pow", One(power)),
    ("Sub", One(|algebra, call| exactly(algebra, call, Combine::Subtract))),
    ("Sum", of_all!(Add)),
    ("Where", One(|algebra, call| algebra.select(call.input(0)?, call.input(1)?, call.input(2)?))),
    ("Xor", One(differ)),
];

fn combine_all(algebra: &mut Algebra, call: &Call<'_>, combine: Combine) -> Result<Value, Error> {
    call.rest(1)?.iter().try_fold(call.input(0)?.clone(), |result, next| algebra.combine(combine, &result, next))
}

/// Arithmetic that may leave the range of a narrow integer.
fn exactly(algebra: &mut Algebra, call: &Call<'_>, combine: Combine) -> Result<Value, Error> {
    let result = combine_all(algebra, call, combine)?;
    if !result.element.wraps_around() {
        return Ok(result);
    }
    ensure!(result.numbers().is_some(), "on unsigned or narrow integers it is supported only on constants");
    algebra.fold([&result], |[number]| result.element.cast(number))
}

fn divide(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let quotient = combine_all(algebra, call, Combine::Divide)?;
    if quotient.element.is_integer() { truncate(algebra, &quotient) } else { Ok(quotient) }
}

fn mean(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let sum = combine_all(algebra, call, Combine::Add)?;
    algebra.affine(&sum, 1.0 / call.inputs.len() as f64, 0.0)
}

fn remainder(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let ([dividend, divisor], keeps_sign) = (call.first()?, call.flag("fmod", false));
    let quotient = algebra.divide(&dividend.with_element(Element::F64), divisor)?;
    let whole =
        if keeps_sign { truncate(algebra, &quotient)? } else { algebra.activate(&quotient, Activation::Floor)? };
    let multiple = algebra.multiply(&whole, divisor)?;
    algebra.subtract(dividend, &multiple)
}

fn power(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let [base, exponent] = call.first()?;
    if base.element.is_integer() {
        return algebra.fold([base, exponent], |[base, exponent]| base.powf(exponent).trunc());
    }
    let Some(number) = exponent.single() else { return algebra.combine(Combine::Power, base, exponent) };
    let power = algebra.power(base, number)?;
    algebra.with_rank(&power, exponent.rank())
}

fn differ(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let is_same = combine_all(algebra, call, Combine::Equal)?;
    not(algebra, &is_same)
}
