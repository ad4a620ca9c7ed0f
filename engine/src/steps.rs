//! Preparing a verified program's layers, and running its steps.

use std::ops::Range;

use corehum_kernels::Isa;

use crate::error::Error;
use crate::format::{Layer, Program, Step};
use crate::operators::{Call, Preparation, Prepared};
use crate::verify;

/// Floats that a plan may spend on faster forms of its weights, unless it is twice as large itself: 64 MiB.
const SPARE_FLOATS: usize = 16 << 20;

/// A program's layers, prepared for one instruction set.
pub struct Layers(Vec<Prepared>);

impl Layers {
    /// Verifies `program` first.
    pub fn prepare(program: &Program, isa: Isa) -> Result<Self, Error> {
        verify::verify(program)?;
        // A large plan then takes less than three times its constants: once as stored, once packed, and the spare.
        let floats = program.constants.bytes() / size_of::<f32>();
        let spare_floats = if floats < 2 * SPARE_FLOATS { SPARE_FLOATS } else { floats / 4 };
        let mut preparation = Preparation { isa, constants: &program.constants, spare_floats };
        let prepare =
            |layer: &Layer| layer.operator.prepare(&mut preparation).map_err(|error| verify::within(layer, error));
        program.layers.iter().map(prepare).collect::<Result<_, _>>().map(Self)
    }

    pub fn scratch_len(&self) -> usize {
        self.0.iter().map(Prepared::scratch_len).max().unwrap_or(0)
    }

    /// The channels in each block of a layer's result, if its blocks can be computed apart.
    pub fn channel_block(&self, layer: usize) -> Option<usize> {
        self.0[layer].channel_block()
    }

    /// Runs some rows of one of the network's steps, or some whole blocks of its `channels`.
    pub fn run_part(&self, part: &Step, channels: Option<Range<usize>>, arena: &mut [f32], scratch: &mut [f32]) {
        let call = Call { rows: part.rows, offsets: &part.offsets, memory: arena, scratch };
        self.0[part.layer].run_part(call, channels);
    }

    /// Runs some steps of the `program` that these were prepared from.
    pub fn run(&self, program: &Program, steps: Range<usize>, samples: &[f32], arena: &mut [f32], scratch: &mut [f32]) {
        for Step { layer, rows, offsets } in &program.steps[steps] {
            self.0[*layer].run(Call { rows: *rows, offsets, memory: arena, scratch }, samples);
        }
    }
}
