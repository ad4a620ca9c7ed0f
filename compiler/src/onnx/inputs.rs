//! A shape and a source for each of the model's inputs.

use std::collections::{HashMap, HashSet};

use corehum_engine::limits::Limit;

use super::OnnxOptions;
use super::algebra::Algebra;
use super::element::Element;
use super::file::schema::{Axis, Graph, Port};
use super::value::{Item, RANK, Value};
use crate::array::size_of_shape;
use crate::description;
use crate::error::{Error, ensure};

const INPUTS: Limit = Limit::new("the number of inputs of an ONNX model", 1024);

/// An input, with `None` for each axis whose length is not known yet.
struct Input<'model> {
    name: &'model str,
    element: Element,
    /// A file need not even state the number of axes.
    axes: Option<&'model [Axis]>,
    lengths: Vec<Option<usize>>,
    /// Whether the description lists it, and so vouches for a stage that would also fit the other way round.
    is_described: bool,
}

/// The value of each input of `graph`: a stage of the front end, an input of the plan, or a constant.
pub fn bind<'model>(
    algebra: &mut Algebra,
    graph: &'model Graph,
    described: &[description::Input],
    options: &OnnxOptions,
    has_front_end: bool,
) -> Result<Vec<(&'model str, Item)>, Error> {
    // Older files list their weights among the inputs.
    let stored: HashSet<_> = graph.initializers.iter().map(|tensor| &tensor.name).collect();
    let ports: Vec<_> = graph.inputs.iter().filter(|port| !stored.contains(&port.name)).collect();
    INPUTS.check(ports.len())?;
    let mut inputs = ports.into_iter().map(Input::declared).collect::<Result<Vec<_>, _>>()?;

    let mut bound = Vec::new();
    for (name, number) in &options.values {
        let Input { name, element, lengths, .. } = inputs.remove(find(&inputs, name)?);
        let shape: Vec<_> = lengths.iter().map(|length| length.unwrap_or(1)).collect();
        bound.push((name, Item::Tensor(algebra.filled(&shape, element, element.cast(*number))?)));
    }
    ensure!(!inputs.is_empty(), "the model has no input");
    for description::Input { name, shape } in described {
        let index = find(&inputs, name)?;
        inputs[index].state(shape)?;
        inputs[index].is_described = true;
    }
    for (name, shape) in &options.shapes {
        let index = find(&inputs, name)?;
        inputs[index].state(shape)?;
    }
    share_lengths(&mut inputs);
    for input in &inputs {
        let value = if has_front_end { input.stage(algebra, inputs.len() == 1) } else { input.of_plan(algebra) };
        let value = value.map_err(|error| error.within(format_args!("input `{}`", input.name.escape_debug())))?;
        bound.push((input.name, Item::Tensor(value)));
    }
    Ok(bound)
}

fn find(inputs: &[Input<'_>], name: &str) -> Result<usize, Error> {
    let index = inputs.iter().position(|input| input.name == name || (name.is_empty() && inputs.len() == 1));
    let names = || Vec::from_iter(inputs.iter().map(|input| input.name.escape_debug().to_string())).join("`, `");
    index.ok_or_else(|| Error::new(format_args!("the model has no input `{name}`; it has `{}`", names())))
}

/// Gives an open axis the length of any other of its name, and an open batch axis the length 1.
fn share_lengths(inputs: &mut [Input<'_>]) {
    let mut named = HashMap::new();
    for fills_batches in [false, true] {
        for input in inputs.iter() {
            let batch = input.batch_axis().filter(|_| fills_batches);
            for (index, (axis, length)) in input.axes.unwrap_or_default().iter().zip(&input.lengths).enumerate() {
                if let Some(length) = length.or((batch == Some(index)).then_some(1)).filter(|_| !axis.name.is_empty()) {
                    named.entry(axis.name.as_str()).or_insert(length);
                }
            }
        }
    }
    for input in inputs {
        let batch = input.batch_axis();
        for (index, (axis, length)) in input.axes.unwrap_or_default().iter().zip(&mut input.lengths).enumerate() {
            *length = length.or(named.get(axis.name.as_str()).copied()).or((batch == Some(index)).then_some(1));
        }
    }
}

impl<'model> Input<'model> {
    fn declared(port: &'model Port) -> Result<Self, Error> {
        let within = |error: Error| error.within(format_args!("input `{}`", port.name.escape_debug()));
        let tensor = port.tensor().ok_or_else(|| within(Error::new("only tensors are supported")))?;
        let element = Element::from_code(tensor.element.into()).map_err(within)?;
        let axes = tensor.shape.as_ref().map(|shape| &shape.axes[..]);
        RANK.check(axes.map_or(0, <[_]>::len))?;
        let length = |axis: &Axis| usize::try_from(axis.length).ok().filter(|&length| length > 0);
        let lengths = axes.unwrap_or_default().iter().map(length).collect();
        Ok(Self { name: &port.name, element, axes, lengths, is_described: false })
    }

    /// The axis that says it is the batch, or else the first of several.
    fn batch_axis(&self) -> Option<usize> {
        let named = self.axes?.iter().position(|axis| axis.name.to_lowercase().contains("batch"));
        named.or((self.lengths.len() > 1).then_some(0))
    }

    fn state(&mut self, shape: &[usize]) -> Result<(), Error> {
        ensure!(
            self.axes.is_none() || fits(&self.lengths, shape),
            "input `{}` has the shape [{}], which cannot be {shape:?}",
            self.name.escape_debug(),
            self.spelt(", ")
        );
        (self.axes, self.lengths) = (self.axes.or(Some(&[])), shape.iter().copied().map(Some).collect());
        Ok(())
    }

    /// Its lengths, with a question mark for each that is open.
    fn spelt(&self, separator: &str) -> String {
        let lengths = self.lengths.iter().map(|length| length.map_or("?".into(), |length| length.to_string()));
        if self.axes.is_some() { Vec::from_iter(lengths).join(separator) } else { "?".into() }
    }

    fn of_plan(&self, algebra: &mut Algebra) -> Result<Value, Error> {
        let Some(shape) = self.axes.and(Option::<Vec<_>>::from_iter(self.lengths.iter().copied())) else {
            let (name, lengths) = (self.name.escape_debug(), self.spelt(","));
            return Err(Error::new(format_args!("its shape is open; fill it in with --shape {name}={lengths}")));
        };
        let input = algebra.builder.input(self.name, &shape)?;
        // Nothing but this reads the input, so that can still lose its batch axis once the outputs are known.
        let row = algebra.reshaped_node(input, without_batch(&shape).unwrap_or(&shape))?;
        Ok(Algebra::row_major_value(row, &shape, self.element))
    }

    /// The stage of its name, or the last one if it `is_alone`.
    fn stage(&self, algebra: &mut Algebra, is_alone: bool) -> Result<Value, Error> {
        let stages = algebra.builder.inputs();
        let last = stages.iter().max_by_key(|&(_, &id)| id).filter(|_| is_alone);
        let Some((name, &stage)) = stages.get_key_value(self.name).or(last) else {
            return Err(Error::new("the model has several inputs, so the front end needs a stage of this name"));
        };
        let (name, mut lengths) = (name.clone(), algebra.builder.shape(stage).to_vec());
        let stage_shape = lengths.clone();
        lengths.retain(|&length| length > 1);
        // Keras has its channels last, and a sequence its features.
        let mut turned = lengths.clone();
        turned.rotate_left(lengths.len().min(1));
        if let Some(shape) = self.shape_holding(&lengths) {
            ensure!(
                self.is_described || lengths.len() < 2 || self.shape_holding(&turned).is_none(),
                "its shape [{}] fits the stage `{name}` of {stage_shape:?} both ways round. If the model wants that \
                 stage turned, add a `transpose` stage after it. Then, in either case, confirm the order by writing \
                 `inputs = [{{ name = {:?}, shape = {shape:?} }}]` at the top of the description",
                self.spelt(", "),
                self.name
            );
            return Ok(Algebra::row_major_value(stage, &shape, self.element));
        }
        if let Some(shape) = self.shape_holding(&turned) {
            let order: Vec<_> = (1..lengths.len() as isize).chain([0]).collect();
            let squeezed = algebra.reshaped_node(stage, &lengths)?;
            return Ok(Algebra::row_major_value(algebra.builder.transpose(squeezed, &order)?, &shape, self.element));
        }
        let size = size_of_shape(&lengths);
        let shape = self.shape_holding(&[size]).ok_or_else(|| {
            Error::new(format_args!("its shape is [{}], but the stage `{name}` has {stage_shape:?}", self.spelt(", ")))
        })?;
        Ok(Algebra::row_major_value(algebra.reshaped_node(stage, &[size])?, &shape, self.element))
    }

    /// Its shape, if its axes other than those of length 1 can have these `lengths`.
    fn shape_holding(&self, lengths: &[usize]) -> Option<Vec<usize>> {
        let long: Vec<_> = self.lengths.iter().copied().filter(|&length| length != Some(1)).collect();
        let mut rest = lengths.iter().copied();
        let filled = self.lengths.iter().map(|&length| length.filter(|&length| length == 1).or_else(|| rest.next()));
        fits(&long, lengths).then(|| filled.collect())?
    }
}

fn fits(lengths: &[Option<usize>], shape: &[usize]) -> bool {
    let is_alike = |(length, &given): (&Option<usize>, &usize)| length.is_none_or(|length| length == given);
    lengths.len() == shape.len() && lengths.iter().zip(shape).all(is_alike)
}

/// The rest of `shape`, if it starts with a batch of one.
pub fn without_batch(shape: &[usize]) -> Option<&[usize]> {
    shape.strip_prefix(&[1]).filter(|rest| !rest.is_empty())
}
