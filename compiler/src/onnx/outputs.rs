//! Which values become the plan's outputs, under which names, and in which shapes.

use std::collections::{BTreeMap, HashMap, HashSet};

use corehum_engine::format::LOGITS;
use corehum_engine::operators::Activation;

use super::Purpose;
use super::algebra::Algebra;
use super::element::Element;
use super::file::schema::{self, Node, Port};
use super::inputs::without_batch;
use super::order::needed;
use super::value::{Item, Value};
use crate::error::{Error, ensure};
use crate::graph::{Graph, Input};

pub struct Output<'a> {
    name: &'a str,
    /// Its name in the ONNX graph.
    pub source: &'a str,
    form: Form,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    AsItIs,
    /// It holds probabilities that no softmax made, and their logarithms serve as logits.
    Logarithms,
    /// It is an output only if it depends on the input.
    Exposed,
}

/// The `described` outputs, or else the model's own.
pub fn choose<'a>(
    graph: &'a schema::Graph,
    described: Option<&'a BTreeMap<String, String>>,
    purpose: Purpose,
    has_front_end: bool,
) -> Result<Vec<Output<'a>>, Error> {
    let code = |port: &Port| port.tensor().map(|tensor| tensor.element);
    let own = graph.outputs.iter().filter(|port| code(port) != Some(Element::TEXT));
    let as_it_is = |name: &'a String, source: &'a String| Output { name, source, form: Form::AsItIs };
    let mut outputs: Vec<_> = match described {
        Some(described) => described.iter().map(|(name, source)| as_it_is(name, source)).collect(),
        None => own.clone().map(|port| as_it_is(&port.name, &port.name)).collect(),
    };
    ensure!(!outputs.is_empty(), "the model has no output of numbers");
    if described.is_none()
        && (purpose.has_labels || has_front_end)
        && outputs.iter().all(|output| output.name != LOGITS)
    {
        // skl2onnx's first output is the number of the class.
        let is_integer = |code: i32| Element::from_code(code.into()).is_ok_and(Element::is_integer);
        outputs[own.clone().position(|port| !code(port).is_some_and(is_integer)).unwrap_or(0)].name = LOGITS;
    }
    if let Some(logits) = outputs.iter_mut().find(|output| output.name == LOGITS && has_front_end) {
        (logits.source, logits.form) = ending(&graph.nodes, logits.source).unwrap_or((logits.source, logits.form));
    }
    if purpose.exposes_layers {
        let taken: HashSet<_> = outputs.iter().map(|output| output.name).collect();
        let nodes = needed(&graph.nodes, &Vec::from_iter(outputs.iter().map(|output| output.source)))?;
        let names = nodes.iter().filter_map(|node| node.outputs.first().map(String::as_str));
        let names = names.filter(|name| !name.is_empty() && !taken.contains(name));
        outputs.extend(names.map(|name| Output { name, source: name, form: Form::Exposed }));
    }
    Ok(outputs)
}

/// Where the probabilities in `scores` were made, if it holds any.
///
/// The compiler takes the logits from before a final softmax or sigmoid, but only if no rounding follows that.
fn ending<'a>(nodes: &'a [Node], mut scores: &'a str) -> Option<(&'a str, Form)> {
    let producers: HashMap<_, _> =
        nodes.iter().flat_map(|node| node.outputs.iter().map(move |name| (name.as_str(), node))).collect();
    let is_complement = |name: &String, of: &String| {
        producers.get(name.as_str()).is_some_and(|node| node.op == "Sub" && node.inputs.get(1) == Some(of))
    };
    let is_transformed =
        |node: &Node| node.attributes.iter().any(|key| key.name == "post_transform" && key.text != b"NONE");
    for _ in nodes {
        let node = producers.get(scores)?;
        match (node.op.as_str(), &node.inputs[..]) {
            ("Softmax" | "Sigmoid", _) => return Some((scores, Form::AsItIs)),
            ("Concat", [first, second]) if is_complement(first, second) => return Some((scores, Form::Logarithms)),
            ("Normalizer", _) => return Some((scores, Form::Logarithms)),
            ("LinearClassifier", _) if is_transformed(node) => return Some((scores, Form::Logarithms)),
            (
                "Cast" | "DequantizeLinear" | "Flatten" | "Identity" | "QuantizeLinear" | "Reshape" | "Squeeze"
                | "ZipMap",
                [input, ..],
            ) => scores = input,
            _ => return None,
        }
    }
    None
}

/// The graph, with its outputs in their order.
///
/// As for every other model, the plan has no batch axis, but only if every input and output starts with a batch of one.
pub fn finish<'a>(
    mut algebra: Algebra,
    outputs: impl Iterator<Item = (Output<'a>, Item)>,
    has_front_end: bool,
) -> Result<Graph, Error> {
    let within =
        |output: &Output<'_>, error: Error| error.within(format_args!("output `{}`", output.name.escape_debug()));
    let mut values = Vec::new();
    for (output, item) in outputs {
        let is_computed = matches!(&item, Item::Tensor(value) if value.numbers().is_none());
        if is_computed || output.form != Form::Exposed {
            values.push((value(&mut algebra, output.form, item).map_err(|error| within(&output, error))?, output));
        }
    }
    let input_shapes = algebra.builder.inputs().values().map(|&input| algebra.builder.shape(input));
    let own_shapes =
        values.iter().filter(|(_, output)| output.form != Form::Exposed).map(|(value, _)| &value.shape[..]);
    let drops_batch = has_front_end || input_shapes.chain(own_shapes).all(|shape| without_batch(shape).is_some());

    let mut in_order = Vec::new();
    for (value, output) in &values {
        let shape = without_batch(&value.shape).filter(|_| drops_batch).unwrap_or(&value.shape);
        algebra.builder.named(&output.name.replace(char::is_control, " "));
        let node = algebra.row_major_node(value, shape).map_err(|error| within(output, error))?;
        algebra.builder.output(output.name, node)?;
        in_order.push((output.name.to_owned(), node));
    }
    let mut graph = Graph { outputs: in_order, ..algebra.builder.finish() };
    for input in graph.nodes.iter_mut().filter(|node| drops_batch && !has_front_end && node.is::<Input>()) {
        input.shape.remove(0);
    }
    Ok(graph)
}

fn value(algebra: &mut Algebra, form: Form, item: Item) -> Result<Value, Error> {
    let Item::Tensor(value) = item else { return Err(Error::new("a sequence is not supported")) };
    if form != Form::Logarithms {
        return Ok(value);
    }
    let positive = algebra.activate(&value, Activation::Clamp(f32::MIN_POSITIVE, f32::MAX))?;
    algebra.activate(&positive, Activation::Log)
}
