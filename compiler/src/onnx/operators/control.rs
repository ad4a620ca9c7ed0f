//! Branches and loops. A plan is a fixed list of steps, so a branch is chosen and a loop is written out.

use super::{Operator, Table};
use crate::error::{Error, ensure};
use crate::onnx::algebra::Algebra;
use crate::onnx::call::Call;
use crate::onnx::element::Element;
use crate::onnx::file::schema::Graph;
use crate::onnx::value::{Item, Value};

/// What an operator with subgraphs is imported with.
pub trait Subgraphs<'model> {
    fn algebra(&mut self) -> &mut Algebra;

    /// The outputs of `graph`, or `None` if one of its nodes was refused.
    fn run(&mut self, graph: &'model Graph, inputs: Vec<Item>) -> Result<Option<Vec<Item>>, Error>;
}

/// The outputs of a node, or `None` if a node in one of its subgraphs was refused.
type Outputs = Result<Option<Vec<Item>>, Error>;

pub type Control = for<'model> fn(&mut dyn Subgraphs<'model>, &Call<'model>) -> Outputs;

pub const OPERATORS: Table =
    &[("If", Operator::Control(branch)), ("Loop", Operator::Control(repeat)), ("Scan", Operator::Control(scan))];

fn branch<'model>(walk: &mut dyn Subgraphs<'model>, call: &Call<'model>) -> Outputs {
    let branches = [subgraph(call, "else_branch")?, subgraph(call, "then_branch")?];
    walk.run(branches[usize::from(holds(call.input(0)?)?)], Vec::new())
}

fn repeat<'model>(walk: &mut dyn Subgraphs<'model>, call: &Call<'model>) -> Outputs {
    let (body, most_turns) = (subgraph(call, "body")?, call.optional(0)?.map(Value::number).transpose()?);
    let mut condition = call.optional(1)?.cloned().unwrap_or(Value::scalar(1.0).with_element(Element::Bool));
    let mut turns = Turns::new(call.inputs.iter().skip(2).flatten().cloned().collect(), body, 1)?;
    for turn in (0..).map(f64::from).take_while(|&turn| most_turns.is_none_or(|most| turn < most)) {
        if call.optional(1)?.is_some() && !holds(&condition)? {
            break;
        }
        let own = [Value::scalar(turn).with_element(Element::I64), condition].map(Item::Tensor);
        let Some(mut outputs) = walk.run(body, [&own[..], &turns.carried].concat())? else { return Ok(None) };
        condition = tensor(outputs.remove(0))?;
        turns.record(outputs)?;
    }
    turns.finish(walk.algebra(), |_| (0, false)).map(Some)
}

fn scan<'model>(walk: &mut dyn Subgraphs<'model>, call: &Call<'model>) -> Outputs {
    ensure!(call.opset >= 9, "it is supported from opset 9 on");
    let (body, count, mut carried) = (subgraph(call, "body")?, call.count("num_scan_inputs", 0)?, call.rest(0)?);
    ensure!(count <= carried.len(), "it scans {count} inputs, but has only {}", carried.len());
    let layouts = |side: &str| {
        let [axes, directions] = ["axes", "directions"].map(|key| call.integers(&format!("scan_{side}_{key}")));
        let entry = |list: Option<&[i64]>, index: usize| list.and_then(|list| list.get(index).copied()).unwrap_or(0);
        move |index: usize| (entry(axes, index), entry(directions, index) != 0)
    };
    let (scanned, input_layout) = (carried.split_off(carried.len() - count), layouts("input"));
    let mut turns = Turns::new(carried.into_iter().map(Item::Tensor).collect(), body, 0)?;
    let length = scanned[0].shape[scanned[0].axis(input_layout(0).0)?];
    for turn in 0..length {
        let mut inputs = turns.carried.clone();
        for (index, value) in scanned.iter().enumerate() {
            let (axis, is_reversed) = input_layout(index);
            let position = if is_reversed { length - 1 - turn } else { turn };
            inputs.push(Item::Tensor(walk.algebra().index(value, value.axis(axis)?, position)?));
        }
        let Some(outputs) = walk.run(body, inputs)? else { return Ok(None) };
        turns.record(outputs)?;
    }
    turns.finish(walk.algebra(), layouts("output")).map(Some)
}

/// What a loop hands from each turn to the next, and what it collects from every turn.
struct Turns {
    carried: Vec<Item>,
    collected: Vec<Vec<Value>>,
}

impl Turns {
    /// The `body` has `own_outputs` before those that are carried and collected.
    fn new(carried: Vec<Item>, body: &Graph, own_outputs: usize) -> Result<Self, Error> {
        let collected = body.outputs.len().checked_sub(own_outputs + carried.len());
        let collected = collected.ok_or_else(|| Error::new("its subgraph has too few outputs"))?;
        Ok(Self { carried, collected: vec![Vec::new(); collected] })
    }

    fn record(&mut self, mut outputs: Vec<Item>) -> Result<(), Error> {
        for (collected, output) in self.collected.iter_mut().zip(outputs.split_off(self.carried.len())) {
            collected.push(tensor(output)?);
        }
        self.carried = outputs;
        Ok(())
    }

    /// `layout` gives the axis that each collection is stacked along, and whether its last turn comes first.
    fn finish(mut self, algebra: &mut Algebra, layout: impl Fn(usize) -> (i64, bool)) -> Result<Vec<Item>, Error> {
        for (index, mut parts) in self.collected.into_iter().enumerate() {
            let (axis, is_reversed) = layout(index);
            if is_reversed {
                parts.reverse();
            }
            self.carried.push(Item::Tensor(algebra.stack(&parts, axis)?));
        }
        Ok(self.carried)
    }
}

fn subgraph<'model>(call: &Call<'model>, name: &str) -> Result<&'model Graph, Error> {
    call.required(name)?.graph.as_deref().ok_or_else(|| Error::new(format_args!("`{name}` is not a graph")))
}

fn holds(condition: &Value) -> Result<bool, Error> {
    ensure!(
        condition.numbers().is_some(),
        "its condition depends on the model's input. If that is a setting, fix it with --value INPUT=NUMBER"
    );
    Ok(condition.number()? != 0.0)
}

fn tensor(item: Item) -> Result<Value, Error> {
    let Item::Tensor(value) = item else { return Err(Error::new("its subgraph gives a sequence; expected a tensor")) };
    Ok(value)
}
