//! Recognising an autoencoder, and what it reconstructs.

use corehum_engine::format::{EMBEDDING, LOGITS, Reconstruction};

use crate::array::size_of_shape;
use crate::error::{Error, ensure};
use crate::graph::{Graph, Input, NodeId};
use crate::operators::{Conv, Recurrence, Reshape, Transpose};

const RECONSTRUCTION: &str = "reconstruction";
const TARGET: &str = "target";
/// Up to this many logits without labels are taken for numbered classes, however small the input is.
const FEW_CLASSES: usize = 32;
/// A classifier's input has at least this many times as many values as it has classes.
const NARROWING: usize = 8;

/// Finds the output that reconstructs the input, and makes what it should equal the output `target`.
///
/// If the task `is_stated`, a single number is taken for the error itself. With `layers_are_exposed`, outputs are too
/// many to say anything by their shapes.
pub fn recognise(graph: &mut Graph, is_stated: bool, layers_are_exposed: bool) -> Result<Reconstruction, Error> {
    let (origins, stated_target) = (origins(graph), output(graph, TARGET));
    let is_candidate = |(name, id): &&(String, NodeId)| match name.as_str() {
        RECONSTRUCTION => true,
        _ if output(graph, RECONSTRUCTION).is_some() => false,
        EMBEDDING | TARGET => false,
        _ => origins[*id] == Origin::Learnt && (name == LOGITS || !layers_are_exposed),
    };
    let target_of = |id: NodeId| {
        let (shape, targets) = (&graph.nodes[id].shape, stated_target.map(|target| vec![target]));
        let targets = targets.unwrap_or_else(|| features_of(graph, &origins, id)).into_iter();
        // An input that is transposed and then flattened is rebuilt in its new order.
        let is_in_its_order = |target: NodeId| {
            origins[target] == Origin::Input && long_axes(shape) == long_axes(&graph.nodes[target].shape)
        };
        let fitting = targets.filter(|&target| line_up(shape, &graph.nodes[target].shape));
        fitting.min_by_key(|&target| (!is_in_its_order(target), target))
    };
    let mut candidates = graph.outputs.iter().filter(is_candidate);
    if let Some((output, target)) = candidates.clone().find_map(|(name, id)| Some((name.clone(), target_of(*id)?))) {
        graph.outputs.extend(stated_target.is_none().then(|| (TARGET.to_owned(), target)));
        return Ok(Reconstruction { output, target: Some(TARGET.into()), threshold: None });
    }
    let (name, id) = candidates.next().ok_or_else(|| Error::new("no output can be an autoencoder's reconstruction"))?;
    let shape = &graph.nodes[*id].shape;
    ensure!(
        is_stated && size_of_shape(shape) == 1,
        "the autoencoder's `{name}` has the shape {shape:?}, which its input does not; \
         make what it should equal the output `{TARGET}`, in that shape"
    );
    Ok(Reconstruction { output: name.clone(), target: None, threshold: None })
}

/// Whether `classes` logits without labels could as well be an error, or a reconstruction of part of the input.
pub fn may_be_one(graph: &Graph, classes: usize) -> bool {
    let features = output(graph, LOGITS).map(|logits| features_of(graph, &origins(graph), logits));
    let stages = features.iter().flatten().map(|&id| &graph.nodes[id]).filter(|node| node.is::<Input>());
    let read: usize = stages.map(|stage| size_of_shape(&stage.shape)).sum();
    classes == 1 || (classes > FEW_CLASSES && classes * NARROWING >= read) || output(graph, TARGET).is_some()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Constant,
    /// An input, in any order.
    Input,
    /// What else is made of one without a trained layer.
    Features,
    Learnt,
}

fn origins(graph: &Graph) -> Vec<Origin> {
    let mut origins = Vec::with_capacity(graph.nodes.len());
    for node in &graph.nodes {
        let inherited = node.inputs.iter().map(|&input| origins[input]).max().unwrap_or(Origin::Constant);
        origins.push(match inherited {
            _ if node.is::<Input>() => Origin::Input,
            Origin::Input | Origin::Features if node.is::<Conv>() || node.is::<Recurrence>() => Origin::Learnt,
            Origin::Input if !(node.is::<Reshape>() || node.is::<Transpose>()) => Origin::Features,
            _ => inherited,
        });
    }
    origins
}

/// The features that the node `id` depends on, from the input on.
fn features_of(graph: &Graph, origins: &[Origin], id: NodeId) -> Vec<NodeId> {
    let mut is_needed = vec![false; id + 1];
    is_needed[id] = true;
    for (later, node) in graph.nodes[..=id].iter().enumerate().rev() {
        if is_needed[later] {
            node.inputs.iter().for_each(|&input| is_needed[input] = true);
        }
    }
    (0..id)
        .filter(|&earlier| is_needed[earlier] && matches!(origins[earlier], Origin::Input | Origin::Features))
        .collect()
}

/// Whether two shapes hold the same values in the same order: they differ in axes of length 1, or one is flat.
fn line_up(a: &[usize], b: &[usize]) -> bool {
    let [long_a, long_b] = [a, b].map(long_axes);
    size_of_shape(a) == size_of_shape(b) && (long_a == long_b || long_a.len().min(long_b.len()) == 1)
}

fn long_axes(shape: &[usize]) -> Vec<usize> {
    shape.iter().copied().filter(|&length| length > 1).collect()
}

fn output(graph: &Graph, name: &str) -> Option<NodeId> {
    graph.outputs.iter().find(|output| output.0 == name).map(|output| output.1)
}
