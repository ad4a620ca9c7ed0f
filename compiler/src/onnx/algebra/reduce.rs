//! Reductions over whole axes.

use super::{Algebra, ONLY_ON_CONSTANTS, broadcast_offsets};
use crate::array::size_of_shape;
use crate::error::Error;
use crate::graph::GraphBuilder;
use crate::onnx::element::Element;
use crate::onnx::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Reduction {
    Sum,
    Mean,
    Max,
    Min,
    Product,
}

impl Algebra {
    /// Shrinks `axes` to length 1.
    pub fn reduce(&mut self, reduction: Reduction, value: &Value, axes: &[usize]) -> Result<Value, Error> {
        let mut shape = value.shape.clone();
        axes.iter().for_each(|&axis| shape[axis] = 1);
        if shape == value.shape {
            return Ok(value.clone());
        } else if value.numbers().is_some() {
            return self.fold_reduction(reduction, value, &shape);
        }
        let reduce = match reduction {
            Reduction::Sum => GraphBuilder::sum,
            Reduction::Mean => GraphBuilder::mean,
            Reduction::Max => GraphBuilder::max,
            Reduction::Min => GraphBuilder::min,
            Reduction::Product => return Err(Error::new(ONLY_ON_CONSTANTS)),
        };
        // Spare axes after the channels go too, since only a mean of every pixel is fused into a convolution.
        let arrangement = self.arrangement(value);
        let places = (0..).zip(arrangement.axes());
        let reduced = places.filter(|&(place, axis)| axis.map_or(place > 0, |axis| axes.contains(&axis)));
        let reduced: Vec<_> = reduced.map(|(place, _)| place).collect();
        self.arranged(value, &arrangement, |builder, node| reduce(builder, node, &reduced, true))
    }

    fn fold_reduction(&mut self, reduction: Reduction, value: &Value, shape: &[usize]) -> Result<Value, Error> {
        let (numbers, size) = (value.constant()?, size_of_shape(shape));
        self.spend(value.size().max(2 * size))?;
        let truth_range = (value.element == Element::Bool).then_some([0.0, 1.0]);
        let [lowest, highest] = truth_range.or(value.element.range()).unwrap_or([f64::NEG_INFINITY, f64::INFINITY]);
        let (start, join): (_, fn(f64, f64) -> f64) = match reduction {
            Reduction::Sum | Reduction::Mean => (0.0, |a, b| a + b),
            Reduction::Max => (lowest, f64::max),
            Reduction::Min => (highest, f64::min),
            Reduction::Product => (1.0, |a, b| a * b),
        };
        let mut results = vec![start; size];
        for (index, result) in (0..value.size()).zip(broadcast_offsets(shape, &value.shape)) {
            results[result] = join(results[result], numbers.at(index));
        }
        let count = if reduction == Reduction::Mean { value.size() as f64 / size as f64 } else { 1.0 };
        self.known(shape, value.element, results.into_iter().map(|result| result / count))
    }
}
