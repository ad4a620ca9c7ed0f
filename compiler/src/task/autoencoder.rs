//! Recognising an autoencoder, and what it reconstructs.

use corehum_engine::format::{EMBEDDING, LOGITS, Reconstruction};

use super::features::{Origin, ancestry, origins};
use super::scaling::Scaling;
use crate::array::size_of_shape;
use crate::error::{Error, ensure};
use crate::graph::{Graph, Input, NodeId};

const RECONSTRUCTION: &str = "reconstruction";
const TARGET: &str = "target";
/// Up to this many logits without labels are taken for numbered classes, however small the input is.
const FEW_CLASSES: usize = 32;
/// A classifier's input has at least this many times as many values as it has classes.
const NARROWING: usize = 8;

/// Finds the output that reconstructs the input, if any, and makes what it should equal the output `target`.
///
/// If the task `is_stated`, a single number is taken for the error itself. With `layers_are_exposed`, outputs are too
/// many to say anything by their shapes.
pub fn recognise(
    graph: &mut Graph,
    is_stated: bool,
    layers_are_exposed: bool,
) -> Result<Option<Reconstruction>, Error> {
    let (origins, stated_target) = (origins(graph), output(graph, TARGET));
    let is_candidate = |(name, id): &&(String, NodeId)| match name.as_str() {
        RECONSTRUCTION => true,
        _ if output(graph, RECONSTRUCTION).is_some() => false,
        EMBEDDING | TARGET => false,
        _ => origins[*id] == Origin::Learnt && (name == LOGITS || !layers_are_exposed),
    };
    let candidates = Vec::from_iter(graph.outputs.iter().filter(is_candidate).cloned());
    for (name, id) in &candidates {
        let target = match stated_target {
            Some(target) => line_up(&graph.nodes[*id].shape, &graph.nodes[target].shape).then_some(target),
            None => target_of(graph, &origins, *id)?,
        };
        if let Some(target) = target {
            graph.outputs.extend(stated_target.is_none().then(|| (TARGET.to_owned(), target)));
            return Ok(Some(Reconstruction { output: name.clone(), target: Some(TARGET.into()), threshold: None }));
        }
    }
    if !is_stated {
        return Ok(None);
    }
    let (name, id) =
        candidates.first().ok_or_else(|| Error::new("no output can be an autoencoder's reconstruction"))?;
    let shape = &graph.nodes[*id].shape;
    ensure!(
        size_of_shape(shape) == 1,
        "the autoencoder's `{name}` has the shape {shape:?}, which its input does not; \
         make what it should equal the output `{TARGET}`, in that shape"
    );
    Ok(Some(Reconstruction { output: name.clone(), target: None, threshold: None }))
}

/// The feature that the node `rebuilt` should equal, if any has its shape.
fn target_of(graph: &Graph, origins: &[Origin], rebuilt: NodeId) -> Result<Option<NodeId>, Error> {
    let (shape, mut fitting) = (&graph.nodes[rebuilt].shape, ancestry(graph, rebuilt));
    fitting.retain(|&id| origins[id] == Origin::Features && line_up(shape, &graph.nodes[id].shape));
    // One number is a score, even if the model also takes the mean of its input.
    if fitting.is_empty() || size_of_shape(shape) == 1 {
        return Ok(None);
    }
    let unclear = |changed: NodeId| {
        Error::new(format_args!(
            "the model looks like an autoencoder that changes its input at `{}`, and its last steps do not show \
             whether it rebuilds the values from before or after that. Name its output `{RECONSTRUCTION}`, and make \
             what that should equal the output `{TARGET}`. If it is a classifier, give its labels",
            graph.nodes[changed].name
        ))
    };
    let scaling = Scaling::new(graph, origins);
    let scale = scaling.rebuilt_by(rebuilt).map_err(unclear)?;
    // An input that is transposed and then flattened is rebuilt in its new order.
    let rank = |&id: &NodeId| (scaling.of(id) != scale, long_axes(shape) != long_axes(&graph.nodes[id].shape), id);
    match fitting.into_iter().min_by_key(rank) {
        Some(other) if scaling.of(other) != scale => Err(unclear(scaling.of(other).or(scale).unwrap_or(other))),
        target => Ok(target),
    }
}

/// Whether `classes` logits without labels could as well be an error, or a reconstruction of part of the input.
pub fn may_be_one(graph: &Graph, classes: usize) -> bool {
    let needed = output(graph, LOGITS).map(|logits| ancestry(graph, logits));
    let stages = needed.iter().flatten().map(|&id| &graph.nodes[id]).filter(|node| node.is::<Input>());
    let read: usize = stages.map(|stage| size_of_shape(&stage.shape)).sum();
    classes == 1 || (classes > FEW_CLASSES && classes * NARROWING >= read) || output(graph, TARGET).is_some()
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
