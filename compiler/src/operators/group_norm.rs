//! Group and instance normalisation.

use corehum_engine::operators::{self, Activation};

use super::activation::Affine;
use super::normalise::{EPS, Standardise, check_eps};
use crate::array::{Array, size_of_shape};
use crate::described::{DescribedLayer, Reader, keys};
use crate::error::{Error, ensure};
use crate::exact::{Evaluate, Exact};
use crate::graph::{GraphBuilder, NodeId};
use crate::lower::{Layout, Lower, Lowering};

/// Fewer channels than this would leave most of a vector empty.
const FEWEST_CHANNELS: usize = 4;

/// A mean of zero and a variance of one in each of the groups that the first axis forms.
#[derive(Debug)]
struct GroupNorm {
    groups: usize,
    eps: f32,
}

impl GraphBuilder {
    /// Normalises each of the `groups` that the channels on `axis` form, together with all later axes, by its own
    /// statistics. Earlier axes are frames. `weight` and `bias` have one value for each channel.
    pub fn group_norm(
        &mut self,
        input: NodeId,
        axis: isize,
        groups: usize,
        weight: Option<&Array<'_>>,
        bias: Option<&Array<'_>>,
        eps: f32,
    ) -> Result<NodeId, Error> {
        let (axis, shape) = (self.axis(input, axis)?, self.shape(input).to_vec());
        let channels = shape[axis];
        ensure!(channels.is_multiple_of(groups), "`groups` is {groups}; expected a divisor of its {channels} channels");
        check_eps(eps)?;
        let (frames, pixels) = (size_of_shape(&shape[..axis]), &shape[axis + 1..]);
        let normalised = if frames * channels < FEWEST_CHANNELS {
            let rows = self.reshape(input, &[(frames * groups) as isize, -1])?;
            self.push_alike(Standardise(eps), rows)?
        } else {
            let image = self.reshape_to(input, [&[frames * channels], pixels].concat())?;
            self.push_alike(GroupNorm { groups: frames * groups, eps }, image)?
        };
        let normalised = self.reshape_to(normalised, shape)?;
        if weight.is_none() && bias.is_none() {
            return Ok(normalised);
        }
        let (scale, shift) = (Array::vector_or(weight, channels, 1.0)?, Array::vector_or(bias, channels, 0.0)?);
        self.push_alike(Affine { axis, scale, shift, activation: Activation::Identity }, normalised)
    }
}

pub const READERS: &[(&str, Reader)] = &[("group_norm", read_group_norm)];

fn read_group_norm(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => { groups: Option<usize>, axis: Option<isize>, eps: Option<f64> });
    let (input, axis) = (layer.input()?, axis.unwrap_or(0));
    let groups = groups.unwrap_or(builder.shape(input)[builder.axis(input, axis)?]);
    let (weight, bias) = (layer.optional_tensor("weight")?, layer.optional_tensor("bias")?);
    builder.group_norm(input, axis, groups, weight.as_ref(), bias.as_ref(), eps.unwrap_or(EPS) as f32)
}

impl Lower for GroupNorm {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        let roles = lowering.roles(0);
        let input = lowering.read_adjacent(&lowering.input(0), &roles);
        let (layout, mut output) = lowering.output(&roles);
        // One step takes the whole image.
        let (rows, groups, epsilon) = (std::mem::replace(&mut output.rows, 1), self.groups, self.eps);
        let operator = operators::GroupNorm { output: output.operand(), input: input.operand(), rows, groups, epsilon };
        lowering.emit(operator, &[&output, &input]);
        Ok(layout)
    }
}

impl Evaluate for GroupNorm {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        let rows = Standardise(self.eps).evaluate(inputs, &[self.groups, size_of_shape(shape) / self.groups]);
        Exact { shape: shape.to_vec(), ..rows }
    }
}
