//! Going through a graph's nodes, and those of its subgraphs and functions, with the names that each can see.

use std::collections::HashMap;

use corehum_engine::limits::Limit;

use super::algebra::{Algebra, ONLY_ON_CONSTANTS};
use super::call::Call;
use super::file::schema::{Attribute, Function, Graph, Node, Tensor};
use super::file::{File, Reader};
use super::operators::{self, Control, Operator, Subgraphs};
use super::order::{names_read, needed};
use super::refusals::Refusals;
use super::value::Item;
use crate::error::{Error, ensure};

const DEPTH: Limit = Limit::new("the depth of nested ONNX graphs and functions", 32);
const VISITS: Limit = Limit::new("the number of ONNX nodes and their operands, with loops written out", 1 << 21);
const READS: Limit = Limit::new("the number of constants that ONNX nodes read, with loops written out", 1 << 31);

#[derive(Clone)]
enum Slot<'model> {
    /// A stored tensor that nothing has needed yet.
    Stored(&'model Tensor),
    Ready(Item),
    /// An optional input of a function that its caller left out.
    Absent,
    /// An optional output of this node that its operator does not give.
    Unsupported(&'model Node),
    /// It depends on a node that was refused, and perhaps on the values of the model's input.
    Refused {
        is_computed: bool,
    },
}

type Scope<'model> = HashMap<&'model str, Slot<'model>>;

pub struct Walk<'a, 'model> {
    algebra: &'a mut Algebra,
    opset: i64,
    reader: Reader<'model>,
    functions: HashMap<[&'model str; 3], &'model Function>,
    /// The innermost is last.
    scopes: Vec<Scope<'model>>,
    /// The attributes of the function that is being called.
    arguments: HashMap<&'model str, &'model Attribute>,
    refusals: Refusals<'model>,
    depth: usize,
    visits: usize,
    reads: usize,
}

impl<'a, 'model> Walk<'a, 'model> {
    /// The values called `wanted` in the model's graph, given its `inputs`.
    pub fn run(
        algebra: &'a mut Algebra,
        file: &'model File,
        reader: Reader<'model>,
        inputs: Vec<(&'model str, Item)>,
        wanted: &[&str],
    ) -> Result<Vec<Item>, Error> {
        let functions = file
            .functions
            .iter()
            .map(|function| ([&function.domain, &function.name, &function.overload].map(String::as_str), function));
        let mut walk = Self {
            algebra,
            opset: file.opset,
            reader,
            functions: functions.collect(),
            scopes: Vec::new(),
            arguments: HashMap::new(),
            refusals: Refusals::default(),
            depth: 0,
            visits: 0,
            reads: 0,
        };
        let outputs = walk.graph(&file.graph, inputs, wanted);
        walk.refusals.into_result()?;
        Ok(outputs?.unwrap_or_default())
    }

    fn graph(
        &mut self,
        graph: &'model Graph,
        inputs: Vec<(&'model str, Item)>,
        wanted: &[&str],
    ) -> Result<Option<Vec<Item>>, Error> {
        let stored = graph.initializers.iter().map(|tensor| (tensor.name.as_str(), Slot::Stored(tensor)));
        let given = inputs.into_iter().map(|(name, item)| (name, Slot::Ready(item)));
        self.visit(graph.initializers.len())?;
        self.nodes(&graph.nodes, stored.chain(given).collect(), wanted)
    }

    /// The `wanted` values, or `None` if one depends on a node that was refused.
    fn nodes(
        &mut self,
        nodes: &'model [Node],
        scope: Scope<'model>,
        wanted: &[&str],
    ) -> Result<Option<Vec<Item>>, Error> {
        DEPTH.check(self.depth + 1)?;
        let operands = nodes.iter().map(|node| 1 + names_read(node).len() + node.outputs.len() + node.attributes.len());
        self.visit(1 + scope.len() + wanted.len() + operands.sum::<usize>())?;
        let nodes = needed(nodes, wanted)?;
        self.depth += 1;
        self.scopes.push(scope);
        let walked = nodes.into_iter().try_for_each(|node| self.node(node));
        let outputs = walked.and_then(|()| self.look_up_all(wanted.iter().copied()));
        self.scopes.pop();
        self.depth -= 1;
        let present = |output: Option<Item>| output.ok_or_else(|| Error::new("an output of a graph has no value"));
        outputs?.map(|outputs| outputs.into_iter().map(present).collect()).transpose()
    }

    fn visit(&mut self, count: usize) -> Result<(), Error> {
        self.visits += count;
        Ok(VISITS.check(self.visits)?)
    }

    /// Defines the node's outputs. A refusal is noted, and only a limit that is passed ends the walk.
    fn node(&mut self, node: &'model Node) -> Result<(), Error> {
        let outputs = match self.outputs(node) {
            Ok(outputs) => outputs,
            Err(error) => {
                self.refusals.add(node, &error);
                if matches!(error, Error::Engine(_)) || self.refusals.is_full() {
                    return Err(error);
                }
                None
            }
        };
        let is_computed = outputs.is_none() && self.is_computed(node);
        let slot = |index: usize| match &outputs {
            Some(outputs) => outputs.get(index).cloned().map_or(Slot::Unsupported(node), Slot::Ready),
            None => Slot::Refused { is_computed },
        };
        let slots = node.outputs.iter().enumerate().map(|(index, name)| (name.as_str(), slot(index)));
        self.scopes.last_mut().expect("a node is in a graph").extend(slots);
        Ok(())
    }

    /// Whether the outputs of a node that could not be imported would depend on the values of the model's input.
    fn is_computed(&self, node: &Node) -> bool {
        let is_computed = |name: &String| match self.scopes.iter().rev().find_map(|scope| scope.get(name.as_str())) {
            Some(Slot::Ready(Item::Tensor(value))) => value.numbers().is_none(),
            Some(&Slot::Refused { is_computed }) => is_computed,
            _ => false,
        };
        !matches!(node.op.as_str(), "Shape" | "Size") && node.inputs.iter().any(is_computed)
    }

    fn outputs(&mut self, node: &'model Node) -> Result<Option<Vec<Item>>, Error> {
        let (function, operator) = (self.function(node), operators::find(node));
        ensure!(function.is_some() || operator.is_some(), "{}", operators::UNSUPPORTED);
        let needs_constants = matches!(operator, Some(Operator::OnConstants(_)));
        ensure!(!(needs_constants && self.is_computed(node)), "{ONLY_ON_CONSTANTS}");
        let Some(inputs) = self.look_up_all(node.inputs.iter().map(String::as_str))? else {
            return self.refuse_unknown_within(node, self.depth).map(|()| None);
        };
        self.reads += inputs.iter().flatten().map(Item::known_size).sum::<usize>();
        READS.check(self.reads)?;
        let attributes = node.attributes.iter().filter_map(|attribute| {
            let value =
                if attribute.reference.is_empty() { attribute } else { self.arguments.get(&*attribute.reference)? };
            Some((attribute.name.as_str(), value, false.into()))
        });
        let call = Call { node, opset: self.opset, reader: self.reader, inputs, attributes: attributes.collect() };
        self.algebra.builder.named(&node.title().replace(char::is_control, " "));
        let outputs = match (operator, function) {
            (Some(Operator::One(apply)), _) => Some(vec![Item::Tensor(apply(self.algebra, &call)?)]),
            (Some(Operator::Many(apply)), _) => {
                Some(apply(self.algebra, &call)?.into_iter().map(Item::Tensor).collect())
            }
            (Some(Operator::Item(apply)), _) => Some(vec![apply(self.algebra, &call)?]),
            (Some(Operator::OnConstants(apply)), _) => {
                Some(vec![Item::Tensor(self.algebra.fold(call.first()?, |[x]| apply(x))?)])
            }
            (Some(Operator::Control(control)), _) => self.control(control, &call)?,
            (None, function) => return function.map_or(Ok(None), |function| self.call(function, call)),
        };
        if outputs.is_some() {
            call.expect_all_read()?;
        }
        Ok(outputs)
    }

    fn control(&mut self, control: Control, call: &Call<'model>) -> Result<Option<Vec<Item>>, Error> {
        control(self, call).inspect_err(|_| _ = self.refuse_unknown_within(call.node, self.depth))
    }

    fn function(&self, node: &'model Node) -> Option<&'model Function> {
        self.functions.get(&[&node.domain, &node.op, &node.overload].map(String::as_str)).copied()
    }

    /// A function sees nothing but its own inputs and attributes.
    fn call(&mut self, function: &'model Function, call: Call<'model>) -> Result<Option<Vec<Item>>, Error> {
        self.visit(function.defaults.len())?;
        let slots = call.inputs.into_iter().map(|input| input.map_or(Slot::Absent, Slot::Ready));
        let scope = function.inputs.iter().map(String::as_str).zip(slots.chain(std::iter::repeat(Slot::Absent)));
        let defaults = function.defaults.iter().map(|attribute| (attribute.name.as_str(), attribute));
        let arguments = defaults.chain(call.attributes.iter().map(|&(name, attribute, _)| (name, attribute)));
        let callers = (std::mem::take(&mut self.scopes), std::mem::replace(&mut self.arguments, arguments.collect()));
        let wanted: Vec<_> = function.outputs.iter().map(String::as_str).collect();
        let outputs = self.nodes(&function.nodes, scope.collect(), &wanted);
        (self.scopes, self.arguments) = callers;
        outputs
    }

    /// Notes the unknown operators in the subgraphs or the function of a node that cannot be imported.
    fn refuse_unknown_within(&mut self, node: &'model Node, depth: usize) -> Result<(), Error> {
        DEPTH.check(depth)?;
        let graphs = node.attributes.iter().filter_map(|attribute| attribute.graph.as_deref());
        let bodies = graphs.map(|graph| &graph.nodes).chain(self.function(node).map(|function| &function.nodes));
        for inner in bodies.flatten() {
            self.visit(1 + inner.attributes.len())?;
            if operators::find(inner).is_none() && self.function(inner).is_none() && !self.refusals.is_full() {
                self.refusals.add(inner, operators::UNSUPPORTED);
            }
            self.refuse_unknown_within(inner, depth + 1)?;
        }
        Ok(())
    }

    /// The value of each name, or `None` if one of them was refused.
    fn look_up_all<'n>(&mut self, names: impl Iterator<Item = &'n str>) -> Result<Option<Vec<Option<Item>>>, Error> {
        let slots = names.map(|name| self.look_up(name)).collect::<Result<Vec<_>, _>>()?;
        let item = |slot| match slot {
            Slot::Ready(item) => Some(Some(item)),
            Slot::Absent => Some(None),
            _ => None,
        };
        Ok(slots.into_iter().map(item).collect())
    }

    fn look_up(&mut self, name: &str) -> Result<Slot<'model>, Error> {
        if name.is_empty() {
            return Ok(Slot::Absent);
        }
        let slot = self.scopes.iter_mut().rev().find_map(|scope| scope.get_mut(name));
        let slot = slot.ok_or_else(|| Error::new(format_args!("nothing in the model computes `{name}`")))?;
        match *slot {
            Slot::Stored(tensor) => {
                // Whatever is wrong with one stored tensor, such as a missing file, is said once.
                *slot = Slot::Refused { is_computed: false };
                let value = self.reader.read(self.algebra, tensor)?;
                *slot = Slot::Ready(Item::Tensor(value));
            }
            Slot::Unsupported(node) => self.refusals.add(node, format_args!("its output `{name}` is not supported")),
            _ => {}
        }
        Ok(slot.clone())
    }
}

impl<'model> Subgraphs<'model> for Walk<'_, 'model> {
    fn algebra(&mut self) -> &mut Algebra {
        self.algebra
    }

    fn run(&mut self, graph: &'model Graph, inputs: Vec<Item>) -> Result<Option<Vec<Item>>, Error> {
        let (given, taken) = (inputs.len(), graph.inputs.len());
        ensure!(given == taken, "its subgraph takes {taken} inputs; expected {given}");
        let wanted: Vec<_> = graph.outputs.iter().map(|output| output.name.as_str()).collect();
        self.graph(graph, graph.inputs.iter().map(|input| input.name.as_str()).zip(inputs).collect(), &wanted)
    }
}
