//! Turning weights into a plan's constants.

use corehum_engine::format::{Constant, Constants, Element};
use corehum_engine::operators::Dense;
use half::f16;

use crate::array::largest_magnitude;
use crate::error::{Error, ensure};

/// How weights are stored. Biases and normalisation constants always stay in single precision.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// Four bytes each.
    #[default]
    F32,
    /// Two bytes each.
    F16,
}

pub struct Store<'a> {
    weights: Element,
    /// A rehearsal has none, and only counts.
    constants: Option<&'a mut Constants>,
    bytes: usize,
}

impl<'a> Store<'a> {
    pub(super) fn counting(precision: Precision) -> Self {
        let weights = match precision {
            Precision::F32 => Element::F32,
            Precision::F16 => Element::F16,
        };
        Self { weights, constants: None, bytes: 0 }
    }

    pub(super) fn filling(precision: Precision, constants: &'a mut Constants) -> Self {
        Self { constants: Some(constants), ..Self::counting(precision) }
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
        let fits = element == Element::F32 || f16::from_f32(largest).is_finite();
        ensure!(fits, "a weight of {largest:e} overflows f16; expected at most 65504, or else --weights f32");
        Ok(constants.push_pieces(element, len, pieces))
    }
}
