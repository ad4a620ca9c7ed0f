//! Convolutions and poolings.

use super::Operator::One;
use super::Table;
use crate::error::{Error, ensure};
use crate::graph::{GraphBuilder, NodeId};
use crate::onnx::algebra::{Algebra, Arrangement};
use crate::onnx::call::Call;
use crate::onnx::value::{Value, lengths};
use crate::operators::{PadMode, PaddingRule, Sliding};

pub const OPERATORS: Table = &[
    ("AveragePool", One(average_pool)),
    ("Conv", One(conv)),
    ("ConvTranspose", One(conv_transpose)),
    ("MaxPool", One(max_pool)),
];

/// How a stencil slides along one axis of the input.
#[derive(Clone, Copy)]
struct Sweep {
    axis: usize,
    length: usize,
    size: usize,
    stride: usize,
    dilation: usize,
    padding: [usize; 2],
}

impl Sweep {
    fn reach(self) -> usize {
        (self.size - 1) * self.dilation + 1
    }

    fn changes_nothing(self) -> bool {
        self.length == 1 && self.size == 1 && self.padding == [0, 0]
    }
}

#[derive(Clone, Copy, PartialEq)]
enum AutoPad {
    Stated,
    /// As much as keeps the length, with an odd one at the end.
    SameUpper,
    SameLower,
}

impl AutoPad {
    fn of(call: &Call<'_>) -> Result<Self, Error> {
        let (stated, same) = (Self::Stated, [("SAME_UPPER", Self::SameUpper), ("SAME_LOWER", Self::SameLower)]);
        call.choice("auto_pad", &[("NOTSET", stated), ("", stated), ("VALID", stated), same[0], same[1]])
    }

    fn split(self, total: usize) -> [usize; 2] {
        if self == Self::SameUpper { [total / 2, total.div_ceil(2)] } else { [total.div_ceil(2), total / 2] }
    }
}

/// The sweep of each axis after the channels, with the padding that `pads` states.
fn stated_sweeps(call: &Call<'_>, x: &Value, sizes: &[usize]) -> Result<Vec<Sweep>, Error> {
    let count = sizes.len();
    ensure!(count > 0 && x.rank() == count + 2, "a kernel of size {sizes:?} does not suit the shape {:?}", x.shape);
    let (strides, dilations) = (call.sizes("strides", count, 1)?, call.sizes("dilations", count, 1)?);
    ensure!(![sizes, &strides, &dilations, &x.shape].concat().contains(&0), "a size, stride or dilation is 0");
    let pads = call.sizes("pads", 2 * count, 0)?;
    let sweep = |index: usize| Sweep {
        axis: index + 2,
        length: x.shape[index + 2],
        size: sizes[index],
        stride: strides[index],
        dilation: dilations[index],
        padding: [pads[index], pads[index + count]],
    };
    Ok((0..count).map(sweep).collect())
}

/// The sweeps of a convolution or a pooling, as the graph builder takes them.
fn sweeps(call: &Call<'_>, x: &Value, sizes: &[usize]) -> Result<Vec<Sweep>, Error> {
    let (mut sweeps, auto_pad) = (stated_sweeps(call, x, sizes)?, AutoPad::of(call)?);
    for sweep in sweeps.iter_mut().filter(|_| auto_pad != AutoPad::Stated) {
        let last_start = (sweep.length - 1) / sweep.stride * sweep.stride;
        sweep.padding = auto_pad.split((last_start + sweep.reach()).saturating_sub(sweep.length));
    }
    without_idle_axes(sweeps)
}

/// tf2onnx writes a layer of one axis as an image of one row.
fn without_idle_axes(mut sweeps: Vec<Sweep>) -> Result<Vec<Sweep>, Error> {
    while let Some(idle) = sweeps.iter().position(|sweep| sweep.changes_nothing()).filter(|_| sweeps.len() > 1) {
        sweeps.remove(idle);
    }
    ensure!(sweeps.len() <= 2, "it slides along {} axes; expected 1 or 2", sweeps.len());
    Ok(sweeps)
}

fn each(sweeps: &[Sweep], number: impl Fn(&Sweep) -> usize) -> Vec<u32> {
    sweeps.iter().map(|sweep| number(sweep).try_into().unwrap_or(u32::MAX)).collect()
}

fn sliding(sweeps: &[Sweep]) -> Sliding {
    let sides = sweeps.iter().flat_map(|sweep| sweep.padding).map(|side| side.try_into().unwrap_or(u32::MAX));
    Sliding {
        stride: Some(each(sweeps, |sweep| sweep.stride)),
        padding: PaddingRule::Given(sides.collect()),
        dilation: Some(each(sweeps, |sweep| sweep.dilation)),
    }
}

/// The frames if there are several, the channels, and the axes that are swept.
fn arrangement(x: &Value, sweeps: &[Sweep]) -> Arrangement {
    Arrangement::of((usize::from(x.shape[0] == 1)..2).chain(sweeps.iter().map(|sweep| sweep.axis)))
}

fn kernel_size<'a>(call: &Call<'_>, weight: &'a Value) -> &'a [usize] {
    call.ignore(&["kernel_shape"]);
    weight.shape.get(2..).unwrap_or_default()
}

fn weight_shape(weight: &Value, sweeps: &[Sweep]) -> Vec<usize> {
    weight.shape[..2].iter().copied().chain(sweeps.iter().map(|sweep| sweep.size)).collect()
}

fn conv(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    convolve(algebra, call, call.input(0)?, call.input(1)?, call.optional(2)?)
}

/// The convolution that the attributes of `call` describe.
pub fn convolve(
    algebra: &mut Algebra,
    call: &Call<'_>,
    x: &Value,
    weight: &Value,
    bias: Option<&Value>,
) -> Result<Value, Error> {
    let (sweeps, groups) = (sweeps(call, x, kernel_size(call, weight))?, call.count("group", 1)?);
    algebra.spend(weight.size())?;
    let weight = call.weights(weight, 1, &weight_shape(weight, &sweeps))?;
    let bias = bias.map(|bias| call.weights(bias, 2, &[bias.size()])).transpose()?;
    algebra.arranged(x, &arrangement(x, &sweeps), |builder, node| {
        builder.conv(node, &weight, bias.as_ref(), &sliding(&sweeps), Some(groups))
    })
}

fn conv_transpose(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let ([x, weight], auto_pad, groups) = (call.first()?, AutoPad::of(call)?, call.count("group", 1)?);
    let mut sweeps = stated_sweeps(call, x, kernel_size(call, weight))?;
    let (mut extras, stated) = (call.sizes("output_padding", sweeps.len(), 0)?, call.integers("output_shape"));
    let stated = stated.map(|shape| lengths(&shape[shape.len().saturating_sub(sweeps.len())..]));
    let stated = stated.transpose()?.unwrap_or_default();
    for (index, (sweep, extra)) in sweeps.iter_mut().zip(&mut extras).enumerate() {
        let same = (auto_pad != AutoPad::Stated).then_some(sweep.length * sweep.stride);
        if let Some(wanted) = stated.get(index).copied().or(same) {
            let whole = (sweep.length - 1) * sweep.stride + sweep.reach() + *extra;
            sweep.padding = auto_pad.split(whole.saturating_sub(wanted));
            *extra += wanted.saturating_sub(whole);
        }
    }
    if extras.iter().zip(&sweeps).all(|(&extra, sweep)| extra == 0 || !sweep.changes_nothing()) {
        sweeps = without_idle_axes(sweeps)?;
    }
    algebra.spend(weight.size())?;
    let (weight, bias) = (call.weights(weight, 1, &weight_shape(weight, &sweeps))?, call.vector(2)?);
    let extras = each(&sweeps, |sweep| extras[sweep.axis - 2]);
    algebra.arranged(x, &arrangement(x, &sweeps), |builder, node| {
        builder.conv_transpose(node, &weight, bias.as_ref(), &sliding(&sweeps), &extras, groups)
    })
}

fn max_pool(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    call.ignore(&["storage_order"]);
    pool(algebra, call, Some(f32::MIN), GraphBuilder::max_pool)
}

fn average_pool(algebra: &mut Algebra, call: &Call<'_>) -> Result<Value, Error> {
    let counts_padding = call.flag("count_include_pad", false);
    pool(algebra, call, counts_padding.then_some(0.0), |builder, node, size, sliding, ceil_mode| {
        builder.average_pool(node, size, sliding, ceil_mode, counts_padding)
    })
}

/// `fill` is what the padding stands for, if there is such a number.
fn pool(
    algebra: &mut Algebra,
    call: &Call<'_>,
    fill: Option<f32>,
    build: impl FnOnce(&mut GraphBuilder, NodeId, &[u32], &Sliding, bool) -> Result<NodeId, Error>,
) -> Result<Value, Error> {
    let x = call.input(0)?;
    let mut sweeps = sweeps(call, x, &call.sizes("kernel_shape", x.rank().saturating_sub(2), 0)?)?;
    let ceil_mode = call.flag("ceil_mode", false) && AutoPad::of(call)? == AutoPad::Stated;
    // Each channel is pooled alone, so frames are just more channels.
    let mut planes = algebra.reshape_axes(x, 0..2, &[1, x.shape[0] * x.shape[1]])?;
    let is_wider_than_builder_takes =
        sweeps.iter().any(|sweep| sweep.padding.iter().any(|&side| side > sweep.reach() / 2));
    if let Some(fill) = fill.filter(|_| is_wider_than_builder_takes && !ceil_mode) {
        let mut margins = vec![[0, 0]; x.rank()];
        for sweep in &mut sweeps {
            margins[sweep.axis] = std::mem::take(&mut sweep.padding).map(|side| side.try_into().unwrap_or(i32::MAX));
        }
        planes = algebra.pad(&planes, &margins, PadMode::Constant, fill.into())?;
    }
    let pooled = algebra.arranged(&planes, &arrangement(&planes, &sweeps), |builder, node| {
        build(builder, node, &each(&sweeps, |sweep| sweep.size), &sliding(&sweeps), ceil_mode)
    })?;
    algebra.reshape_axes(&pooled, 0..2, &x.shape[..2])
}
