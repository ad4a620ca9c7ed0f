//! From values to the colours of an image.

use corehum_kernels::network::Reach;
use corehum_kernels::signal::{self as kernels, ColourMap, extremes};
use serde::{Deserialize, Serialize};

use super::interface::{Access, Cost, Footprint, Mode, Operate, Preparation, Prepared, State};
use super::operand::{Operand, slices};
use crate::constants::Constant;
use crate::error::Error;

/// Entries in a table of colours.
pub const COLOURS: usize = 256;

/// Looks each value of one matrix up in a table of colours.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Colour {
    /// A row for each channel of the image, laid out like the input.
    pub output: Operand,
    /// What it reads.
    pub input: Operand,
    /// The values at the ends of the table.
    pub span: Span,
    /// [`COLOURS`] rows of one or three channels.
    pub table: Constant,
    /// How a value picks its colour.
    pub shading: Shading,
}

/// The values at the two ends of a table of colours.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Span {
    /// These two.
    Fixed([f32; 2]),
    /// The least and the greatest in one row of this operand.
    Of(Operand),
}

/// How a value picks its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shading {
    /// It blends the two nearest entries.
    Smooth,
    /// It takes one entry, as matplotlib's colour maps do.
    Stepped,
    /// It takes the colour of its band between round levels, as matplotlib's `contourf` does.
    Contours,
}

impl Operate for Colour {
    fn kind(&self) -> String {
        "colour".into()
    }

    fn check(&self) -> Result<(), Error> {
        self.output.require_dense(self.input.dense_size()?)?;
        if let Span::Of(values) = &self.span {
            values.dense_size()?;
        }
        Error::require([COLOURS, 3 * COLOURS].contains(&self.table.len), "its table should have one or three channels")
    }

    fn footprint(&self) -> Footprint<'_> {
        let planes = Reach { step: 0, extent: self.table.len / COLOURS };
        let mut operands = vec![
            Access::new("output", &self.output, Mode::Write, planes),
            Access::new("input", &self.input, Mode::Read, Reach::ONE_ROW),
        ];
        if let Span::Of(values) = &self.span {
            operands.push(Access::new("span", values, Mode::Read, Reach::ONE_ROW));
        }
        Footprint { operands, samples: None, constants: vec![self.table], packed_floats: 9 * COLOURS }
    }

    fn cost(&self, _: usize) -> Cost {
        Cost::pass_over(&self.input, 1)
    }

    fn state(&self) -> State {
        State::Whole
    }

    fn prepare(&self, preparation: &mut Preparation<'_>) -> Result<Prepared, Error> {
        let shading = match self.shading {
            Shading::Smooth => kernels::Shading::Smooth,
            Shading::Stepped => kernels::Shading::Stepped,
            Shading::Contours => kernels::Shading::Contours,
        };
        let map = ColourMap::new(&preparation.constants.floats(self.table)?, shading);
        let (isa, span, len) = (preparation.isa, self.span.clone(), self.input.row_stride);
        let lens = [self.table.len / COLOURS * len, len];
        Ok(Prepared::new(0, move |call, _| {
            let ends = match &span {
                Span::Fixed(ends) => *ends,
                Span::Of(values) => extremes(isa, &call.memory[call.offsets[2]..][..values.row_stride]),
            };
            let ([output, input], _) = slices(call, lens);
            map.apply(isa, input, ends, output);
        }))
    }
}
