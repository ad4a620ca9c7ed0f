//! The values that each layer's input takes, channel by channel.

use std::collections::BTreeMap;

use corehum_engine::format::{Layer, Step};
use corehum_engine::operators::Operator;

use crate::described::Tensors;
use crate::error::{Error, ensure};

/// A model file carries the ranges of a layer as the tensor with this prefix and the layer's key.
///
/// It has a row for each channel, with its lowest value, its highest and its mean.
pub const RANGE_PREFIX: &str = "corehum.range.";
/// The key, in a model file's metadata, of a sentence about what its ranges cost when they were learnt.
pub const COST_KEY: &str = "corehum.range.cost";

/// What one channel was seen to hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ChannelRange {
    pub low: f32,
    pub high: f32,
    sum: f64,
    count: u64,
}

/// The ranges of the inputs of the layers that may have int8 weights. A layer that has none stays f32.
///
/// A layer's key is its name and the number of its input channels, such as `stem.0:3`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ranges(BTreeMap<String, Vec<ChannelRange>>);

/// What the ranges that a model file carries cost when they were learnt, if it says.
pub fn carried_cost(model: impl AsRef<[u8]>) -> Option<String> {
    Tensors::parse(model.as_ref()).ok()?.metadata(COST_KEY).map(str::to_owned)
}

/// The name under which a recurrent layer has the ranges of its own results.
pub fn hidden_state_of(layer: &str) -> String {
    format!("{layer}.hidden")
}

fn key(name: &str, channels: usize) -> String {
    format!("{name}:{channels}")
}

impl ChannelRange {
    const EMPTY: Self = Self { low: f32::MAX, high: f32::MIN, sum: 0.0, count: 0 };

    pub fn mean(&self) -> f64 {
        self.sum / self.count as f64
    }

    /// The range to allow a recurrent layer's hidden unit that was seen to hold this.
    ///
    /// A layer that gives only its final state is seen at a few steps, and a unit that strays does so for many in a
    /// row. So the range is made even and half as wide again, up to the ±1 that a tanh can give.
    pub fn for_hidden_unit(&self) -> Self {
        let seen = self.low.abs().max(self.high.abs());
        let high = (1.5 * seen).min(1.0).max(seen);
        Self { low: -high, high, ..*self }
    }
}

impl Ranges {
    /// The key of `layer`, and the index of the operand that it would round, if it has or could have int8 weights.
    pub fn rounded_by(layer: &Layer) -> Option<(String, usize)> {
        let (name, operand) = match layer.operator {
            Operator::Convolution(_) | Operator::IntegerConvolution(_) | Operator::Dense(_) => (layer.name.clone(), 1),
            Operator::Lstm(_) | Operator::Gru(_) => (hidden_state_of(&layer.name), 0),
            _ => return None,
        };
        Some((key(&name, layer.operator.footprint().operands[operand].operand.channels.count()), operand))
    }

    /// The layer's name within a key.
    pub fn name_in(key: &str) -> &str {
        key.rsplit_once(':').map_or(key, |(name, _)| name)
    }

    /// Widens the ranges to hold what `step` of `layer` has just left in `arena`. Values that are not finite are left out.
    pub fn observe(&mut self, layer: &Layer, step: &Step, arena: &[f32]) {
        let Some((key, index)) = Self::rounded_by(layer) else { return };
        let access = layer.operator.footprint().operands[index];
        let operand = access.operand;
        let ranges = self.0.entry(key).or_insert_with(|| vec![ChannelRange::EMPTY; operand.channels.count()]);
        let offsets: Vec<_> = operand.channels.runs().flat_map(|(first, len)| first..first + len).collect();
        for row in 0..access.reach.rows(step.rows) {
            for pixel in 0..operand.width {
                let pixel = &arena[step.offsets[index] + row * operand.row_stride + pixel * operand.pixel_stride..];
                let values = offsets.iter().map(|&offset| pixel[offset]);
                for (range, value) in ranges.iter_mut().zip(values).filter(|(_, value)| value.is_finite()) {
                    (range.low, range.high) = (range.low.min(value), range.high.max(value));
                    (range.sum, range.count) = (range.sum + f64::from(value), range.count + 1);
                }
            }
        }
    }

    /// The ranges of only those layers whose keys `keep` accepts.
    pub fn only(&self, keep: impl Fn(&str) -> bool) -> Self {
        Self(self.0.iter().filter(|(key, _)| keep(key)).map(|(key, ranges)| (key.clone(), ranges.clone())).collect())
    }

    /// The name and the rows of each tensor that carries them in a model file.
    pub fn tensors(&self) -> impl Iterator<Item = (String, Vec<[f32; 3]>)> {
        let row = |range: &ChannelRange| [range.low, range.high, range.mean() as f32];
        self.0.iter().map(move |(key, ranges)| (format!("{RANGE_PREFIX}{key}"), ranges.iter().map(row).collect()))
    }

    /// The ranges that a model file carries, if it has any.
    pub(crate) fn take(tensors: &mut Tensors<'_>) -> Result<Option<Self>, Error> {
        let names: Vec<_> = tensors.unused().filter(|name| name.starts_with(RANGE_PREFIX)).map(String::from).collect();
        let mut ranges = BTreeMap::new();
        for name in names {
            let array = tensors.take(&name)?;
            let (rows, _) = array.shaped(&[array.values().len() / 3, 3])?.as_chunks();
            ensure!(rows.iter().all(|[low, high, _]| low <= high), "tensor `{name}` has a range that runs backwards");
            let range = |&[low, high, mean]: &[f32; 3]| ChannelRange { low, high, sum: mean.into(), count: 1 };
            ranges.insert(name[RANGE_PREFIX.len()..].to_owned(), rows.iter().map(range).collect());
        }
        Ok((!ranges.is_empty()).then_some(Self(ranges)))
    }

    pub(crate) fn of(&self, name: &str, channels: usize) -> Option<&[ChannelRange]> {
        let ranges = self.0.get(&key(name, channels))?;
        (ranges.len() == channels && ranges.iter().all(|range| range.count > 0)).then_some(ranges)
    }
}
