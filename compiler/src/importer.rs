//! The importer of safetensors models: from a description and its tensors to calls of the graph builder.

use std::collections::HashMap;

use corehum_engine::format::LOGITS;
use corehum_files::toml_text::Table;

use crate::described::{DescribedLayer, OneOrMany, Tensors};
use crate::description::{self, Description};
use crate::error::{Error, ensure};
use crate::graph::{Graph, GraphBuilder, NodeId};
use crate::operators;

/// Builds the graph, and uses up the description's layers. With `expose_layers`, each of them is an output.
pub fn graph(
    description: &mut Description<'_>,
    tensors: &mut Tensors<'_>,
    expose_layers: bool,
) -> Result<Graph, Error> {
    let mut builder = description.front_end.as_ref().map(GraphBuilder::with_front_end).transpose()?.unwrap_or_default();
    for input in &description.inputs {
        builder.input(&input.name, &input.shape)?;
    }
    let named = builder.inputs().clone();
    ensure!(!named.is_empty(), "the description has neither a `front_end` nor `inputs`");
    // What comes before the first layer is the last stage, or else the first input.
    let previous = if description.front_end.is_some() { named.len() - 1 } else { 0 };
    let mut importer = Importer { builder, tensors, named, previous };
    let layers = description.layers.drain(..).enumerate().map(|(index, table)| importer.add_layer(table, index));
    let layers = layers.collect::<Result<Vec<_>, _>>()?;
    let last = layers.last().ok_or_else(|| Error::new("the description has no `layers`"))?;

    let mut outputs = description.outputs.take().unwrap_or_else(|| [(LOGITS.to_owned(), last.clone())].into());
    ensure!(!outputs.is_empty(), "`outputs` is empty");
    for layer in layers.into_iter().filter(|_| expose_layers) {
        outputs.entry(layer.clone()).or_insert(layer);
    }
    for (name, layer) in outputs {
        let id = find(&importer.named, &layer).map_err(|error| error.within(format_args!("output `{name}`")))?;
        importer.builder.output(&name, id)?;
    }
    Ok(importer.builder.finish())
}

struct Importer<'a, 'file> {
    builder: GraphBuilder,
    tensors: &'a mut Tensors<'file>,
    named: HashMap<String, NodeId>,
    previous: NodeId,
}

impl Importer<'_, '_> {
    /// Adds the layer, and returns its name.
    fn add_layer(&mut self, mut table: Table<'_>, index: usize) -> Result<String, Error> {
        let op: String = table.require("op")?;
        let name = table.take("name")?.unwrap_or_else(|| format!("{op}#{index}"));
        let prefix = table.take("tensors")?.unwrap_or_else(|| name.clone());
        let mut layer = DescribedLayer { table, inputs: vec![self.previous], tensors: self.tensors, prefix };
        self.previous = add(self.builder.named(&name), &op, &mut layer, &self.named).map_err(|error| match error {
            Error::Description(mistake) => description::explain(&mistake, &format!("layer `{name}`: ")),
            other => other.within(format_args!("line {}: layer `{name}`", layer.table.line())),
        })?;
        let is_new = self.named.insert(name.clone(), self.previous).is_none();
        ensure!(is_new, "line {}: the name `{name}` is taken", layer.table.line());
        Ok(name)
    }
}

fn add(
    builder: &mut GraphBuilder,
    op: &str,
    layer: &mut DescribedLayer<'_, '_>,
    named: &HashMap<String, NodeId>,
) -> Result<NodeId, Error> {
    let keys: [Option<OneOrMany<String>>; 2] = [layer.table.take("input")?, layer.table.take("inputs")?];
    ensure!(keys.iter().any(Option::is_none), "it has both `input` and `inputs`");
    let inputs: Vec<String> = keys.into_iter().flatten().flat_map(Vec::from).collect();
    if !inputs.is_empty() {
        layer.inputs = inputs.iter().map(|input| find(named, input)).collect::<Result<_, _>>()?;
    }
    let id = operators::read(op, builder, layer)?;
    layer.table.expect_no_more()?;
    Ok(id)
}

fn find(named: &HashMap<String, NodeId>, name: &str) -> Result<NodeId, Error> {
    named.get(name).copied().ok_or_else(|| Error::unknown("layer or input", name, named.keys().map(String::as_str)))
}
