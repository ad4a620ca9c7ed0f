//! Between ONNX's axes and those of the graph's nodes.

use super::Algebra;
use crate::array::Array;
use crate::error::{Error, ensure};
use crate::graph::{GraphBuilder, NodeId};
use crate::onnx::element::Element;
use crate::onnx::value::{Source, Value, long_axes};

/// Which ONNX axis each axis of a node holds. `None` is a spare axis of length 1.
#[derive(Clone)]
pub struct Arrangement(Vec<Option<usize>>);

impl Arrangement {
    /// These ONNX axes, in this order. A node has at least one axis.
    pub fn of(axes: impl IntoIterator<Item = usize>) -> Self {
        let axes: Vec<_> = axes.into_iter().map(Some).collect();
        Self(if axes.is_empty() { vec![None] } else { axes })
    }

    /// The node's axis for an ONNX axis, which is added if need be.
    pub fn include(&mut self, axis: usize) -> isize {
        let found = [Some(axis), None].into_iter().find_map(|wanted| self.0.iter().position(|&held| held == wanted));
        let place = found.unwrap_or_else(|| {
            let place = self.0.iter().filter(|&&held| held < Some(axis)).count();
            self.0.insert(place, None);
            place
        });
        self.0[place] = Some(axis);
        place as isize
    }

    /// Makes an ONNX axis the node's last.
    pub fn end_with(&mut self, axis: usize) {
        let place = self.include(axis) as usize;
        self.0[place..].rotate_left(1);
    }

    pub fn axes(&self) -> &[Option<usize>] {
        &self.0
    }

    /// For each of the node's axes, what `per_axis` says of its ONNX axis, or else `spare`.
    pub fn pick<T: Copy>(&self, per_axis: &[T], spare: T) -> Vec<T> {
        self.0.iter().map(|axis| axis.map_or(spare, |axis| per_axis[axis])).collect()
    }

    fn long_axes(&self, shape: &[usize]) -> Vec<usize> {
        self.0.iter().flatten().copied().filter(|&axis| shape[axis] > 1).collect()
    }
}

impl Algebra {
    /// The arrangement in which `value` needs no transposing or reshaping.
    pub fn arrangement(&self, value: &Value) -> Arrangement {
        let Source::Computed { node, order } = &value.source else { return Arrangement::of(long_axes(&value.shape)) };
        let mut order = order.iter().copied();
        Arrangement(self.builder.shape(*node).iter().map(|&length| (length > 1).then(|| order.next())?).collect())
    }

    /// The same for the largest of `values` that is computed, with room for every long axis of `shape`.
    pub(super) fn shared_arrangement(&self, values: &[Value], shape: &[usize]) -> Arrangement {
        let leader = values.iter().rev().max_by_key(|value| (value.numbers().is_none(), value.size()));
        let mut arrangement = leader.map_or(Arrangement::of([]), |leader| self.arrangement(leader));
        long_axes(shape).into_iter().for_each(|axis| _ = arrangement.include(axis));
        arrangement
    }

    /// A node that holds `value` in `arrangement`, which must have all of its long axes.
    pub fn node(&mut self, value: &Value, arrangement: &Arrangement) -> Result<NodeId, Error> {
        self.node_shaped(value, &arrangement.long_axes(&value.shape), &arrangement.pick(&value.shape, 1))
    }

    /// A node of `shape`, with the numbers of `value` in their row-major order.
    pub fn row_major_node(&mut self, value: &Value, shape: &[usize]) -> Result<NodeId, Error> {
        self.node_shaped(value, &long_axes(&value.shape), shape)
    }

    fn node_shaped(&mut self, value: &Value, wanted: &[usize], shape: &[usize]) -> Result<NodeId, Error> {
        let Source::Computed { mut node, ref order } = value.source else {
            ensure!(value.size() > 0, "a plan cannot hold the empty tensor of shape {:?}", value.shape);
            let others = (0..value.rank()).filter(|axis| !wanted.contains(axis));
            let turned = self.transpose(value, &Vec::from_iter(others.chain(wanted.iter().copied())))?;
            return self.constant_node(&turned.constant()?.floats(), shape);
        };
        if order != wanted {
            let held = self.arrangement(value);
            let mut axes: Vec<_> = (0..held.0.len() as isize).collect();
            axes.sort_by_key(|&axis| wanted.iter().position(|&wanted| Some(wanted) == held.0[axis as usize]));
            node = self.builder.transpose(node, &axes)?;
        }
        if self.builder.shape(node) == shape { Ok(node) } else { self.reshaped_node(node, shape) }
    }

    fn constant_node(&mut self, numbers: &[f32], shape: &[usize]) -> Result<NodeId, Error> {
        self.spend(numbers.len())?;
        if !numbers.iter().any(|number| number.is_infinite()) {
            return self.builder.constant(&Array::new("constant", shape, numbers)?);
        }
        // Masks hold infinities. A plan stores none, but it can overflow to them.
        let finite: Vec<_> = numbers.iter().map(|number| number.clamp(f32::MIN, f32::MAX)).collect();
        let factors: Vec<_> = numbers.iter().map(|number| if number.is_infinite() { 2.0 } else { 1.0 }).collect();
        let (finite, factors) = (self.constant_node(&finite, shape)?, self.constant_node(&factors, shape)?);
        self.builder.multiply(finite, factors)
    }

    /// A new node with the numbers of `node` in `shape`.
    pub fn reshaped_node(&mut self, node: NodeId, shape: &[usize]) -> Result<NodeId, Error> {
        self.builder.reshape(node, &Vec::from_iter(shape.iter().map(|&length| length as isize)))
    }

    /// The value that `node` holds in `arrangement`, with the rank and the type of `like`.
    pub fn value(&self, node: NodeId, arrangement: &Arrangement, like: &Value) -> Value {
        let mut shape = vec![1; like.rank()];
        for (axis, &length) in arrangement.0.iter().zip(self.builder.shape(node)) {
            axis.iter().for_each(|&axis| shape[axis] = length);
        }
        let order = arrangement.long_axes(&shape);
        Value { shape, element: like.element, source: Source::Computed { node, order } }
    }

    /// The value of `shape`, whose long axes `node` has in the same order.
    pub fn row_major_value(node: NodeId, shape: &[usize], element: Element) -> Value {
        Value { shape: shape.to_vec(), element, source: Source::Computed { node, order: long_axes(shape) } }
    }

    /// What `build` makes of the node of `value` and its axis for ONNX's `axis`. The result keeps every axis.
    pub fn along(
        &mut self,
        value: &Value,
        axis: usize,
        build: impl FnOnce(&mut GraphBuilder, NodeId, isize) -> Result<NodeId, Error>,
    ) -> Result<Value, Error> {
        let mut arrangement = self.arrangement(value);
        let axis = arrangement.include(axis);
        self.arranged(value, &arrangement, |builder, node| build(builder, node, axis))
    }

    /// What `build` makes of the node of `value` in `arrangement`. The result keeps every axis.
    pub fn arranged(
        &mut self,
        value: &Value,
        arrangement: &Arrangement,
        build: impl FnOnce(&mut GraphBuilder, NodeId) -> Result<NodeId, Error>,
    ) -> Result<Value, Error> {
        let input = self.node(value, arrangement)?;
        let output = build(&mut self.builder, input)?;
        Ok(self.value(output, arrangement, value))
    }
}
