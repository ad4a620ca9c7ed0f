//! Sampling an axis between its indices, as upsampling does.

use corehum_engine::operators::{Matrix, MixRows, Operand};
use serde::Deserialize;

use crate::described::{DescribedLayer, Reader, keys};
use crate::error::{Error, ensure};
use crate::exact::{Evaluate, Exact};
use crate::graph::{GraphBuilder, NodeId};
use crate::lower::{Layout, Lower, Lowering, Roles};

/// How a value between two others is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interpolation {
    /// It is the one at or before its position.
    #[default]
    Nearest,
    /// It lies on the line between them.
    Linear,
}

/// Linear interpolation at these positions, all of which lie on the axis.
#[derive(Debug)]
struct Blend {
    axis: usize,
    positions: Vec<f64>,
}

impl GraphBuilder {
    /// Samples `axis` at `positions`, which count its indices. A position beyond an end gives the value at that end.
    pub fn interpolate(
        &mut self,
        input: NodeId,
        axis: isize,
        positions: &[f64],
        how: Interpolation,
    ) -> Result<NodeId, Error> {
        ensure!(positions.iter().all(|position| position.is_finite()), "a position to sample is not finite");
        let (axis, mut shape) = (self.axis(input, axis)?, self.shape(input).to_vec());
        let positions: Vec<_> =
            positions.iter().map(|position| position.clamp(0.0, shape[axis] as f64 - 1.0)).collect();
        if how == Interpolation::Nearest || positions.iter().all(|position| position.fract() == 0.0) {
            return self.take(input, axis, positions.iter().map(|&position| position as usize));
        }
        self.reserve_indices(positions.len())?;
        shape[axis] = positions.len();
        self.push(Blend { axis, positions }, &[input], shape)
    }
}

pub const READERS: &[(&str, Reader)] = &[("upsample", read_upsample)];

/// The positions are those of PyTorch's `interpolate`, which works them out in single precision.
fn read_upsample(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => {
        size: Vec<usize>,
        mode: Option<Interpolation>,
        align_corners: Option<bool>,
        scales: Option<Vec<f64>>,
    });
    let (mut input, mode, align_corners) = (layer.input()?, mode.unwrap_or_default(), align_corners.unwrap_or(false));
    ensure!(!align_corners || mode == Interpolation::Linear, "`align_corners` needs `mode = \"linear\"`");
    ensure!(scales.iter().all(|scales| scales.len() == size.len()), "`scales` and `size` differ in length");
    for (index, &count) in size.iter().enumerate().rev() {
        builder.reserve_indices(count)?;
        let axis = index as isize - size.len() as isize;
        let length = builder.shape(input)[builder.axis(input, axis)?];
        let step = scales.as_ref().map_or(length as f32 / count as f32, |scales| scales[index].recip() as f32);
        let position = |at: f32| match mode {
            Interpolation::Nearest => at * step,
            Interpolation::Linear if align_corners => at * ((length - 1) as f32 / (count.max(2) - 1) as f32),
            Interpolation::Linear => (at + 0.5) * step - 0.5,
        };
        let positions: Vec<_> = (0..count).map(|at| position(at as f32).into()).collect();
        input = builder.interpolate(input, axis, &positions, mode)?;
    }
    Ok(input)
}

impl Lower for Blend {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        // With the channels last, all that follows the axis is one long run of values with the same weights.
        let (source, rank) = (lowering.input(0), lowering.shape().len());
        let order = Roles::around(lowering.preferred_channels(&source), rank).0.concat();
        let mut sides = order.split(|&axis| axis == self.axis).map(Vec::from);
        let roles = Roles([sides.next().unwrap_or_default(), vec![self.axis], sides.next().unwrap_or_default()]);
        let input = lowering.read_dense(&source, &roles);
        let (layout, output) = lowering.dense_output(&roles);

        let (mut runs, mut weights) = (Vec::new(), Vec::new());
        for position in &self.positions {
            let (first, share) = (*position as usize, position.fract() as f32);
            let count = 1 + usize::from(share > 0.0);
            runs.push(first..first + count);
            weights.extend(&[1.0 - share, share][..count]);
        }
        let matrix = Matrix { runs, weights: lowering.store.exact(&weights)? };
        let [to, from] =
            [&output, &input].map(|view| Operand::dense(view.operand.width, view.operand.channels.count()));
        lowering.emit(MixRows { output: to, input: from, matrix }, &[&output, &input]);
        Ok(layout)
    }
}

impl Evaluate for Blend {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        Exact::from_fn(shape, |index| {
            let position = self.positions[index[self.axis]];
            let [before, after] =
                [position.floor(), position.ceil()].map(|at| inputs[0].along(index, self.axis, at as usize));
            before + (after - before) * position.fract()
        })
    }
}
