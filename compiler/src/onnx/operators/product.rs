//! Products of matrices.

use corehum_engine::operators::Activation;
use corehum_engine::operators::elementwise::Combine;

use super::Operator::One;
use super::Table;
use super::indexing::triangle_mask;
use crate::error::{Error, ensure};
use crate::graph::GraphBuilder;
use crate::onnx::algebra::{Algebra, Reduction};
use crate::onnx::call::Call;
use crate::onnx::element::Element;
use crate::onnx::value::Value;

pub const OPERATORS: Table = &[
    ("Attention", One(attention)),
    ("Einsum", One(einsum)),
    ("Gemm", One(gemm)),
    ("MatMul", One(|algebra, call| algebra.matmul(call.input(0)?, call.input(1)?))),
];

fn gemm(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let [left, right] = [(0, "transA"), (1, "transB")].map(|(index, flag)| match call.flag(flag, false) {
        true => algebra.swap_axes(call.input(index)?, [-2, -1]),
        false => call.input(index).cloned(),
    });
    let (product, beta) = (algebra.matmul(&left?, &right?)?, call.float("beta", 1.0));
    let scaled = algebra.affine(&product, call.float("alpha", 1.0).into(), 0.0)?;
    let Some(bias) = call.optional(2)? else { return Ok(scaled) };
    let bias = algebra.affine(bias, beta.into(), 0.0)?;
    algebra.add(&scaled, &bias)
}

fn einsum(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let (equation, inputs) =
        (String::from_utf8_lossy(&call.required("equation")?.text).replace(' ', ""), call.rest(0)?);
    ensure!(inputs.iter().all(|input| input.rank() > 0), "an input without axes is not supported");
    let nodes = inputs.iter().map(|input| algebra.row_major_node(input, &input.shape));
    let nodes = nodes.collect::<Result<Vec<_>, _>>()?;
    let node = algebra.builder.einsum(&equation, &nodes)?;
    // A node has at least one axis, so only the equation tells a scalar from a list of one.
    let is_summed = |label: char| label == ',' || (label != '.' && equation.matches(label).count() > 1);
    let is_scalar = equation.ends_with("->") || equation.chars().all(is_summed);
    let shape = if is_scalar { &[] } else { algebra.builder.shape(node) };
    Ok(Algebra::row_major_value(node, shape, call.input(0)?.element))
}

fn attention(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    call.ignore(&["qk_matmul_output_mode", "softmax_precision"]);
    ensure!(call.inputs.iter().skip(4).all(Option::is_none), "a cache of keys and values is not supported");
    let windows = ["left_window_size", "right_window_size"].map(|name| call.integer(name, -1));
    ensure!(windows == [-1, -1], "a sliding window is not supported");
    let query = in_heads(algebra, call, 0, "q_num_heads")?;
    let [frames, heads, queries, width] = query.lengths()?;
    let [key, value] = [1, 2].map(|index| {
        let shared = in_heads(algebra, call, index, "kv_num_heads")?;
        let count = shared.shape[1];
        ensure!(count > 0 && heads.is_multiple_of(count), "{heads} heads of queries cannot share {count} of keys");
        algebra.take(&shared, 1, &Vec::from_iter((0..heads).map(|head| head * count / heads)))
    });

    let key = algebra.swap_axes(&key?, [2, 3])?;
    let scores = algebra.matmul(&query, &key)?;
    let mut scores = algebra.affine(&scores, call.float("scale", (width as f32).sqrt().recip()).into(), 0.0)?;
    let cap = f64::from(call.float("softcap", 0.0));
    if cap > 0.0 {
        let shares = algebra.affine(&scores, cap.recip(), 0.0)?;
        let bounded = algebra.activate(&shares, Activation::Tanh)?;
        scores = algebra.affine(&bounded, cap, 0.0)?;
    }
    let causal = call.flag("is_causal", false).then(|| triangle_mask(algebra, [queries, key.shape[3]], 0, false));
    let mask = total_mask(algebra, call.optional(3)?.into_iter().chain(&causal.transpose()?))?;
    if let Some(mask) = &mask {
        scores = algebra.add(&scores, mask)?;
    }
    let weights = algebra.along(&scores, 3, GraphBuilder::softmax)?;
    let mut mixed = algebra.matmul(&weights, &value?)?;
    if let Some(mask) = &mask {
        mixed = without_blind_queries(algebra, &mixed, mask)?;
    }
    if call.input(0)?.rank() == 4 {
        return Ok(mixed);
    }
    let by_query = algebra.swap_axes(&mixed, [1, 2])?;
    algebra.reshape(&by_query, &[frames, queries, heads * mixed.shape[3]])
}

/// An input of attention as `[batch, heads, tokens, features]`.
fn in_heads(algebra: &mut Algebra, call: &Call<'_>, index: usize, count: &str) -> Result<Value, Error> {
    let (x, heads) = (call.input(index)?, call.count(count, 1)?);
    if x.rank() == 4 {
        return Ok(x.clone());
    }
    let [_, _, features] = x.lengths()?;
    let split = algebra.reshape_axes(x, 2..3, &[heads, features / heads])?;
    algebra.swap_axes(&split, [1, 2])
}

/// What `masks` add to the scores. A truth value says whether a key is seen.
fn total_mask<'a>(algebra: &mut Algebra, masks: impl Iterator<Item = &'a Value>) -> Result<Option<Value>, Error> {
    let mut total = None;
    for mask in masks {
        let terms = match mask.element {
            Element::Bool => algebra.select(mask, &Value::scalar(0.0), &Value::scalar(f64::NEG_INFINITY))?,
            _ => mask.clone(),
        };
        total = Some(total.map_or(Ok(terms.clone()), |total| algebra.add(&total, &terms))?);
    }
    Ok(total)
}

/// A query that sees no key gives zeros.
fn without_blind_queries(algebra: &mut Algebra, mixed: &Value, mask: &Value) -> Result<Value, Error> {
    let best = algebra.reduce(Reduction::Max, mask, &[mask.axis(-1)?])?;
    let sees = algebra.combine(Combine::Less, &Value::scalar(f32::MIN.into()), &best)?;
    algebra.select(&sees, mixed, &Value::scalar(0.0))
}
