//! One node of an ONNX graph, as its operator sees it.

use std::cell::Cell;

use super::file::Reader;
use super::file::schema::{Attribute, Node};
use super::value::{Item, Value, length, lengths};
use crate::array::Array;
use crate::error::{Error, ensure};

pub struct Call<'model> {
    pub node: &'model Node,
    pub opset: i64,
    pub reader: Reader<'model>,
    /// `None` is an optional input that is left out.
    pub inputs: Vec<Option<Item>>,
    /// Each under its name, with whether the operator has looked at it.
    pub attributes: Vec<(&'model str, &'model Attribute, Cell<bool>)>,
}

impl<'model> Call<'model> {
    pub fn optional(&self, index: usize) -> Result<Option<&Value>, Error> {
        match self.inputs.get(index) {
            Some(Some(Item::Tensor(value))) => Ok(Some(value)),
            Some(Some(Item::Sequence(_))) => Err(Error::new("it is not supported on sequences")),
            _ => Ok(None),
        }
    }

    pub fn input(&self, index: usize) -> Result<&Value, Error> {
        self.optional(index)?.ok_or_else(|| Error::new(format_args!("its input {index} is missing")))
    }

    /// Its first `N` inputs.
    pub fn first<const N: usize>(&self) -> Result<[&Value; N], Error> {
        let mut inputs = [self.input(0)?; N];
        for (index, input) in inputs.iter_mut().enumerate() {
            *input = self.input(index)?;
        }
        Ok(inputs)
    }

    /// Its inputs from `start` on.
    pub fn rest(&self, start: usize) -> Result<Vec<Value>, Error> {
        (start..self.inputs.len()).map(|index| self.input(index).cloned()).collect()
    }

    pub fn sequence(&self, index: usize) -> Result<&[Value], Error> {
        match self.inputs.get(index) {
            Some(Some(Item::Sequence(values))) => Ok(values),
            _ => Err(Error::new(format_args!("its input {index} is not a sequence"))),
        }
    }

    /// A constant input in `shape`, as the graph builder takes weights.
    pub fn weights<'a>(&self, value: &'a Value, index: usize, shape: &[usize]) -> Result<Array<'a>, Error> {
        let name = self.node.inputs.get(index).map_or("", String::as_str);
        let numbers = value.numbers().ok_or_else(|| Error::new("its weights depend on the model's input"))?;
        Array::new(name, shape, numbers.floats())
    }

    /// Like [`Self::weights`], for an optional input that is one list.
    pub fn vector(&self, index: usize) -> Result<Option<Array<'_>>, Error> {
        self.optional(index)?.map(|value| self.weights(value, index, &[value.size()])).transpose()
    }

    pub fn attribute(&self, name: &str) -> Option<&'model Attribute> {
        let (_, attribute, is_read) = self.attributes.iter().find(|(other, ..)| *other == name)?;
        is_read.set(true);
        Some(attribute)
    }

    pub fn required(&self, name: &str) -> Result<&'model Attribute, Error> {
        self.attribute(name).ok_or_else(|| Error::new(format_args!("its attribute `{name}` is missing")))
    }

    /// Accepts attributes that make no difference to the result.
    pub fn ignore(&self, names: &[&str]) {
        names.iter().for_each(|name| _ = self.attribute(name));
    }

    pub fn integer(&self, name: &str, default: i64) -> i64 {
        self.attribute(name).map_or(default, |attribute| attribute.integer)
    }

    pub fn flag(&self, name: &str, default: bool) -> bool {
        self.integer(name, default.into()) != 0
    }

    /// An attribute that counts something, and is at least 1.
    pub fn count(&self, name: &str, default: i64) -> Result<usize, Error> {
        let count = length(self.integer(name, default))?;
        ensure!(count > 0, "`{name}` is 0; expected a positive number");
        Ok(count)
    }

    pub fn float(&self, name: &str, default: f32) -> f32 {
        self.attribute(name).map_or(default, |attribute| attribute.float)
    }

    pub fn integers(&self, name: &str) -> Option<&'model [i64]> {
        self.attribute(name).map(|attribute| &attribute.integers[..])
    }

    /// An attribute with `count` sizes, each of which is `default` if it is missing.
    pub fn sizes(&self, name: &str, count: usize, default: usize) -> Result<Vec<usize>, Error> {
        let sizes = self.integers(name).map_or(Ok(vec![default; count]), lengths)?;
        ensure!(sizes.len() == count, "`{name}` has {} numbers; expected {count}", sizes.len());
        Ok(sizes)
    }

    /// What a text attribute stands for among `choices`. The first is the default.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T, Error> {
        let text = self.attribute(name).map_or(choices[0].0.into(), |found| String::from_utf8_lossy(&found.text));
        let chosen = choices.iter().find(|(choice, _)| *choice == text).map(|&(_, meaning)| meaning);
        chosen.ok_or_else(|| Error::new(format_args!("`{name}` is {text:?}, which is not supported")))
    }

    /// A list that older opsets have in the attribute `name`, and newer ones in a constant input.
    pub fn list(&self, name: &str, index: usize) -> Result<Option<Vec<i64>>, Error> {
        let input = self.optional(index)?.map(Value::integers).transpose()?;
        Ok(self.integers(name).map(Vec::from).or(input))
    }

    /// Like [`Self::list`], for one number, which need not be constant.
    pub fn scalar(&self, name: &str, index: usize) -> Result<Option<Value>, Error> {
        let input = self.optional(index)?.filter(|input| input.size() > 0).cloned();
        Ok(self.attribute(name).map(|attribute| Value::scalar(attribute.float.into())).or(input))
    }

    /// The axis of the first input that the attribute `axis` names.
    pub fn axis(&self, default: i64) -> Result<usize, Error> {
        self.input(0)?.axis(self.integer("axis", default))
    }

    /// An attribute that the operator did not look at could have changed the result.
    pub fn expect_all_read(&self) -> Result<(), Error> {
        match self.attributes.iter().find(|(.., is_read)| !is_read.get()) {
            Some((name, ..)) => Err(Error::new(format_args!("its attribute `{name}` is not supported"))),
            None => Ok(()),
        }
    }
}
