//! Loading refuses a baseline that does not fit its plan.

use corehum_engine::format::{Constant, EMBEDDING, Element, LINES, Screening};
use corehum_engine::{Isa, Plan};

use crate::learn;
use crate::sounds::Studio;

#[test]
fn each_damaged_part_is_refused() {
    let plan = learn(&[&Studio::new(8_000, 50.0, 5).hum()], 8_000);
    for damage in 0..18 {
        let mut program = plan.program().clone();
        let Screening::Baseline(baseline) = &mut program.screening else { panic!("expected a baseline") };
        let hum = baseline.hum.as_mut().unwrap();
        match damage {
            0 => baseline.region.whitening.len -= 1,
            1 => baseline.region.centres = Constant::default(),
            2 => baseline.region.centres.offset = usize::MAX,
            3 => baseline.bands = baseline.bands.repeat(3),
            4 => baseline.bands[0].tolerance_db = 0.0,
            5 => baseline.bands[0].high_hz = 0.0,
            6 => program.labels = Default::default(),
            7 => baseline.region.whitening.element = Element::F16,
            8 => program.outputs.retain(|output| output.name != EMBEDDING),
            9 => program.outputs.retain(|output| output.name != LINES),
            10 => hum.lines.clear(),
            11 => hum.states.len -= 2,
            12 => hum.states = Constant::default(),
            13 => hum.states = program.constants.push(&vec![f32::NAN; hum.states.len]),
            14 => hum.edge = 0.0,
            15 => hum.lines[3].spread_db = -1.0,
            16 => hum.lines[3].envelope_of = Some([2.0, 1.0]),
            _ => hum.lines.iter_mut().for_each(|line| line.harmonic = 1),
        }
        assert!(Plan::from_program(program, Isa::PORTABLE).is_err(), "damage {damage}");
    }
}
