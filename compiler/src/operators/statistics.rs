//! Reductions that are made of the simpler ones: minima, variances, norms and the logarithm of a softmax.

use corehum_engine::operators::Activation;
use corehum_engine::operators::elementwise::Combine;

use crate::array::size_of_shape;
use crate::described::{DescribedLayer, OneOrMany, Reader, keys};
use crate::error::{Error, ensure};
use crate::graph::{GraphBuilder, NodeId};

impl GraphBuilder {
    /// Like [`Self::mean`], for the smallest value.
    pub fn min(&mut self, input: NodeId, axes: &[isize], keep: bool) -> Result<NodeId, Error> {
        let negated = self.affine(input, -1.0, 0.0)?;
        let largest = self.max(negated, axes, keep)?;
        self.affine(largest, -1.0, 0.0)
    }

    /// Like [`Self::mean`], for the squared distances from the mean. Their sum is divided by their number less
    /// `correction`, which is 1 for the variance of a sample.
    pub fn variance(&mut self, input: NodeId, axes: &[isize], keep: bool, correction: f32) -> Result<NodeId, Error> {
        let mean = self.mean(input, axes, true)?;
        let count = (size_of_shape(self.shape(input)) / size_of_shape(self.shape(mean))) as f32;
        ensure!(correction < count, "`correction` is {correction}; expected less than its {count} values");
        let distances = self.combine(Combine::Subtract, input, mean)?;
        let squares = self.power(distances, 2.0)?;
        let variance = self.mean(squares, axes, keep)?;
        self.affine(variance, count / (count - correction), 0.0)
    }

    /// Like [`Self::mean`], for the vector norm of this `order`. An order of 0 counts the values that are not zero.
    pub fn norm(&mut self, input: NodeId, axes: &[isize], keep: bool, order: f32) -> Result<NodeId, Error> {
        let sizes = if order == 2.0 { input } else { self.activate(input, Activation::LeakyRelu(-1.0))? };
        match order {
            f32::INFINITY => self.max(sizes, axes, keep),
            f32::NEG_INFINITY => self.min(sizes, axes, keep),
            0.0 => self.activate(sizes, Activation::Sign).and_then(|ones| self.sum(ones, axes, keep)),
            _ => {
                let powers = self.power(sizes, order)?;
                let sum = self.sum(powers, axes, keep)?;
                self.power(sum, order.recip())
            }
        }
    }

    /// The logarithm of the softmax along `axis`.
    pub fn log_softmax(&mut self, input: NodeId, axis: isize) -> Result<NodeId, Error> {
        let peak = self.max(input, &[axis], true)?;
        let shifted = self.combine(Combine::Subtract, input, peak)?;
        let weights = self.activate(shifted, Activation::Exp)?;
        let total = self.sum(weights, &[axis], true)?;
        let offset = self.activate(total, Activation::Log)?;
        self.combine(Combine::Subtract, shifted, offset)
    }
}

pub const READERS: &[(&str, Reader)] = &[
    ("log_softmax", read_log_softmax),
    ("min", |builder, layer| super::reduce::read_reduction(builder, layer, GraphBuilder::min)),
    ("norm", read_norm),
    ("variance", read_variance),
];

fn read_log_softmax(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { axis: Option<isize> });
    builder.log_softmax(layer.input()?, axis.unwrap_or(-1))
}

fn read_norm(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { axes: OneOrMany<isize>, keep: Option<bool>, order: Option<f32> });
    builder.norm(layer.input()?, &Vec::from(axes), keep.unwrap_or(false), order.unwrap_or(2.0))
}

fn read_variance(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { axes: OneOrMany<isize>, keep: Option<bool>, correction: Option<f32> });
    builder.variance(layer.input()?, &Vec::from(axes), keep.unwrap_or(false), correction.unwrap_or(1.0))
}
