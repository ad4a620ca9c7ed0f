//! Turning weights into a plan's constants.

use corehum_engine::format::{Constant, Constants, Element};
use corehum_engine::operators::{Dense, Quantisation};
use half::f16;

use crate::array::largest_magnitude;
use crate::error::{Error, ensure};
use crate::int8::{ChannelRange, Ranges, Rounded};

/// How weights are stored. Biases and normalisation constants always stay in single precision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// Four bytes each.
    #[default]
    F32,
    /// Two bytes each.
    F16,
    /// One byte each, in the layers that have [`Ranges`] and that some CPU runs faster for it. The rest stay f32.
    Int8,
}

/// How a plan's weights are to be stored.
#[derive(Clone, Copy, Default)]
pub struct Storing<'a> {
    pub precision: Precision,
    /// Present for [`Precision::Int8`].
    pub ranges: Option<&'a Ranges>,
}

/// The constants of a layer with int8 weights.
pub struct Int8Weights {
    pub weights: Constant,
    pub quantisation: Quantisation,
    /// What the layer's bias should gain.
    pub shortfalls: Vec<f32>,
}

pub struct Store<'a> {
    weights: Element,
    ranges: Option<&'a Ranges>,
    /// A rehearsal has none, and only counts.
    constants: Option<&'a mut Constants>,
    bytes: usize,
}

impl<'a> Store<'a> {
    pub(super) fn counting(Storing { precision, ranges }: Storing<'a>) -> Self {
        let weights = match precision {
            Precision::F32 | Precision::Int8 => Element::F32,
            Precision::F16 => Element::F16,
        };
        Self { weights, ranges, constants: None, bytes: 0 }
    }

    pub(super) fn filling(storing: Storing<'a>, constants: &'a mut Constants) -> Self {
        Self { constants: Some(constants), ..Self::counting(storing) }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Stores values in single precision.
    pub fn exact(&mut self, values: &[f32]) -> Result<Constant, Error> {
        self.push(Element::F32, values, values.len(), [values])
    }

    /// Stores values in the precision that was asked for.
    pub fn weights(&mut self, values: &[f32]) -> Result<Constant, Error> {
        self.push(self.weights, values, values.len(), [values])
    }

    /// Like [`Self::weights`], for a [`Dense`] layer whose `values` are ordered by input, then output.
    pub fn dense_weights(&mut self, values: &[f32], outputs: usize) -> Result<Constant, Error> {
        self.push(
            self.weights,
            values,
            Dense::weight_count(values.len() / outputs, outputs),
            Dense::lay_out(values, outputs),
        )
    }

    /// The ranges of the layer called `name`, which has `inputs` channels, if its weights may be int8.
    pub fn ranges(&self, name: &str, inputs: usize) -> Option<&'a [ChannelRange]> {
        self.ranges?.of(name, inputs)
    }

    /// Stores `values` in eight bits. They are ordered by tap, input channel within the group, and output channel.
    pub fn int8_weights(
        &mut self,
        values: &[f32],
        [groups, outputs]: [usize; 2],
        ranges: &[ChannelRange],
    ) -> Result<Int8Weights, Error> {
        let Rounded { weights, scales, steps, zeros, shortfalls } = Rounded::new(values, groups, outputs, ranges);
        let weights = self.push(Element::I8, values, weights.len(), [&weights[..]])?;
        let quantisation =
            Quantisation { scales: self.exact(&scales)?, steps: self.exact(&steps)?, zeros: self.exact(&zeros)? };
        Ok(Int8Weights { weights, quantisation, shortfalls })
    }

    fn push<'v>(
        &mut self,
        element: Element,
        values: &[f32],
        len: usize,
        pieces: impl IntoIterator<Item = &'v [f32]>,
    ) -> Result<Constant, Error> {
        let unplaced = Constant { offset: 0, len, element };
        self.bytes += unplaced.bytes().next_multiple_of(64);
        let Some(constants) = &mut self.constants else { return Ok(unplaced) };
        let largest = largest_magnitude(values);
        ensure!(largest.is_finite(), "its weights overflow once normalisation is folded into them");
        let fits = element != Element::F16 || f16::from_f32(largest).is_finite();
        ensure!(fits, "a weight of {largest:e} overflows f16; expected at most 65504, or else --weights f32");
        Ok(constants.push_pieces(element, len, pieces))
    }
}
