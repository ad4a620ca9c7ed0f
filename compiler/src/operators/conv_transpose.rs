//! Transposed convolutions, as ordinary ones.
//!
//! With a stride of `s`, every `s`-th output meets the same taps. Those outputs are a *phase*, and each phase is a
//! small convolution of the input that writes straight to its own pixels. No zero is ever multiplied.

use corehum_engine::limits::{self, Limit};
use corehum_engine::operators::Stencil;

use super::conv::Conv;
use super::frames::Stacking;
use super::sliding::{Numbers, PaddingRule, Sliding, image_shape};
use crate::array::{Array, size_of_shape};
use crate::described::{DescribedLayer, Reader, keys};
use crate::error::{Error, ensure};
use crate::exact::{Evaluate, Exact, image_size};
use crate::graph::{GraphBuilder, Node, NodeId};
use crate::lower::{Border, Layout, Lower, Lowering, Need};

const PHASES: Limit = Limit::new("the product of a transposed convolution's strides", 4096);
/// With fewer outputs than this, a phase would leave much of a vector empty.
const FEWEST_OUTPUTS: usize = 8;

/// Spreads each input pixel over the stencil of `filter`, whose stride is that between the pixels' stencils.
#[derive(Debug)]
struct ConvTranspose {
    /// It has no padding and no pool.
    filter: Conv,
    /// The rows and the columns that are cut off before the result. The node's shape says where that ends.
    start: [usize; 2],
}

/// The weights, the bias and the activation of a node that is a convolution of either kind.
pub fn filter_of(node: &mut Node) -> Option<&mut Conv> {
    if node.is::<Conv>() { node.op_mut() } else { node.op_mut::<ConvTranspose>().map(|op| &mut op.filter) }
}

impl GraphBuilder {
    /// A transposed convolution, whose `weight` is `[inputs, outputs / groups, taps…]`. The input may have an axis of
    /// frames first. The padding of `sliding` is cut off the result, and `output_padding` is added at its far end.
    pub fn conv_transpose(
        &mut self,
        input: NodeId,
        weight: &Array<'_>,
        bias: Option<&Array<'_>>,
        sliding: &Sliding,
        output_padding: &[u32],
        groups: usize,
    ) -> Result<NodeId, Error> {
        let frame = self.frame_shape(input, weight);
        let (shape, lengths) = (frame.clone().map_or_else(|| image_shape(self, input), Ok)?, weight.shape());
        let axes = shape.len() - 1;
        ensure!(
            lengths.len() == axes + 2 && lengths[0] == shape[0] && shape[0].is_multiple_of(groups),
            "tensor `{}` has shape {lengths:?}; for an input of shape {shape:?}, expected [{}, outputs / groups, {}], \
             with the first a multiple of groups",
            weight.name(),
            shape[0],
            if axes == 1 { "taps" } else { "height, width" },
        );
        let count = output_padding.len();
        ensure!([0, 1, axes].contains(&count), "`output_padding` has {count} numbers; expected one for each axis");
        let (stencil, cut) = sliding.resolve(&lengths[2..], &[1, 1][..axes])?;
        PHASES.check(size_of_shape(&stencil.stride))?;
        let whole = [0, 1].map(|axis| {
            let added = output_padding.iter().cycle().take(axes).nth(axis).map_or(0, |&added| added as usize);
            stencil.reach(axis).rows(image_size(&shape, 0)[axis]).saturating_add(added)
        });
        limits::TENSOR_VALUES.check(size_of_shape(&whole))?;
        let size = [0, 1].map(|axis| whole[axis].saturating_sub(cut[2 * axis] + cut[2 * axis + 1]));
        ensure!(!size.contains(&0), "its padding leaves nothing of its result");

        let bias = Array::vector_or(bias, lengths[1] * groups, 0.0)?;
        let filter = Conv { stencil, groups, ..Conv::linear(0, by_tap(weight, groups), bias) };
        if frame.is_none() {
            return self.spread(input, ConvTranspose { filter, start: [cut[0], cut[2]] }, size);
        }
        // Enough zeros follow each frame that its result ends before the next one's starts.
        let (frames, rows) = (self.shape(input)[0], whole[0].div_ceil(stencil.stride[0]));
        let pitch = rows * stencil.stride[0];
        let stacking = Stacking { margins: [0, rows - shape[1]], pitch, kept: cut[0]..cut[0] + size[0] };
        self.over_frames(input, stacking, |builder, image, is_stacked| {
            let (top, rows) = if is_stacked { (0, frames * pitch) } else { (cut[0], size[0]) };
            let columns = if axes == 1 { frames } else { size[1] };
            builder.spread(image, ConvTranspose { filter, start: [top, cut[2]] }, [rows, columns])
        })
    }

    /// Adds `op`, whose result has `size` rows and columns.
    fn spread(&mut self, input: NodeId, op: ConvTranspose, size: [usize; 2]) -> Result<NodeId, Error> {
        let (&Conv { stencil, groups, .. }, outputs) = (&op.filter, op.filter.bias.len());
        let shape = [outputs, size[0], size[1]][..self.shape(input).len()].to_vec();
        if outputs >= FEWEST_OUTPUTS || groups > 1 || stencil.stride == [1, 1] || stencil.dilation != [1, 1] {
            return self.push(op, &[input], shape);
        }
        // All phases become the channels of one convolution, and are then interleaved.
        let (image, stride) = (image_size(self.shape(input), 0), stencil.stride);
        let taps = [0, 1].map(|axis| stencil.size[axis].div_ceil(stride[axis]));
        let blocks = [0, 1].map(|axis| (op.start[axis] + size[axis]).div_ceil(stride[axis]).max(image[axis]));
        let padding = [taps[0] - 1, blocks[0] - image[0], taps[1] - 1, blocks[1] - image[1]];
        let channels = size_of_shape(&stride) * outputs;
        limits::TENSOR_VALUES.check(size_of_shape(&[taps[0], taps[1], image[2], channels]))?;
        let stencil = Stencil { size: taps, ..Stencil::POINT };
        let merged = Conv::linear(0, op.weights_of_all_phases(taps), op.filter.bias.repeat(channels / outputs));
        let input = self.reshape_to(input, vec![image[2], image[0], image[1]])?;
        let merged = self.push(Conv { stencil, padding, ..merged }, &[input], vec![channels, blocks[0], blocks[1]])?;
        let apart = self.reshape_to(merged, vec![stride[0], stride[1], outputs, blocks[0], blocks[1]])?;
        let turned = self.transpose(apart, &[2, 3, 0, 4, 1])?;
        let mut result = self.reshape_to(turned, vec![outputs, blocks[0] * stride[0], blocks[1] * stride[1]])?;
        for (axis, (start, len)) in (1..).zip(op.start.into_iter().zip(size)) {
            result = self.slice_range(result, axis, start..start + len, 1)?;
        }
        self.reshape_to(result, shape)
    }
}

/// Reorders PyTorch's weights by tap, input channel within the group, and output channel.
fn by_tap(weight: &Array<'_>, groups: usize) -> Vec<f32> {
    let (inputs, outputs, taps) = (weight.shape()[0] / groups, weight.shape()[1], size_of_shape(&weight.shape()[2..]));
    let source = |index: usize| {
        let (row, column) = (index / (groups * outputs), index % (groups * outputs));
        ((column / outputs * inputs + row % inputs) * outputs + column % outputs) * taps + row / inputs
    };
    (0..weight.values().len()).map(|index| weight.values()[source(index)]).collect()
}

pub const READERS: &[(&str, Reader)] = &[("conv_transpose", read_conv_transpose)];

fn read_conv_transpose(builder: &mut GraphBuilder, layer: &mut DescribedLayer<'_, '_>) -> Result<NodeId, Error> {
    keys!(layer => {
        stride: Option<Numbers>,
        padding: Option<PaddingRule>,
        output_padding: Option<Numbers>,
        dilation: Option<Numbers>,
        groups: Option<usize>,
    });
    let (weight, bias) = (layer.tensor("weight")?, layer.optional_tensor("bias")?);
    let (sliding, added) =
        (Sliding::described(stride, padding, dilation), output_padding.map_or(Vec::new(), Vec::from));
    builder.conv_transpose(layer.input()?, &weight, bias.as_ref(), &sliding, &added, groups.unwrap_or(1))
}

/// The outputs along one axis that meet the same taps.
struct Phase {
    /// The first of them.
    first: usize,
    count: usize,
    /// Those taps, in the order of the inputs that they meet. There may be none.
    taps: Vec<usize>,
    /// The input that the first output meets first, which may lie outside the image.
    input: isize,
    /// From the input of one tap to that of the next.
    dilation: usize,
}

impl Phase {
    /// The inputs that it reaches over.
    fn span(&self) -> usize {
        self.count + self.taps.len().saturating_sub(1) * self.dilation
    }
}

impl ConvTranspose {
    /// The phases of an `axis` that has `len` outputs.
    fn phases(&self, axis: usize, len: usize) -> Vec<Phase> {
        let Stencil { size, stride, dilation } = self.filter.stencil;
        let stride = stride[axis];
        let phase = |first: usize| {
            let distance = |tap: usize| (first + self.start[axis]) as isize - (tap * dilation[axis]) as isize;
            let taps: Vec<_> = (0..size[axis]).rev().filter(|&tap| distance(tap) % stride as isize == 0).collect();
            let [input, next] = [0, 1].map(|at| taps.get(at).map(|&tap| distance(tap) / stride as isize));
            let dilation = input.zip(next).map_or(1, |(input, next)| input.abs_diff(next));
            Phase { first, count: (len - first).div_ceil(stride), taps, input: input.unwrap_or(0), dilation }
        };
        (0..stride.min(len)).map(phase).collect()
    }

    /// The weights of the tap at `row` and `column`.
    fn tap(&self, row: usize, column: usize) -> &[f32] {
        let Conv { stencil, weights, .. } = &self.filter;
        let len = weights.len() / stencil.area();
        &weights[(row * stencil.size[1] + column) * len..][..len]
    }

    /// The convolution that computes one phase. If no tap meets it, that has one tap of zeros.
    fn phase_filter(&self, rows: &Phase, columns: &Phase) -> Conv {
        let Conv { groups, activation, .. } = self.filter;
        let taps = rows.taps.iter().flat_map(|&row| columns.taps.iter().map(move |&column| self.tap(row, column)));
        let mut weights: Vec<_> = taps.flatten().copied().collect();
        let size = [rows, columns].map(|phase| phase.taps.len().max(1));
        weights.resize(size[0] * size[1] * self.tap(0, 0).len(), 0.0);
        let stencil = Stencil { size, dilation: [rows.dilation, columns.dilation], ..Stencil::POINT };
        Conv { stencil, groups, activation, ..Conv::linear(0, weights, self.filter.bias.clone()) }
    }

    /// The weights of a convolution of `taps` whose outputs are ordered by row phase, column phase and channel.
    fn weights_of_all_phases(&self, taps: [usize; 2]) -> Vec<f32> {
        let (Stencil { size, stride, .. }, outputs) = (self.filter.stencil, self.filter.bias.len());
        let (channels, inputs) = (stride[0] * stride[1] * outputs, self.tap(0, 0).len() / outputs);
        let mut weights = vec![0.0; taps[0] * taps[1] * inputs * channels];
        for (row, column) in (0..size[0]).flat_map(|row| (0..size[1]).map(move |column| (row, column))) {
            let tap = (taps[0] - 1 - row / stride[0]) * taps[1] + taps[1] - 1 - column / stride[1];
            let first = (row % stride[0] * stride[1] + column % stride[1]) * outputs;
            let targets = weights[tap * inputs * channels..].chunks_mut(channels);
            for (target, source) in targets.zip(self.tap(row, column).chunks(outputs)) {
                target[first..][..outputs].copy_from_slice(source);
            }
        }
        weights
    }
}

impl Lower for ConvTranspose {
    fn lower(&self, lowering: &mut Lowering<'_>) -> Result<Layout, Error> {
        let (roles, source, stride) = (lowering.roles(0), lowering.input(0), self.filter.stencil.stride);
        let (inputs, outputs) = (roles.size(&source.shape()), roles.size(lowering.shape()));
        let phases = [0, 1].map(|axis| self.phases(axis, outputs[axis]));
        let padding = std::array::from_fn(|side| {
            let beyond = |phase: &Phase| match side % 2 {
                0 => -phase.input,
                _ => phase.input + phase.span() as isize - inputs[side / 2] as isize,
            };
            phases[side / 2].iter().map(beyond).fold(0, isize::max) as usize
        });
        let input = lowering.read(&source, &roles, Need::Adjacent, Border { padding, fill: 0.0 });
        let (layout, output) = lowering.output(&roles);
        for (rows, columns) in phases[0].iter().flat_map(|rows| phases[1].iter().map(move |columns| (rows, columns))) {
            let corner = [padding[0].strict_add_signed(rows.input), padding[2].strict_add_signed(columns.input)];
            let input = input.part(corner, [1, 1], [rows.span(), columns.span()]);
            let output = output.part([rows.first, columns.first], stride, [rows.count, columns.count]);
            let operator = self.phase_filter(rows, columns).operator(lowering, &[&output, &input])?;
            lowering.emit(operator, &[&output, &input]);
        }
        Ok(layout)
    }
}

impl Evaluate for ConvTranspose {
    fn evaluate(&self, inputs: &[&Exact], shape: &[usize]) -> Exact {
        let (Conv { stencil, groups, activation, bias, .. }, image) = (&self.filter, inputs[0].to_image(0));
        let per_group = image.shape[2] / groups;
        let result = Exact::from_fn(&image_size(shape, 0), |index| {
            let source = |axis: usize, tap: usize| {
                let spread = (index[axis] + self.start[axis]).checked_sub(tap * stencil.dilation[axis])?;
                let input = spread / stencil.stride[axis];
                (spread.is_multiple_of(stencil.stride[axis]) && input < image.shape[axis]).then_some(input)
            };
            let (mut sum, first) = (f64::from(bias[index[2]]), index[2] / (bias.len() / groups) * per_group);
            for tap in (0..stencil.area()).map(|tap| [tap / stencil.size[1], tap % stencil.size[1]]) {
                let Some((row, column)) = source(0, tap[0]).zip(source(1, tap[1])) else { continue };
                let pixel = &image.values[(row * image.shape[1] + column) * image.shape[2] + first..];
                for (value, weights) in pixel.iter().zip(self.tap(tap[0], tap[1]).chunks(bias.len())) {
                    sum += value * f64::from(weights[index[2]]);
                }
            }
            activation.exact(sum)
        });
        result.into_shape(shape, 0)
    }
}
