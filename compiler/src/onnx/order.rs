//! Which nodes of a graph are needed, and an order that computes every input before its use.

use std::collections::HashMap;

use super::file::schema::Node;
use crate::error::{Error, ensure};

/// The names that `node` reads, with all that its subgraphs may take from outside.
pub fn names_read(node: &Node) -> Vec<&str> {
    let mut names: Vec<_> = node.inputs.iter().map(String::as_str).collect();
    for graph in node.attributes.iter().filter_map(|attribute| attribute.graph.as_deref()) {
        names.extend(graph.nodes.iter().flat_map(names_read));
        names.extend(graph.outputs.iter().map(|output| output.name.as_str()));
    }
    names
}

/// The nodes that `wanted` depend on. They keep the file's order where that is possible; not every exporter sorts them.
pub fn needed<'a>(nodes: &'a [Node], wanted: &[&str]) -> Result<Vec<&'a Node>, Error> {
    let mut producers = HashMap::new();
    for (index, node) in nodes.iter().enumerate() {
        for name in node.outputs.iter().filter(|name| !name.is_empty()) {
            ensure!(producers.insert(name.as_str(), index).is_none(), "two nodes compute `{name}`");
        }
    }
    let producers_of = |names: &[&str]| Vec::from_iter(names.iter().filter_map(|name| producers.get(name).copied()));
    let sources: Vec<_> = nodes.iter().map(|node| producers_of(&names_read(node))).collect();
    let mut needed = sources_first(producers_of(wanted), &sources);
    needed.sort_unstable();
    Ok(sources_first(needed, &sources).into_iter().map(|index| &nodes[index]).collect())
}

/// `roots` in order, each after whatever it depends on. A cycle is cut, and shows later as a name that is not defined.
fn sources_first(roots: Vec<usize>, sources: &[Vec<usize>]) -> Vec<usize> {
    let (mut is_seen, mut order) = (vec![false; sources.len()], Vec::new());
    let mut pending: Vec<_> = roots.into_iter().rev().map(|root| (root, false)).collect();
    while let Some((index, is_ready)) = pending.pop() {
        if is_ready {
            order.push(index);
        } else if !std::mem::replace(&mut is_seen[index], true) {
            pending.push((index, true));
            pending.extend(sources[index].iter().map(|&source| (source, false)));
        }
    }
    order
}
