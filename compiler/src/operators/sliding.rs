//! How a convolution's or a pooling's stencil slides, and the shape that it leaves.

use corehum_engine::limits;
use corehum_engine::operators::Stencil;
use serde::Deserialize;

use crate::described::OneOrMany;
use crate::error::{Error, ensure};
use crate::graph::{GraphBuilder, NodeId};
use crate::lower::Padding;

/// How a stencil slides. A list has one number for all axes, or one for each.
#[derive(Clone, Debug, Default)]
pub struct Sliding {
    /// The step from one output to the next. By default it is 1 for a convolution, and the size for a pooling.
    pub stride: Option<Vec<u32>>,
    /// What is added around the input.
    pub padding: PaddingRule,
    /// The step from one tap to the next, which is 1 by default.
    pub dilation: Option<Vec<u32>>,
}

/// How much is added around an input.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(
    rename_all = "snake_case",
    expecting = "expected `padding` to be a whole number, a list of them, \"same\" or \"valid\""
)]
pub enum PaddingRule {
    /// Nothing.
    #[default]
    Valid,
    /// The stencil's reach less one, with the odd row last.
    Same,
    /// One number for all sides, one for each axis, or one for each side.
    #[serde(untagged, deserialize_with = "one_or_many")]
    Given(Vec<u32>),
}

fn one_or_many<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<u32>, D::Error> {
    OneOrMany::deserialize(deserializer).map(Vec::from)
}

/// A description's number, or list of numbers.
pub type Numbers = OneOrMany<u32>;

impl Sliding {
    pub(super) fn described(stride: Option<Numbers>, padding: Option<PaddingRule>, dilation: Option<Numbers>) -> Self {
        Self { stride: stride.map(Vec::from), padding: padding.unwrap_or_default(), dilation: dilation.map(Vec::from) }
    }

    /// The stencil and padding for a `size` of one or two axes. One axis runs down the rows.
    pub(super) fn resolve(&self, size: &[usize], default_stride: &[usize]) -> Result<(Stencil, Padding), Error> {
        let axes = size.len();
        let pair = |values: &[usize]| [values[0], values.get(1).copied().unwrap_or(1)];
        let stride =
            self.stride.as_ref().map_or(Ok(default_stride.to_vec()), |stride| per_axis("stride", stride, axes))?;
        let dilation =
            self.dilation.as_ref().map_or(Ok(vec![1; axes]), |dilation| per_axis("dilation", dilation, axes))?;
        let stencil = Stencil { size: pair(size), stride: pair(&stride), dilation: pair(&dilation) };

        let mut padding = [0; 4];
        for (side, amount) in padding.iter_mut().enumerate().take(2 * axes) {
            *amount = match &self.padding {
                PaddingRule::Valid => 0,
                PaddingRule::Same => (stencil.reach(side / 2).extent - 1 + side % 2) / 2,
                PaddingRule::Given(given) => {
                    let count = given.len();
                    ensure!(
                        [1, axes, 2 * axes].contains(&count),
                        "`padding` has {count} numbers; expected one, or one for each axis or side"
                    );
                    given[side * count / (2 * axes)] as usize
                }
            };
        }
        Ok((stencil, padding))
    }
}

pub fn per_axis(key: &str, given: &[u32], axes: usize) -> Result<Vec<usize>, Error> {
    ensure!(
        [1, axes].contains(&given.len()) && !given.contains(&0),
        "`{key}` is {given:?}; expected one positive number, or one for each of {axes} axes"
    );
    Ok((0..axes).map(|axis| given[axis % given.len()] as usize).collect())
}

/// The shape that `stencil` makes of `shape`, with `channels` channels.
pub fn slid_shape(shape: &[usize], channels: usize, stencil: &Stencil, padding: Padding) -> Result<Vec<usize>, Error> {
    let padded = |axis: usize| shape[axis + 1].saturating_add(padding[2 * axis]).saturating_add(padding[2 * axis + 1]);
    let axes = 0..shape.len() - 1;
    limits::TENSOR_VALUES.check(axes.clone().map(padded).fold(shape[0], usize::saturating_mul))?;
    let slid: Vec<_> = std::iter::once(channels).chain(axes.map(|axis| stencil.fits(axis, padded(axis)))).collect();
    ensure!(!slid.contains(&0), "its kernel is larger than its input of shape {shape:?}");
    Ok(slid)
}

/// The shape of `input`, if a stencil can slide over it.
pub fn image_shape(builder: &GraphBuilder, input: NodeId) -> Result<Vec<usize>, Error> {
    let shape = builder.shape(input);
    ensure!(
        matches!(shape.len(), 2 | 3),
        "its input has shape {shape:?}; expected [channels, time] or [channels, height, width]"
    );
    Ok(shape.to_vec())
}
