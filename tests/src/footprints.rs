//! Holding each step of a plan to its footprint, between guard pages.

use corehum_engine::Isa;
use corehum_engine::format::Program;
use corehum_engine::operators::{ALIGNMENT, Access, Call, Mode, Preparation, Prepared};

use crate::guarded::Guarded;
use crate::model::uniform;

/// Asserts that each step of a verified `program` writes only the operands that it declares, and that its results
/// depend on nothing but those that it reads. Its operands lie against each guard page in turn.
pub fn assert_steps_keep_to_their_footprints(program: &Program, isa: Isa) {
    let mut preparation = Preparation { isa, constants: &program.constants, spare_floats: usize::MAX };
    let prepared: Vec<_> =
        program.layers.iter().map(|layer| layer.operator.prepare(&mut preparation).unwrap()).collect();
    let mut arena = Guarded::new(program.arena_len + ALIGNMENT);
    let mut scratch = Guarded::new(prepared.iter().map(Prepared::scratch_len).max().unwrap_or(0) + ALIGNMENT);
    let random = &mut fastrand::Rng::with_seed(0);
    let samples = uniform(random, program.front_end.as_ref().map_or(0, |front_end| front_end.window), -1.0, 1.0);

    for step in &program.steps {
        let (layer, prepared) = (&program.layers[step.layer], &prepared[step.layer]);
        let lowest = step.offsets.iter().copied().min().unwrap_or(0);
        let offsets: Vec<_> = step.offsets.iter().map(|offset| offset - lowest).collect();
        let operands: Vec<_> = layer.operator.footprint().operands.into_iter().zip(offsets.iter().copied()).collect();
        let end = |(access, offset): &(Access<'_>, usize)| offset + access.operand.span(access.reach.rows(step.rows));
        let len = operands.iter().map(end).max().unwrap_or(0) + ALIGNMENT;
        let [is_read, is_written] = [Mode::Write, Mode::Read].map(|unless| {
            let counts =
                |access: &Access<'_>| access.mode != unless && (access.mode, unless) != (Mode::Move, Mode::Read);
            covered(operands.iter().filter(|(access, _)| counts(access)), step.rows, len)
        });

        // The second run has the same inputs, and NaN everywhere else.
        let noise = uniform(random, len, 0.5, 2.0);
        let poisoned =
            noise.iter().zip(&is_read).map(|(&value, &is_read)| if is_read { value } else { f32::NAN }).collect();
        let [first, second] = [(noise, true), (poisoned, false)].map(|(before, at_start)| {
            let (memory, scratch) = (
                arena.floats(len, at_start),
                scratch.floats(prepared.scratch_len().next_multiple_of(ALIGNMENT), at_start),
            );
            memory.copy_from_slice(&before);
            scratch.fill(if at_start { 1.0 } else { f32::NAN });
            prepared.run(Call { rows: step.rows, offsets: &offsets, memory, scratch }, &samples);
            let stray = (0..len).find(|&at| !is_written[at] && memory[at].to_bits() != before[at].to_bits());
            assert_eq!(stray, None, "{layer:?} wrote outside its footprint on {isa}");
            memory.to_vec()
        });
        let differs = (0..len).find(|&at| is_written[at] && first[at] != second[at] && !first[at].is_nan());
        assert_eq!(differs, None, "{layer:?} read outside its footprint on {isa}");
    }
}

/// For each of `len` floats, whether one of `operands` has it.
fn covered<'a>(operands: impl Iterator<Item = &'a (Access<'a>, usize)>, rows: usize, len: usize) -> Vec<bool> {
    let mut flags = vec![false; len];
    for (Access { operand, reach, .. }, offset) in operands {
        for (row, pixel) in (0..reach.rows(rows)).flat_map(|row| (0..operand.width).map(move |pixel| (row, pixel))) {
            let start = offset + row * operand.row_stride + pixel * operand.pixel_stride;
            operand.channels.runs().for_each(|(first, len)| flags[start + first..][..len].fill(true));
        }
    }
    flags
}
